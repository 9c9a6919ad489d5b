"""vnpu debug: cores, memory, page tables, and going back."""

import re
import subprocess

import pytest

from regression import rv32
from regression.runner import EXAMPLE, executable, firmware

# Prints what it reads from its input and from a variable, around each of three register writes.
ECHO = """
volatile uint32_t shown = 1;
int main(void) {
  for (uint32_t turn = 1; turn <= 3; ++turn) {
    npu_write(VNPU_WATCHDOG_KICK, 1);
    board_print((char[]){(char)*board_register(VNPU_UART_BASE), ' ', 0});
    board_print_decimal(shown * 100 + npu_read(VNPU_ID_SCRATCH));
    board_print("\\n");
  }
  return 0;
}
"""


@pytest.fixture
def model(program):
    """Options with which the demo of the runtime runs a model behind the IOMMU."""
    return firmware("first_model"), f"--load={program}@0x90000000"


def stops(text):
    return re.findall(r"^(?:stopped at|went back to) ([\d.]+) us", text, re.M)


def test_the_registers_are_current_at_a_finding(vnpu):
    script = "continue; read error.cause.code; read error.status; read interrupt.state.error"
    text = vnpu.succeed("debug", firmware("mistake_device_error"), "-e", script)
    assert all(part in text for part in ("code = bus", "(valid=1)", "error = 1")), text


def test_every_core_is_reached(vnpu):
    script = (
        "core 2; write id.scratch 7; write vtcm 16 bytes 1 2; read id.core; dump vtcm 16 2;"
        "core 1 read id.scratch; core 1 dump vtcm 16 2; read id.scratch;"
        "core 3 break command; continue; core 3 queues; core 4"
    )
    done = vnpu.call("debug", EXAMPLE, "--target", "quad", "-e", script)
    answers = [line.split("  |")[0].rstrip() for line in done.stdout.splitlines()]
    assert [line for line in answers if line.startswith(("id.", "0x"))] == [
        *("id.core = 0x00000002", "0x00000010  01 02"),
        *("id.scratch = 0x00000000", "0x00000010  00 00", "id.scratch = 0x00000007"),
    ]
    assert "breakpoint 1, core 3 sequencer starts" in done.stdout
    assert ("core 3 matrix:" in done.stdout, "core 2 matrix:" in done.stdout) == (True, False)
    assert (done.returncode, "there is no core 4" in done.stderr) == (2, True)


def test_a_write_to_memory_reaches_the_device(vnpu):
    script = (
        "break write dma[0].control; c; write memory source+4 0x11223344 -1; delete;"
        "break memory write destination; c; delete; step 1us; dump destination+4 8"
    )
    text = vnpu.succeed("debug", firmware("dma_copy"), "-e", script)
    assert re.search(r"breakpoint 2, dma 0 writes \d+ bytes of data at \w+ <destination\+", text)
    assert " 44 33 22 11 ff ff ff ff " in text


@pytest.mark.parametrize(
    ("demo", "watched", "first_stop"),
    [
        ("dma_copy", "read source", "dma 0 reads .* <source"),
        ("dma_copy", "write source", None),  # only the CPU does
        ("dma_copy", "chain", "reads 64 bytes of a descriptor"),
        ("dma_copy", "read vtcm 8", "a read of VTCM at 0x8: dma 0 starts .* <chain.0x40>"),
        ("dma_copy", "vtcm 0x100000", None),
        ("move_compute_write_back", "read vtcm 0", "vector 0 starts .*vector.run"),
    ],
)
def test_a_breakpoint_on_memory_stops_at_the_first_access(vnpu, demo, watched, first_stop):
    text = vnpu.succeed("debug", firmware(demo), "-e", f"break memory {watched}; continue")
    assert re.search(f"breakpoint 1, .*{first_stop}" if first_stop else "simulation ended", text)


def test_a_translation_agrees_with_the_iommu(vnpu, model):
    text = vnpu.succeed("debug", *model, "-e", "break memory 0x90000000 1MiB; continue")
    physical, virtual = re.search(r"at (\w+), translated from (\w+)", text).groups()
    script = f"translate 64; break command; continue; translate {virtual}; translate 0x7000000000"
    text = vnpu.succeed("debug", *model, "-e", script)
    assert "0x40 is physical: the IOMMU is disabled" in text
    assert f"{virtual} maps to {physical}, for reads\n" in text
    assert "0x7000000000 is not mapped: its entry of level 2 is not valid" in text


def test_going_back_replays_writes_and_input_and_prints_nothing_twice(vnpu, tmp_path):
    (typed := tmp_path / "typed").write_text("abc")
    script = (
        "break write watchdog.kick; c; write memory shown 2; write id.scratch 5; c; c;"
        "back; dump shown 1; read id.scratch; c; write id.scratch 6; c; back; back; back; back"
    )
    elf = rv32.build_demo(ECHO, tmp_path / "echo.elf")
    text = vnpu.succeed("debug", elf, "--uart-input", typed, "-e", script)
    assert re.findall(r"^[a-c] \d+$", text, re.M) == ["a 205", "b 205", "c 206"]
    first, second, third = stops(text)[:3]
    assert stops(text)[3:] == [second, third, third, second, first, "0.000"]
    assert ("  02  " in text, "id.scratch = 0x00000005" in text) == (True, True)
    assert text.count("write id.scratch = ") == 2


def test_going_back_to_a_time_gives_the_state_of_that_time(vnpu):
    def state(script):
        text = vnpu.succeed("debug", EXAMPLE, "--check", "-e", f"{script}; queues; dump vtcm 0 999")
        return text[text.index("(vnpu) queues") :]

    assert state("continue; back 9us") == state("step 9us") != state("step 10us")
    assert state("step 2us; step 20; continue; back 10us; back 9 us") == state("step 9us")


def test_a_run_that_went_back_ends_as_any_other(vnpu, tmp_path):
    plain, replayed = tmp_path / "plain.txt", tmp_path / "replayed.txt"
    elf = firmware("mistake_no_clock")
    vnpu.succeed("boot", elf, "--register-trace", plain)
    done = vnpu.call("debug", elf, "--register-trace", replayed, "-e", "c; c; back; c; c")
    assert (done.returncode, done.stderr.count("warning [")) == (0, 1)
    assert replayed.read_text() == plain.read_text()


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("back", "no earlier stop"),
        ("step 1us; back 2us", "not in the past"),
        ("write memory 0x10 1", "not all in device memory"),
        ("write memory source bytes 256", "does not fit in 8 bits"),
        ("write vtcm 0", "give the values"),
        ("break memory write", "an address or a symbol is missing"),
    ],
)
def test_a_bad_command_is_explained(vnpu, script, complaint):
    done = vnpu.call("debug", firmware("dma_copy"), "-e", script)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


def test_the_reset_of_one_core_leaves_the_queues_of_another(vnpu):
    script = (
        "core 0 break command matrix.multiply; c; delete; step 1ns; core 0 queues;"
        "core 3 write system.reset_request 1; core 0 queues;"
        "core 0 write system.reset_request 1; core 0 queues"
    )
    text = vnpu.succeed("debug", EXAMPLE, "--target=quad", "--side-by-side=4", "-e", script)
    before, after, reset = (
        re.findall(r"^  0x.*", part, re.M) for part in text.split("core 0 queues")[1:]
    )
    assert before
    assert (after, reset) == (before, [])


def test_the_failed_job_of_one_core_leaves_the_queues_of_another(vnpu):
    """Core 0 stands still without its matrix clock, and core 3's job fails for lack of power."""
    script = (
        "core 0 break command matrix.multiply; c; delete;"
        "core 0 write system.clock_request.matrix 0; core 3 write system.power_request.vector 0;"
        "step 100us; core 3 queues; core 0 queues"
    )
    options = ("--target=quad", "--side-by-side=4", "--waive=all")
    text = vnpu.call("debug", EXAMPLE, *options, "-e", script).stdout
    failed, waiting = text.split("core 3 queues")[1].split("core 0 queues")
    assert "1 submitted, 1 completed" in failed
    assert not re.search(r"^  0x", failed, re.M)
    assert re.search(r"^  0x\w+  matrix.multiply", waiting, re.M)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_commands_on_standard_input_may_have_any_line_ending(ending):
    script = ending.join(["# a comment", "write id.scratch 7", "read id.scratch", ""])
    command = [executable(), "debug", EXAMPLE]
    done = subprocess.run(command, input=script.encode(), capture_output=True, check=True)
    assert b"\nid.scratch = 0x00000007" in done.stdout
