"""Options of the command line reach the compiler and the simulator, and show in the report."""

import pytest

from regression.runner import EXAMPLE

SPILLING = ["--set", "vtcm.size=128KiB"]


def test_threads_change_neither_outputs_nor_cycles(vnpu, network, model_file):
    network.save(model_file)
    one, four = (vnpu.run(model_file, network.feeds, "--threads", count) for count in "14")
    assert one.output_bytes == four.output_bytes
    assert one.report["layers"] == four.report["layers"]


@pytest.mark.parametrize("target", [[], SPILLING, ["--target", "quad", *SPILLING]])
def test_threads_do_not_change_the_program(vnpu, network, model_file, tmp_path, target):
    network.save(model_file)
    programs = [tmp_path / f"{count}.vnpu" for count in "14"]
    for program in programs:
        vnpu.succeed("compile", model_file, "-o", program, "--threads", program.stem, *target)
    assert programs[0].read_bytes() == programs[1].read_bytes()


def test_each_engine_accounts_for_every_cycle(vnpu):
    report = vnpu.run(EXAMPLE, {}).report
    assert {"sequencer", "matrix", "vector 0", "dma 0"} <= {e["name"] for e in report["engines"]}
    for engine in report["engines"]:
        total = engine["busy_cycles"] + engine["stalled_cycles"] + engine["idle_cycles"]
        assert total == report["cycles"]
    assert report["ddr"]["read_bytes"] == vnpu.report("estimate", EXAMPLE)["ddr"]["read_bytes"]


def test_disabled_optimisations_are_reported_and_keep_the_outputs(vnpu):
    run = vnpu.run(EXAMPLE, {}, "--disable", "prefetch,Order", "--disable", "fuse-layers")
    optimisations = run.report["compiler"]["optimisations"]
    disabled = {each["name"] for each in optimisations if not each["enabled"]}
    assert disabled == {"prefetch", "order", "fuse-layers"}
    assert run.output_bytes == vnpu.run(EXAMPLE, {}).output_bytes


def test_inspect_names_a_vtcm_in_which_nothing_spills(vnpu, network, model_file, tmp_path):
    program = tmp_path / "model.vnpu"
    command = ["compile", network.save(model_file), "-o", program, "--disable", "depth-first"]
    vnpu.succeed(*command, *SPILLING)
    memory = vnpu.report("inspect", program)["memory"]
    assert memory["spills"][0]["reason"] in vnpu.succeed("inspect", program)
    enough = [f"--set=vtcm.size={memory['spill_free_vtcm_bytes']}", "--set=vtcm.usable=100%"]
    assert vnpu.report(*command, *enough)["memory"]["fits"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--disable", "prefech"], "did you mean 'prefetch'"),
        (["--relaxed-type", "bf16"], "needs --relax-precision"),
        (["--shape", "x=1x-2"], "not be negative"),
        (["--threads", "0"], "--threads must be from 1"),
    ],
)
def test_a_bad_option_names_its_cause(vnpu, options, cause):
    done = vnpu.call("run", EXAMPLE, *options)
    assert done.returncode == 2
    assert cause in done.stderr
