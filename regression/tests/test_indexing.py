"""Operators that index, rank, contract, normalise or recur, against onnxruntime."""

import numpy as np
import pytest
from onnx import TensorProto

from regression.case import Case
from regression.graph_builder import GraphBuilder, Value
from regression.oracle import Oracle
from regression.tests.helpers import indices

CUBE = (3, 37, 5)


def ties(g, *shape):
    return g.input(*shape, values=g.random.integers(0, 4, shape).astype(np.float32))


def einsum(equation, *shapes):
    return lambda g: g.node("Einsum", *(g.input(*shape) for shape in shapes), equation=equation)


def group_norm(g):
    """onnx infers no type for its result, which is like its input."""
    x = g.input(2, 12, 5, 3)
    result = g.node("GroupNormalization", x, g.weights(12), g.weights(12), num_groups=4)
    return Value(result.name, x.shape)


def recurrent(operator, gates, *, extras=False, **attributes):
    def build(g):
        ways = 2 if attributes.get("direction") == "bidirectional" else 1
        operands = [g.input(5, 3, 7)]
        operands += [g.weights(ways, gates * 6, width, fan_in=width) for width in (7, 6)]
        if extras:
            lengths = g.input(3, values=np.array([5, 2, 3], np.int32))
            operands += [g.weights(ways, gates * 12, fan_in=9), lengths, g.input(ways, 3, 6)]
            operands += [g.input(ways, 3, 6), g.weights(ways, 18)] if gates == 4 else []
        return g.outputs(operator, 3 if gates == 4 else 2, *operands, hidden_size=6, **attributes)

    return build


OPERATORS = {
    "gather": lambda g: g.node("Gather", g.input(*CUBE), indices(g, 37, 2, 4), axis=1),
    "gather_scalar": lambda g: g.node("Gather", g.input(*CUBE), indices(g, 5), axis=-1),
    "embedding": lambda g: g.node("Gather", g.weights(3001, 19), indices(g, 3001, 2, 50)),
    "gather_irregular": lambda g: g.node(
        "Gather", g.input(*CUBE), g.integers(*g.random.integers(0, 37, 99)), axis=1
    ),
    "gather_elements": lambda g: g.node(
        "GatherElements", g.input(3, 700, 5), indices(g, 700, 2, 41, 5), axis=1
    ),
    "gather_nd": lambda g: g.node(
        "GatherND", g.input(2, 4, 4, 3), indices(g, 4, 2, 5, 2), batch_dims=1
    ),
    **{
        f"scatter_{how}": lambda g, how=how: g.node(
            "ScatterElements",
            *(g.input(*CUBE), indices(g, 37, 2, 9, 5), g.input(2, 9, 5)),
            axis=1,
            reduction=how,
        )
        for how in ("none", "add", "mul")
    },
    "scatter_nd": lambda g: g.node(
        "ScatterND", g.input(*CUBE), g.constant([[2, 7], [0, -1]], np.int64), g.input(2, 5)
    ),
    "one_hot": lambda g: g.node(
        "OneHot", indices(g, 9, 4, 3), g.integers(7), g.constant([-1, 2]), axis=1
    ),
    "trilu": lambda g: g.node("Trilu", g.input(*CUBE), g.constant(-2, np.int64), upper=0),
    "arg_max": lambda g: g.node("ArgMax", ties(g, *CUBE), axis=1, keepdims=0),
    "arg_min_last": lambda g: g.node("ArgMin", ties(g, *CUBE), axis=1, select_last_index=1),
    "hardmax": lambda g: g.node("Hardmax", ties(g, *CUBE)),
    "top_k": lambda g: g.outputs("TopK", 2, ties(g, *CUBE), g.integers(12), axis=1),
    "bottom_k": lambda g: g.outputs("TopK", 2, ties(g, *CUBE), g.integers(5), largest=0),
    "cum_sum": lambda g: g.node(
        "CumSum", g.input(*CUBE), g.constant(1, np.int64), exclusive=1, reverse=1
    ),
    "cross_entropy": lambda g: g.node(
        "SoftmaxCrossEntropyLoss",
        *(g.input(*CUBE), g.input(3, 5, values=np.arange(15).reshape(3, 5))),
        g.constant(np.arange(1, 38)),
        ignore_index=4,
    ),
    **{
        name.lower(): lambda g, name=name: g.node(name, g.input(999, values=ANGLES))
        for name in ("Sin", "Cos")
    },
    **{name.lower(): lambda g, name=name: g.node(name, g.input(99)) for name in ("Sinh", "Cosh")},
    "einsum_attention": einsum("bqhd,bkhd->bhqk", (2, 5, 3, 8), (2, 7, 3, 8)),
    "einsum_implicit": einsum("...ij,...jk", (2, 1, 3, 4), (1, 5, 4, 6)),
    "einsum_chain": einsum("ij,jk,kl->l", (3, 4), (4, 5), (5, 6)),
    "einsum_outer": einsum("i,j->ji", (3,), (4,)),
    "einsum_diagonal": einsum("iji->ji", (4, 3, 4)),
    "layer_norm": lambda g: g.outputs(
        "LayerNormalization", 3, g.input(*CUBE), g.weights(37, 5), g.weights(5), axis=1
    ),
    "group_norm": group_norm,
    "lp_norm": lambda g: g.node("LpNormalization", g.input(*CUBE), axis=1),
    "bfloat16_round_trip": lambda g: g.node(
        "Cast", g.node("Cast", g.input(99), to=TensorProto.BFLOAT16), to=TensorProto.FLOAT
    ),
    "rnn": recurrent("RNN", 1, direction="reverse"),
    "gru": recurrent("GRU", 3, extras=True),
    "gru_as_pytorch": recurrent("GRU", 3, extras=True, linear_before_reset=1),
    "lstm": recurrent("LSTM", 4),
    "lstm_with_everything": recurrent("LSTM", 4, extras=True, direction="bidirectional"),
}
ANGLES = np.linspace(-3000, 3000, 999, dtype=np.float32)


def case_of(name):
    g = GraphBuilder(opset=21)
    result = OPERATORS[name](g)
    return g.finish(*(result if isinstance(result, list) else [result]))


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("name", OPERATORS)
def test_float(assert_agrees, name, precision):
    assert_agrees(case_of(name), precision=precision)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float16, np.float32, np.int64])
def test_gather_is_exact_from_a_table_larger_than_vtcm(vnpu, model_file, dtype):
    g = GraphBuilder()
    case = g.finish(g.node("Gather", g.input(20011, 3, dtype=dtype), indices(g, 20011, 300)))
    run = vnpu.run(case.save(model_file), case.feeds, "--check", "--set", "vtcm.size=16KiB")
    assert run.output_bytes == [Oracle(case.model).run(case.feeds)[0].tobytes()]


def test_an_index_outside_its_axis_gives_the_nearest_end(vnpu, model_file):
    g = GraphBuilder()
    model = g.finish(g.node("Gather", g.constant(np.arange(1, 901)), indices(g, 900, 2))).model
    case = Case(model, {"x": np.array([-5000, 5000])})
    run = vnpu.run(case.save(model_file), case.feeds, "--check")
    assert run.outputs[0].tolist() == [1, 900]


def test_rms_normalisation(vnpu, model_file):
    """onnxruntime cannot make noise in this opset, so the tolerance is fixed."""
    g = GraphBuilder(opset=23)
    case = g.finish(g.node("RMSNormalization", g.input(*CUBE), g.weights(5)))
    run = vnpu.run(case.save(model_file), case.feeds, "--check", "--precision", "fp32")
    np.testing.assert_allclose(run.outputs[0], Oracle(case.model).run(case.feeds)[0], rtol=1e-5)
