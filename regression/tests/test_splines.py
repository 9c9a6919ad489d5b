"""Activation functions of 16-bit tensors, at each of their 65,536 inputs."""

import re

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle


def rounded(g, x, lowest, highest):
    """x through the 16-bit integers that span a range, as a quantiser leaves it."""
    scale = (highest - lowest) / 65535
    steps = (g.constant(scale), g.constant(round(-lowest / scale), np.uint16))
    return g.node("DequantizeLinear", g.node("QuantizeLinear", x, *steps), *steps)


def spelt_gelu(g, x, reach):
    inner = rounded(g, g.node("Div", x, g.constant(2**0.5)), -reach, reach)
    erf = rounded(g, g.node("Erf", inner), -1, 1)
    return g.node("Mul", x, g.node("Mul", g.node("Add", erf, g.constant(1)), g.constant(0.5)))


def swish(g, x, _reach):
    return g.node("Mul", x, rounded(g, g.node("Sigmoid", x), 0, 1))


# Each with the range of its result; None stands for the input's.
FUNCTIONS = {
    "sigmoid": (lambda g, x, _: g.node("Sigmoid", x), 0, 1),
    "tanh": (lambda g, x, _: g.node("Tanh", x), -1, 1),
    "gelu": (lambda g, x, _: g.node("Gelu", x), -0.17, None),
    "spelt_gelu": (spelt_gelu, -0.17, None),
    "swish": (swish, -0.28, None),
}


def activation(name, reach, dtype):
    function, lowest, highest = FUNCTIONS[name]
    g, limits = GraphBuilder(opset=21), np.iinfo(dtype)
    words = g.input(256, 256, values=np.arange(limits.min, limits.max + 1, dtype=dtype))
    zero = g.constant(limits.min + 30000, dtype)
    x = g.node("DequantizeLinear", words, g.constant(reach / 35535), zero)
    scale = ((highest or reach) - lowest) / 65535
    steps = (g.constant(scale), g.constant(round(-lowest / scale), np.uint16))
    return g.finish(g.node("QuantizeLinear", function(g, x, reach), *steps))


@pytest.mark.parametrize(("reach", "dtype"), [(4, np.uint16), (60, np.int16)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_spline_is_as_close_as_the_report_says(vnpu, model_file, name, reach, dtype):
    case = activation(name, reach, dtype)
    run = vnpu.run(case.save(model_file), case.feeds, "--check", "--target", "edge16")
    stated = re.search(r"are splines, each within (\d) step", run.text)
    assert stated
    errors = run.outputs[0].astype(np.int32) - Oracle(case.model, fused=False).run(case.feeds)[0]
    assert np.abs(errors).max() <= int(stated[1]) <= 3

    exact = vnpu.run(model_file, case.feeds, "--precision", "fp32", "--target", "edge16")
    assert "are splines" not in exact.text
    assert run.cycles < exact.cycles


def test_a_function_that_no_spline_follows_is_left_alone(vnpu, model_file):
    g = GraphBuilder(opset=21)
    words = g.input(65536, values=np.arange(65536, dtype=np.uint16))
    x = g.node("DequantizeLinear", words, g.constant(0.001), g.constant(0, np.uint16))
    ramps = g.node("Mod", g.node("Exp", g.node("Sqrt", x)), g.constant(1), fmod=1)
    case = g.finish(g.node("QuantizeLinear", ramps, g.constant(2**-16), g.constant(0, np.uint16)))
    assert "are splines" not in vnpu.run(case.save(model_file), case.feeds, "--check").text
