"""Compares SSDlite, RAFT and Silero VAD with onnxruntime, and prints a Markdown table."""

import argparse
import functools
import shlex
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from regression import long_run
from regression.oracle import Array, Feeds, Oracle, relative_l2, with_outputs
from regression.runner import CommandFailed, Vnpu
from regression.zoo import catalogue

_TOLERANCES = {"fp16": 0.02, "fp32": 1e-4}  # of the relative L2 error; fp16's is the zoo check's
_VAD_STATE_SHAPE = (2, 1, 128)
_VAD_CHUNKS = {16_000: (512, 64), 8_000: (256, 32)}  # by rate: new samples, and those kept before


@dataclass(frozen=True)
class _Comparison:
    """Of one sample: vnpu's outputs and onnxruntime's."""

    actual: list[Array]
    expected: list[Array]
    cycles: int

    @property
    def error(self) -> float:
        return max(map(relative_l2, self.actual, self.expected))


def _samples(name: str) -> list[Feeds]:
    return [dict(np.load(path)) for path in catalogue.application_samples(name).values()]


def _compare_runs(
    vnpu: Vnpu, name: str, oracle: Oracle, options: list[str]
) -> Iterator[_Comparison]:
    for index, feeds in enumerate(_samples(name)):
        checking = ["--check"] if index == 0 else []
        run = vnpu.run(catalogue.model_path(name, "float"), feeds, *options, *checking)
        yield _Comparison(run.outputs, oracle.run(feeds), run.cycles)


def _ssdlite(vnpu: Vnpu, options: list[str]) -> Iterator[_Comparison]:
    """The whole is refused, and is cut as the refusal says."""
    path = catalogue.model_path("ssdlite", "float")
    sample = catalogue.application_samples("ssdlite")["cat"]
    refusal = vnpu.call("run", path, "--input", sample).stderr
    cut = shlex.split(refusal.partition("runs with:")[2])
    if set(cut[::2]) != {"--to"}:
        raise CommandFailed(f"no --to is suggested: {refusal}")
    oracle = Oracle(with_outputs(onnx.load(path), cut[1::2]))
    return _compare_runs(vnpu, "ssdlite", oracle, [*options, *cut])


def _raft_small(vnpu: Vnpu, options: list[str]) -> Iterator[_Comparison]:
    oracle = Oracle(catalogue.model_path("raft_small", "float"))
    return _compare_runs(vnpu, "raft_small", oracle, options)


def _stream(step: Callable[[Feeds], list[Array]], sound: Array, rate: int) -> list[Array]:
    """The probability of speech in each chunk, and the state after the last."""
    length, context = _VAD_CHUNKS[rate]
    padded = np.pad(sound[:: max(_VAD_CHUNKS) // rate], (context, 0))
    state = np.zeros(_VAD_STATE_SHAPE, np.float32)
    probabilities = []
    for start in range(0, len(padded) - length - context + 1, length):
        chunk = padded[np.newaxis, start : start + context + length]
        probability, state = step({"input": chunk, "state": state, "sr": np.array(rate)})
        probabilities.append(probability)
    return [np.concatenate(probabilities), state]


def _silero_vad(rate: int, vnpu: Vnpu, options: list[str]) -> Iterator[_Comparison]:
    path = catalogue.model_path("silero_vad", "float")
    oracle = Oracle(path)
    cycles: list[int] = []

    def step(feeds: Feeds) -> list[Array]:
        run = vnpu.run(path, feeds, "--check", *options)
        cycles.append(run.cycles)
        return run.outputs

    for sample in _samples("silero_vad"):
        actual = _stream(step, sample["sound"], rate)
        yield _Comparison(actual, _stream(oracle.run, sample["sound"], rate), cycles[-1])


_ROWS: list[tuple[str, str, Callable[[Vnpu, list[str]], Iterator[_Comparison]]]] = [
    ("ssdlite", ", cut as suggested", _ssdlite),
    ("raft_small", "", _raft_small),
    ("silero_vad", " at 16 kHz", functools.partial(_silero_vad, 16_000)),
    ("silero_vad", " at 8 kHz", functools.partial(_silero_vad, 8_000)),
]


def _judge(label: str, precision: str, comparisons: list[_Comparison]) -> list[str]:
    """Prints a row, and returns the faults."""
    error, allowed = max(each.error for each in comparisons), _TOLERANCES[precision]
    first, *others = comparisons
    dependence = min(_Comparison(each.expected, first.expected, 0).error for each in others)
    faults = [f"the error {error:.2e} is over {allowed:.0e}"] if error > allowed else []
    if dependence < 3 * allowed:
        faults.append(f"another sample's answer is only {dependence:.1%} away, and could pass")
    cells = (f"{error:.1e}", f"{allowed:.0e}", f"{dependence:.0%}", f"{first.cycles:,}")
    long_run.print_row(label, precision, *cells, "FAILED" if faults else "passed")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run applications", description=__doc__)
    known = list(dict.fromkeys(row[0] for row in _ROWS))
    parser.add_argument("models", nargs="*", help=f"default: {' '.join(known)}")
    parser.add_argument("--precision", choices=_TOLERANCES, help="default: both")
    parser.add_argument("--target", default="sm8650", help="default: %(default)s")
    arguments = parser.parse_args()
    names = arguments.models or known
    for name in names:
        if name not in known:
            parser.error(f"unknown model {name}; choose from {' '.join(known)}")
        if not (path := catalogue.model_path(name, "float")).is_file():
            parser.error(f"{path} is missing; run scripts/zoo {name} to make it")
    long_run.print_header(
        *("model", "precision", "worst relative L2", "allowed", "to another sample's answer"),
        *("cycles", "checks"),
    )
    faults = []
    for name, variant, compare in (row for row in _ROWS if row[0] in names):
        for precision in [arguments.precision] if arguments.precision else _TOLERANCES:
            options = ["--precision", precision, "--target", arguments.target]
            with tempfile.TemporaryDirectory() as folder:
                try:
                    comparisons = list(compare(Vnpu(Path(folder)), options))
                    found = _judge(name + variant, precision, comparisons)
                except CommandFailed as error:
                    found = [str(error)]
            faults += [f"{name}{variant} in {precision}: {fault}" for fault in found]
    long_run.finish(faults)


if __name__ == "__main__":
    main()
