"""vnpu boot: the RV32 core, its devices and the loader."""

import functools
import random
import re
import struct

import pytest

from regression import random_instructions, rv32
from regression.runner import executable
from regression.tests.helpers import EXIT_WITH_A0, NO_WATCHDOG, link_rv32


@pytest.fixture
def build(tmp_path):
    return functools.partial(link_rv32, tmp_path)


def exit_code(done):
    found = re.search(r"exited with code (-?\d+)", done.stderr)
    assert found, done.stderr
    assert done.returncode == (found[1] != "0")
    return int(found[1])


@pytest.mark.parametrize("seed", range(6))
def test_random_instructions_leave_the_state_that_qemu_does(vnpu, build, seed):
    elf = build(random_instructions.program(seed, steps=3000))
    expected = rv32.run_on_qemu(elf).split()
    assert len(set(expected)) > 100
    assert vnpu.succeed("boot", elf).split() == expected


@pytest.mark.parametrize("code", [0, 7, 256, -1])
def test_the_exit_code_is_reported(vnpu, build, code):
    done = vnpu.call("boot", build(f"store VNPU_UART_BASE, 'A'; store VNPU_EXIT_BASE, {code}"))
    assert (exit_code(done), done.stdout) == (code, "A")


def test_firmware_reads_the_ddr_registers(vnpu, build):
    elf = build(
        '#include "spec/registers/vnpu_ddr_registers.h"\n'
        + """
        li t0, VNPU_DDR_REGISTERS_BASE + VNPU_DDR_ID_CHANNELS; lw a0, 0(t0)
        li t0, VNPU_DDR_REGISTERS_BASE + VNPU_DDR_CHANNEL_ROW_BYTES(2); lw t0, 0(t0)
        add a0, a0, t0"""
        + EXIT_WITH_A0
    )
    done = vnpu.call("boot", elf, "--set", "ddr.channels=3", "--set", "ddr.row_bytes=4KiB")
    assert exit_code(done) == 3 + 4096


def test_a_sleep_of_minutes_ends_on_time_and_takes_no_instructions(vnpu, build):
    elf = build(
        NO_WATCHDOG
        + """
        store VNPU_TIMER_BASE + VNPU_TIMER_COMPARE, 200 * VNPU_TIMER_HZ
        store VNPU_TIMER_BASE + VNPU_TIMER_COMPARE + 4, 0
        li t0, 1 << 7; csrw mie, t0
        wfi
        rdtime a0; rdinstret t0; sltiu t0, t0, 30; mul a0, a0, t0"""
        + EXIT_WITH_A0
    )
    assert exit_code(vnpu.call("boot", elf)) == 200 * 10_000_000
    late = vnpu.call("boot", elf, "--timeout", "1s")
    assert late.returncode == 3
    assert "--timeout" in late.stderr


@pytest.mark.parametrize("idle", ["j .", "1: addi t0, t0, 1; j 1b"])
def test_interrupts_are_vectored_and_the_npu_comes_first(vnpu, build, idle):
    elf = build(
        f"""
        la t0, vectors + 1; csrw mtvec, t0
        li t0, 1 << 7 | 1 << 11; csrw mie, t0
        store VNPU_NPU_BASE + VNPU_INTERRUPT_ENABLE, 1
        store VNPU_NPU_BASE + VNPU_INTERRUPT_TEST, 1
        store VNPU_TIMER_BASE + VNPU_TIMER_COMPARE, 0
        store VNPU_TIMER_BASE + VNPU_TIMER_COMPARE + 4, 0
        csrsi mstatus, 8
        {idle}
        .option norvc; .balign 64
    vectors: .fill 7, 4; j timer; .fill 3, 4
        store VNPU_UART_BASE, 'E'; store VNPU_NPU_BASE + VNPU_INTERRUPT_STATE, 1; mret
    timer:
        store VNPU_UART_BASE, 'T'; store VNPU_TIMER_BASE + VNPU_TIMER_COMPARE, 1000
        bnez s0, 2f; li s0, 1; mret
    2:  csrr a0, mcause"""
        + EXIT_WITH_A0
    )
    done = vnpu.call("boot", elf)
    assert (done.stdout, exit_code(done) & 0xFFFFFFFF) == ("ETT", 0x80000007)


def test_the_watchdog_restarts_the_firmware_with_its_data_restored(vnpu, build):
    elf = build(
        """
        la t0, letter; lw t1, 0(t0); sw zero, 0(t0)
        li t0, VNPU_UART_BASE; sw t1, 0(t0)
        li t0, VNPU_NPU_BASE; lw a0, VNPU_SYSTEM_RESET_CAUSE(t0); li t0, 1
        bne a0, t0, 1f; wfi
    1:"""
        + EXIT_WITH_A0
        + ".data; letter: .word 'B'"
    )
    done = vnpu.call("boot", elf)
    assert (done.stdout, exit_code(done)) == ("BB", 0b101)


@pytest.mark.parametrize(
    ("assembly", "words"),
    [
        ("1: nop; j 1b", ["watchdog"]),
        (NO_WATCHDOG + "nap: wfi", ["deadlock", "nap"]),
        (NO_WATCHDOG + "stuck: j .", ["jump to itself", "stuck"]),
        ("nop; crash: lw a0, 4(zero)", ["load access fault at 0x80000002 (crash", "mtval 0x4"]),
        ("la t0, 1f; csrw mtvec, t0; ecall; .balign 4; 1: .word 0", ["ecall", "illegal instr"]),
        (NO_WATCHDOG + "busy: nop; j busy", ["--max-cpu-cycles", "busy"]),
    ],
)
def test_a_hang_ends_with_status_3_and_its_cause(vnpu, build, assembly, words):
    options = ("--set", "cpu.clock=10MHz", "--max-cpu-cycles", "2000000")
    done = vnpu.call("boot", build(assembly), *options, "--waive", "endless-polling")
    assert done.returncode == 3
    assert [word for word in words if word not in done.stderr] == [], done.stderr


def test_files_are_loaded_and_dumped_by_address_or_symbol(vnpu, build, tmp_path):
    elf = build("""
        li t0, 0x90000000; lw a0, 0(t0); la t1, pair; lw a1, 0(t1)
        add a0, a0, a1; sw a0, 4(t1); sw a0, 4(t0); finish
        .data; pair: .fill 2, 4; .size pair, 8""")
    given, first, second = (tmp_path / name for name in ("a@b+c", "first", "second"))
    given.write_bytes(struct.pack("<I", 21))
    loads = ("--load", f"{given}@0x90000000", "--load", f"{given}@pair")
    vnpu.succeed("boot", elf, *loads, "--dump", f"{first}@pair", "--dump", f"{second}@0x90000004+4")
    assert first.read_bytes() == struct.pack("<II", 21, 42)
    assert second.read_bytes() == struct.pack("<I", 42)

    for option, value, words in [
        ("--load", "no-address", "FILE@ADDRESS"),
        ("--load", f"{given}@0x1000", "not within DDR"),
        ("--load", f"{elf}@pair", "the symbol only 8"),
        ("--load", f"{given}@pairs", "did you mean 'pair'"),
        ("--dump", f"{first}@0x80000000", "give a size"),
        ("--dump", f"{first}@0x27fffffff+2", "not within DDR"),
    ]:
        done = vnpu.call("boot", elf, option, value)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-march=rv64imac", "-mabi=lp64"], "64-bit"),
        (["-march=rv32imafc", "-mabi=ilp32f"], "floating-point"),
        (["-c"], "link it"),
        (["-Wl,-Ttext=0x10000"], "not within DDR"),
        (["-Wl,-e,0x90000000"], "entry point"),
    ],
)
def test_an_unsuitable_elf_is_refused_with_the_reason(vnpu, build, flags, words):
    done = vnpu.call("boot", build("finish", *flags))
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_damaged_elf_never_crashes_the_loader(vnpu, build):
    elf = build("finish")
    whole = elf.read_bytes()
    assert "not for RISC-V" in vnpu.call("boot", executable()).stderr
    for length, words in [(0, "not an ELF"), (20, "truncated"), (len(whole) - 1, "truncated")]:
        elf.write_bytes(whole[:length])
        done = vnpu.call("boot", elf)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    chooser = random.Random(0)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chooser.randrange(-400, 120)] = chooser.choice((0, 0x7F, 0xFF))
        elf.write_bytes(damaged)
        assert vnpu.call("boot", elf, "--max-cpu-cycles", "1000").returncode in (0, 1, 2, 3)
