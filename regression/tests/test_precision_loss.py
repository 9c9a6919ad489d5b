"""What --precision loses: overflow flags, warnings, --max-loss and --keep-wide."""

import json
import os
import re
import shlex
import threading

import numpy as np
import onnx
import pytest

from regression.case import Case
from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle, relative_l2
from regression.runner import ROOT


def stored_case(name):
    folder = ROOT / "regression/cases/fp16" / name
    return Case(onnx.load(folder / "model.onnx"), dict(np.load(folder / "inputs.npz")))


@pytest.fixture
def call(vnpu, model_file, tmp_path):
    """Runs a case, or a program on its inputs. Gives the status, standard error and report."""

    def run(case, *options, program=None):
        np.savez(inputs := tmp_path / "inputs.npz", **case.feeds)
        path = program or case.save(model_file)
        done = vnpu.call("run", path, "--input", inputs, "--json", "-", *options)
        return done.returncode, done.stderr, json.loads(done.stdout)

    return run


@pytest.fixture
def assert_right(vnpu, model_file):
    def check(case, *options):
        run = vnpu.run(case.save(model_file), case.feeds, "--check", *options)
        assert run.report["warnings"] == []
        expected = Oracle(case.model, fused=False).run(case.feeds)
        assert max(map(relative_l2, run.outputs, expected)) < 0.01
        return run

    return check


def advice_in(warning):
    return shlex.split(re.search(r"--keep-wide .*", warning)[0])


def mean(g, x):
    return g.node("ReduceMean", x, axes=[-1])


def rms_norm(g, x):
    variance = g.node("Add", mean(g, g.node("Pow", x, g.constant(2))), g.constant(1e-6))
    return g.node("Div", x, g.node("Sqrt", variance))


def scaled_product(g, x, gain):
    depth = x.shape[-1]
    return g.node("MatMul", x, g.constant(gain * g.random.standard_normal((depth, depth))))


def residual_stream():
    """As in T5, the stream outgrows fp16 in the second of six blocks, and so do their branches."""
    g = GraphBuilder()
    x = g.matmul(g.input(8, 32), 32)
    for gain in (1, 9e3, 9e3, 1, 1.2e4, 1.2e4):
        x = g.node("Add", x, scaled_product(g, g.relu(g.matmul(rms_norm(g, x), 32)), gain))
    return g.finish(g.matmul(rms_norm(g, x), 8))


def separate_overflows():
    g = GraphBuilder()
    x = g.input(8, 32)
    for _ in range(3):
        x = rms_norm(g, g.matmul(g.relu(scaled_product(g, x, 1e4)), 32))
    return g.finish(x)


def large_input():
    g = GraphBuilder()
    x = g.input(4, 16, values=(1e6 * g.random.standard_normal((4, 16))).astype(np.float32))
    return g.finish(g.matmul(x, 8))


def large_weights():
    g = GraphBuilder()
    return g.finish(g.matmul(rms_norm(g, scaled_product(g, g.input(4, 16), 1e6)), 8))


def saturated_weights():
    g = GraphBuilder()
    return g.finish(scaled_product(g, g.node("Mul", g.input(4, 16), g.constant(1e-3)), 1e6))


def vanishing_weights():
    g = GraphBuilder()
    return g.finish(scaled_product(g, g.input(4, 16), 1e-8))


def saturated_scale():
    g = GraphBuilder()
    bounded = g.node("Tanh", g.matmul(g.input(4, 16), 8))
    return g.finish(g.matmul(g.node("Mul", bounded, g.constant(1e6)), 8))


def scores_below_the_range():
    g = GraphBuilder()
    weights = g.constant(-1e4 - g.random.random((16, 8)))
    return g.finish(g.node("Softmax", g.node("MatMul", g.node("Abs", g.input(4, 16)), weights)))


def cancellation():
    g = GraphBuilder()
    x = g.node("Add", g.matmul(g.input(4, 16), 16), g.constant(np.full(16, 3000)))
    return g.finish(g.matmul(g.node("Sub", x, mean(g, x)), 8))


@pytest.mark.parametrize(
    ("make", "tensor", "reason"),
    [
        (lambda: stored_case("overflow_before_layer_norm"), "m", "overflows"),
        (lambda: stored_case("log_mel_silence"), "clip7_0", "underflows"),
        (residual_stream, "MatMul_17_out", "overflows"),
        (separate_overflows, "Relu_1_out", "overflows"),
        (large_input, "x", "overflows"),
        (large_weights, "MatMul_0_out", "overflows"),
        (saturated_weights, "MatMul_1_out", "constant that overflows"),
        (vanishing_weights, "MatMul_0_out", "constant that underflows"),
        (saturated_scale, "Mul_2_out", "overflows"),
        (scores_below_the_range, "MatMul_1_out", "overflows"),
        (cancellation, "Add_1_out", "rounding"),
    ],
)
def test_a_warning_names_the_tensor_and_its_advice_cures(call, assert_right, make, tensor, reason):
    case = make()
    status, errors, report = call(case, "--check")
    loss = report["precision_loss"]
    assert status == any(output["not_finite_elements"] for output in loss["outputs"])
    assert errors.startswith("warning: ") and f"'{tensor}'" in errors and reason in errors
    assert loss["cause"]["tensor"] == tensor
    assert_right(case, *advice_in(errors))
    if reason != "rounding":
        assert call(case)[:2] == (0, errors)


def test_the_flags_alone_name_the_layer_in_a_compiled_program(vnpu, call, assert_right, tmp_path):
    case = residual_stream()
    vnpu.succeed("compile", case.save(tmp_path / "m.onnx"), "-o", program := tmp_path / "m.vnpu")
    status, errors, report = call(case, program=program)
    assert status == 0
    assert report["overflows"][0] == {"layer": "MatMul_17", "tensor": "MatMul_17_out"}
    assert_right(case, *advice_in(errors))
    assert call(case, "--mode", "timing", program=program)[2]["cycles"] == report["cycles"]


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (saturated_weights, "are beyond f16"),
        (vanishing_weights, "too small for f16"),
        (saturated_scale, "made with the constant 1e+06"),
        (lambda: stored_case("log_mel_silence"), "infinite or NaN"),
    ],
)
def test_a_compiled_program_warns_of_what_sets_no_flag(vnpu, call, tmp_path, make, complaint):
    case = make()
    vnpu.succeed("compile", case.save(tmp_path / "m.onnx"), "-o", program := tmp_path / "m.vnpu")
    status, errors, report = call(case, program=program)
    assert status == 0 and complaint in errors and "overflows" not in report
    assert call(case, "--mode", "timing", program=program)[:2] == (0, "")
    done = vnpu.call("run", program, "--max-loss", "0.01")
    assert done.returncode == 2 and "--max-loss needs a model" in done.stderr


@pytest.mark.parametrize("name", ["it's $a b", "m[0]*", "-m", "m+", "m[0]=bf16", "a\\\tb"])
def test_the_advice_holds_for_any_name(vnpu, call, assert_right, tmp_path, name):
    g = GraphBuilder()
    case = g.finish(
        g.node("LayerNormalization", scaled_product(g, g.input(4, 16), 1e4), g.weights(16))
    )
    product, reader = case.model.graph.node
    product.output[0] = reader.input[0] = name
    vnpu.succeed("compile", case.save(tmp_path / "m.onnx"), "-o", program := tmp_path / "m.vnpu")
    for path in (None, program):
        assert_right(case, *advice_in(call(case, program=path)[1]))


def test_the_advice_has_no_pattern_that_another_covers(call):
    assert call(large_weights())[2]["precision_loss"]["cause"]["keep_wide"] == ["MatMul_0"]


@pytest.mark.parametrize("piped", ["model", "inputs"])
def test_a_pipe_is_not_read_again_after_an_overflow(vnpu, tmp_path, piped):
    folder = ROOT / "regression/cases/fp16/overflow_before_layer_norm"
    paths = {"model": folder / "model.onnx", "inputs": folder / "inputs.npz"}
    os.mkfifo(pipe := tmp_path / paths[piped].name)
    threading.Thread(target=pipe.write_bytes, args=[paths[piped].read_bytes()], daemon=True).start()
    paths[piped] = pipe
    done = vnpu.call("run", paths["model"], "--input", paths["inputs"])
    assert done.returncode == 0 and "--keep-wide m" in done.stderr, done.stderr


def test_an_infinity_of_f32_that_becomes_another_value_is_a_loss(call):
    g = GraphBuilder()
    x = g.input(4, 16, values=np.full((4, 16), 1 + 2**-13, np.float32))
    rounded = g.node("MatMul", x, g.constant(np.eye(16)))
    case = g.finish(g.node("Reciprocal", g.node("Sub", rounded, x)))
    status, errors, _ = call(case, "--check")
    assert status == 0 and "64 values of 'Reciprocal_2_out' differ from infinities" in errors
    assert call(case, "--max-loss", "0.5")[0] == 1


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_an_output_that_is_all_nan_in_f32_too_does_not_pass_in_silence(call, precision):
    g = GraphBuilder()
    case = g.finish(g.node("Sqrt", g.node("Neg", g.node("Exp", g.matmul(g.input(4, 16), 8)))))
    status, errors, _ = call(case, "--check", "--precision", precision)
    assert status == 0 and "every value of 'Sqrt_3_out' is NaN" in errors


def test_a_model_of_16_bits_is_told_of_its_overflow_without_advice(call):
    g = GraphBuilder()
    x = g.input(8, values=np.full(8, 300, np.float16))
    case = g.finish(g.node("Mul", x, x))
    warning = "warning: tensor 'Mul_0_out' overflows 16 bits in layer 'Mul_0'\n"
    assert call(case)[:2] == call(case, "--check")[:2] == (0, warning)


def large_halves(g):
    """Queries and keys whose product is beyond f16, and values."""
    return (
        g.input(*shape, values=(centre + g.random.random(shape) / 8).astype(np.float16))
        for shape, centre in (((8, 64), 40), ((64, 8), 40), ((8, 8), 1))
    )


def test_an_overflow_that_fusion_avoids_is_no_fault_of_a_pass(assert_right):
    x, keys, values = large_halves(g := GraphBuilder())
    assert_right(g.finish(g.node("MatMul", g.node("Gemm", x, keys, alpha=2.0**-10), values)))


def test_an_overflow_of_the_models_own_that_gives_nan_is_not_called_harmless(call):
    x, keys, values = large_halves(g := GraphBuilder())
    scores = g.node("Mul", g.node("MatMul", x, keys), g.constant(2**-10, np.float16))
    errors = call(g.finish(g.node("MatMul", g.node("Softmax", scores), values)), "--check")[1]
    assert "overflows 16 bits" in errors and "lose little" not in errors


def test_an_infinity_that_was_given_sets_no_flag(call):
    g = GraphBuilder()
    x = g.input(2, 8, values=np.where(np.eye(2, 8), np.inf, 1).astype(np.float32))
    status, errors, report = call(g.finish(g.matmul(g.node("Abs", g.matmul(x, 8)), 4)), "--check")
    assert (status, report.get("overflows")) == (0, None)
    assert errors.startswith("warning: every value of") and len(report["warnings"]) == 1


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize("hidden", [-1e9, np.finfo(np.float32).min, -np.inf])
def test_a_mask_is_no_overflow(call, precision, hidden):
    g = GraphBuilder()
    mask = g.input(8, 8, values=np.where(np.tri(8), 0, hidden).astype(np.float32))
    scores = g.node("Add", g.matmul(g.input(8, 16), 8), mask)
    case = g.finish(g.matmul(g.node("Softmax", scores), 4))
    for options in ([], ["--check"]):
        assert call(case, "--precision", precision, *options)[:2] == (0, "")


def test_the_loss_is_that_against_onnxruntime_and_max_loss_bounds_it(call, assert_right):
    g = GraphBuilder()
    case = g.finish(g.matmul(g.relu(g.matmul(g.input(16, 64), 64)), 16))
    run = assert_right(case, "--precision", "bf16")
    loss = relative_l2(run.outputs[0], Oracle(case.model).run(case.feeds)[0])
    assert run.report["precision_loss"]["outputs"][0]["loss"] == pytest.approx(loss, rel=0.01)
    assert call(case, "--precision", "bf16", "--max-loss", f"{1.1 * loss}")[:2] == (0, "")
    status, errors, _ = call(case, "--precision", "bf16", "--max-loss", f"{0.9 * loss}")
    assert status == 1 and errors.startswith("warning: ")


def test_integer_outputs_that_differ_are_a_warning(call, assert_right):
    g = GraphBuilder()
    x = g.node("Add", g.matmul(g.input(64, 16), 16), g.constant(np.full(16, 3000)))
    case = g.finish(g.node("ArgMax", x, axis=1))
    status, errors, _ = call(case, "--check")
    assert status == 0 and "integers of 'ArgMax_2_out' differ" in errors and "'Add_1_out'" in errors
    assert call(case, "--max-loss", "0.01")[0] == 1
    assert_right(case, *advice_in(errors))


def test_the_roughness_of_a_quantised_network_is_not_blamed_on_the_precision(call):
    g = GraphBuilder()
    x, grid = g.input(64, 32), (g.constant(0.03), g.constant(0, np.int8))
    for _ in range(30):  # chaotic, so the rounding of the biases is enough to change every value
        weights = g.node("DequantizeLinear", g.input(32, 32, dtype=np.int8), *grid)
        rounded = g.node("DequantizeLinear", g.node("QuantizeLinear", x, *grid), *grid)
        y = g.node("Tanh", g.node("Add", g.node("MatMul", rounded, weights), g.weights(32)))
        x = g.node("LayerNormalization", y, g.weights(32))
    status, errors, report = call(g.finish(x), "--check")
    assert report["precision_loss"]["outputs"][0]["loss"] > 0.1
    assert (status, errors) == (0, "")


def test_keep_wide_takes_wildcards_and_types_and_refuses_a_stranger(vnpu, model_file, assert_right):
    case = separate_overflows()
    in_f32 = assert_right(case, "--keep-wide", "Relu_*_out+")
    in_bf16 = vnpu.run(model_file, case.feeds, "--check", "--keep-wide", "Relu_*_out+=bf16")
    assert in_bf16.report["precision_loss"]["outputs"][0]["loss"] < 0.02
    assert in_bf16.output_bytes != in_f32.output_bytes
    done = vnpu.call("estimate", model_file, "--keep-wide", "Relu_1_ot")
    assert done.returncode == 2 and "did you mean 'Relu_1_out'" in done.stderr


@pytest.mark.parametrize("name", ["index_floor_division", "variance_by_mul_large"])
def test_stored_cases_are_right_by_themselves(assert_right, name):
    assert_right(stored_case(name))


def squares_by_two_subtractions(g, x):
    return mean(g, g.node("Mul", *(g.node("Sub", x, mean(g, x)) for _ in range(2))))


def squares_moved_first(g, x):
    moved = g.node("Transpose", g.node("Mul", x, x), perm=[1, 0])
    return g.reshape(g.node("ReduceMean", moved, axes=[0]), -1, 1)


def squares_averaged_by_a_product(g, x):
    return g.node("MatMul", g.node("Mul", x, x), g.constant(np.full((32, 1), 1 / 32)))


def squares_pooled(g, x):
    squares = g.reshape(g.node("Pow", x, g.constant(2)), 1, 8, 32)
    pooled = g.node("AveragePool", squares, kernel_shape=[5], pads=[2, 2])
    return g.reshape(pooled, 8, 32)


def inner_product(g, x):
    return g.reshape(g.node("MatMul", g.reshape(x, 8, 1, 32), g.reshape(x, 8, 32, 1)), 8, 1)


def mean_of_squares_expanded(g, x):
    moments = g.node("Sub", mean(g, g.node("Mul", x, x)), g.node("Pow", mean(g, x), g.constant(2)))
    return g.node("Transpose", g.node("Expand", g.reshape(moments, 1, 8), g.integers(32, 8)))


@pytest.mark.parametrize("size", [1e-3, 300])
@pytest.mark.parametrize(
    "variance",
    [
        squares_by_two_subtractions,
        squares_moved_first,
        squares_averaged_by_a_product,
        squares_pooled,
        inner_product,
        mean_of_squares_expanded,
    ],
)
def test_statistics_are_wide_however_they_are_spelled(assert_right, variance, size):
    g = GraphBuilder()
    x = scaled_product(g, g.input(8, 32), size / 5)
    assert_right(g.finish(g.matmul(g.node("Div", x, g.node("Sqrt", variance(g, x))), 8)))


@pytest.mark.parametrize("size", [1e-3, 300])
def test_statistics_are_wide_through_a_reciprocal(assert_right, size):
    g = GraphBuilder()
    x = scaled_product(g, g.input(8, 32), size / 5)
    scale = g.node("Sqrt", g.node("Reciprocal", squares_averaged_by_a_product(g, x)))
    assert_right(g.finish(g.matmul(g.node("Mul", x, scale), 8)))


@pytest.mark.parametrize("by_product", [False, True])
def test_coordinates_that_are_summed_to_an_index_are_wide(assert_right, by_product):
    g = GraphBuilder()
    cells = g.node("Floor", g.node("Mul", g.node("Abs", g.input(64, 3)), g.constant([60, 60, 9])))
    strides = np.array([1, 301, 301 * 301])
    if by_product:
        index = g.node("MatMul", cells, g.constant(strides[:, None]))
    else:
        index = g.node("ReduceSum", g.node("Mul", cells, g.constant(strides)), g.integers(1))
    assert_right(g.finish(g.node("Cast", index, to=onnx.TensorProto.INT64)))


def test_the_angles_of_fourier_features_are_wide(assert_right):
    g = GraphBuilder()
    angles = g.node("MatMul", g.input(16, 2), g.constant(300 * g.random.standard_normal((2, 8))))
    assert_right(g.finish(g.matmul(g.node("Sin", g.node("Concat", angles, angles, axis=1)), 4)))


def test_a_constant_mask_of_a_softmax_is_no_cause_for_a_warning(vnpu, call, tmp_path):
    g = GraphBuilder()
    scores = g.node("Add", g.matmul(g.input(8, 16), 8), g.constant(np.where(np.tri(8), 0, -1e6)))
    case = g.finish(g.matmul(g.node("Softmax", scores), 4))
    vnpu.succeed("compile", case.save(tmp_path / "m.onnx"), "-o", program := tmp_path / "m.vnpu")
    assert call(case, program=program)[:2] == (0, "")


def test_coordinates_from_indices_are_wide_with_data_added(vnpu, model_file):
    g = GraphBuilder()
    indices = g.input(50, 1, values=g.random.integers(0, 100_000, (50, 1)))
    offsets = g.node("Sigmoid", g.matmul(g.input(50, 16), 2))
    spread = g.node("MatMul", g.node("Cast", indices, to=onnx.TensorProto.FLOAT), g.weights(1, 2))
    corners = g.node("Concat", g.node("Add", spread, offsets), spread, axis=1)
    case = g.finish(g.node("Sub", corners, g.node("ReduceMin", corners, axes=[1])))
    run = vnpu.run(case.save(model_file), case.feeds, "--check")
    assert np.abs(run.outputs[0] - Oracle(case.model).run(case.feeds)[0]).max() < 0.05


def test_coordinates_on_their_way_to_indices_are_wide(assert_right):
    g = GraphBuilder()
    below = g.node("Floor", g.input(3, 1, values=np.array([3001.5, 5003.2, 8191.9], np.float32)))
    both = g.node("Concat", below, g.node("Add", below, g.constant(1)), axis=1)
    rows = g.node("Gather", g.weights(9000, 8), g.node("Cast", both, to=onnx.TensorProto.INT64))
    assert_right(g.finish(g.matmul(rows, 4)))


def test_a_mask_before_an_argmax_is_no_overflow(call):
    g = GraphBuilder()
    logits = g.node("Add", g.matmul(g.input(8, 32), 4), g.constant([0, 0, 0, -1e9]))
    assert call(g.finish(g.node("ArgMax", logits, axis=1)))[:2] == (0, "")
