"""Models on several cores: their results, their speed, their splits and their traffic."""

import json
import re

import pytest

from regression.cores import convolution_stack, spared_bytes
from regression.graph_builder import GraphBuilder
from regression.large_graphs import two_convolutions
from regression.tests.helpers import effect_of

QUAD = ("--target", "quad")
# Its commands start quickly, so even small layers are worth splitting.
EDGE = ("--target", "edge16")
FOUR_CORES = (*EDGE, "--set", "cores=4")
# Most of these models are so small that the compiler would leave some cores idle.
ALL_CORES = ("--disable", "fewer-cores")
FOUR = (*FOUR_CORES, *ALL_CORES)
TIMING = ("--mode", "timing")
NO_BANDS = ("--disable", "fuse-layers,depth-first")


def splits(run):
    return [layer.get("split") for layer in run.report["layers"] if layer["macs"] > 0]


@pytest.mark.parametrize(
    ("cores", "options"), [(3, ()), (16, ()), (4, ("--set", "vtcm.size=48KiB", *NO_BANDS))]
)
def test_several_cores_give_the_results_of_one(
    assert_agrees, vnpu, model_file, network, cores, options
):
    chip = (*EDGE, *options)
    several = assert_agrees(network, "--set", f"cores={cores}", *ALL_CORES, *chip)
    assert len(several.report["cores"]) == cores
    if any(node.op_type == "QuantizeLinear" for node in network.model.graph.node):
        assert several.output_bytes == vnpu.run(model_file, network.feeds, *chip).output_bytes


def test_four_cores_are_three_times_as_fast_on_convolutions(vnpu, model_file):
    case = convolution_stack(side=160, layers=12)
    case.save(model_file)
    # quad's cores have timing values of their own, so the peer is one of them.
    one = vnpu.run(model_file, case.feeds, *QUAD, "--set", "cores=1")
    four = vnpu.run(model_file, case.feeds, *QUAD)
    assert one.report["bound_by"] == "matrix"
    assert four.output_bytes == one.output_bytes
    assert one.cycles / four.cycles >= 3
    assert four.report["peak_tops"] == pytest.approx(4 * one.report["peak_tops"])
    assert four.report["matrix_utilisation"] < one.report["matrix_utilisation"]
    assert four.timing_faults() == []


def test_multicast_reads_shared_weights_once(vnpu, model_file):
    """With one panel of output channels, the layers can be split only by space."""
    g = GraphBuilder()
    g.finish(g.conv3x3(g.conv3x3(g.input(1, 64, 64, 64), 32), 32)).save(model_file)
    one, shared, apart = (
        vnpu.run(model_file, {}, *TIMING, *NO_BANDS, *options)
        for options in (EDGE, FOUR, [*FOUR, "--disable", "multicast"])
    )
    constants = one.report["ddr"]["read_bytes"] - 64 * 64 * 64 * 4
    assert constants >= 9 * (64 * 32 + 32 * 32) * 2
    assert shared.report["ddr"]["read_bytes"] == one.report["ddr"]["read_bytes"]
    saved = apart.report["ddr"]["read_bytes"] - shared.report["ddr"]["read_bytes"]
    assert saved == 3 * constants == spared_bytes(shared.report)
    estimate = vnpu.report("estimate", model_file, *FOUR, *NO_BANDS)
    assert estimate["ddr"]["read_bytes"] == shared.report["ddr"]["read_bytes"]


def test_a_channel_first_input_is_read_once(assert_agrees, vnpu, model_file):
    """Each core's rows lie all over it."""
    sixteen = assert_agrees(two_convolutions(), "--set", "cores=16", *ALL_CORES)
    one = vnpu.run(model_file, {}, *TIMING)
    assert sixteen.report["ddr"]["read_bytes"] < 1.1 * one.report["ddr"]["read_bytes"]
    assert sixteen.cycles < one.cycles


def test_cores_that_would_be_a_loss_are_left_idle(vnpu, model_file):
    """These layers wait for their weights, and more cores only add commands and exchanges."""
    g = GraphBuilder()
    x = g.input(1, 512)
    for _ in range(12):
        x = g.relu(g.matmul(x, 512))
    g.finish(x).save(model_file)
    one, chosen, forced = (
        vnpu.run(model_file, {}, *TIMING, *options)
        for options in ([], ["--set", "cores=16"], ["--set", "cores=16", *ALL_CORES])
    )
    # Even one program's cycles differ by a percent or so from one device to another.
    assert chosen.cycles <= 1.03 * one.cycles < forced.cycles
    idle = 16 - len(chosen.report["cores"])
    assert effect_of("fewer-cores", chosen.report).startswith(f"{idle} cores left idle")


def test_neighbours_exchange_only_their_edge_rows(vnpu, model_file):
    g = GraphBuilder()
    g.finish(g.conv3x3(g.conv3x3(g.input(1, 64, 64, 32), 64), 64)).save(model_file)
    run = vnpu.run(model_file, {}, *TIMING, *FOUR, *NO_BANDS)
    row_bytes = 32 * 64 * 2
    # The converted input and the first result each cross each border once.
    received = [core["received_bytes"] for core in run.report["cores"]]
    assert received[0] == 2 * row_bytes
    assert received[1] - received[3] == received[2] - received[3] == 2 * row_bytes


def heads(g):
    return g.node("MatMul", g.input(1, 8, 48, 256), g.input(1, 8, 256, 32))


@pytest.mark.parametrize(
    ("build", "split"),
    [
        (lambda g: g.conv3x3(g.input(1, 32, 64, 64), 32), "space"),
        (lambda g: g.conv3x3(g.input(1, 128, 4, 4), 512), "channel"),
        (heads, "head"),
    ],
)
def test_the_split_follows_the_shape(assert_agrees, build, split):
    g = GraphBuilder()
    run = assert_agrees(g.finish(build(g)), *FOUR)
    assert split in splits(run)[0].split("+")


def test_slow_links_make_the_milp_send_less(vnpu, model_file):
    g = GraphBuilder()
    x = g.input(1, 64, 16, 16)
    for _ in range(4):
        x = g.relu(g.conv3x3(x, 64))
    g.finish(x).save(model_file)
    slow = ("--set", "link.latency_cycles=10000")
    quick, weighed, blind = (
        vnpu.run(model_file, {}, *TIMING, *FOUR, *options)
        for options in ([], slow, [*slow, "--disable", "split-search"])
    )
    sent = [sum(core["sent_bytes"] for core in run.report["cores"]) for run in (quick, weighed)]
    assert sent[1] < sent[0]
    assert weighed.cycles < blind.cycles


def test_a_missing_wait_for_another_core_is_found(vnpu, model_file, tmp_path):
    g = GraphBuilder()
    g.finish(g.conv3x3(g.conv3x3(g.input(1, 32, 32, 32), 32), 32)).save(model_file)
    program, text, report = (tmp_path / name for name in ("p.vnpu", "p.s", "report.json"))
    vnpu.succeed("compile", model_file, *FOUR, "-o", program)
    vnpu.succeed("verify", program, *FOUR_CORES)
    # The first core's matrix unit no longer waits for the second core's rows.
    listing = vnpu.succeed("disasm", program)
    planted, count = re.subn(r"wait engine=matrix unit=0 core=1 counter=2 .*", "", listing, count=1)
    assert count == 1
    text.write_text(planted, encoding="utf-8")
    vnpu.succeed("asm", text, *FOUR_CORES, "-o", program)

    verified = vnpu.call("verify", program, *FOUR_CORES)
    assert verified.returncode == 1
    assert "on core 0 matrix reads" in verified.stdout
    assert "on core 1 dma 2 writes" in verified.stdout
    assert vnpu.call("run", program, *FOUR_CORES, "--check", "--json", report).returncode == 1
    assert "core 1 dma 2" in json.dumps(json.loads(report.read_bytes())["hazards"])


def test_a_program_needs_its_cores_and_may_leave_some_idle(vnpu, model_file, tmp_path):
    case = convolution_stack(side=16, layers=1)
    program = tmp_path / "two.vnpu"
    vnpu.succeed("compile", case.save(model_file), "--set", "cores=2", *ALL_CORES, "-o", program)
    refused = vnpu.call("run", program)
    assert refused.returncode == 2
    assert "2 cores" in refused.stderr
    run = vnpu.run(program, case.feeds, *QUAD)
    assert len(run.report["cores"]) == 2
    assert run.output_bytes == vnpu.run(model_file, case.feeds).output_bytes


@pytest.mark.parametrize(("jobs", "cores_each"), [(4, 1), (2, 2), (3, 1)])
def test_jobs_side_by_side_each_give_the_answer(vnpu, model_file, jobs, cores_each):
    case = convolution_stack(side=32, layers=4)
    case.save(model_file)
    alone = vnpu.run(model_file, case.feeds, *EDGE, "--set", f"cores={cores_each}", *ALL_CORES)
    run = vnpu.run(model_file, case.feeds, *FOUR, "--side-by-side", str(jobs), "--check")
    assert run.output_bytes == alone.output_bytes
    assert len(run.report["cores"]) == cores_each
    together = run.report["side_by_side"]
    assert together["same_outputs"]
    assert len(together["cycles"]) == jobs
    # Only their contention for DDR shows that they ran at the same time.
    assert alone.cycles < max(together["cycles"]) < 1.5 * alone.cycles


def test_more_jobs_than_cores_are_refused(vnpu, model_file):
    convolution_stack(side=8, layers=0).save(model_file)
    refused = vnpu.call("run", model_file, *QUAD, "--side-by-side", "5")
    assert refused.returncode == 2
    assert "5 jobs side by side need 5 cores, but target quad has 4" in refused.stderr
