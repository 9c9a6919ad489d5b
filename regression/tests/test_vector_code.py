"""The quality of vector programs: short functions, tables, sums and transposes."""

import math
import re

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder

EVERY_F16 = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
EXACT = {
    "Sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "Tanh": np.tanh,
    "Erf": np.vectorize(math.erf),
}


def lowered(vnpu, model):
    program = model.with_suffix(".vnpu")
    return vnpu.succeed("compile", model, "-o", program, "--dump-after", "lower")


def vector_cycles(vnpu, model, *options):
    engines = vnpu.report("run", model, "--mode", "timing", "--target", "edge16", *options)
    return sum(each["busy_cycles"] for each in engines["engines"] if "vector" in each["name"])


@pytest.mark.parametrize("operator", EXACT)
def test_short_functions_hold_their_error_on_every_f16(vnpu, model_file, operator):
    g = GraphBuilder()
    case = g.finish(g.node(operator, g.input(EVERY_F16.size, values=EVERY_F16)))
    (actual,) = vnpu.run(case.save(model_file), case.feeds).outputs
    numbers = ~np.isnan(EVERY_F16)
    assert np.array_equal(np.isnan(actual), ~numbers)
    exact = EXACT[operator](EVERY_F16[numbers].astype(np.float64))
    lowest, highest = np.sort([exact * (1 - 2.4e-4), exact * (1 + 2.4e-4)], axis=0)
    assert (lowest.astype(np.float16) <= actual[numbers]).all()
    assert (actual[numbers] <= highest.astype(np.float16)).all()


@pytest.mark.parametrize("operator", EXACT)
def test_only_f16_results_take_the_short_functions(vnpu, model_file, operator):
    busy = {}
    for dtype in (np.float16, np.float32):
        g = GraphBuilder()
        case = g.finish(g.node(operator, g.input(1 << 16, dtype=dtype)))
        busy[dtype] = vector_cycles(vnpu, case.save(model_file))
    assert busy[np.float16] < 0.6 * busy[np.float32]
    (actual,) = vnpu.run(model_file, case.feeds).outputs
    np.testing.assert_allclose(actual, EXACT[operator](case.feeds["x"].astype(float)), rtol=2e-6)


def test_a_masked_softmax_in_f16_gives_exact_zeros(vnpu, model_file):
    scores = np.random.default_rng(0).normal(0, 3, (16, 64)).astype(np.float16)
    scores[:, ::2] = -np.inf
    g = GraphBuilder()
    case = g.finish(g.node("Softmax", g.input(16, 64, values=scores)))
    (actual,) = vnpu.run(case.save(model_file), case.feeds).outputs
    powers = np.exp(scores.astype(np.float64))
    np.testing.assert_allclose(actual, powers / powers.sum(1, keepdims=True), 7.3e-4, 6e-8)
    assert not actual[:, ::2].any()


def test_a_requantisation_is_an_exact_table(vnpu, model_file):
    g = GraphBuilder()
    x = g.input(1 << 16, dtype=np.uint8)
    real = g.node("DequantizeLinear", x, g.constant(0.031), g.constant(7, np.uint8))
    y = g.node("QuantizeLinear", real, g.constant(0.047), g.constant(-90, np.int8))
    case = g.finish(y)
    (actual,) = vnpu.run(case.save(model_file), case.feeds).outputs
    steps = (case.feeds["x"].astype(np.float32) - 7) * np.float32(0.031) / np.float32(0.047)
    np.testing.assert_array_equal(actual, np.clip(np.rint(steps) - 90, -128, 127))
    assert vector_cycles(vnpu, model_file) < (1 << 16) / 12


def test_a_channel_shuffle_is_one_copy(vnpu, assert_agrees, model_file):
    g = GraphBuilder()
    halves = g.reshape(g.conv(g.input(1, 8, 14, 14), 48), 1, 2, 24, 14, 14)
    shuffled = g.reshape(g.node("Transpose", halves, perm=(0, 2, 1, 3, 4)), 1, 48, 14, 14)
    assert_agrees(g.finish(g.conv(shuffled, 8)))
    assert lowered(vnpu, model_file).count("f16 access 1 v0") == 1


def upsampled(g, x):
    return g.node("Resize", x, None, g.constant([1, 1, 2, 2]), mode="linear")


def channel_last(g, x):
    return g.node("Transpose", x, perm=(0, 2, 3, 1))


ENDINGS = {
    "convolution": channel_last,
    "flattened": lambda g, x: g.reshape(channel_last(g, g.node("Tanh", x)), 1, 120, 20),
    "resize": lambda g, x: channel_last(g, upsampled(g, x)),
    "depth_to_space": lambda g, x: g.node("DepthToSpace", x, blocksize=2),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_rearranged_output_is_written_in_place(vnpu, assert_agrees, model_file, ending):
    g = GraphBuilder()
    assert_agrees(g.finish(ENDINGS[ending](g, g.conv(g.input(1, 8, 10, 12), 20))))
    copies = re.findall(r"v0 = load\.f32 access 0\n +store", lowered(vnpu, model_file))
    assert len(copies) == (ending == "depth_to_space")


def test_a_tensor_may_go_to_two_outputs_in_two_layouts(assert_agrees):
    g = GraphBuilder()
    x = g.conv(g.input(1, 8, 10, 12), 20)
    last = channel_last(g, x)
    assert_agrees(g.finish(g.reshape(last, 120, 20), last, g.reshape(x, 20, 120)))


@pytest.mark.parametrize("signed", [False, True])
def test_a_quantised_batch_norm_does_not_divide(vnpu, assert_agrees, model_file, signed):
    g = GraphBuilder()
    case = g.finish(g.conv(g.relu(g.batch_norm(g.relu(g.conv(g.input(1, 8, 9, 9), 40)))), 8))
    assert_agrees(case.quantised(signed_activations=signed))
    (kernel,) = [
        text for text in lowered(vnpu, model_file).split("\nkernel ") if "(BatchNorm" in text
    ]
    assert "multiply_add" in kernel
    assert "divide" not in kernel


@pytest.mark.parametrize("window", [(3, 3), (8, 16), (3, 43)])
@pytest.mark.parametrize(("dtype", "zero"), [(np.uint8, 3), (np.int8, 120)])
def test_sums_of_extreme_bytes_do_not_overflow(vnpu, model_file, window, dtype, zero):
    extreme = 255 if dtype == np.uint8 else -128
    g = GraphBuilder()
    x = g.input(1, 4, 9, 44, values=np.full(4 * 9 * 44, extreme, dtype))
    real = g.node("DequantizeLinear", x, g.constant(0.5), g.constant(zero, dtype))
    case = g.finish(g.node("AveragePool", real, kernel_shape=window, pads=(1, 1, 1, 1)))
    (actual,) = vnpu.run(case.save(model_file), case.feeds).outputs
    np.testing.assert_array_equal(actual, np.full_like(actual, (extreme - zero) / 2))


@pytest.mark.parametrize(("channels", "start", "as_words"), [(32, 2, 1), (32, 1, 0), (31, 2, 0)])
def test_transposed_keys_are_packed_as_words(
    vnpu, assert_agrees, model_file, channels, start, as_words
):
    g = GraphBuilder()
    wide = g.matmul(g.input(3, 49, 16), 40)
    keys = g.node("Slice", wide, g.integers(start), g.integers(start + channels), g.integers(2))
    keys = g.node("Transpose", keys, perm=(0, 2, 1))
    assert_agrees(g.finish(g.node("MatMul", g.input(3, 5, channels), keys)))
    assert lowered(vnpu, model_file).count("load.u32") == as_words
