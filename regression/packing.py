"""Runs vnpu pack on each NAME.CAPACITY.csv of a folder, and checks the placements."""

import argparse
import csv
import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

from regression import long_run
from regression.runner import Vnpu

_MOST_HEIGHT_RATIO = 1.10
_MOST_SECONDS = 10


class Buffer(NamedTuple):
    id: str
    lower: int
    upper: int
    size: int
    offset: int


def read_buffers(path: Path) -> list[Buffer]:
    with path.open(encoding="utf-8", newline="") as file:
        return [
            Buffer(row["id"], *(int(row.get(name, 0)) for name in Buffer._fields[1:]))
            for row in csv.DictReader(file)
        ]


def height(placed: list[Buffer]) -> int:
    return max((buffer.offset + buffer.size for buffer in placed), default=0)


def placement_faults(given: list[Buffer], placed: list[Buffer]) -> list[str]:
    if [buffer._replace(offset=0) for buffer in placed] != given:
        return ["the placed buffers are not those that were given"]
    return [f"{buffer.id} has a negative offset" for buffer in placed if buffer.offset < 0] + [
        f"{one.id} overlaps {other.id}"
        for one, other in itertools.combinations(placed, 2)
        if max(one.lower, other.lower) < min(one.upper, other.upper)
        and max(one.offset, other.offset) < min(one.offset + one.size, other.offset + other.size)
    ]


def _check(vnpu: Vnpu, path: Path) -> list[str]:
    capacity = int(path.suffixes[-2][1:])
    output = vnpu.folder / path.name
    start = long_run.children_seconds()
    done = vnpu.call("pack", path, "--capacity", str(capacity), "-o", output)
    seconds = long_run.children_seconds() - start
    if not output.exists():
        return [done.stderr]
    placed = read_buffers(output)
    ratio = height(placed) / capacity
    long_run.print_row(path.name, str(len(placed)), f"{ratio:.3f}", f"{seconds:.2f}")
    faults = placement_faults(read_buffers(path), placed)
    if done.returncode != (0 if ratio <= 1 else 1):
        faults.append(f"status {done.returncode} at {ratio:.3f} of the capacity")
    if ratio > _MOST_HEIGHT_RATIO or seconds > _MOST_SECONDS:
        faults.append(f"over {_MOST_HEIGHT_RATIO} of the capacity, or over {_MOST_SECONDS} s")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run packing", description=__doc__)
    parser.add_argument("folder", type=Path, help="such as MiniMalloc's benchmarks/challenging")
    folder = parser.parse_args().folder
    paths = [path for path in sorted(folder.glob("*.*.csv")) if path.suffixes[-2][1:].isdigit()]
    if not paths:
        parser.error(f"{folder} has no file named like A.1048576.csv")
    long_run.print_header("problem", "buffers", "height / capacity", "processor seconds")
    with tempfile.TemporaryDirectory() as name:
        vnpu = Vnpu(Path(name))
        faults = [f"{path.name}: {fault}" for path in paths for fault in _check(vnpu, path)]
    long_run.finish(faults)


if __name__ == "__main__":
    main()
