"""Forms that a model can take: quantisation schemes, folding, external data, symbolic shapes."""

import numpy as np
import onnx
import pytest

from regression.case import Case
from regression.graph_builder import GraphBuilder
from regression.tolerance import Expectation


def gated_block():
    """A squeeze-and-excitation block and a classifier."""
    g = GraphBuilder()
    features = g.relu(g.conv3x3(g.input(2, 5, 11, 9), 24))
    gate = g.node("Sigmoid", g.conv(g.node("GlobalAveragePool", features), 24))
    mixed = g.node("Concat", g.node("Mul", features, gate), g.conv(features, 7), axis=1)
    activated = g.node("HardSwish", g.conv(mixed, 6, (3, 3), strides=(2, 2)))
    return g.finish(g.gemm(g.node("Flatten", activated), 21))


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("signs", [(False, True), (True, True), (False, False)])
def test_quantisation_schemes(assert_agrees, per_channel, signs):
    options = {"signed_activations": signs[0], "signed_weights": signs[1]}
    assert_agrees(gated_block().quantised(per_channel=per_channel, **options))


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("operators", [["Conv"], ["Gemm"], ["Mul", "Concat", "Sigmoid"]])
def test_float_operators_between_quantised_ones(assert_agrees, operators, precision):
    assert_agrees(gated_block().quantised(operators=operators), precision=precision)


def test_quantised_weights_with_float_activations(assert_agrees):
    g = GraphBuilder()
    integers = g.constant(g.random.integers(-127, 128, (9, 5, 3, 3)), np.int8)
    scales = g.constant(g.random.uniform(0.001, 0.003, 9))
    weights = g.node("DequantizeLinear", integers, scales, axis=0)
    assert_agrees(g.finish(g.node("Conv", g.input(1, 5, 8, 7), weights)))


def test_float_weights_quantised_in_the_graph(assert_agrees):
    """The form that quantisation-aware training exports, with its Relu kept."""
    g = GraphBuilder()

    def through_int8(value, scale):
        parameters = g.constant(scale), g.constant(0, np.int8)
        return g.node("DequantizeLinear", g.node("QuantizeLinear", value, *parameters), *parameters)

    x = through_int8(g.input(1, 5, 8, 7), 0.03)
    weights = through_int8(g.weights(9, 5, 3, 3, fan_in=45), 0.004)
    y = g.relu(g.node("Conv", x, weights, g.weights(9)))
    assert_agrees(g.finish(through_int8(y, 0.04)))


def layer_of(run, onnx_node):
    (layer,) = [layer for layer in run.report["layers"] if onnx_node in layer["onnx_nodes"]]
    return layer


def test_batch_norm_and_activation_join_their_convolution(assert_agrees):
    g = GraphBuilder()
    run = assert_agrees(g.finish(g.relu(g.batch_norm(g.conv3x3(g.input(1, 6, 9, 9), 10)))))
    assert {"BatchNormalization_1", "Relu_2"} <= set(layer_of(run, "Conv_0")["onnx_nodes"])


def test_bias_and_activation_join_their_product(assert_agrees):
    g = GraphBuilder()
    biased = g.node("Add", g.matmul(g.input(7, 19), 10), g.weights(10))
    run = assert_agrees(g.finish(g.clip(biased, 0, 1)))
    assert {"Add_1", "Clip_2"} <= set(layer_of(run, "MatMul_0")["onnx_nodes"])


def test_a_value_that_others_read_is_not_fused_away(assert_agrees):
    g = GraphBuilder()
    raw = g.conv3x3(g.input(1, 6, 9, 9), 10)
    normalised = g.batch_norm(raw)
    assert_agrees(g.finish(g.node("Sub", g.relu(normalised), raw), normalised))


def test_constants_are_folded(assert_agrees):
    g = GraphBuilder()
    weights = g.node("Mul", g.reshape(g.weights(6 * 11), 6, 11), g.weights(11))
    run = assert_agrees(g.finish(g.node("MatMul", g.input(3, 6), weights)))
    computed = {node for layer in run.report["layers"] for node in layer["onnx_nodes"]}
    assert computed == {"MatMul_2"}


def test_outputs_keep_the_order_of_the_model(assert_agrees):
    g = GraphBuilder()
    x = g.input(1, 4, 5, 6)
    first = g.conv(x, 3)
    assert_agrees(g.finish(g.relu(first), g.node("Identity", x), first))


def test_initialisers_listed_as_inputs_stay_constant(assert_agrees):
    g = GraphBuilder()
    weights = g.weights(6, 11)
    case = g.finish(g.node("MatMul", g.input(3, 6), weights))
    case.model.graph.input.append(weights.info())
    assert_agrees(case)


def test_external_data_gives_the_same_bytes(vnpu, network, tmp_path):
    inline = network.save(tmp_path / "inline.onnx")
    external = network.save(tmp_path / "external.onnx", weights_file="weights.bin")
    assert external.stat().st_size < inline.stat().st_size / 2
    expected = vnpu.run(inline, network.feeds).output_bytes
    assert vnpu.run(external, network.feeds).output_bytes == expected


@pytest.mark.parametrize("options", [["--dim", "batch=2"], ["--shape", "x=2x5x11x9"]])
@pytest.mark.parametrize("quantised", [False, True])
def test_symbolic_batch(vnpu, model_file, options, quantised):
    fixed = gated_block()
    model = onnx.ModelProto()
    model.CopyFrom(fixed.model)
    for info in (model.graph.input[0], model.graph.output[0]):
        info.type.tensor_type.shape.dim[0].dim_param = "batch"
    case = Case(model, fixed.feeds)
    case = case.quantised() if quantised else case
    run = vnpu.run(case.save(model_file), case.feeds, "--check", *options)
    assert Expectation(case).faults(run.outputs) == []


@pytest.mark.parametrize("suffix", [".pb", ".raw"])
def test_input_file_formats(vnpu, model_file, tmp_path, suffix):
    case = gated_block()
    expected = vnpu.run(case.save(model_file), case.feeds).output_bytes
    x, path = case.feeds["x"], tmp_path / f"x{suffix}"
    tensor = onnx.numpy_helper.from_array(x, "x")
    path.write_bytes(tensor.SerializeToString() if suffix == ".pb" else x.tobytes())
    assert vnpu.run(model_file, {}, "--input", f"x={path}").output_bytes == expected
