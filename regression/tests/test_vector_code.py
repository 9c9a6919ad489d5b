"""The quality of vector programs: short functions, tables and transposes."""

import math

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder

EVERY_F16 = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
EXACT = {
    "Sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "Tanh": np.tanh,
    "Erf": np.vectorize(math.erf),
}


def cycles(vnpu, model, *options):
    run = vnpu.run(model, {}, "--mode", "timing", *options)
    assert run.timing_faults() == []
    return run.cycles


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


@pytest.mark.parametrize("shape", [(256, 28, 512), (64, 56, 64), (1024, 14, 256)])
@pytest.mark.parametrize("target", ["sm8650", "edge16"])
def test_a_lone_channel_first_convolution_costs_what_a_product_does(vnpu, tmp_path, target, shape):
    channels, side, columns = shape
    g = GraphBuilder()
    conv = g.finish(g.conv(g.input(1, channels, side, side), columns)).save(tmp_path / "conv.onnx")
    g = GraphBuilder()
    product = g.finish(g.matmul(g.input(side * side, channels), columns)).save(tmp_path / "m.onnx")
    assert cycles(vnpu, conv, "--target", target) <= 1.1 * cycles(vnpu, product, "--target", target)


def test_a_channel_shuffle_is_one_copy(vnpu, assert_agrees, model_file):
    g = GraphBuilder()
    halves = g.reshape(g.conv(g.input(1, 8, 14, 14), 48), 1, 2, 24, 14, 14)
    shuffled = g.reshape(g.node("Transpose", halves, perm=(0, 2, 1, 3, 4)), 1, 48, 14, 14)
    assert_agrees(g.finish(g.conv(shuffled, 8)))
    program = model_file.with_suffix(".vnpu")
    kernels = vnpu.succeed("compile", model_file, "-o", program, "--dump-after", "lower")
    assert kernels.count("f16 access 1 v0") == 1
