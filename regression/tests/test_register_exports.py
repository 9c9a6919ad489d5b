"""The SystemRDL's other products: IP-XACT, and a register block that Verilator simulates."""

import subprocess
from xml.etree import ElementTree

import pytest

from regression.runner import ROOT


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registers")
    subprocess.run([ROOT / "scripts/export-registers", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def steps(exported):
    return (exported / "register_tests.txt").read_text().splitlines()


@pytest.fixture(scope="module")
def play(exported):
    sources = ["vnpu_registers_pkg.sv", "vnpu_registers.sv"]
    sources.append(ROOT / "spec/registers/tests/register_bench.sv")
    options = ["--binary", "-Wno-lint", "-Wno-fatal", "--top-module", "register_bench"]
    options += ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0"]
    subprocess.run(["verilator", *options, *sources], cwd=exported, check=True)

    def run(lines):
        (exported / "played.txt").write_text("\n".join(lines) + "\n")
        command = ["obj_dir/Vregister_bench", "+tests=played.txt"]
        return subprocess.check_output(command, cwd=exported, text=True, timeout=60)

    return run


def test_the_register_block_passes_the_generated_tests(play, steps):
    assert f"{len(steps)} steps, 0 failures" in play(steps)


def test_a_wrong_reset_value_is_caught(play):
    output = play(["watchdog.control read 0180 0 ffffffff 00000000"])
    assert "watchdog.control: read 00000001, expected 00000000" in output
    assert "1 failures" in output


def test_verilator_accepts_the_register_block_of_the_ddr(exported):
    sources = ["vnpu_ddr_registers_pkg.sv", "vnpu_ddr_registers.sv"]
    subprocess.run(
        ["verilator", "--lint-only", "-Wno-lint", "-Wno-fatal", *sources], cwd=exported, check=True
    )


@pytest.mark.parametrize(
    ("description", "tests"),
    [("vnpu.xml", "register_tests.txt"), ("vnpu_ddr.xml", "ddr_register_tests.txt")],
)
def test_ip_xact_has_each_register_at_its_offset(exported, description, tests):
    steps = (exported / tests).read_text().splitlines()

    def number(element, tag):
        return int(element.findtext("{*}" + tag).removeprefix("'h"), 16)

    described = {
        (block.findtext("{*}name"), register.findtext("{*}name")): (
            number(block, "addressOffset") + number(register, "addressOffset")
        )
        for block in ElementTree.parse(exported / description).iterfind(".//{*}registerFile")
        for register in block.iterfind("{*}register")
    }
    first_elements = (step.replace("[0]", "").split() for step in steps)
    assert described == {
        tuple(name.split(".")): int(offset, 16)
        for name, _, offset, *_ in first_elements
        if "[" not in name
    }
