"""What onnxruntime's quantisers write besides QDQ: dynamic quantisation and QOperator nodes."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from regression.case import Case
from regression.graph_builder import GraphBuilder, Value
from regression.oracle import Oracle, relative_l2


def small_network():
    g = GraphBuilder()
    stem = g.node("LeakyRelu", g.conv3x3(g.input(2, 5, 9, 8), 12))
    gate = g.node("Sigmoid", g.conv(g.node("GlobalAveragePool", stem), 12))
    block = g.node("Add", stem, g.node("Mul", g.conv3x3(stem, 12, group=3), gate))
    joined = g.node("Concat", block, stem, axis=1)
    pooled = g.node("AveragePool", joined, kernel_shape=(3, 2), strides=(3, 2))
    scores = g.matmul(g.gemm(g.node("Flatten", pooled), 40), 30)
    return g.finish(scores, g.node("Softmax", scores))


def assert_close(vnpu, model_file, case):
    """The two may round a tie apart, which later layers spread."""
    run = vnpu.run(case.save(model_file), case.feeds, "--check", "--precision", "fp32")
    for actual, expected in zip(run.outputs, Oracle(case.model).run(case.feeds), strict=True):
        assert relative_l2(actual, expected) < 0.02


def test_dynamic_quantisation(vnpu, model_file):
    case = small_network()
    quantization.quantize_dynamic(case.model, model_file, weight_type=quantization.QuantType.QUInt8)
    model = onnx.load(model_file)
    assert {"ConvInteger", "MatMulInteger"} <= {node.op_type for node in model.graph.node}
    assert_close(vnpu, model_file, Case(model, case.feeds))


def test_operator_format(vnpu, model_file):
    case = small_network().quantised(as_operators=True)
    assert len({node.op_type for node in case.model.graph.node if node.domain}) == 9
    assert_close(vnpu, model_file, case)


@pytest.mark.parametrize("zeros_are_constant", [False, True])
@pytest.mark.parametrize("operator", ["MatMulInteger", "ConvInteger"])
def test_integer_products_are_exact(vnpu, model_file, operator, zeros_are_constant):
    g = GraphBuilder()
    is_conv = operator == "ConvInteger"
    x = g.input(2, 6, 7, 45, dtype=np.uint8)
    weights = g.constant(g.random.integers(0, 256, (4, 3, 3, 3) if is_conv else (45, 9)), np.uint8)
    zeros = [
        g.constant(value, np.uint8) if zeros_are_constant else g.input(values=np.uint8(value))
        for value in (200, 77)
    ]
    attributes = {"group": 2, "pads": (1, 0, 2, 1)} if is_conv else {}
    case = g.finish(g.node(operator, x, weights, *zeros, **attributes))
    run = vnpu.run(case.save(model_file), case.feeds, "--check")
    assert run.output_bytes == [Oracle(case.model).run(case.feeds)[0].tobytes()]


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("ways", [1, 2])
def test_dynamically_quantised_recurrence(vnpu, model_file, ways, per_channel):
    g = GraphBuilder()
    weights = [g.weights(ways, 64, width, fan_in=width) for width in (12, 16)]
    direction = "forward" if ways == 1 else "bidirectional"
    case = g.finish(
        g.node("LSTM", g.input(5, 2, 12), *weights, hidden_size=16, direction=direction)
    )
    quantization.quantize_dynamic(case.model, model_file, per_channel=per_channel)
    model = onnx.load(model_file)
    assert [node.op_type for node in model.graph.node] == ["DynamicQuantizeLSTM"]
    assert_close(vnpu, model_file, Case(model, case.feeds))


@pytest.mark.parametrize("with_zeros", [False, True])
@pytest.mark.parametrize(("stored", "bits"), [("INT4", 4), ("UINT8", 4), ("UINT8", 8)])
def test_embedding_in_blocks(vnpu, model_file, stored, bits, with_zeros):
    random, kind = np.random.default_rng(0), getattr(onnx.TensorProto, stored)

    def integers(name, width):
        width = width if stored == "INT4" else -(-width * bits // 8)
        values = random.integers(*((-8, 8) if stored == "INT4" else (0, 256)), 500 * width)
        return onnx.helper.make_tensor(name, kind, (500, width), values)

    scales = onnx.numpy_helper.from_array(random.random((500, 3), np.float32), "scales")
    constants = [integers("data", 48), scales, *[integers("zeros", 3)] * with_zeros]
    node = onnx.helper.make_node(
        "GatherBlockQuantized",
        ["data", "x", *(each.name for each in constants[1:])],
        ["y"],
        domain="com.microsoft",
        block_size=16,
        bits=bits,
    )
    inputs = [Value("x", (2, 3), onnx.TensorProto.INT64).info()]
    graph = onnx.helper.make_graph([node], "g", inputs, [Value("y", (2, 3, 48)).info()], constants)
    opsets = [onnx.helper.make_opsetid("", 21), onnx.helper.make_opsetid("com.microsoft", 1)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    assert_close(vnpu, model_file, Case(model, {"x": random.integers(0, 500, (2, 3))}))
