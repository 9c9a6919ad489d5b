"""Builds small bare-metal programs that run both on the control CPU and on QEMU's virt board."""

import subprocess
from pathlib import Path

from regression.runner import ROOT

COMPILER = "riscv64-unknown-elf-gcc"
QEMU = "qemu-system-riscv32"

# QEMU's core, cut down to RV32IMC with machine mode only.
_ABSENT = ("a", "f", "d", "s", "u", "h", "zba", "zbb", "zbc", "zbs", "mmu", "pmp")
_QEMU_CPU = ",".join(["rv32", *(f"{extension}=false" for extension in _ABSENT)])

# The two boards have memory, the UART's data and an exit register at the same addresses. QEMU's
# exit register ignores a 0 and ends on 0x5555.
_PRELUDE = """
#include "spec/address_map.h"

.macro store address, value
    li t5, \\address
    li t6, \\value
    sw t6, 0(t5)
.endm

.macro finish
    store VNPU_EXIT_BASE, 0
    store VNPU_EXIT_BASE, 0x5555
.endm

.option norelax
.global _start
_start:
"""


def build(assembly: str, elf: Path, *sources_and_flags: str | Path) -> Path:
    """Links `assembly`, which starts at the entry point and may use `store` and `finish`."""
    start = elf.with_suffix(".S")
    start.write_text(_PRELUDE + assembly + "\n", encoding="utf-8")
    machine = ["-misa-spec=2.2", "-march=rv32imc", "-mabi=ilp32"]
    linking = ["-nostdlib", "-Wl,-N,-Ttext=0x80000000,--no-relax,--no-warn-rwx-segments"]
    command = [COMPILER, *machine, *linking, "-g", f"-I{ROOT}", start, *sources_and_flags]
    subprocess.run([*map(str, command), "-o", str(elf)], check=True)
    return elf


def run_on_qemu(elf: Path) -> str:
    """Returns what the program printed."""
    board = ["-machine", "virt", "-cpu", _QEMU_CPU, "-bios", "none", "-nodefaults"]
    return subprocess.run(
        [QEMU, *board, "-display", "none", "-serial", "stdio", "-kernel", str(elf)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="ascii",
        timeout=60,
        check=True,
    ).stdout
