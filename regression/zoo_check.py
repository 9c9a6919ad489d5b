"""Runs the zoo on every target, compares it with onnxruntime, and prints a Markdown table."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType

import onnx

from regression import long_run
from regression.case import Case
from regression.oracle import Array, Feeds, Oracle, relative_l2
from regression.runner import TARGETS, CommandFailed, Run, Vnpu
from regression.zoo import catalogue

_CONFIGURATIONS = {
    **{target: ["--target", target] for target in TARGETS},
    "sm8650, 256 KiB": ["--target", "sm8650", "--set", "vtcm.size=256KiB"],
}
_FP16_TOLERANCE = 0.02
_INT8_TOLERANCE = 0.05
# Any change to a dynamically quantised model's floats rolls its rounding errors anew, and two
# independent rolls are the square root of 2 times as far apart as each is from the float model.
_DYNAMIC_MARGIN = 2**0.5
_WIDEST_MEDIAN_RANGE = 3
_STAND_IN_TOLERANCE = 0.02  # of the cycles, when timing mode fetches row 0 of an embedding for all


@dataclass(frozen=True)
class _Answer:
    """What onnxruntime makes of one sample."""

    sample: str
    feeds: Feeds
    logits: Array
    tolerance: float
    compared: Array | EllipsisType = ...  # the positions that count


def _answers(network: catalogue.Network, precision: str) -> Iterator[_Answer]:
    path = catalogue.model_path(network.name, precision)
    oracle, samples = Oracle(path), catalogue.load_samples(network)
    results = [(sample, feeds, oracle.run(feeds)[0]) for sample, feeds in samples.items()]
    if precision == "float":
        yield from (_Answer(*result, _FP16_TOLERANCE) for result in results)
    elif network.reads_text:
        wide = Oracle(catalogue.model_path(network.name, "float"))
        for sample, feeds, logits in results:
            tokens = feeds["attention_mask"] == 1
            error = relative_l2(wide.run(feeds)[0][tokens], logits[tokens])
            yield _Answer(sample, feeds, logits, _DYNAMIC_MARGIN * error, tokens)
    else:
        unfused = Oracle(path, fused=False)
        for sample, feeds, logits in results:
            gap = relative_l2(unfused.run(feeds)[0], logits)
            yield _Answer(sample, feeds, logits, max(_INT8_TOLERANCE, 2 * gap))


class _Model:
    def __init__(self, network: catalogue.Network, precision: str, folder: Path) -> None:
        self.name = f"{network.name}.{precision}"
        self._has_classes = network.has_classes
        self._path = catalogue.model_path(network.name, precision)
        self._vnpu = Vnpu(folder)
        self._answers = list(_answers(network, precision))
        self._without_weights = folder / "without_weights.onnx"
        Case(onnx.load(self._path), {}).save(self._without_weights, weights_file="weights.bin")
        (folder / "weights.bin").unlink()

    def check(self, configuration: str) -> tuple[float, list[str]]:
        """Prints a row of the table. Returns the range's upper / lower, and the faults."""
        options = _CONFIGURATIONS[configuration]
        first, *others = self._answers
        full = self._vnpu.run(self._path, first.feeds, "--check", *options)
        runs = [full, *(self._vnpu.run(self._path, each.feeds, *options) for each in others)]

        faults = full.timing_faults() + self._mode_faults(full, options)
        errors, same_class = [], 0
        for answer, run in zip(self._answers, runs, strict=True):
            errors.append(
                relative_l2(run.outputs[0][answer.compared], answer.logits[answer.compared])
            )
            if errors[-1] > answer.tolerance:
                faults.append(
                    f"{answer.sample}: error {errors[-1]:.2%} is over {answer.tolerance:.2%}"
                )
            actual, expected = run.outputs[0].argmax(), answer.logits.argmax()
            # Quantised logits can tie, and then each of those classes is the top one.
            is_top = answer.logits.flat[actual] == answer.logits.flat[expected]
            same_class += int(is_top)
            if self._has_classes and not is_top:
                faults.append(f"{answer.sample}: the top class is {actual}, not {expected}")

        lower, upper = full.estimated_range
        long_run.print_row(
            self.name,
            configuration,
            f"{max(errors):.2%}",
            f"{self._answers[errors.index(max(errors))].tolerance:.2%}",
            f"{same_class} of {len(runs)}" if self._has_classes else "-",
            f"{full.cycles:,}",
            f"{lower:,} to {upper:,}",
            f"{upper / lower:.2f}",
            f"{full.report['latency_us']:,.0f}",
            f"{full.ddr_bytes / 2**20:.1f}",
            "FAILED" if faults else "passed",
        )
        return upper / lower, faults

    def _mode_faults(self, full: Run, options: list[str]) -> list[str]:
        faults = []
        feeds = self._answers[0].feeds
        for label, path in (("", self._path), (" without weights", self._without_weights)):
            timed = self._vnpu.run(path, feeds, "--mode", "timing", *options)
            allowed = _STAND_IN_TOLERANCE * full.cycles if "depends on data" in timed.text else 0
            if abs(timed.cycles - full.cycles) > allowed:
                faults.append(f"timing mode{label} gives {timed.cycles} cycles, not {full.cycles}")
        functional = self._vnpu.run(self._path, feeds, "--mode", "functional", *options)
        if functional.output_bytes != full.output_bytes:
            faults.append("functional mode gives other bytes than full mode")
        return faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run zoo", description=__doc__)
    parser.add_argument("--target", choices=TARGETS, help="default: each, and a small VTCM")
    arguments, models = long_run.parse_models(parser)
    long_run.print_header(
        *("model", "target", "worst relative L2", "allowed", "same top class", "cycles"),
        *("estimated range", "upper / lower", "latency, us", "DDR, MiB", "checks"),
    )
    widths, faults = [], []
    for network, precision in models:
        with tempfile.TemporaryDirectory() as folder:
            model = _Model(network, precision, Path(folder))
            for configuration in [arguments.target] if arguments.target else _CONFIGURATIONS:
                try:
                    width, found = model.check(configuration)
                    widths.append(width)
                except CommandFailed as error:
                    long_run.print_row(model.name, configuration, *["-"] * 8, "FAILED")
                    found = [str(error)]
                faults += [f"{model.name} on {configuration}: {fault}" for fault in found]
    if widths:
        median = statistics.median(widths)
        print(f"\nMedian upper / lower: {median:.2f}")
        if median > _WIDEST_MEDIAN_RANGE:
            faults.append(f"the median upper / lower is over {_WIDEST_MEDIAN_RANGE}")
    long_run.finish(faults)


if __name__ == "__main__":
    main()
