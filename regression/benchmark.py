"""Times vnpu against onnxruntime on one thread, prints Markdown tables, and checks the goals."""

import argparse
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import helper

from regression import long_run
from regression.files import staged
from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle, quantise
from regression.runner import CommandFailed, executable
from regression.zoo import catalogue

_INFERENCES = 5
_MIB = 2**20

_ONE_THREAD, _TWO_THREADS, _TIMING, _WHOLE_RUN = "1 thread", "2 threads", "timing mode", "whole run"

# The most that each may take, over onnxruntime's time.
_LARGE = {_ONE_THREAD: 1.5, _TWO_THREADS: 1.0, _TIMING: 0.5}
_SMALL = {_ONE_THREAD: 3.0, _TIMING: 1.0}
_FP32 = {_ONE_THREAD: 4.0}
_GOALS: dict[str, dict[str, float]] = {
    "resnet50.int8": _LARGE | {_WHOLE_RUN: 16},
    "resnet50.float": _LARGE,
    "vit_b_16.float": _LARGE,
    "vit_b_16.w8a16": _LARGE,
    "unet.int8": _LARGE,
    "minilm.float": {_TWO_THREADS: 5},
    "mobilenet_v2.int8": _SMALL | {_TWO_THREADS: 5},
    "mobilenet_v2.float": _SMALL,
    "shufflenet_v2.int8": _SMALL,
    "resnet50.fp32": _FP32,
    "vit_b_16.fp32": _FP32,
}
# Forms of a network that are made from its float model.
_DERIVED = ("fp32", "w8a16")
_MEMORY_GOAL_FILES, _MEMORY_GOAL_MIB = 3, 150

_SCALE, _SCALING_GOAL = 10, 12
_BATCHED_MODEL = "resnet50.int8"
_BLOCKS = 20

_HUGE_SIDE, _HUGE_GOAL_MIB, _HUGE_GOAL_S = 16384, 2048, 20


@dataclass(frozen=True)
class _Sample:
    simulate_s: float
    wall_s: float
    memory_mib: float
    cycles: int
    outputs: list[bytes]


def _network_of(model: Path) -> catalogue.Network:
    return catalogue.NETWORKS[model.name.partition(".")[0]]


def _onnxruntime_s(model: Path) -> float:
    oracle = Oracle(model, exact=False)  # its default, and its fastest
    feeds = next(iter(catalogue.load_samples(_network_of(model)).values()))
    oracle.run(feeds)  # the first inference also allocates
    times = []
    for _ in range(_INFERENCES):
        start = time.perf_counter()
        oracle.run(feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _sample(model: Path, *options: str) -> _Sample:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        command = [str(executable()), "run", str(model), *options]
        command += ["--json", str(path), "--output-dir", folder]
        silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        start = time.perf_counter()
        child = os.posix_spawn(command[0], command, os.environ, file_actions=silence)
        _, status, usage = os.wait4(child, 0)
        wall_s = time.perf_counter() - start
        if status != 0:
            raise CommandFailed(f"status {os.waitstatus_to_exitcode(status)}: {' '.join(command)}")
        report = json.loads(path.read_text(encoding="utf-8"))
        outputs = [each.read_bytes() for each in sorted(Path(folder).glob("*.npy"))]
    memory_mib = usage.ru_maxrss / 1024
    return _Sample(report["host"]["simulate_s"], wall_s, memory_mib, report["cycles"], outputs)


def _simulate_s(samples: Sequence[_Sample]) -> float:
    return statistics.median(each.simulate_s for each in samples)


def _with_16_bit_activations(model: Path) -> Path:
    """Quantises a float model of the zoo, unless that was done since the model was made."""
    network = _network_of(model)
    destination = catalogue.model_path(network.name, "w8a16")
    if not destination.is_file() or destination.stat().st_mtime < model.stat().st_mtime:
        samples = catalogue.load_samples(network).values()
        made = quantise(onnx.load(model), samples, activation_bits=16, microsoft_operators=True)
        with staged(destination) as path:
            onnx.save(made, path, format="protobuf")
    return destination


def _compare(name: str, rounds: int, peer: ProcessPoolExecutor) -> list[str]:
    """Prints a row of the table, and returns what was wrong."""
    model = _zoo_model(name)
    inputs = catalogue.input_options(_network_of(model))
    if name.endswith(".fp32"):
        inputs.append("--precision=fp32")
    elif name.endswith(".w8a16"):
        model = peer.submit(_with_16_bit_activations, model).result()
    peer_times, one, two, timing = [], [], [], []
    for _ in range(rounds):  # taking turns exposes all to the same load on the host
        peer_times.append(peer.submit(_onnxruntime_s, model).result())
        one.append(_sample(model, *inputs, "--threads=1"))
        two.append(_sample(model, *inputs, "--threads=2"))
        timing.append(_sample(model, *inputs, "--mode=timing"))
    peer_s = statistics.median(peer_times)
    times = {
        _ONE_THREAD: _simulate_s(one),
        _TWO_THREADS: _simulate_s(two),
        _TIMING: _simulate_s(timing),
        _WHOLE_RUN: statistics.median(each.wall_s for each in one),
    }
    memory_mib = max(each.memory_mib for each in one + two + timing)
    allowed_mib = _MEMORY_GOAL_FILES * model.stat().st_size / _MIB + _MEMORY_GOAL_MIB
    long_run.print_row(
        f"`{name}`",
        f"{peer_s:.4f}",
        *(f"{seconds:.3f} ({seconds / peer_s:.1f})" for seconds in times.values()),
        f"{memory_mib:.0f} ({allowed_mib:.0f})",
        f"{_sample(model, *inputs, '--check').wall_s / times[_WHOLE_RUN]:.1f}",
    )
    faults = [
        f"{measure} takes {times[measure] / peer_s:.2f} times onnxruntime's time, over {goal}"
        for measure, goal in _GOALS.get(name, {}).items()
        if times[measure] > goal * peer_s
    ]
    if memory_mib > allowed_mib:
        faults.append(f"peak memory is {memory_mib:.0f} MiB, over {allowed_mib:.0f}")
    # Timing mode is left out, since it cannot know which rows an embedding fetches.
    if any((each.cycles, each.outputs) != (one[0].cycles, one[0].outputs) for each in one + two):
        faults.append("the cycles or the outputs differ between runs")
    return [f"{name}: {fault}" for fault in faults]


def _save_batched(batch: int, path: Path) -> Path:
    model = onnx.load(catalogue.model_path(*_BATCHED_MODEL.split(".")))
    del model.graph.value_info[:]
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_value = batch
    onnx.save(model, path)
    return path


def _save_stack(factor: int, path: Path) -> Path:
    """Quantised residual blocks, like those in the middle of a ResNet."""
    g = GraphBuilder()
    x = g.input(1, 128, 28, 28)
    for _ in range(factor * _BLOCKS):
        x = g.clip(g.node("Add", x, g.conv3x3(g.relu(g.conv(x, 64)), 128)), 0, 6)
    return g.finish(x).quantised().save(path)


def _scaling(rounds: int, peer: ProcessPoolExecutor) -> list[str]:
    long_run.print_header("what grows", "simulate, s", f"at {_SCALE} times the size, s", "ratio")
    faults = []
    for label, save in (
        (f"the batch of `{_BATCHED_MODEL}`", _save_batched),
        (f"a stack of {_BLOCKS} int8 residual blocks", _save_stack),
    ):
        with tempfile.TemporaryDirectory() as folder:
            models = [
                peer.submit(save, factor, Path(folder) / f"{factor}.onnx").result()
                for factor in (1, _SCALE)
            ]
            turns = [[_sample(model, "--threads=1") for model in models] for _ in range(rounds)]
        small_s, large_s = (_simulate_s(samples) for samples in zip(*turns, strict=True))
        long_run.print_row(label, f"{small_s:.3f}", f"{large_s:.3f}", f"{large_s / small_s:.1f}")
        if large_s > _SCALING_GOAL * small_s:
            faults.append(f"{label}: the time grows more than {_SCALING_GOAL} times")
    return faults


def _huge_product() -> list[str]:
    def square(name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (_HUGE_SIDE, _HUGE_SIDE))

    nodes = [helper.make_node("MatMul", ["a", "b"], ["c"])]
    graph = helper.make_graph(nodes, "huge", [square("a"), square("b")], [square("c")])
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(helper.make_model(graph), path := Path(folder) / "huge.onnx")
        sample = _sample(path, "--mode=timing")
    print(
        f"A product of two {_HUGE_SIDE} x {_HUGE_SIDE} matrices, in timing mode, takes "
        f"{sample.wall_s:.0f} s and {sample.memory_mib:.0f} MiB for {sample.cycles:,} cycles."
    )
    limits = [(sample.memory_mib, _HUGE_GOAL_MIB, "MiB"), (sample.wall_s, _HUGE_GOAL_S, "s")]
    return [
        f"the huge product takes over {most} {unit}" for took, most, unit in limits if took > most
    ]


def _zoo_model(name: str) -> Path:
    network, _, precision = name.partition(".")
    precision = "float" if precision in _DERIVED else precision
    path = catalogue.model_path(network, precision)
    if network not in catalogue.NETWORKS or precision not in catalogue.PRECISIONS:
        raise ValueError(f"{name} is not a model of the zoo, such as resnet50.int8")
    if not path.is_file():
        raise ValueError(f"{path} is missing; run scripts/zoo {network} to make it")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run benchmark", description=__doc__)
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help=f"default: {' '.join(_GOALS)}, and the scaling"
    )
    parser.add_argument("--rounds", type=int, default=5, help="runs to take the median of")
    parser.add_argument("--huge", action="store_true", help="also the 16384-cubed product")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        executable()
        models = arguments.models or list(_GOALS)
        for name in models:
            _zoo_model(name)
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    long_run.print_header(
        *("model", "onnxruntime, s"),
        *(f"{each}, s (ratio)" for each in (_ONE_THREAD, _TWO_THREADS, _TIMING, _WHOLE_RUN)),
        *("peak memory, MiB (goal)", "`--check` / whole run"),
    )
    faults = []
    # Linux starts a child's peak memory at its parent's, so models are loaded in another process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer:
        try:
            for model in models:
                faults += _compare(model, arguments.rounds, peer)
            if not arguments.models:
                print()
                faults += _scaling(arguments.rounds, peer)
            if arguments.huge:
                print()
                faults += _huge_product()
        except CommandFailed as error:
            faults.append(str(error))
    long_run.finish(faults)


if __name__ == "__main__":
    main()
