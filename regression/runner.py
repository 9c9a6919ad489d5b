"""Runs the vnpu executable as a user would, through its command line and files."""

import json
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from regression.oracle import Array, Feeds

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/small_cnn.int8.onnx"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vnpu"
TARGETS = ("sm8650", "sm8350", "edge16")

Report = dict[str, Any]
Argument = str | Path

_TIMEOUT_S = 600


def executable() -> Path:
    path = Path(os.environ.get("VNPU") or ROOT / "build/release/bin/vnpu").resolve()
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing; run scripts/build, or set VNPU to its path")
    return path


def build_folder() -> Path:
    return executable().parent.parent


def firmware(name: str) -> Path:
    """An RV32 demo or test program of the build."""
    path = build_folder() / f"firmware/{name}.elf"
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} is missing; install gcc-riscv64-unknown-elf and build again"
        )
    return path


class CommandFailed(Exception):
    """vnpu did not end with status 0, or did not end in time."""


@dataclass(frozen=True)
class Run:
    report: Report
    outputs: list[Array]
    text: str

    @property
    def cycles(self) -> int:
        return int(self.report["cycles"])

    @property
    def output_bytes(self) -> list[bytes]:
        return [output.tobytes() for output in self.outputs]

    @property
    def ddr_bytes(self) -> int:
        return int(self.report["ddr"]["read_bytes"] + self.report["ddr"]["write_bytes"])

    @property
    def estimated_range(self) -> tuple[int, int]:
        return self.report["estimate"]["lower_cycles"], self.report["estimate"]["upper_cycles"]

    def timing_faults(self) -> list[str]:
        """What is wrong with the cycles of a timed run, by rules that hold for every model."""
        faults = []
        lower, upper = self.estimated_range
        if not lower <= self.cycles <= upper:
            faults.append(f"{self.cycles} cycles are outside the estimated {lower} to {upper}")
        if (total := sum(layer["cycles"] for layer in self.report["layers"])) != self.cycles:
            faults.append(f"the layers sum to {total} cycles, not {self.cycles}")
        for engine in self.report["engines"]:
            shares = [engine[f"{state}_cycles"] for state in ("busy", "stalled", "idle")]
            if min(shares) < 0 or sum(shares) != self.cycles:
                faults.append(
                    f"{engine['name']} is busy, stalled and idle for {shares} of {self.cycles}"
                )
        return faults


class Vnpu:
    """The executable, with a folder for the files of its runs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._executable = executable()

    def call(self, *arguments: Argument) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [str(each) for each in (self._executable, *arguments)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_S,
            check=False,
        )

    def succeed(self, *arguments: Argument) -> str:
        """Returns the standard output of a command that must succeed."""
        try:
            done = self.call(*arguments)
        except subprocess.TimeoutExpired as error:
            raise CommandFailed(f"no end within {_TIMEOUT_S} s: {shlex.join(error.cmd)}") from None
        if done.returncode != 0:
            command = shlex.join(done.args)
            raise CommandFailed(f"status {done.returncode}: {command}\n{done.stderr}{done.stdout}")
        return done.stdout

    def report(self, *arguments: Argument) -> Report:
        """Returns the JSON report of a command that must succeed."""
        path = self._new_folder() / "report.json"
        self.succeed(*arguments, "--json", path)
        return _read_report(path)

    def run(self, model: Path, feeds: Feeds, *options: Argument) -> Run:
        folder = self._new_folder()
        inputs: list[Argument] = []
        for index, (name, values) in enumerate(feeds.items()):
            np.save(path := folder / f"input_{index}.npy", values)
            inputs += ["--input", f"{name}={path}"]
        report = folder / "report.json"
        text = self.succeed(
            "run", model, *inputs, "--output-dir", folder, "--json", report, *options
        )
        count = len(list(folder.glob("output_*.npy")))
        outputs = [np.load(folder / f"output_{index}.npy") for index in range(count)]
        return Run(_read_report(report), outputs, text)

    def _new_folder(self) -> Path:
        # Never reused, so that a file left by one run cannot pass for the result of the next.
        return Path(tempfile.mkdtemp(dir=self.folder, prefix="run-"))


def _read_report(path: Path) -> Report:
    return dict(json.loads(path.read_text(encoding="utf-8")))
