"""Checks that more hardware is no loss, and that large models stay cheap to run and to compile."""

import argparse
import tempfile
from pathlib import Path

from regression import long_run
from regression.compiler_goals import Goals, compile_seconds, timed
from regression.large_graphs import long_product, nested_skips
from regression.packed_graphs import unpacked
from regression.runner import Vnpu
from regression.silicon.measurements import GRAPHS

_MOST_LOSS = 1.03
_CORES = (2, 3, 4, 8, 16)

# Each is edge16's array, 32 x 64, with more rows or columns.
_WIDE = ("matrix.columns=256",)
_LOADED = (*_WIDE, "matrix.weight_load_bytes=1024")
_CONVERTED = (*_WIDE, "matrix.converts_per_cycle=256")
_ARRAYS = {
    "256 columns": _WIDE,
    "and 4 times the weight load": _LOADED,
    "or 4 times the conversion": _CONVERTED,
    "both, and 4 times the accumulators": (*_LOADED, _CONVERTED[-1], "matrix.accumulators=131072"),
    "128 rows, and 4 times the weight load": ("matrix.rows=128", _LOADED[-1]),
}
_BALANCED_ARRAYS = list(_ARRAYS)[-2:]

_SKIP_DEPTHS = (150, 300, 600, 1200)
_HUGE_SIDE = 16384


def _more_cores(vnpu: Vnpu, models: list[Path], goals: Goals) -> None:
    long_run.print_header("network", "cycles on 1", *(f"on {cores}" for cores in _CORES))
    for model in models:
        one, cells = timed(vnpu, model)["cycles"], []
        for cores in _CORES:
            report = timed(vnpu, model, "--set", f"cores={cores}")
            ratio = report["cycles"] / one
            cells.append(f"{ratio:.2f} ({len(report['cores'])})")
            goals.require(ratio <= _MOST_LOSS, f"{model.stem} takes {ratio:.3f} on {cores} cores")
        long_run.print_row(f"`{model.stem}`", f"{one:,}", *cells)


def _larger_arrays(vnpu: Vnpu, models: list[Path], goals: Goals) -> None:
    long_run.print_header("network", "cycles on `edge16`", *_ARRAYS)
    for model in models:
        usual, cells = timed(vnpu, model, "--target=edge16")["cycles"], []
        for name, settings in _ARRAYS.items():
            options = (f"--set={each}" for each in settings)
            ratio = timed(vnpu, model, "--target=edge16", *options)["cycles"] / usual
            cells.append(f"{ratio:.2f}")
            is_loss = name in _BALANCED_ARRAYS and ratio > _MOST_LOSS
            goals.require(not is_loss, f"{model.stem} takes {ratio:.3f} with '{name}'")
        long_run.print_row(f"`{model.stem}`", f"{usual:,}", *cells)


def _large_models(vnpu: Vnpu, _models: list[Path], goals: Goals) -> None:
    long_run.print_header("figure", "measured", "goal")
    path = vnpu.folder / "large.onnx"
    product = vnpu.report("estimate", long_product(_HUGE_SIDE, _HUGE_SIDE).save(path))
    goals.hold("GiB read by the 16384-cubed product", product["ddr"]["read_bytes"] / 2**30, 30)
    seconds = [compile_seconds(vnpu, nested_skips(depth).save(path)) for depth in _SKIP_DEPTHS]
    for depth, taken in zip(_SKIP_DEPTHS, seconds, strict=True):
        long_run.print_row(
            f"processor seconds to compile {depth:,} nested skips", f"{taken:.2f}", ""
        )
    goals.hold("those for 600", seconds[_SKIP_DEPTHS.index(600)], 3)
    goals.hold("those for 1,200 over those for 150", seconds[-1] / seconds[0], 12)


def main() -> None:
    parts = {"cores": _more_cores, "arrays": _larger_arrays, "large": _large_models}
    parser = argparse.ArgumentParser(prog="scripts/long-run scaling", description=__doc__)
    parser.add_argument(
        "models", nargs="*", type=Path, help=".onnx or .onnx.xz; default: regression/silicon/graphs"
    )
    parser.add_argument("--only", choices=parts, help="default: all three")
    arguments = parser.parse_args()
    paths = arguments.models or sorted(GRAPHS.glob("*.onnx.xz"))
    goals = Goals()
    with tempfile.TemporaryDirectory() as folder:
        vnpu = Vnpu(Path(folder))
        models = [unpacked(path, vnpu.folder) for path in paths]
        for name in [arguments.only] if arguments.only else parts:
            parts[name](vnpu, models, goals)
            print()
    long_run.finish(goals.faults)


if __name__ == "__main__":
    main()
