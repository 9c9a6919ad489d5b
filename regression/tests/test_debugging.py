"""Checkers, traces, fault injection and the debugger, from the command line."""

import os
import pty
import re
import subprocess

import pytest

from regression.runner import EXAMPLE, ROOT, executable, firmware
from regression.tests.helpers import findings

# Firmware: the checks that it triggers in order, the exit status, and of the finding that has the
# firmware's name (or else the first) the function, the register line, and words of the rest.
MISTAKES = {
    "access_width": (
        "access-width", 1, "main", "interrupt.enable (job_done, error, dma_done, iommu_fault)",
        ["a 1-byte write at offset 0x204", "volatile uint32_t"],
    ),
    "access_alignment": (
        "access-alignment", 1, "main", "id.version", ["read at offset 0x6", "use offset 0x4"],
    ),
    "unmapped_register": (
        "unmapped-register", 1, "main", "dma[4].priority", ["below id.dma_channels (4)"],
    ),
    "read_only_write": (
        "read-only-write", 0, "main", "system.power_status (core, matrix, vector)",
        ["write system.power_request instead"],
    ),
    "reserved_write": (
        "reserved-write", 0, "main", "interrupt.enable (reserved bits 0xfffffff0)", ["mask 0xf"],
    ),
    "busy_reconfigure": (
        "busy-reconfigure", 0, "main", "dma[0].descriptor_low",
        ["was ignored", "dma[0].status.busy is 0"],
    ),
    "no_power": ("no-power", 0, "main", "job.ring_entries", ["set system.power_request.core"]),
    "no_clock": ("no-clock", 0, "main", "dma[1].priority (rank)", ["set system.clock_request.dma"]),
    "write_in_reset": (
        "write-in-reset", 0, "main", "interrupt.enable (job_done)", ["poll system.reset_status"],
    ),
    "dma_no_address": (
        "dma-no-address", 0, "main", "dma[0].control (start)",
        ["descriptor_low has not been written", "control.start last"],
    ),
    "null_descriptor": (
        "null-descriptor", 0, "main", "dma[0].descriptor_low",
        ["starts at address 0", "where it started the channel"],
    ),
    "misaligned_descriptor": (
        "misaligned-descriptor", 0, "main", "dma[0].descriptor_low",
        ["the next of the descriptor at", "0x80100008", "_Alignas"],
    ),
    "circular_descriptor": (
        "circular-descriptor", 3, "main", "dma[0].descriptor_low",
        ["after 3 link(s)", "a next of 0"],
    ),
    "empty_descriptor": (
        "empty-descriptor", 0, "main", "dma[0].descriptor_low",
        ["bytes=4096, but rows=0 and planes=1", "set rows and planes to 1"],
    ),
    "bad_doorbell": (
        "bad-doorbell", 0, "main", "job.doorbell", ["of 1 submits no job", "2 for one more"],
    ),
    "doorbell_backwards": (
        "bad-doorbell", 0, "main", "job.doorbell", ["backwards, from 1 to 0", "2 for one more"],
    ),
    "doorbell_overfull": (
        "bad-doorbell", 0, "main", "job.doorbell", ["of 64 overfills", "job.ring_entries is 2"],
    ),
    "no_job_ring": (
        "device-error", 0, "main", "job.ring_low", ["job.ring_high hold 0x0", "vnpu_job array"],
    ),
    "no_completion_ring": (
        "device-error", 0, "main", "job.completion_low",
        ["job.completion_high hold 0x0", "vnpu_completion array"],
    ),
    "iommu_disabled": (
        "iommu-disabled", 0, "main", "iommu.control (enabled)",
        ["the job's page_table is 0x80100000", "set iommu.control.enabled"],
    ),
    "unused_direct_table": (
        "iommu-disabled", 0, "main", "iommu.control (enabled)",
        ["iommu.direct_table is 0x80100000", "taken as physical"],
    ),
    "iommu_fault": (
        "iommu-fault", 0, "main", "iommu.fault_status (valid)",
        ["0x80100040", "map page 0x80100000 in iommu.direct_table"],
    ),
    "device_error": ("device-error", 0, "main", "error.cause (code=bus)", ["its VTCM flag"]),
    "interrupt_storm": (
        "interrupt-storm", 3, "handle_interrupt", "interrupt.state (dma_done)",
        ["it writes 0x0 to interrupt.state", "write 0x4 to interrupt.state"],
    ),
    "masked_interrupt": (
        "masked-interrupt", 1, "(board_wait_for|sleep_unless)", "interrupt.enable (dma_done)",
        ["interrupt.enable is 0x1", "set dma_done in interrupt.enable"],
    ),
    "masked_line": (
        "masked-interrupt deadlock", 3, "main", "interrupt.state (dma_done)", ["set MEIE"],
    ),
    "endless_polling": (
        "endless-polling", 3, "main", "system.clock_status (core=0 matrix=0 vector=0 dma=0)",
        ["the device is idle", "system.power_status, which is 0x0"],
    ),
    "sleepy_polling": (
        "endless-polling", 3, "main", "dma[0].status (busy=0 failed=0)",
        ["1,000 times, with sleeps between", "check the bit"],
    ),
    "endless_spin": (
        "endless-polling", 3, "main", "interrupt.state (dma_done)",
        ["the same loop", "set dma_done in interrupt.enable"],
    ),
    "watchdog_loop": (
        "watchdog-reset watchdog-loop", 3, "(board_sleep_until|sleep_unless)",
        "watchdog.control (enabled)", ["3 times", "never kicked", "write 0 to watchdog.control"],
    ),
    "deadlock": (
        "deadlock", 3, "main", "interrupt.state (nothing pending)",
        ["the device is idle", "start the work"],
    ),
    "job_deadlock": (
        "job-deadlock deadlock", 3, "main", "queue.status (state, awaited)",
        ["matrix: waits for counter 3 to reach 7 (it is 0)"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_is_named(vnpu, name):
    checks, status, function, register, phrases = MISTAKES[name]
    done = vnpu.call("boot", firmware(f"mistake_{name}"))
    found = dict(findings(done))
    assert (list(found), done.returncode) == (checks.split(), status), done.stderr
    text = found.get(name.replace("_", "-"), next(iter(found.values())))
    assert re.match(r"\w+ \[[\w-]+\] at \d+\.\d{3} us: ", text), text
    assert re.search(rf"^  firmware: pc 0x8[0-9a-f]{{7}} <{function}\+0x", text, re.M), text
    assert f"\n  register: {register}\n  fix: " in text
    assert [phrase for phrase in phrases if phrase not in text] == [], text


def test_every_check_has_a_mistake_and_a_place_in_the_manual(vnpu):
    refusal = vnpu.call("boot", firmware("dma_copy"), "--waive", "?")
    assert refusal.returncode == 2
    checks = set(re.search("the checks are ([a-z, -]+)", refusal.stderr)[1].split(", "))
    drivers = "".join(path.read_text() for path in (ROOT / "regression/drivers").glob("*.c"))
    shown = {check for row in MISTAKES.values() for check in row[0].split()}
    assert checks == shown | set(re.findall(r"^// Finding: (.*)", drivers, re.M))
    manual = (ROOT / "docs/reference/checkers.md").read_text(encoding="utf-8")
    assert [check for check in checks if f"| `{check}` |" not in manual] == []


@pytest.mark.parametrize("name", ["deadlock", "job_deadlock", "masked_line", "masked_interrupt"])
def test_a_hang_has_the_time_at_which_it_began(vnpu, name):
    done = vnpu.call("boot", firmware(f"mistake_{name}"))
    times_us = [float(text.split()[3]) for _, text in findings(done)]
    assert 2 < min(times_us) <= max(times_us) < 10  # power takes 2 us


def test_the_pc_is_that_of_the_guilty_line(vnpu):
    elf = firmware("mistake_no_clock")
    pc = re.search(r"pc (\w+)", vnpu.call("boot", elf).stderr)[1]
    place = subprocess.check_output(["riscv64-unknown-elf-addr2line", "-e", elf, pc], text=True)
    source = (ROOT / "testbench/checkers/tests/mistakes/no_clock.c").read_text(encoding="utf-8")
    assert "VNPU_DMA_PRIORITY" in source.splitlines()[int(re.search(r"\.c:(\d+)", place)[1]) - 1]


def test_the_runtime_triggers_no_checker(vnpu, program):
    vnpu.succeed("run", program, "--iommu", "--fatal", "all")
    vnpu.succeed("boot", firmware("first_model"), f"--load={program}@0x90000000", "--fatal", "all")


def test_a_runtime_that_sleeps_with_no_work_is_not_polling(vnpu):
    vnpu.succeed("boot", firmware("idle_runtime"), "--fatal", "all")


@pytest.mark.parametrize(
    ("name", "options", "status", "opening"),
    [
        ("no_power", "--waive no-power", 0, None),
        ("no_power", "--fatal no-power", 1, "fatal [no-power]"),
        ("no_power", "--warn no-power --fatal all", 0, "warning [no-power]"),
        ("interrupt_storm", "--warn interrupt-storm --timeout 1ms", 3, "warning [interrupt-storm]"),
        ("deadlock", "--waive all", 3, None),
    ],
)
def test_a_check_is_waived_or_made_fatal(vnpu, name, options, status, opening):
    done = vnpu.call("boot", firmware(f"mistake_{name}"), *options.split())
    assert done.returncode == status
    openings = [text.split(" at ")[0] for _, text in findings(done)]
    assert openings == [opening] * bool(opening)


def test_traces_are_written_even_if_the_run_hangs(vnpu, tmp_path):
    trace, waves = tmp_path / "registers.txt", tmp_path / "waves.vcd"
    options = ["--register-trace", trace, "--register-filter", "write:dma", "--vcd", waves]
    assert vnpu.call("boot", firmware("mistake_interrupt_storm"), *options).returncode == 3
    lines = trace.read_text().splitlines()
    assert len(lines) == 3
    assert re.search(r"us  write dma\[0\].control = 0x00000001 \(start=1\) +pc .*<main", lines[1])
    assert lines[2].endswith("interrupt line rises: dma_done")
    line = re.search(r"\$var wire 1 (\w+) line ", waves.read_text())[1]
    rise_ps = int(re.search(rf"^#(\d+)\n[^#]*^1{line}$", waves.read_text(), re.M)[1])
    assert rise_ps / 1e6 == pytest.approx(float(lines[2].split()[0]), abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "last_words"),
    [
        ("bus-error,in=data", "expected the chain to end well"),
        ("bit-flip", "expected every word to arrive"),
        ("engine-hang", "expected an interrupt"),
        ("lost-interrupt", "expected an interrupt"),
        ("late-interrupt,delay=900us", "passed"),
        ("late-interrupt,delay=1100us", "expected an interrupt"),
        ("spurious-interrupt", "FAILED"),
    ],
)
def test_firmware_meets_an_injected_fault(vnpu, fault, last_words):
    done = vnpu.call("boot", firmware("dma_copy"), "--inject", fault)
    assert f"injected [{fault.split(',')[0]}] at " in done.stderr
    assert last_words in done.stdout


def test_a_seed_repeats_its_faults(vnpu):
    def faults(seed):
        done = vnpu.call("run", EXAMPLE, "--inject", "bit-flip,rate=0.2", "--fault-seed", seed)
        return re.findall("^injected .*", done.stderr, re.M)

    assert faults("1") == faults("1") != faults("2")


def test_a_script_debugs_firmware(vnpu, tmp_path):
    script = tmp_path / "session.txt"
    script.write_bytes(b"\xef\xbb\xbfbreak interrupt dma_done\r\n\r\nC # go\r\ndump destination 4")
    text = vnpu.succeed("debug", firmware("dma_copy"), "--script", script, "-e", "read dma[0]; c")
    assert "breakpoint 1, interrupt dma_done\n  pc 0x8" in text
    assert " b9 79 37 9e " in text
    assert "dma[0].status = 0x00000000 (busy=0 failed=0)" in text
    assert "DMA copy passed" in text


def test_the_debugger_stops_at_a_warning_and_after_a_hang(vnpu):
    done = vnpu.call("debug", firmware("mistake_job_deadlock"), "-e", "c; queues; c; where")
    assert done.returncode == 3
    assert "the checker job-deadlock warned" in done.stdout
    assert "  0x0000  wait engine=matrix" in done.stdout
    assert re.search(r"the simulation ended .*\n\(vnpu\) where\n.*<main\+", done.stdout)


def test_the_debugger_names_the_layer_of_a_command(vnpu):
    text = vnpu.succeed("debug", EXAMPLE, "-e", "break command matrix.multiply; continue")
    assert re.search(r"matrix starts 0x\w+  matrix.multiply .*# layer \S", text)


def test_a_bad_command_ends_a_script_but_not_a_conversation(vnpu):
    done = vnpu.call("debug", firmware("dma_copy"), "-e", "reed id; continue")
    assert (done.returncode, "passed" in done.stdout) == (2, False)
    assert "did you mean 'read'" in done.stderr

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"reed id\ncontinue\nquit\n")
    command = [executable(), "debug", firmware("dma_copy")]
    text = subprocess.check_output(command, stdin=terminal, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert text.startswith("(vnpu) unknown command 'reed'")
    assert "DMA copy passed" in text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--inject bus-eror", "did you mean 'bus-error'"),
        ("--register-filter dma", "without --register-trace"),
        ("--register-trace - --register-filter dmx", "names no register"),
        ("--input x=x.npy", "is for a model or program"),
    ],
)
def test_a_bad_option_is_refused(vnpu, options, complaint):
    done = vnpu.call("debug", firmware("dma_copy"), *options.split())
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
