"""Holds the estimate against the simulation, for each model on each target.

    python -m regression.estimates MODEL.onnx...

Each cell is expected / simulated cycles, then upper / lower.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from regression.runner import TARGETS, Vnpu

CONFIGURATIONS = (*(("--target", name) for name in TARGETS), ("--set", "vtcm.size=256KiB"))


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare estimates with simulations.")
    parser.add_argument("models", type=Path, nargs="+")
    errors, widths, outside = [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        vnpu = Vnpu(Path(folder))
        for model in parser.parse_args().models:
            cells = []
            for options in CONFIGURATIONS:
                report = vnpu.report("run", model, "--mode", "timing", *options)
                estimate = report["estimate"]
                ratio = estimate["expected_cycles"] / report["cycles"]
                errors.append(abs(ratio - 1))
                widths.append(estimate["upper_cycles"] / estimate["lower_cycles"])
                outside += not estimate["within_range"]
                cells.append(f"{ratio:.2f}, {widths[-1]:.1f}")
            print(f"| `{model.stem}` | {' | '.join(cells)} |", flush=True)
    print(
        f"{outside} of {len(errors)} outside the range; median upper / lower "
        f"{statistics.median(widths):.2f}; expected is off by {statistics.mean(errors):.1%} "
        f"on average and {max(errors):.1%} at worst"
    )
    return int(outside > 0)


if __name__ == "__main__":
    sys.exit(main())
