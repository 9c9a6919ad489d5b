"""Measures what each optimisation is worth and how cycles follow VTCM, in Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from regression import long_run
from regression.compiler_goals import FUSIONS, timed
from regression.runner import Report, Vnpu
from regression.zoo import catalogue

_TARGETS = ("sm8650", "edge16")
_VTCM_KIB = (256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 16384)
_MOST_COST_OF_MORE_VTCM = 1.03


def switches_of(report: Report) -> list[str]:
    return [entry["name"] for entry in report["compiler"]["optimisations"]]


def _print_switches(vnpu: Vnpu, models: list[Path]) -> None:
    cases = [(model, ("--target", target)) for model in models for target in _TARGETS]
    long_run.print_header("switched off", *(f"{model.stem}, {on[1]}" for model, on in cases))
    reports = [timed(vnpu, model, *target) for model, target in cases]
    long_run.print_row("nothing, cycles", *(f"{report['cycles']:,}" for report in reports))
    for names in (*switches_of(reports[0]), FUSIONS):
        ratios = [
            timed(vnpu, model, *target, "--disable", names)["cycles"] / report["cycles"]
            for (model, target), report in zip(cases, reports, strict=True)
        ]
        long_run.print_row(f"`{names}`", *(f"{ratio:.2f}" for ratio in ratios))


def _sweep_vtcm(vnpu: Vnpu, models: list[Path]) -> list[str]:
    long_run.print_header("VTCM, KiB", *(f"{model.stem}: cycles (spilled MB)" for model in models))
    faults = []
    fewest: dict[Path, int] = {}
    for kib in _VTCM_KIB:
        cells = []
        for model in models:
            report = timed(vnpu, model, "--set", f"vtcm.size={kib}KiB")
            cycles = int(report["cycles"])
            cells.append(f"{cycles:,} ({report['memory']['spill_bytes'] / 1e6:.1f})")
            fewest[model] = min(fewest.get(model, cycles), cycles)
            if (ratio := cycles / fewest[model]) > _MOST_COST_OF_MORE_VTCM:
                faults.append(f"{model.stem} takes {ratio:.3f} times as long with {kib} KiB")
        long_run.print_row(str(kib), *cells)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run optimisations", description=__doc__)
    _, chosen = long_run.parse_models(parser)
    models = [catalogue.model_path(network.name, precision) for network, precision in chosen]
    with tempfile.TemporaryDirectory() as folder:
        vnpu = Vnpu(Path(folder))
        _print_switches(vnpu, models)
        print()
        long_run.finish(_sweep_vtcm(vnpu, models))


if __name__ == "__main__":
    main()
