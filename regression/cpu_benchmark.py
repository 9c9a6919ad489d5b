"""Times the control CPU against QEMU, which translates to host code, on one compiled C program."""

import argparse
import re
import tempfile
import time
from pathlib import Path

from regression import long_run, rv32
from regression.runner import Vnpu

_GOAL_MIPS = 100

# Sorts and hashes: a mix of loads, stores, branches, calls and multiplications.
_WORKLOAD = """
static unsigned values[4096];

static void sort(unsigned* first, unsigned* end) {
  while (end - first > 1) {
    unsigned pivot = end[-1], *split = first;
    for (unsigned* at = first; at < end; ++at) {
      if (*at <= pivot) { unsigned moved = *at; *at = *split; *split++ = moved; }
    }
    sort(first, split - 1);
    first = split;
  }
}

void work(volatile char* uart) {
  unsigned state = 1, hash = 0;
  for (int round = 0; round < 300; ++round) {
    for (int i = 0; i < 4096; ++i) values[i] = state = state * 1664525 + 1013904223;
    sort(values, values + 4096);
    for (int i = 0; i < 4096; ++i) hash = hash * 31 + values[i] % 1009;
  }
  for (; hash != 0; hash /= 10) *uart = '0' + hash % 10;
}
"""

_START = "li sp, VNPU_DDR_BASE + 0x100000; li a0, VNPU_UART_BASE; call work; finish"

# At this clock the workload ends before the NPU's watchdog bites, which QEMU's board lacks.
_OPTIONS = ("--set", "cpu.clock=20GHz")


def main() -> None:
    argparse.ArgumentParser(prog="scripts/long-run cpu-benchmark", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (source := folder / "work.c").write_text(_WORKLOAD, encoding="utf-8")
        elf = rv32.build(_START, folder / "work.elf", source, "-O2", "-Wl,-Tbss=0x80010000")
        start = time.perf_counter()
        expected = rv32.run_on_qemu(elf)
        middle = time.perf_counter()
        done = Vnpu(folder).call("boot", elf, *_OPTIONS)
        qemu_s, vnpu_s = middle - start, time.perf_counter() - middle
    counted = re.search(r"([\d,]+) instructions", done.stderr)
    if done.stdout != expected or counted is None:
        long_run.finish([f"vnpu printed {done.stdout!r} and QEMU {expected!r}\n{done.stderr}"])
    millions = int(counted[1].replace(",", "")) / 1e6
    mips = millions / vnpu_s
    long_run.print_header("instructions", "vnpu", "QEMU", "time over QEMU's")
    rates = (f"{mips:.0f} MIPS", f"{millions / qemu_s:.0f} MIPS")
    long_run.print_row(f"{millions:.0f} million", *rates, f"{vnpu_s / qemu_s:.1f}")
    long_run.finish([] if mips >= _GOAL_MIPS else [f"the goal is {_GOAL_MIPS} MIPS"])


if __name__ == "__main__":
    main()
