"""Compiles and times the graph of each measurement."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from regression.packed_graphs import unpacked
from regression.runner import Argument, Report, Vnpu
from regression.silicon.measurements import GRAPHS, Measurement

Settings = Mapping[str, str]
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def io_bytes(report: Report) -> int:
    """The size of the program's inputs and outputs. A type's name ends in its bits."""
    tensors = report["program"]["inputs"] + report["program"]["outputs"]
    bits = (math.prod(t["shape"]) * int(re.sub(r"\D", "", t["type"]) or 8) for t in tensors)
    return sum(bits) // 8


class Bench:
    def __init__(self, vnpu: Vnpu, measurements: list[Measurement], graphs: Path = GRAPHS) -> None:
        self._vnpu = vnpu
        self._models = {row.graph: graphs / row.graph for row in measurements}
        for name, model in self._models.items():
            if model.is_file():
                continue
            if not (packed := graphs / f"{name}.xz").is_file():
                raise ValueError(f"{model} is missing; scripts/zoo --silicon NETWORK exports it")
            self._models[name] = unpacked(packed, vnpu.folder)

    def run(self, row: Measurement, settings: Settings, program: Path | None = None) -> Report:
        """Times `program`, or else compiles for these settings first."""
        source = program or self._models[row.graph]
        return self._vnpu.report("run", source, "--mode", "timing", *_options(row, settings))

    def estimated_us(self, row: Measurement, settings: Settings, program: Path) -> float:
        report = self._vnpu.report("estimate", program, *_options(row, settings))
        return float(report["estimate"]["latency_us"])

    def compile(self, row: Measurement, settings: Settings, program: Path) -> None:
        model = self._models[row.graph]
        self._vnpu.succeed("compile", model, "-o", program, *_options(row, settings))


def _options(row: Measurement, settings: Settings) -> list[Argument]:
    words = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return ["--target", row.target, *words]
