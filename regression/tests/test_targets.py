"""Whole networks on every target, and how cycles and traffic follow the hardware."""

import pytest

from regression.graph_builder import GraphBuilder
from regression.runner import TARGETS

KIB = 1024


@pytest.mark.parametrize("overrides", [[], ["--set", "vtcm.size=256KiB"]])
@pytest.mark.parametrize("target", TARGETS)
def test_network_agrees(assert_agrees, network, target, overrides):
    assert_agrees(network, "--target", target, *overrides)


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_network_agrees_in_a_tiny_vtcm(assert_agrees, network, precision):
    run = assert_agrees(network, "--set", "vtcm.size=32KiB", precision=precision)
    assert 0 < run.report["memory"]["peak_vtcm_bytes"] <= 32 * KIB


LARGER_THAN_VTCM = {
    "deep_conv": lambda g: g.conv3x3(g.input(1, 1031, 5, 5), 35),
    "wide_row": lambda g: g.conv3x3(g.input(1, 9, 3, 4099), 5),
    "long_gemm": lambda g: g.gemm(g.input(2, 40009), 3),
    "wide_gemm": lambda g: g.gemm(g.input(3, 17), 9001),
    "matmul_of_inputs": lambda g: g.node("MatMul", g.input(131, 263), g.input(263, 257)),
    "add": lambda g: g.node("Add", g.input(100003), g.input(100003)),
    "max_pool": lambda g: g.node("MaxPool", g.input(1, 3, 150, 149), kernel_shape=(3, 3)),
    "global_pool": lambda g: g.node("GlobalAveragePool", g.input(1, 3, 199, 211)),
    "softmax_rows": lambda g: g.node("Softmax", g.input(211, 307)),
    "concat": lambda g: g.node("Concat", g.input(1, 33, 40, 41), g.input(1, 7, 40, 41), axis=1),
}


@pytest.mark.parametrize("quantised", [False, True])
@pytest.mark.parametrize("name", LARGER_THAN_VTCM)
def test_operands_larger_than_vtcm(assert_agrees, name, quantised):
    g = GraphBuilder()
    case = g.finish(LARGER_THAN_VTCM[name](g))
    assert_agrees(case.quantised() if quantised else case, "--set", "vtcm.size=32KiB")


def timed(vnpu, model, *settings):
    options = [word for setting in settings for word in ("--set", setting)]
    run = vnpu.run(model, {}, "--mode", "timing", *options)
    assert run.timing_faults() == []
    return run


def test_halving_ddr_channels_slows_a_product_bound_by_its_weights(vnpu, model_file):
    g = GraphBuilder()
    g.finish(g.gemm(g.input(1, 1024), 2048)).save(model_file)
    four, two, one = (timed(vnpu, model_file, f"ddr.channels={count}") for count in (4, 2, 1))
    assert 1.4 < two.cycles / four.cycles < 2.2
    assert 1.4 < one.cycles / two.cycles < 2.2
    assert one.ddr_bytes == pytest.approx(four.ddr_bytes, rel=0.02)
    assert four.report["ddr"]["read_bytes"] >= 1024 * 2048 * 2


def test_halving_vtcm_adds_traffic_and_cycles(vnpu, model_file):
    """Activations of 288 KiB: two fit in 1 MiB, but not in half of that."""
    g = GraphBuilder()
    stem = g.conv(g.input(1, 4, 48, 48), 64)
    y = g.conv3x3(g.conv3x3(g.conv3x3(stem, 64), 64), 64)
    g.finish(g.conv(g.node("Add", stem, y), 4)).save(model_file)
    runs = [timed(vnpu, model_file, f"vtcm.size={size}KiB") for size in (2048, 512, 256)]
    roomy, tight, halved = runs
    assert roomy.ddr_bytes < tight.ddr_bytes <= halved.ddr_bytes
    assert roomy.cycles < halved.cycles
    assert roomy.report["memory"]["fits"]
    assert not halved.report["memory"]["fits"]
    assert halved.report["memory"]["spill_bytes"] > 0
    assert halved.report["memory"]["fill_bytes"] > 0


def test_activations_that_fit_stay_on_chip(vnpu, network, model_file):
    report = timed(vnpu, network.save(model_file)).report
    assert report["memory"]["fits"]
    assert report["memory"]["spill_bytes"] == report["memory"]["fill_bytes"] == 0
    # Only the ten outputs are written; the smallest activation is 3 KiB.
    assert 0 < report["ddr"]["write_bytes"] < KIB


def test_targets_are_listed(vnpu):
    listing = vnpu.succeed("targets")
    assert all(target in listing for target in TARGETS)
    assert "vtcm" in vnpu.succeed("targets", "edge16")
