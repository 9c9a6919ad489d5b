"""examples/custom_blocks, built against an installed vnpu, and the tree of modules."""

import re
import subprocess

import pytest

from regression.runner import EXAMPLE
from regression.tests.helpers import build_example


@pytest.fixture(scope="module")
def custom_blocks(installed, tmp_path_factory):
    built = build_example(installed, "custom_blocks", tmp_path_factory.mktemp("custom_blocks"))

    def run(example):
        command = [built, example, EXAMPLE]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        assert "the same outputs" in done.stdout
        usual, ours = map(int, re.findall(r"(\d+) cycles", done.stdout))
        return usual, ours, done.stdout

    return run


def test_another_matrix_unit_changes_the_cycles_and_not_the_outputs(custom_blocks, vnpu):
    usual, ours, _ = custom_blocks("matrix")
    report = vnpu.report("run", EXAMPLE, "--target=edge16")
    assert usual == report["cycles"]
    # The example's array does at most 32 x 32 multiply-adds a cycle.
    assert usual < ours
    assert ours > report["macs"] / (32 * 32)


def test_the_interrupt_controller_in_rtl_serves_the_driver(custom_blocks):
    usual, ours, printed = custom_blocks("interrupts")
    assert ours == usual
    # At least its reset, the enabling, the job's source and the acknowledgement.
    assert int(re.search(r"(\d+) clocks", printed)[1]) >= 4


def test_a_monitor_sees_the_bytes_of_the_transfers(custom_blocks):
    usual, ours, printed = custom_blocks("monitor")
    assert ours == usual
    seen = re.findall(r"dma_\d\.memory: \d+ transactions, (\d+) bytes read, (\d+) written", printed)
    assert len(seen) == 4
    # The float image and the weights come in, and ten floats go out.
    assert sum(int(read) for read, _ in seen) > 3 * 32 * 32 * 4
    assert sum(int(written) for _, written in seen) == 40


def test_the_hierarchy_has_a_module_for_each_block(vnpu):
    def child(parent, name):
        (found,) = (each for each in parent["children"] if each["name"] == name)
        return found

    options = ["quad", "--hierarchy", "--set=vector.units=2", "--set=dma.channels=1"]
    soc = vnpu.report("targets", *options)["hierarchy"]
    core = child(child(soc, "npu"), "core_3")
    assert [each["name"] for each in core["children"]] == [
        *("system_control", "interrupts", "job_ring", "sequencer", "iommu", "vtcm", "link", "perf"),
        *("matrix", "vector_0", "vector_1", "dma_0"),
    ]
    assert child(core, "dma_0")["sockets"] == ["registers", "vtcm", "commands", "memory"]
    assert child(core, "vector_1")["attributes"]["units"] == 2
    assert child(child(child(soc, "memory_system"), "ddr"), "channel_0")
    assert "\n      vector_1 " in vnpu.succeed("targets", *options)


def test_a_block_logs_under_its_own_name(vnpu):
    lines = vnpu.call("run", EXAMPLE, "--log", "npu.core_0.dma*=debug").stderr.splitlines()
    assert any("starts dma.copy" in line for line in lines)
    assert all(
        re.match(r"\[debug\] \[soc\.npu\.core_0\.dma_\d\] \[.* ns\] ", line) for line in lines
    )
