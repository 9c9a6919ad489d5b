"""--check's first wrong layer, --expect, --dump-tensor and --dump-after."""

import json

import numpy as np
import onnx
import pytest

from regression.graph_builder import GraphBuilder
from regression.runner import EXAMPLE, ROOT

X = np.array([[1, -2, 3]], np.float32)
PRODUCT = np.array([[4, -8]], np.float32)
Y = np.array([[4, 0]], np.float32)


@pytest.fixture
def model(model_file):
    """Relu_1_out = Relu(MatMul_0_out), which are Y and PRODUCT for X."""
    g = GraphBuilder()
    product = g.node("MatMul", g.input(1, 3), g.constant([[1, 2], [0, 5], [1, 0]]))
    return g.finish(g.relu(product)).save(model_file)


@pytest.fixture
def expect(vnpu, tmp_path):
    def run(program, name, golden, *options):
        np.save(x := tmp_path / "x.npy", X)
        np.save(path := tmp_path / "golden.npy", golden)
        return vnpu.call("run", program, f"--input=x={x}", f"--expect={name}={path}", *options)

    return run


def test_a_golden_file_is_held_to_the_stated_tolerances(vnpu, model, expect, tmp_path):
    vnpu.succeed("compile", model, "-o", program := tmp_path / "model.vnpu")
    off = Y + np.array([0, 0.5], np.float32)
    assert expect(program, "Relu_1_out", Y).returncode == 0
    assert expect(program, "Relu_1_out", off, "--atol", "0.5").returncode == 0
    assert expect(program, "Relu_1_out", off, "--rtol", "0.9").returncode == 1
    done = expect(program, "Relu_1_out", off)
    assert done.returncode == 1
    assert "at [0, 1]: expected 0.5, actual 0 (allowed 0.04 + 0 x |expected|)" in done.stdout
    assert "did you mean 'Relu_1_out'" in expect(program, "relu_1_out", Y).stderr
    assert expect(program, "Relu_1_out", X).returncode == 2


def test_an_intermediate_tensor_can_be_expected(model, expect):
    assert expect(model, "MatMul_0_out", PRODUCT).returncode == 0
    assert expect(model, "MatMul_0_out", Y).returncode == 1


def test_a_tensor_that_would_be_fused_away_can_be_dumped(vnpu, model, tmp_path):
    run = vnpu.run(model, {"x": X}, "--dump-tensor", "MatMul_0_out", "--check")
    assert [output.tolist() for output in run.outputs] == [Y.tolist()]
    (dump,) = tmp_path.glob("*/tensor_MatMul_0_out.npy")
    assert np.load(dump).tolist() == PRODUCT.tolist()


def test_stages_are_printed_by_name(vnpu, model):
    def dump(stage):
        return vnpu.succeed("estimate", model, "--dump-after", stage)

    assert "map 'Relu_1'" in dump("import")
    assert "matrix_product 'MatMul_0' from MatMul_0, Relu_1" in dump("fuse-products")
    assert "matrix.multiply" in dump("commands")
    assert "did you mean 'import'" in vnpu.call("estimate", model, "--dump-after", "imprt").stderr


def test_a_golden_file_may_hold_the_bits_of_bfloat16(vnpu, model_file, tmp_path):
    text = """<ir_version: 9, opset_import: ["": 19]>
        g (float[4] x) => (bfloat16[4] y) { y = Cast<to = 16>(x) }"""
    onnx.save(onnx.parser.parse_model(text), model_file)
    x = np.array([1, -2, 0.5, 96], np.float32)
    np.save(tmp_path / "y.npy", (x.view(np.uint32) >> 16).astype(np.uint16))
    run = vnpu.run(model_file, {"x": x}, "--expect", f"y={tmp_path / 'y.npy'}", "--atol", "0")
    assert run.report["expect"]["passed"]


@pytest.mark.parametrize(
    "options", ["", "--target quad --side-by-side 2 --disable fewer-cores,split-search"]
)
def test_a_mismatch_is_traced_to_the_first_wrong_layer(vnpu, options):
    faults = ("--inject", "bit-flip,rate=1")
    done = vnpu.call("run", EXAMPLE, "--check", *faults, "--json", "-", *options.split())
    assert done.returncode == 1
    report = json.loads(done.stdout)
    first = report["check"]["first_difference"]
    assert first["layer"] in [layer["name"] for layer in report["layers"][:2]]
    assert first["expected"] != first["actual"]
    assert len(first["index"]) == 4


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("name", ["layernorm_qdq", "softmax_qdq_matmul"])
def test_a_rounding_after_an_approximation_is_no_alarm(vnpu, name, precision):
    model = ROOT / f"regression/cases/false-alarms/{name}.onnx"
    for seed in range(8):
        vnpu.succeed("run", model, "--check", "--precision", precision, "--seed", str(seed))


@pytest.mark.parametrize("operator", ["ReduceSum", "MatMul"])
def test_nor_is_a_sum_that_cancels(vnpu, model_file, operator):
    g = GraphBuilder()
    values = g.random.standard_normal((1, 3000))
    x = g.input(1, 3000, values=(values - values.mean()).astype(np.float32))
    other = g.constant(np.ones((3000, 1))) if operator == "MatMul" else None
    case = g.finish(g.node(operator, x, other))
    vnpu.run(case.save(model_file), case.feeds, "--check", "--precision", "fp32")


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("function", ["Softmax", "Sigmoid", "Erf"])
def test_nor_is_a_rounding_to_16_bits(assert_agrees, function, precision):
    g = GraphBuilder(opset=21)
    grid = g.constant(2.0**-15), g.constant(0, np.int16)
    steps = g.node("QuantizeLinear", g.node(function, g.input(4, 64, 12)), *grid)
    assert_agrees(g.finish(g.node("DequantizeLinear", steps, *grid)), precision=precision)
