"""The long run of the Linux driver: a real network, repeatability, vfio-user and checkpatch."""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from regression import long_run
from regression.linux import building, packages, scenarios
from regression.linux.cache import SetupFailed, tool
from regression.linux.scenarios import PRELUDE, Boot, idle_state, linux
from regression.runner import EXAMPLE, Argument, Vnpu
from regression.zoo import catalogue

_NETWORK = "resnet50"
_LONGEST_BOOT_S = 30
_VFIO_USER = ("--transport", "vfio-user")
_VFIO_MACHINES = {
    "MSI": (),
    "INTx": ("--module-option", "msi=0"),
    "two CPUs": ("--qemu-option=-smp 2",),
    "the guest's IOMMU": (
        *("--qemu-option=-device intel-iommu,caching-mode=on", "--kernel-option=intel_iommu=on"),
        "--kernel-option=iommu.strict=1",
    ),
}


class _Comparison:
    """A compiled model, and what `vnpu run` gives for it."""

    def __init__(self, folder: Path, name: str, model: Path, *options: str) -> None:
        self.name, self._folder = name, Path(tempfile.mkdtemp(dir=folder))
        self._arguments: list[Argument] = [self._folder / "model.vnpu", *options]
        vnpu = Vnpu(self._folder)
        vnpu.succeed("compile", model, "-o", *self._arguments)
        direct = vnpu.report("run", *self._arguments, "--iommu", "--output-dir", self._folder)
        self._cycles = direct["cycles"]
        self.seconds = 0.0
        self.times = ""

    def faults(self, machine: str, *options: Argument) -> Iterator[str]:
        """Runs it in a guest. `times` then has each guest time that the run shows."""
        place = Path(tempfile.mkdtemp(dir=self._folder))
        start, processor_start = time.monotonic(), long_run.children_seconds()
        boot = linux(
            *("run", *self._arguments, "--output-dir", place),
            *("--register-trace", place / "trace", *options),
        )
        self.seconds = time.monotonic() - start
        processor_s = long_run.children_seconds() - processor_start
        if not boot.is_clean:
            yield f"{self.name} on {machine}: {boot}"
            return
        self.times = boot.console + (place / "trace").read_text()
        same = (place / "output_0.npy").read_bytes() == (self._folder / "output_0.npy").read_bytes()
        cycles, latency_us = re.findall(r"(\d+) cycles.*; ([\d.]+) us", boot.console)[0]
        long_run.print_row(
            *(self.name, machine, "same" if same else "OTHER", f"{int(cycles):,}"),
            *(f"{self._cycles:,}", latency_us, f"{self.seconds:.1f}", f"{processor_s:.1f}"),
        )
        if not same:
            yield f"{self.name} on {machine} gives other bytes than `vnpu run`"


def _lockstep_faults(network: _Comparison, on_four_cores: _Comparison) -> Iterator[str]:
    times = []
    for machine in ("proxy", "proxy, again"):
        yield from network.faults(machine)
        times.append(network.times)
        if network.seconds > _LONGEST_BOOT_S:
            yield f"{network.name} takes {network.seconds:.1f} s, over {_LONGEST_BOOT_S}"
    if times[0] != times[1]:
        yield "two runs give different guest times"
    yield from on_four_cores.faults("proxy")


def _driver_test_faults(folder: Path) -> Iterator[str]:
    """The cases that do not depend on the guest's clock."""
    script = PRELUDE + "driver-test arguments && driver-test isolation && sleep 1 && state"
    boot: Boot = linux("shell", "-c", script, *_VFIO_USER, *scenarios.driver_test_options(folder))
    if boot.status != 0 or idle_state() not in boot.console or boot.kernel_warnings:
        yield f"driver-test on vfio-user: {boot}"


def _checkpatch_faults() -> Iterator[str]:
    folders = (building.DRIVER, building.LINUX / "include")
    files = sorted(path for folder in folders for path in folder.rglob("*.[ch]"))
    command: list[Argument] = ["perl", packages.checkpatch(), "--no-tree", "--strict", "--terse"]
    done = subprocess.run([*command, "-f", *files], capture_output=True, text=True, check=False)
    print(f"\ncheckpatch --strict: {len(files)} files, status {done.returncode}")
    if done.returncode != 0:
        yield f"checkpatch:\n{done.stdout}{done.stderr}"


def _faults(folder: Path, network: catalogue.Network, parts: list[str]) -> Iterator[str]:
    if (prepared := linux("prepare")).status != 0:
        raise SetupFailed(prepared.errors)
    model = catalogue.model_path(network.name, "int8")
    large = _Comparison(folder, f"int8 {network.name}", model, *catalogue.input_options(network))
    long_run.print_header(
        *("model", "machine", "bytes", "cycles", "of `vnpu run --iommu`"),
        *("submission to wake-up, us", "seconds", "processor seconds"),
    )
    if "lockstep" in parts:
        quad = _Comparison(folder, "the example on quad", EXAMPLE, "--target=quad")
        yield from _lockstep_faults(large, quad)
    if "vfio-user" in parts:
        version = tool(*packages.newer_qemu(), "--version").split()[3]
        small = _Comparison(folder, "the example", EXAMPLE)
        for machine, options in _VFIO_MACHINES.items():
            yield from small.faults(f"vfio-user, QEMU {version}, {machine}", *_VFIO_USER, *options)
        yield from large.faults(f"vfio-user, QEMU {version}", *_VFIO_USER)
        yield from _driver_test_faults(folder)
    if "checkpatch" in parts:
        yield from _checkpatch_faults()


def main() -> None:
    parts = ["lockstep", "vfio-user", "checkpatch"]
    parser = argparse.ArgumentParser(prog="scripts/long-run linux", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="default: all")
    arguments = parser.parse_args()
    [network] = long_run.require_networks(parser, [_NETWORK])
    with tempfile.TemporaryDirectory() as folder:
        try:
            faults = list(_faults(Path(folder), network, arguments.only or parts))
        except SetupFailed as error:
            faults = [f"not tested: {error}"]
    long_run.finish(faults)


if __name__ == "__main__":
    main()
