"""The tolerances pass other correct implementations and fail planted faults. Needs no vnpu."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle, relative_l2
from regression.random_graphs.trial import random_trial
from regression.tolerance import Expectation


def rounded_to_fp16(original):
    """The model with its float inputs, weights and results each rounded to fp16."""
    model = onnx.shape_inference.infer_shapes(original)
    graph = model.graph
    quantisers = ("QuantizeLinear", "DequantizeLinear")
    scales = {node.input[1] for node in graph.node if node.op_type in quantisers}
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and tensor.name not in scales:
            values = numpy_helper.to_array(tensor).astype(np.float16).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    infos = [*graph.input, *graph.value_info, *graph.output]
    floats = {i.name for i in infos if i.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}

    def casts(names):
        for name in floats.intersection(names):
            yield helper.make_node("Cast", [name], [f"{name}_16"], to=onnx.TensorProto.FLOAT16)
            yield helper.make_node(
                "Cast", [f"{name}_16"], [f"{name}_32"], to=onnx.TensorProto.FLOAT
            )

    nodes = list(casts(each.name for each in graph.input))
    for node in graph.node:
        node.input[:] = [f"{name}_32" if name in floats else name for name in node.input]
        nodes += [node, *casts(node.output)]
    for output in graph.output:
        output.name += "_32"
    rounded = helper.make_graph(nodes, "rounded", graph.input, graph.output, graph.initializer)
    graph.CopyFrom(rounded)
    return model


@pytest.mark.parametrize("seed", range(20))
def test_other_correct_implementations_pass(seed):
    case = random_trial(seed).case
    fused = Oracle(case.model).run(case.feeds)
    assert Expectation(case, "fp32").faults(fused) == []
    rounded = Oracle(rounded_to_fp16(case.model), fused=False).run(case.feeds)
    assert Expectation(case, "fp16").faults(rounded) == []


def two_convolutions():
    g = GraphBuilder()
    return g.finish(g.conv3x3(g.relu(g.conv3x3(g.input(1, 16, 12, 12), 32)), 32))


def one_value_off(y):
    y.flat[1234] += 0.1 * np.abs(y).max()
    return y


def one_nan(y):
    y.flat[1234] = np.nan
    return y


PLANTED_FAULTS = {
    "one value off by a tenth of the largest": one_value_off,
    "one NaN": one_nan,
    "a gain error of 5%": lambda y: y * np.float32(1.05),
    "shifted by a column": lambda y: np.roll(y, 1, axis=3),
    "wrong shape": lambda y: y[0],
    "wrong type": lambda y: y.astype(np.float64),
}


@pytest.mark.parametrize("quantised", [False, True])
@pytest.mark.parametrize("fault", PLANTED_FAULTS)
def test_planted_faults_fail(fault, quantised):
    case = two_convolutions().quantised() if quantised else two_convolutions()
    expectation = Expectation(case)
    assert expectation.faults(expectation.outputs) == []
    assert expectation.faults([PLANTED_FAULTS[fault](expectation.outputs[0].copy())])


def test_a_missing_output_fails():
    assert Expectation(two_convolutions()).faults([])


def test_fp16_arithmetic_does_not_pass_for_fp32():
    case = two_convolutions()
    rounded = Oracle(rounded_to_fp16(case.model), fused=False).run(case.feeds)
    assert Expectation(case, "fp32").faults(rounded)


def test_an_error_is_not_measured_between_unequal_shapes():
    with pytest.raises(ValueError, match="shape"):
        relative_l2(np.ones((3, 1)), np.ones(3))
