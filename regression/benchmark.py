"""Times vnpu against onnxruntime on the zoo, each on one thread, and prints a Markdown table."""

import argparse
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regression import long_run
from regression.oracle import Oracle
from regression.runner import CommandFailed, executable
from regression.zoo import catalogue

_INFERENCES = 5

# The project's speed goals are stated for this model.
_GOAL_MODEL = "resnet50.int8"
_GOAL_RATIO = 5
_GOAL_COMPILE_S = 10
_GOAL_MEMORY_MIB = 1024


@dataclass(frozen=True)
class _Sample:
    compile_s: float
    simulate_s: float
    wall_s: float
    memory_mib: float


def _input_files(model: Path) -> dict[str, Path]:
    network = catalogue.NETWORKS[model.name.partition(".")[0]]
    return next(iter(catalogue.samples(network).values()))


def _onnxruntime_s(model: Path) -> float:
    oracle = Oracle(model, exact=False)  # its default, and its fastest
    feeds = {name: np.load(path) for name, path in _input_files(model).items()}
    oracle.run(feeds)  # the first inference also allocates
    times = []
    for _ in range(_INFERENCES):
        start = time.perf_counter()
        oracle.run(feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _sample(model: Path, *options: str) -> _Sample:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [str(executable()), "run", str(model), "--json", str(report)]
        command += [f"--input={name}={path}" for name, path in _input_files(model).items()]
        command += options
        silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        start = time.perf_counter()
        child = os.posix_spawn(command[0], command, os.environ, file_actions=silence)
        _, status, usage = os.wait4(child, 0)
        wall_s = time.perf_counter() - start
        if status != 0:
            raise CommandFailed(f"status {os.waitstatus_to_exitcode(status)}: {' '.join(command)}")
        host = json.loads(report.read_text(encoding="utf-8"))["host"]
    return _Sample(host["compile_s"], host["simulate_s"], wall_s, usage.ru_maxrss / 1024)


def _benchmark(name: str, model: Path, rounds: int, peer: ProcessPoolExecutor) -> list[str]:
    """Prints a row of the table, and returns the goals that were missed."""
    # Taking turns exposes both to the same load on the host.
    peer_times, samples = [], []
    for _ in range(rounds):
        peer_times.append(peer.submit(_onnxruntime_s, model).result())
        samples.append(_sample(model))
    peer_s = statistics.median(peer_times)
    simulate_s = statistics.median(each.simulate_s for each in samples)
    compile_s = statistics.median(each.compile_s for each in samples)
    wall_s = statistics.median(each.wall_s for each in samples)
    memory_mib = max(each.memory_mib for each in samples)
    long_run.print_row(
        name,
        f"{peer_s:.3f}",
        f"{simulate_s:.3f}",
        f"{simulate_s / peer_s:.1f}",
        f"{_sample(model, '--mode', 'timing').simulate_s:.3f}",
        f"{compile_s:.2f}",
        f"{memory_mib:.0f}",
        f"{_sample(model, '--check').wall_s / wall_s:.1f}",
    )
    goals = (
        ("simulate_s / onnxruntime", simulate_s / peer_s, _GOAL_RATIO),
        ("compile_s", compile_s, _GOAL_COMPILE_S),
        ("peak memory in MiB", memory_mib, _GOAL_MEMORY_MIB),
    )
    return [
        f"{name}: {label} is {value:.1f}, over {limit}"
        for label, value, limit in goals
        if name == _GOAL_MODEL and value > limit
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run benchmark", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs to take the median of")
    arguments, models = long_run.parse_models(parser)
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    long_run.print_header(
        *("model", "onnxruntime, s", "simulate, s", "ratio", "timing mode, s", "compile, s"),
        *("peak memory, MiB", "--check / plain run"),
    )
    faults = []
    # Linux starts a child's peak memory at its parent's, so onnxruntime runs in another process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer:
        for network, precision in models:
            path = catalogue.model_path(network.name, precision)
            try:
                faults += _benchmark(path.stem, path, arguments.rounds, peer)
            except CommandFailed as error:
                faults.append(str(error))
    long_run.finish(faults)


if __name__ == "__main__":
    main()
