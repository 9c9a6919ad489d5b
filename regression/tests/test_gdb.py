"""vnpu boot --gdb, with the real gdb."""

import re
import signal
import subprocess

from regression import rv32
from regression.runner import executable, firmware
from regression.tests.helpers import EXIT_WITH_A0, NO_WATCHDOG, link_rv32

# The transfer copies one row for longer than any test lasts.
ENDLESS_SLEEP = """
static _Alignas(64) struct vnpu_descriptor link;
static _Alignas(64) char row[4096] = {1};
int main(void) {
  stop_watchdog();
  power_on();
  link = (struct vnpu_descriptor){.flags = VNPU_DESCRIPTOR_DESTINATION_VTCM, .bytes = sizeof row,
                                  .rows = 60000, .planes = 4000, .source = board_physical(row)};
  listen_for(VNPU_INTERRUPT_ENABLE_DMA_DONE_MASK);
  npu_write(VNPU_DMA_DESCRIPTOR_LOW(0), board_physical(&link));
  board_barrier();
  npu_write(VNPU_DMA_CONTROL(0), 1);
  board_print("\\n");
  __asm__ volatile("wfi");
  return 0;
}
"""


def assert_in_order(text, *patterns):
    assert re.search(".*".join(patterns), text, re.S), text


def start_gdb_session(elf, *commands, options=()):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen(
        [executable(), "boot", elf, "--gdb", "0", *options], stderr=subprocess.PIPE, **pipes
    )
    connect = re.search(r"target remote 127\.0\.0\.1:\d+", server.stderr.readline())[0]
    script = [word for command in (connect, *commands) for word in ("-ex", command)]
    client = subprocess.Popen(
        ["gdb-multiarch", "-nx", "-batch", elf, *script], stderr=subprocess.STDOUT, **pipes
    )
    return server, client


def end_gdb_session(server, client):
    """Returns what gdb printed, and vnpu's status."""
    try:
        text = client.communicate(timeout=60)[0]
        server.communicate(timeout=60)
        return text, server.returncode
    finally:
        client.kill()
        server.kill()


def test_gdb_breaks_steps_watches_and_reads_device_registers(tmp_path):
    (source := tmp_path / "main.c").write_text("""
        int total = 1;
        int twice(int value) {
          int doubled = 2 * value;
          return doubled;
        }
        int main(void) {
          total += twice(20);
          return total;
        }""")
    start = "store VNPU_NPU_BASE + VNPU_INTERRUPT_TEST, 5; li sp, 0x80100000; call main"
    extra = "\n.global state; .set state, VNPU_NPU_BASE + VNPU_INTERRUPT_STATE"
    text, status = end_gdb_session(
        *start_gdb_session(
            link_rv32(tmp_path, start + EXIT_WITH_A0 + extra, source),
            *("break twice", "continue", "backtrace", "next", "print doubled"),
            *("set var doubled = 6", "watch total", "continue"),
            *("print *(int*)&state", "print *(char*)&state + 0", "x/w 0"),
            *("print/x $misa", "set $before = $minstret", "stepi", "print $minstret - $before"),
            *("delete", "rwatch total", "continue", "delete", "continue"),
        )
    )
    for expected in [
        r"Breakpoint 1, twice \(value=20\)",
        r"#1 .* in main",
        r"\$1 = 40",
        r"Old value = 1\nNew value = 7",
        r"\$2 = 5\n\$3 = 5",
        r"Cannot access memory at address 0x0",
        r"\$4 = 0x40001105",
        r"\$5 = 1",
        r"read watchpoint 3: total\s+Value = 7",
        r"exited with code 07",
    ]:
        assert re.search(expected, text), text
    assert status == 1


def test_gdb_can_look_at_a_deadlock(tmp_path):
    elf = link_rv32(tmp_path, NO_WATCHDOG + "li s1, 99; wfi")
    text, status = end_gdb_session(*start_gdb_session(elf, "continue", "print $s1"))
    assert ("SIGABRT" in text, "$1 = 99" in text, status) == (True, True, 3), text


def test_gdb_interrupts_a_running_cpu_and_detaches(tmp_path):
    greet = "store VNPU_UART_BASE, 10; 1: nop; beqz s1, 1b; finish"
    server, client = start_gdb_session(
        link_rv32(tmp_path, NO_WATCHDOG + greet), "continue", "set $s1 = 1", "detach"
    )
    server.stdout.readline()
    client.send_signal(signal.SIGINT)
    text, status = end_gdb_session(server, client)
    assert ("SIGINT" in text, status) == (True, 0), text


def test_ctrl_c_stops_a_sleeping_cpu_and_a_replay_repeats_it(tmp_path):
    server, client = start_gdb_session(
        rv32.build_demo(ENDLESS_SLEEP, tmp_path / "firmware.elf"),
        *("continue", "x/i $pc - 4", "monitor where", "monitor step 1us", "monitor back", "kill"),
        options=("--waive", "all"),
    )
    server.stdout.readline()
    client.send_signal(signal.SIGINT)
    text, status = end_gdb_session(server, client)
    assert_in_order(text, "SIGINT", "wfi", r"\n([\d.]+ us), pc", r"went back to \1")
    assert status == 0


def test_monitor_runs_the_debuggers_commands():
    text, status = end_gdb_session(
        *start_gdb_session(
            firmware("dma_copy"),
            *("monitor reed", "monitor break write dma[0].control", "continue", "backtrace"),
            *("monitor read dma[0].status", "monitor write id.scratch 77"),
            *("print *(int*)0x40000020", "monitor step 100ns", "monitor queues", "continue"),
        )
    )
    assert_in_order(
        text,
        *("did you mean 'read'", r"breakpoint 1, write dma\[0\].control", "SIGTRAP"),
        *("copy_through_vtcm", "busy=0", r"\$1 = 77", "the step is over", "dma 0: (?!has no)"),
        "exited normally",
    )
    assert status == 0


def test_a_finding_stops_the_target_at_the_guilty_line():
    text, _ = end_gdb_session(
        *start_gdb_session(firmware("mistake_no_clock"), "continue", "backtrace", "continue")
    )
    pc = re.search(r"pc (0x\w+)", text)[1]
    assert_in_order(text, r"warning \[no-clock\]", "SIGTRAP", "no_clock.c", "exited normally")
    assert re.findall(r"(?<!also: )pc (0x\w+)", text) == [pc, pc]


def test_watchpoints_see_dma():
    text, status = end_gdb_session(
        *start_gdb_session(
            firmware("dma_copy"),
            *("break copy_through_vtcm", "continue", "rwatch source[3]", "continue", "delete"),
            *("watch destination[0]", "continue", "print destination[0] == source[0]", "delete"),
            "continue",
        )
    )
    assert_in_order(
        text,
        *(r"dma 0 reads \d+ bytes of data at \w+ <source", "read watchpoint 2.*Value = "),
        *(r"dma 0 writes \d+ bytes of data at \w+ <destination", "Old value = 0\nNew value = "),
        *(r"\$1 = 1", "exited normally"),
    )
    assert status == 0


def test_going_back_replays_what_gdb_wrote(tmp_path):
    count = "1: addi a0, a0, 1\n.global turn\nturn: sltiu t0, a0, 200; bnez t0, 1b"
    text, status = end_gdb_session(
        *start_gdb_session(
            link_rv32(tmp_path, count + EXIT_WITH_A0),
            *("break *turn", "continue", "set $a0 = 100", "continue", "continue", "print $a0"),
            *("monitor back", "maintenance flush register-cache", "print $a0"),
            *("continue", "print $a0", "delete", "continue"),
        )
    )
    assert_in_order(text, r"\$1 = 102", "went back", r"\$2 = 101", r"\$3 = 102", "code 0310")
    assert status == 1
