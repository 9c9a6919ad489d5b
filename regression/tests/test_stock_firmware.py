"""What firmware that was written for other boards expects of the control CPU and its devices."""

import re
import shutil
import subprocess

import pytest

from regression import random_instructions, rv32
from regression.runner import ROOT, build_folder, executable

# Prints a0 as a letter.
SAY = ".macro say; addi a0, a0, 'a'; li t5, VNPU_UART_BASE; sb a0, 0(t5); .endm\n"

SEMIHOSTED = r"""
#include <errno.h>
#include <semihost.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  static char line[100000];
  FILE* file = fopen("given.txt", "r");
  printf("read %s", fgets(line, sizeof line, file));
  fseek(file, 0, SEEK_END);
  printf("length %ld\n", ftell(file));
  fclose(file);

  int handle = sys_semihost_open("made.txt", SH_OPEN_W_PLUS);
  memset(line, 'x', sizeof line);
  printf("unwritten %u\n", sys_semihost_write(handle, line, sizeof line));
  printf("seek %d\n", sys_semihost_seek(handle, 10));
  printf("unread %u\n", sys_semihost_read(handle, line, sizeof line));
  printf("terminal %d\n", sys_semihost_istty(handle));
  printf("close %d\n", sys_semihost_close(handle));
  printf("rename %d\n", sys_semihost_rename("made.txt", "kept.txt"));
  printf("remove %d\n", sys_semihost_remove("given.txt"));
  printf("missing %d\n", sys_semihost_open("given.txt", SH_OPEN_R));
  printf("errno %d\n", sys_semihost_errno());
  printf("extended %d\n", sys_semihost_feature(SH_EXT_EXIT_EXTENDED));
  return 0;
}
"""

OPENS_WHAT_IT_READS = r"""
#include <stdio.h>
#include <string.h>

int main(void) {
  char name[300];
  FILE* file = fopen(strtok(fgets(name, sizeof name, stdin), "\n"), "w");
  return file != NULL ? 0 : 42;
}
"""

UART = r"""
#define UART(name) (*board_register(VNPU_UART_BASE + VNPU_UART_##name))
"""

USES_THE_LIBRARY = r"""
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local volatile int own = OWN;
static atomic_int count;

__attribute__((constructor)) static void begin(void) { count = 2; }
static void end(void) { puts("end"); }

int main(void) {
  atexit(end);
  strtol("99999999999", NULL, 10);
  printf("%d %d %d %.2f ", own + 1, errno == ERANGE, ++count, 1.5);
  fputs(fgets(malloc(64), 64, stdin), stdout);
  return 3;
}
"""


@pytest.fixture
def elf(tmp_path):
    return tmp_path / "firmware.elf"


def boot(elf, *options, typed=""):
    command = [executable(), "boot", elf, "--uart-input", "-", *options]
    return subprocess.run(
        command, input=typed, capture_output=True, text=True, timeout=60, check=False
    )


def test_memory_protection_agrees_with_qemu(vnpu, elf):
    openings = set()
    for seed in range(6):
        rv32.build(random_instructions.protection_program(seed, probes=400), elf)
        expected = rv32.run_on_qemu(elf).split()
        assert vnpu.succeed("boot", elf).split() == expected
        openings |= {word[:4] for word in expected[:840]}
    assert {"8100", "8500", "8700"} <= openings  # each kind of fault


@pytest.mark.parametrize(
    ("setup", "instruction", "cause"),
    [
        ("addi s0, s0, 2", "lr.w a0, (s0)", 4),
        ("addi s0, s0, 2", "amoadd.w a0, a0, (s0)", 6),
        ("addi s0, s0, 2", "sc.w a0, a0, (s0)", 6),
        ("li s0, VNPU_TIMER_BASE", "amoswap.w a0, a0, (s0)", 7),
        ("srli t0, s0, 2; csrw pmpaddr0, t0; csrwi pmpcfg0, 0x17", "lw a0, 2(s0)", 5),
        ("srli t0, s0, 2; csrw pmpaddr0, t0; csrwi pmpcfg0, 0x10", "lw a0, 0(s0)", 0),
        (
            "srli t0, s0, 2; csrw pmpaddr0, t0; li t0, 0x90; csrw pmpcfg0, t0",
            "amoor.w a0, a0, (s0)",
            7,
        ),
    ],
)
def test_a_misplaced_access_traps_as_the_specification_says(vnpu, elf, setup, instruction, cause):
    trap = ".balign 4; 1: csrr a0, mcause; say; finish"
    program = f"la t0, 1f; csrw mtvec, t0; li s0, 0x80100000; {setup}; {instruction}; {trap}"
    assert vnpu.succeed("boot", rv32.build(SAY + program, elf)) == chr(ord("a") + cause)


def test_the_software_interrupt_comes_before_the_timer_as_in_qemu(vnpu, elf):
    program = """
        la t0, 1f; csrw mtvec, t0; li t0, 0x88; csrw mie, t0; li s0, VNPU_TIMER_BASE
        store VNPU_TIMER_BASE + VNPU_TIMER_COMPARE + 4, 0
        store VNPU_TIMER_BASE + VNPU_TIMER_COMPARE, 0
        store VNPU_TIMER_BASE, 1; lw a0, 0(s0); say; csrr a0, mip; andi a0, a0, 15; say
        csrsi mstatus, 8; j .
        .balign 4
    1:  csrr a0, mcause; andi a0, a0, 15; say; lw t0, 0(s0); sw zero, 0(s0); beqz t0, 2f; mret
    2:  finish"""
    rv32.build(SAY + program, elf)
    assert vnpu.succeed("boot", elf) == rv32.run_on_qemu(elf) == "bidh"


@pytest.mark.parametrize("counter", ["minstret", "mcycle"])
def test_a_write_to_either_half_of_a_counter_suppresses_its_increment(vnpu, elf, counter):
    program = f"""
        csrwi {counter}, 5; csrwi {counter}h, 2; csrr s0, {counter}; csrr s1, {counter}h
        li t0, -1; csrw {counter}, t0; csrwi {counter}h, 3; csrr s2, {counter}h; csrr s3, {counter}h
        .irp value, s0, s1, s2, s3; mv a0, \\value; say; .endr
        finish"""
    assert vnpu.succeed("boot", rv32.build(SAY + program, elf)) == "fcde"


def test_semihosting_agrees_with_qemu(vnpu, elf, tmp_path):
    rv32.build_semihosted(SEMIHOSTED, elf)
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    for folder in (ours, theirs):
        folder.mkdir()
        (folder / "given.txt").write_text("first\nsecond\n")
    rv32.run_on_qemu(
        elf,
        *("-chardev", "file,id=log,path=../log", "-semihosting-config", "enable=on,chardev=log"),
        folder=theirs,
    )
    printed = vnpu.succeed("boot", elf, "--host-dir", ours)
    assert printed == (tmp_path / "log").read_text()
    assert printed.startswith("read first\nlength 13\n")
    assert [each.name for each in ours.iterdir()] == ["kept.txt"]
    assert (ours / "kept.txt").read_bytes() == (theirs / "kept.txt").read_bytes()


def test_semihosting_reaches_only_the_folder_that_is_allowed(elf, tmp_path):
    rv32.build_semihosted(OPENS_WHAT_IT_READS, elf)
    allowed, other = tmp_path / "allowed", tmp_path / "other"
    allowed.mkdir()
    other.mkdir()
    (allowed / "way_out").symlink_to(other)
    (allowed / "dangling").symlink_to(other / "file")
    for name in ("../other/file", other / "file", "way_out/file", "none/../way_out/f", "dangling"):
        assert "code 42" in boot(elf, "--host-dir", allowed, typed=f"{name}\n").stderr, name
    assert list(other.iterdir()) == []
    refused = boot(elf, typed=f"{allowed}/file\n")
    assert ("code 42" in refused.stderr, "with --host-dir" in refused.stderr) == (True, True)
    assert boot(elf, "--host-dir", allowed, typed="file\n").returncode == 0
    assert (allowed / "file").exists()
    assert boot(elf, "--host-dir", allowed / "file").returncode == 2


def test_semihosting_removes_and_renames_a_link_and_not_its_target(vnpu, elf, tmp_path):
    source = """
    #include <semihost.h>
    int main(void) {
      return sys_semihost_remove("removed") || sys_semihost_rename("moved", "replaced") ||
             !sys_semihost_remove("way_out/kept") || !sys_semihost_rename("first", "way_out/new");
    }"""
    allowed, other = tmp_path / "allowed", tmp_path / "other"
    for file in (allowed / "first", allowed / "second", other / "kept"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(file.name)
    links = {"removed": "first", "moved": "first", "replaced": "second", "way_out": other}
    for link, target in links.items():
        (allowed / link).symlink_to(target)
    vnpu.succeed("boot", rv32.build_semihosted(source, elf), "--host-dir", allowed)
    files = {each.name: each.read_text() for each in allowed.iterdir() if not each.is_dir()}
    assert files == {"first": "first", "second": "second", "replaced": "first"}
    assert [each.name for each in other.iterdir()] == ["kept"]


def test_the_uart_has_a_divisor_latch_and_loops_back(vnpu, elf):
    source = """
    int main(void) {
      UART(LINE_CONTROL) = 0x83;
      UART(DATA) = 'X';
      UART(INTERRUPT_ENABLE) = 1;
      expect(UART(DATA) == 'X' && UART(INTERRUPT_ENABLE) == 1, "the divisor");
      UART(LINE_CONTROL) = 3;
      expect(UART(INTERRUPT_ENABLE) == 0 && UART(INTERRUPT_ID) == 1, "no interrupt");
      UART(FIFO_CONTROL) = 7;
      UART(INTERRUPT_ENABLE) = 2;
      expect(UART(INTERRUPT_ID) == 0xc2 && UART(INTERRUPT_ID) == 0xc1, "an empty transmitter");
      UART(MODEM_CONTROL) = 0x1a;
      UART(DATA) = 'Y';
      const bool looped = UART(MODEM_STATUS) == 0x90 && UART(STATUS) == 0x61 && UART(DATA) == 'Y';
      UART(MODEM_CONTROL) = 0;
      expect(looped && UART(STATUS) == 0x60, "a loopback");
      board_print("ok");
      return 0;
    }"""
    assert vnpu.succeed("boot", rv32.build_demo(UART + source, elf)) == "ok"


def test_input_wakes_a_sleeping_cpu_when_it_comes(elf):
    source = """
    int main(void) {
      stop_watchdog();
      UART(INTERRUPT_ENABLE) = VNPU_UART_INTERRUPT_ENABLE_RECEIVED;
      __asm__ volatile("csrw mie, %0" ::"r"(1 << VNPU_UART_INTERRUPT));
      for (board_print("ready\\n");;) {
        __asm__ volatile("wfi");
        UART(DATA) = UART(DATA) ^ ' ';
      }
    }"""
    command = [executable(), "boot", rv32.build_demo(UART + source, elf), "--uart-input", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        printed, errors = process.communicate("abc", timeout=60)
    assert printed == "ABC"
    assert re.search(r"fatal \[deadlock\]", errors)  # once the input has ended


@pytest.mark.parametrize("own", [0, 7])  # without and with initialised thread-local data
def test_the_template_has_a_c_library(tmp_path, own):
    folder = shutil.copytree(ROOT / "firmware/template", tmp_path / "firmware")
    (folder / "main.c").write_text(USES_THE_LIBRARY.replace("OWN", str(own)))
    make = ["make", f"VNPU={ROOT}", f"VNPU_BUILD={build_folder()}"]
    subprocess.run(make, cwd=folder, check=True, capture_output=True)
    done = boot(folder / "firmware.elf", "--fatal", "all", typed="typed\n")
    assert done.stdout == f"{own + 1} 1 3 1.50 typed\nend\n"
    assert "exited with code 3" in done.stderr
