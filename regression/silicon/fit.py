"""Fits the targets' unknown values to Qualcomm's measurements, and prints them as Markdown."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from regression.long_run import print_header, print_row
from regression.runner import Report, Vnpu
from regression.silicon.agreement import mean_error, mean_error_where, rank_correlation
from regression.silicon.bench import Bench, Settings, in_parallel
from regression.silicon.measurements import Measurement, read_measurements
from regression.silicon.parameters import Parameter, TargetFiles, Values
from regression.silicon.surrogate import Surrogate, as_cost

# Wide enough to average over the small jumps that DRAM refresh and arbitration make.
_STEP_FACTOR = 1.25
_LEAST_STEP_OF_RANGE = 0.1


def _nearby(parameter: Parameter, value: float) -> float:
    least = (parameter.highest - parameter.lowest) * _LEAST_STEP_OF_RANGE
    step = max(value * (_STEP_FACTOR - 1), 0 if parameter.is_rate else least)
    above, below = parameter.rounded(value + step), parameter.rounded(value - step)
    return above if above - value >= value - below else below


class Fitter:
    def __init__(self, bench: Bench, files: TargetFiles, rows: list[Measurement]) -> None:
        self._bench = bench
        self._files = files
        self._rows = rows
        self.measured_us = [row.latency_us for row in rows]

    def _settings(self, row: Measurement, values: Values) -> Settings:
        return {p.key: p.text(v) for p, v in values.items() if self._files.applies(p, row.target)}

    def latencies_us(self, values_by_row: list[Values]) -> list[float]:
        def simulate(pair: tuple[Measurement, Values]) -> float:
            return float(self._bench.run(pair[0], self._settings(*pair))["latency_us"])

        return in_parallel(simulate, zip(self._rows, values_by_row, strict=True))

    def _linearise_row(self, row: Measurement, point: Values) -> tuple[float, list[float]]:
        """Compiles once, and times that program with each value moved in turn."""
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "program.vnpu"
            self._bench.compile(row, self._settings(row, point), program)

            def run(values: Values) -> Report:
                return self._bench.run(row, self._settings(row, values), program)

            report = run(point)
            here = {p.key: v for p, v in point.items() if self._files.applies(p, row.target)}

            def slope(parameter: Parameter, value: float) -> float:
                if not self._files.applies(parameter, row.target):
                    return 0
                if parameter.key == "core.launch_overhead":
                    return 1
                if parameter.key == "core.launch_per_mib":
                    return (report["launch_overhead_us"] - here["core.launch_overhead"]) / value
                moved = _nearby(parameter, value)
                change = run(point | {parameter: moved})["latency_us"] - report["latency_us"]
                return change / (as_cost(parameter, moved) - as_cost(parameter, value))

            return report["latency_us"], [slope(*each) for each in point.items()]

    def linearise(self, point: Values) -> Surrogate:
        rows = in_parallel(lambda row: self._linearise_row(row, point), self._rows)
        latencies, slopes = zip(*rows, strict=True)
        return Surrogate(point, np.array(latencies), np.array(slopes))

    def fit(self, surrogate: Surrogate, without_network: str = "") -> Values:
        chosen = np.array([row.network != without_network for row in self._rows])
        return surrogate.fit(np.array(self.measured_us), chosen)

    def held_out_latencies_us(self, surrogate: Surrogate) -> list[float]:
        """Each network, compiled and simulated with values that were fitted without it."""
        networks = {row.network for row in self._rows}
        values = {network: self.fit(surrogate, network) for network in networks}
        return self.latencies_us([values[row.network] for row in self._rows])


def _print_values(values: Values) -> None:
    print_header("target", "key", "value", "range")
    for parameter, value in values.items():
        bounds = f"{parameter.lowest:g} to {parameter.text(parameter.highest)}"
        if value in (parameter.lowest, parameter.highest):
            bounds += "; at its end"
        print_row(f"`{parameter.target}`", f"`{parameter.key}`", parameter.text(value), bounds)


def _print_held_out(rows: list[Measurement], latencies_us: list[float]) -> None:
    print_header("network left out", "its mean error")
    for network in dict.fromkeys(row.network for row in rows):
        print_row(f"`{network}`", f"{mean_error_where(rows, latencies_us, network=network):.1%}")
    measured_us = [row.latency_us for row in rows]
    print(
        f"\nOver all rows the mean error is {mean_error(latencies_us, measured_us):.1%}, and the "
        f"rank correlation {rank_correlation(latencies_us, measured_us):.3f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run silicon-fit", description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, metavar="1..9")
    parser.add_argument(
        "--resume", action="store_true", help="start from the files' values, not mid-range"
    )
    parser.add_argument("--write", action="store_true", help="rewrite spec/target/shipped")
    arguments = parser.parse_args()

    files, rows = TargetFiles(), read_measurements()
    values = files.values()
    if not arguments.resume:
        values = {parameter: parameter.rounded(parameter.middle) for parameter in values}
    with tempfile.TemporaryDirectory() as folder:
        try:
            fitter = Fitter(Bench(Vnpu(Path(folder)), rows), files, rows)
        except (OSError, ValueError) as error:
            parser.error(str(error))
        for number in range(1, arguments.rounds + 1):
            surrogate = fitter.linearise(values)
            start = mean_error(list(surrogate.latencies_us), fitter.measured_us)
            print(f"Round {number} starts from a mean error of {start:.1%}.", file=sys.stderr)
            values = fitter.fit(surrogate)
        held_out = fitter.held_out_latencies_us(surrogate)
    _print_values(values)
    print()
    _print_held_out(rows, held_out)
    if arguments.write:
        files.write(values)
        print("Rewrote spec/target/shipped; scripts/build embeds it.", file=sys.stderr)


if __name__ == "__main__":
    main()
