"""Optimisations change cycles and traffic the right way, and never an integer result."""

import numpy as np
import pytest

from regression.compiler_goals import CHANNEL_FIRST, PRODUCT_KINDS, equivalent_product
from regression.graph_builder import GraphBuilder
from regression.optimisations import switches_of
from regression.runner import EXAMPLE
from regression.tests.helpers import effect_of

SMALL_VTCM = ("--set", "vtcm.size=96KiB")
EDGE = ("--target", "edge16")
NO_BANDS = ("--disable", "depth-first,fuse-layers")


def usable(size):
    return ("--set", f"vtcm.size={size}", "--set", "vtcm.usable=100%")


def timed(vnpu, model, *options):
    return vnpu.run(model, {}, "--mode", "timing", *options)


@pytest.fixture(scope="module")
def branching_network():
    """Has work for every optimisation: twins, branches, a Concat, a depthwise layer, a residual."""
    g = GraphBuilder()
    stem = g.relu(g.conv3x3(g.input(1, 3, 48, 40), 32))
    twins = [g.node("MaxPool", stem, kernel_shape=(3, 3), pads=(1, 1, 1, 1)) for _ in range(2)]
    joined = g.node("Concat", g.conv(twins[0], 24), g.conv3x3(twins[1], 8), axis=1)
    block = g.node("Add", stem, g.conv(g.relu(g.conv3x3(joined, 32, group=32)), 32))
    pooled = g.node("AveragePool", block, kernel_shape=(3, 3), strides=(4, 4), pads=(1, 1, 1, 1))
    return g.finish(g.node("Transpose", pooled, perm=(0, 2, 3, 1))).quantised()


@pytest.mark.parametrize("options", [(), SMALL_VTCM], ids=["large", "small"])
def test_each_switch_keeps_the_bytes(vnpu, branching_network, model_file, options):
    branching_network.save(model_file)
    run = vnpu.run(model_file, branching_network.feeds, "--check", *options)
    # A fused activation or chain rounds once instead of twice.
    for name in set(switches_of(run.report)) - {"fuse-activations", "fuse-elementwise"}:
        without = vnpu.run(
            model_file, branching_network.feeds, "--check", "--disable", name, *options
        )
        assert without.output_bytes == run.output_bytes, name
        listed = without.report["compiler"]["optimisations"]
        assert [entry["name"] for entry in listed if not entry["enabled"]] == [name]


def test_bands_keep_a_map_larger_than_vtcm_on_chip(assert_agrees):
    g = GraphBuilder()
    wide = g.relu(g.conv3x3(g.input(1, 3, 128, 64), 64))
    case = g.finish(g.conv3x3(wide, 4, strides=(2, 2)))
    options = ("--set", "vtcm.size=256KiB")
    # The matrix unit bounds this run, so spilling a few bands of the thin tensors costs nothing.
    spills = assert_agrees(case, *options).report["memory"]["spills"]
    assert not any(spill["tensor"].startswith(wide.name) for spill in spills)
    whole = assert_agrees(case, *options, *NO_BANDS)
    assert wide.name in [spill["tensor"] for spill in whole.report["memory"]["spills"]]
    assert whole.report["memory"]["spill_bytes"] >= 128 * 64 * 64 * 2


def test_producers_write_into_a_concat(assert_agrees):
    g = GraphBuilder()
    x = g.conv(g.input(1, 8, 20, 20), 16)
    first = g.node("Concat", x, g.conv3x3(x, 8), axis=1)
    second = g.node("Concat", x, g.conv(first, 8), g.conv(x, 5), axis=1)
    case = g.finish(g.conv(second, 4))
    free, copied = assert_agrees(case), assert_agrees(case, "--disable", "free-concat")
    assert len(free.report["layers"]) < len(copied.report["layers"])
    assert free.cycles < copied.cycles


def test_weights_arrive_during_earlier_layers(vnpu, model_file):
    g = GraphBuilder()
    x = g.conv3x3(g.conv3x3(g.input(1, 32, 56, 56), 64), 64, strides=(8, 8))
    for _ in range(3):
        x = g.conv(x, 512)
    g.finish(g.node("GlobalAveragePool", x)).save(model_file)
    early, late = timed(vnpu, model_file), timed(vnpu, model_file, "--disable", "prefetch")
    assert early.cycles < 0.9 * late.cycles


def kernel_count(vnpu, model, *options):
    program = model.with_suffix(".vnpu")
    text = vnpu.succeed("compile", model, "-o", program, "--dump-after", "lower", *options)
    return text.count("\nkernel ")


@pytest.mark.parametrize("columns", [500, 512])
def test_an_output_is_transposed_slice_by_slice(vnpu, assert_agrees, model_file, columns):
    g = GraphBuilder()
    case = g.finish(g.conv(g.input(1, 256, 27, 28), columns))
    sliced = assert_agrees(case, *EDGE)
    assert kernel_count(vnpu, model_file, *EDGE) > 3
    whole = vnpu.run(model_file, case.feeds, *EDGE, "--disable", "fuse-layers,depth-first,prefetch")
    assert sliced.output_bytes == whole.output_bytes
    assert sliced.cycles < 0.9 * whole.cycles


def test_weights_too_large_to_prefetch_whole_arrive_in_slices(assert_agrees):
    g = GraphBuilder()
    x = g.conv3x3(g.conv3x3(g.conv3x3(g.input(1, 4, 48, 48), 64), 64), 64, strides=(12, 12))
    case = g.finish(g.gemm(g.reshape(x, 1, 1024), 1000))
    run = assert_agrees(case, *EDGE)
    assert int(effect_of("prefetch", run.report).split()[0]) > 1024 * 1000


def test_list_scheduling_fills_an_idle_unit(vnpu, assert_agrees, model_file):
    g = GraphBuilder()
    x = g.conv(g.input(1, 8, 40, 40), 64)
    branches = [x, x]
    for branch in range(2):
        for _ in range(3):
            branches[branch] = g.conv3x3(g.node("Softmax", branches[branch], axis=2), 64)
    case = g.finish(g.node("GlobalAveragePool", g.node("Add", *branches)))
    listed = assert_agrees(case, *EDGE)
    in_order = vnpu.run(model_file, case.feeds, *EDGE, "--disable", "list-scheduling")
    assert listed.output_bytes == in_order.output_bytes
    assert listed.cycles < 0.9 * in_order.cycles


def test_more_vtcm_is_no_slower(vnpu, branching_network, model_file):
    branching_network.save(model_file)
    cycles = [
        timed(vnpu, model_file, *usable(f"{kib}KiB")).cycles for kib in (32, 64, 128, 256, 1024)
    ]
    assert all(cycles[more] <= 1.03 * min(cycles[:more]) for more in range(1, len(cycles)))


def test_the_spill_cliff(vnpu, network, model_file):
    network.save(model_file)
    memory = timed(vnpu, model_file, *usable("32KiB")).report["memory"]
    assert not memory["fits"]
    assert all(spill["bytes"] > 0 and spill["reason"] for spill in memory["spills"])

    enough = memory["spill_free_vtcm_bytes"]
    assert timed(vnpu, model_file, *usable(enough)).report["memory"]["fits"]
    less_usable = ("--set", f"vtcm.size={enough}", "--set", "vtcm.usable=32KiB")
    assert not timed(vnpu, model_file, *less_usable).report["memory"]["fits"]


def test_the_compilers_byte_counts_equal_the_dma_counters(vnpu, model_file):
    g = GraphBuilder()
    x = g.input(2048, 32)
    case = g.finish(g.node("Softmax", g.matmul(g.matmul(x, 32), 32)))
    report = timed(vnpu, case.save(model_file), *usable("64KiB"), *NO_BANDS).report
    memory, output_bytes = report["memory"], 2048 * 32 * 4
    assert memory["spill_bytes"] > 0
    assert report["ddr"]["write_bytes"] == memory["spill_bytes"] + output_bytes
    weights = 2 * (32 * 32 * 2 + 288)
    assert report["ddr"]["read_bytes"] == memory["fill_bytes"] + output_bytes + weights


def test_the_milp_moves_no_more_than_greedy(vnpu, branching_network, model_file):
    """And less at some size, which a solver that only kept the greedy placement would not."""
    branching_network.save(model_file)
    saved = []
    # Greedy placement is mostly optimal, and which size is the exception depends on the plan.
    for size in (f"{kib}KiB" for kib in range(48, 161, 16)):
        milp, greedy = (
            timed(vnpu, model_file, *usable(size), "--placement", method).report["memory"]
            for method in ("milp", "greedy")
        )
        moved = [memory["spill_bytes"] + memory["fill_bytes"] for memory in (milp, greedy)]
        saved.append(moved[1] - moved[0])
    assert min(saved) >= 0
    assert max(saved) > 0


def test_the_milp_is_dumped(vnpu, branching_network, model_file, tmp_path):
    timed(vnpu, branching_network.save(model_file), *usable("48KiB"), "--dump-mps", tmp_path)
    assert "ENDATA" in (tmp_path / "placement_0.mps").read_text()


def test_fusions_are_counted_and_can_be_switched_off(vnpu, model_file):
    g = GraphBuilder()
    x = g.relu(g.conv(g.input(1, 8, 9, 9), 8))
    g.finish(g.node("Neg", g.node("Sigmoid", x))).save(model_file)
    fused = timed(vnpu, model_file).report
    assert effect_of("fuse-activations", fused).startswith("1 ")
    assert effect_of("fuse-elementwise", fused).startswith("1 ")
    apart = timed(vnpu, model_file, "--disable", "fuse-activations,fuse-elementwise").report
    assert len(apart["layers"]) == len(fused["layers"]) + 2


def test_a_small_model_uses_little_vtcm(vnpu):
    assert timed(vnpu, EXAMPLE).report["memory"]["peak_vtcm_bytes"] < 256 * 1024


@pytest.mark.parametrize("widths", [(256, 512), (96, 512, 200, 256)])
def test_equivalent_products_cost_the_same(vnpu, model_file, widths):
    cycles = [
        timed(vnpu, equivalent_product(kind, 28, widths, model_file)).cycles
        for kind in PRODUCT_KINDS
    ]
    assert max(cycles) <= 1.1 * min(cycles)


@pytest.mark.parametrize(
    ("channels", "side", "columns"), [(256, 28, 512), (64, 56, 64), (1024, 14, 256)]
)
@pytest.mark.parametrize(("target", "most"), [("edge16", 1.1), ("sm8650", 1.3)])
def test_a_lone_channel_first_convolution_costs_about_what_a_product_does(
    vnpu, model_file, target, most, channels, side, columns
):
    """The vector units transpose its input and its output, which the product does not need.

    On edge16 the wait for DDR hides that. sm8650's DDR is quicker: in the first shape its vector
    units are busy for two thirds of the product's whole time, and only part of that overlaps.
    The bounds are for a shuffle of one slot. At the real chip's 26, no layout hides a transpose.
    """

    def cycles(kind):
        model = equivalent_product(kind, side, (channels, columns), model_file)
        return timed(vnpu, model, "--target", target, "--set=vector.shuffle_slots=1").cycles

    assert cycles(CHANNEL_FIRST) <= most * cycles("MatMul")


def test_relaxed_precision_avoids_a_spill_and_says_so(vnpu, model_file):
    g = GraphBuilder()
    case = g.finish(g.matmul(g.matmul(g.input(256, 8), 96), 8))
    case.save(model_file)
    options = ("--precision", "fp32", *usable("96KiB"), *NO_BANDS)
    strict = vnpu.run(model_file, case.feeds, *options)
    relaxed = vnpu.run(model_file, case.feeds, *options, "--relax-precision")
    assert not strict.report["memory"]["fits"]
    assert strict.report["narrowings"] == []
    assert relaxed.report["memory"]["fits"]
    assert len(relaxed.report["narrowings"]) == 1
    error = np.linalg.norm(relaxed.outputs[0] - strict.outputs[0])
    assert 0 < error < 1e-3 * np.linalg.norm(strict.outputs[0])
