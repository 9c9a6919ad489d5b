"""What the tests and the long run have a guest do."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from regression.linux.building import LINUX
from regression.runner import ROOT, Argument, Vnpu

COMMAND = ROOT / "scripts/linux"
# driver-test.c's jobs then last for milliseconds, at little cost to the host.
SLOW_CLOCK = ("--set", "core.clock=10MHz")

# `state` prints what the driver holds once it has had time to sleep. The last number is the
# kernel's own count of pinned memory.
PRELUDE = """
state() {
  usleep 400000
  echo 1 >/proc/sys/vm/stat_refresh
  echo state $(cat /sys/kernel/debug/accel/0000:00:03.0/counts) \\
    power $(cat /sys/bus/pci/devices/0000:00:03.0/power/runtime_status) \\
    pinned $(awk '/^Unevictable/ { print $2 }' /proc/meminfo)
}
"""


def idle_state(resets: int = 0, lost_interrupts: int = 0) -> str:
    return (
        "state address_spaces 0 page_tables 0 buffers 0 jobs 0 "
        f"resets {resets} lost_interrupts {lost_interrupts} power suspended pinned 0"
    )


@dataclass(frozen=True)
class Boot:
    status: int
    console: str
    errors: str

    @property
    def findings(self) -> list[str]:
        return re.findall(r"^(?:warning|error|fatal) \[([a-z-]+)\]", self.errors, re.MULTILINE)

    @property
    def kernel_warnings(self) -> list[str]:
        return re.findall(r"^kernel warning: (.*)", self.errors, re.MULTILINE)

    @property
    def is_clean(self) -> bool:
        return self.status == 0 and not self.findings and not self.kernel_warnings

    def __str__(self) -> str:
        return f"status {self.status}\n{self.console}{self.errors}"


def linux(*arguments: Argument, typed: str = "") -> Boot:
    done = subprocess.run(
        [COMMAND, *arguments],
        input=typed,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
        check=False,
    )
    return Boot(done.returncode, done.stdout, done.stderr)


def driver_test_options(folder: Path) -> list[Argument]:
    """Those that give a guest driver-test.c, and what it needs."""
    options: list[Argument] = [*SLOW_CLOCK, "--copy", LINUX / "tests/driver-test.c"]
    for name in ("copy", "peek"):
        Vnpu(folder).succeed("asm", LINUX / f"tests/{name}.s", "-o", folder / f"{name}.vnpu")
        options += ["--copy", folder / f"{name}.vnpu"]
    return options
