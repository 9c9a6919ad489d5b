"""Builds small bare-metal programs that run both on the control CPU and on QEMU's virt board."""

import subprocess
from pathlib import Path

from regression.runner import ROOT, build_folder

COMPILER = "riscv64-unknown-elf-gcc"
QEMU = "qemu-system-riscv32"

_MACHINE = ("-misa-spec=2.2", "-march=rv32imac", "-mabi=ilp32")

# QEMU's core, cut down to RV32IMAC with machine mode only.
_ABSENT = ("f", "d", "s", "u", "h", "zba", "zbb", "zbc", "zbs", "mmu")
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
    linking = ["-nostdlib", "-Wl,-N,-Ttext=0x80000000,--no-relax,--no-warn-rwx-segments"]
    command = [COMPILER, *_MACHINE, *linking, "-g", f"-I{ROOT}", start, *sources_and_flags]
    subprocess.run([*map(str, command), "-o", str(elf)], check=True)
    return elf


def _compile(source: str, elf: Path, *flags: str | Path) -> Path:
    (file := elf.with_suffix(".c")).write_text(source, encoding="utf-8")
    command = [COMPILER, *_MACHINE, "-O2", "-g", file, *flags, "-o", elf]
    subprocess.run([str(word) for word in command], check=True)
    return elf


def build_demo(source: str, elf: Path) -> Path:
    """Builds C as the demos are built, with all that firmware/demos/bring_up.h offers."""
    built = build_folder()
    return _compile(
        '#include "firmware/demos/bring_up.h"\n' + source,
        elf,
        *("-ffreestanding", "-nostdlib", f"-I{ROOT}", f"-I{built}/generated"),
        *(f"-T{built}/firmware/link.ld", ROOT / "firmware/demos/bring_up.c"),
        *(built / "firmware/libvnpu_rv32.a", "-lgcc"),
    )


def build_semihosted(source: str, elf: Path) -> Path:
    """Builds C with picolibc's own start-up code and linker script, and nothing of vnpu's."""
    layout = {"flash": 0x80000000, "flash_size": 2**20, "ram": 0x80100000, "ram_size": 2**20}
    symbols = [f"-Wl,--defsym=__{name}={value}" for name, value in layout.items()]
    return _compile(
        source, elf, "--specs=picolibc.specs", "--oslib=semihost", "--crt0=hosted", *symbols
    )


def run_on_qemu(elf: Path, *options: str, folder: Path | None = None) -> str:
    """Returns what the program printed. `folder` is QEMU's working directory."""
    board = ["-machine", "virt", "-cpu", _QEMU_CPU, "-bios", "none", "-nodefaults"]
    return subprocess.run(
        [QEMU, *board, "-display", "none", "-serial", "stdio", "-kernel", str(elf), *options],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="ascii",
        timeout=60,
        check=True,
    ).stdout
