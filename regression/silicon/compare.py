"""Compares latency_us with measurements on real chips, and prints the errors as Markdown."""

import argparse
import tempfile
from pathlib import Path

from regression.long_run import finish, print_header, print_row
from regression.runner import CommandFailed, Report, Vnpu
from regression.silicon import single_layers
from regression.silicon.agreement import mean_error, mean_error_where, rank_correlation
from regression.silicon.bench import Bench, in_parallel
from regression.silicon.measurements import GRAPHS, LATENCIES, Measurement, read_measurements
from regression.silicon.plot import write_plot

_MOST_MEAN_ERROR = 0.15
_LEAST_RANK_CORRELATION = 0.95


def _print_networks(rows: list[Measurement], simulated_us: list[float]) -> None:
    targets = sorted({row.target for row in rows})
    cells: dict[str, dict[str, str]] = {}
    for row, latency in zip(rows, simulated_us, strict=True):
        cell = f"{latency:,.0f} ({latency / row.latency_us - 1:+.0%})"
        cells.setdefault(f"`{row.network}`, {row.precision}", {})[row.target] = cell
    print_header("latency in us (error)", *(f"`{target}`" for target in targets))
    for network, by_target in cells.items():
        print_row(network, *(by_target.get(target, "") for target in targets))
    means = [mean_error_where(rows, simulated_us, target=target) for target in targets]
    print_row("mean error", *(f"{mean:.1%}" for mean in means))


def _print_single_layers(vnpu: Vnpu) -> None:
    print()
    print_header(f"layer on `{single_layers.TARGET}`", "measured, us", "simulated, us", "error")
    for layer in single_layers.LAYERS:
        latency = single_layers.simulated_us(vnpu, layer)
        error = latency / layer.measured_us - 1
        print_row(str(layer), f"{layer.measured_us:,}", f"{latency:,.0f}", f"{error:+.0%}")


def _range_faults(rows: list[Measurement], reports: list[Report]) -> list[str]:
    return [
        f"{row.graph} on {row.target} is outside its estimated range"
        for row, report in zip(rows, reports, strict=True)
        if not report["estimate"]["lower_cycles"]
        <= report["cycles"]
        <= report["estimate"]["upper_cycles"]
    ]


def _compare(arguments: argparse.Namespace, vnpu: Vnpu) -> list[str]:
    rows = read_measurements(arguments.measurements)
    bench = Bench(vnpu, rows, arguments.graphs)
    reports = in_parallel(lambda row: bench.run(row, {}), rows)
    simulated_us = [float(report["latency_us"]) for report in reports]
    measured_us = [row.latency_us for row in rows]
    error = mean_error(simulated_us, measured_us)
    correlation = rank_correlation(simulated_us, measured_us)
    summary = f"Mean error {error:.1%} on {len(rows)} rows, rank correlation {correlation:.3f}"

    _print_networks(rows, simulated_us)
    print(f"\n{summary}.")
    if arguments.html:
        write_plot(arguments.html, summary, rows, simulated_us)
    if arguments.layers:
        _print_single_layers(vnpu)
    faults = _range_faults(rows, reports)
    if error > _MOST_MEAN_ERROR:
        faults.append(f"the mean error is over {_MOST_MEAN_ERROR:.0%}")
    if correlation < _LEAST_RANK_CORRELATION:
        faults.append(f"the rank correlation is under {_LEAST_RANK_CORRELATION}")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run silicon", description=__doc__)
    parser.add_argument("--html", type=Path, metavar="FILE", help="also plot them")
    parser.add_argument("--layers", action="store_true", help="also time the single layers")
    parser.add_argument(
        "--measurements",
        type=Path,
        default=LATENCIES,
        metavar="CSV",
        help="model,precision,target,latency_ms; default: Qualcomm's",
    )
    parser.add_argument(
        "--graphs",
        type=Path,
        default=GRAPHS,
        metavar="FOLDER",
        help="holds MODEL.PRECISION.onnx or .onnx.xz",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            faults = _compare(arguments, Vnpu(Path(folder)))
        except (OSError, ValueError, CommandFailed) as error:
            parser.error(str(error))
    finish(faults)


if __name__ == "__main__":
    main()
