"""The ways of keeping transfers long and the array full give the right values, and pay."""

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder
from regression.tests.helpers import effect_of

EDGE = ("--target", "edge16")
SPILLING = (*EDGE, "--set", "vtcm.size=64KiB")

# name: (input shape, output channels, kernel, attributes)
THIN = {
    "one_plane": ((1, 1, 40, 96), 1, (3, 3), {"pads": (1, 1, 1, 1)}),
    "prime_width": ((2, 3, 31, 211), 2, (3, 5), {"pads": (1, 2, 1, 2)}),
    "strided": ((1, 1, 161, 401), 4, (3, 3), {"pads": (2, 1, 0, 1), "strides": (2, 2)}),
    "dilated": ((1, 2, 37, 120), 4, (3, 3), {"pads": (2, 2, 2, 2), "dilations": (2, 2)}),
    "rest_in_padding": ((1, 1, 64, 250), 3, (1, 2), {"pads": (0, 0, 0, 8)}),
    "pointwise": ((1, 3, 45, 67), 5, (1, 1), {}),
    "sequence": ((1, 2, 9001), 2, (7,), {"pads": (3, 3)}),
    "volume": ((1, 4, 5, 24, 64), 2, (3, 3, 3), {"pads": (1,) * 6}),
}


def matrix_cycles(run):
    return sum(layer["work"]["matrix_cycles"] for layer in run.report["layers"])


@pytest.mark.parametrize("quantised", [False, True])
@pytest.mark.parametrize("name", THIN)
def test_folding_pixels_halves_the_matrix_time_of_few_columns(assert_agrees, name, quantised):
    shape, channels, kernel, attributes = THIN[name]
    g = GraphBuilder()
    case = g.finish(g.conv(g.input(*shape), channels, kernel, **attributes))
    case = case.quantised() if quantised else case
    folded = assert_agrees(case, *EDGE)
    plain = assert_agrees(case, *EDGE, "--disable", "map-groups")
    assert matrix_cycles(folded) < matrix_cycles(plain) / 2
    assert folded.output_bytes == plain.output_bytes
    assert assert_agrees(case, *SPILLING).output_bytes == plain.output_bytes


def test_a_centred_tensor_is_recomputed_rather_than_spilled(assert_agrees):
    g = GraphBuilder()
    x = g.input(1, 6, 96, 96)
    case = g.finish(g.node("InstanceNormalization", x, g.weights(6), g.weights(6)))
    run = assert_agrees(case, *SPILLING)
    assert run.report["memory"]["spill_bytes"] == 0
    stored = assert_agrees(case, *SPILLING, "--disable", "fuse-elementwise")
    assert stored.report["memory"]["spill_bytes"] > 0


def test_padding_is_applied_by_the_operator_that_reads_it(assert_agrees):
    g = GraphBuilder()
    padded = g.node("Pad", g.input(1, 5, 90, 90), g.integers(0, 1, 2, 3, 0, 0, 1, 2), g.constant(2))
    run = assert_agrees(g.finish(g.node("Sigmoid", padded)), *SPILLING)
    assert run.report["memory"]["spill_bytes"] == 0


@pytest.mark.parametrize("cores", [1, 4])
@pytest.mark.parametrize("widths", [(3, 1), (1, 1, 1), (2, 5, 1, 1), (1,) * 9])
def test_thin_parts_are_joined_on_chip(assert_agrees, widths, cores):
    g = GraphBuilder()
    parts = [g.input(1, 120, 130, width) for width in widths]
    case = g.finish(g.node("Concat", *parts, axis=3))
    run = assert_agrees(case, *SPILLING, "--set", f"cores={cores}", precision="fp32")
    assert run.cycles < 4 * run.report["roofline"]["cycles"]


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("step", [2, 3, -2])
def test_short_gaps_are_read_through(assert_agrees, start, step):
    g = GraphBuilder()
    first, end = (start, 99) if step > 0 else (-1 - start, -99)
    limits = (g.integers(each) for each in (first, end, 2, step))
    case = g.finish(g.node("Slice", g.input(50, 301, 8), *limits))
    run = assert_agrees(case, *SPILLING, precision="fp32")
    assert run.cycles < 2.5 * run.report["roofline"]["cycles"]


def test_a_product_writes_through_a_reshape_into_a_concat(assert_agrees):
    """The heads of a detector. Without the shortcut, each is copied into the result."""
    g = GraphBuilder()
    x = g.input(1, 16, 20, 20)
    heads = [g.conv(x, 40, strides=(stride, stride)) for stride in (1, 2)]
    rows = [g.reshape(g.node("Transpose", head, perm=(0, 2, 3, 1)), 1, -1, 40) for head in heads]
    run = assert_agrees(g.finish(g.matmul(g.node("Concat", *rows, axis=1), 33)))
    assert effect_of("free-concat", run.report).startswith("1 ")


def test_a_function_after_a_quantised_sum_is_a_table(assert_agrees):
    """The table costs about what the sum does, and a polynomial several times as much."""

    def vector_cycles(activated):
        g = GraphBuilder()
        step, zero = g.constant(1 / 32), g.constant(128, np.uint8)
        a, b = (
            g.node("DequantizeLinear", g.input(99, 999, dtype=np.uint8), step, zero) for _ in "ab"
        )
        y = g.node("QuantizeLinear", g.node("Add", a, b), step, zero)
        if activated:
            y = g.node("Sigmoid", g.node("DequantizeLinear", y, step, zero))
            y = g.node("QuantizeLinear", y, step, zero)
        layers = assert_agrees(g.finish(y), *EDGE).report["layers"]
        return sum(layer["work"]["vector_cycles"] for layer in layers)

    assert vector_cycles(activated=True) < 2 * vector_cycles(activated=False)
