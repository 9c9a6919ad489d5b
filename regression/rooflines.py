"""Holds each layer's roofline and its gap against the simulation, over many networks."""

import argparse
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from regression.long_run import finish, print_header, print_row
from regression.packed_graphs import unpacked
from regression.runner import Report, Vnpu
from regression.silicon.measurements import GRAPHS

MOST_UNEXPLAINED = 0.05


def accounting_faults(report: Report) -> list[str]:
    """What is wrong with the account of a timed run, by rules that hold for every model."""
    faults = []
    for layer in report["layers"]:
        roofline, gap = layer["roofline"], layer["roofline"]["gap"]
        if (total := roofline["cycles"] + sum(gap.values())) != layer["cycles"]:
            faults.append(f"{layer['name']} adds up to {total}, not to {layer['cycles']}")
        if gap["hidden"] > 0 or any(gap[cause] < 0 for cause in gap.keys() - {"hidden"}):
            faults.append(f"{layer['name']} has a cause of the wrong sign: {gap}")
    cycles = report["cycles"]
    if (unexplained := report["roofline"]["gap"]["unexplained"]) >= MOST_UNEXPLAINED * cycles:
        faults.append(f"{unexplained} of {cycles} cycles have no named cause")
    ends = [report["estimate"][f"{end}_overlap_cycles"] for end in ("full", "no")]
    if not ends[0] <= cycles <= ends[1]:
        faults.append(f"{cycles} cycles are outside the two ends, {ends[0]} and {ends[1]}")
    return faults


def class_of(report: Report) -> str:
    """By the network's own layers, so that any model can be given."""
    layers = [layer for layer in report["layers"] if "operator" in layer]
    operators = {layer["operator"] for layer in layers}
    if sum(layer["operator"] in ("Attention", "Softmax") for layer in layers) > 1:
        return "with attention"
    if not any("Conv" in each for each in operators):
        return "other"
    if any(len(tensor["shape"]) > 4 for tensor in report["program"]["inputs"]):
        return "video"
    if any(len(tensor["shape"]) == 4 for tensor in report["program"]["outputs"]):
        return "image to image"
    has_groups = any(each.endswith(("(depthwise)", "(grouped)")) for each in operators)
    return "CNN with grouped convolutions" if has_groups else "plain CNN"


def print_classes(reports: list[Report]) -> None:
    classes = defaultdict(list)
    for report in reports:
        classes[class_of(report)].append(report)
    print_header(
        *("class", "networks", "whole model", "layer by layer", "its range"),
        *("full overlap", "no overlap", "largest causes"),
    )
    for name, members in [*sorted(classes.items()), ("all", reports)]:
        errors = {
            key: [each[part][key] / each["cycles"] - 1 for each in members]
            for part, keys in [
                ("roofline", ("cycles", "layer_cycles")),
                ("estimate", ("full_overlap_cycles", "no_overlap_cycles")),
            ]
            for key in keys
        }
        means = [f"{statistics.mean(values):+.0%}" for values in errors.values()]
        spread = f"{min(errors['layer_cycles']):+.0%} to {max(errors['layer_cycles']):+.0%}"
        shares: dict[str, float] = defaultdict(float)
        for each in members:
            for cause, cycles in each["roofline"]["gap"].items():
                shares[cause] += cycles / each["cycles"] / len(members)
        largest = ", ".join(f"`{c}` {share:.0%}" for c, share in Counter(shares).most_common(2))
        print_row(name, str(len(members)), *means[:2], spread, *means[2:], largest)


def print_gains(reports: list[Report]) -> None:
    """The gains that --what-if measured, as shares of those that were predicted."""
    ratios = defaultdict(list)
    for finding in (finding for report in reports for finding in report["diagnosis"]):
        if finding["gain_cycles"] > 0 and "cycles" in finding.get("what_if", {}):
            ratio = finding["what_if"]["gain_cycles"] / finding["gain_cycles"]
            ratios[f"`{finding['kind']}`"].append(ratio)
    everything = [ratio for values in ratios.values() for ratio in values]
    print()
    print_header("finding", "changes", "within a quarter", "measured / predicted", "its range")
    for kind, values in [*sorted(ratios.items()), ("all", everything)] if everything else []:
        near = sum(abs(ratio - 1) <= 0.25 for ratio in values)
        spread = f"{min(values):.2f} to {max(values):.2f}"
        print_row(kind, str(len(values)), str(near), f"{statistics.median(values):.2f}", spread)


def timed(vnpu: Vnpu, model: Path, options: list[str]) -> Report:
    return vnpu.report("run", unpacked(model, vnpu.folder), "--mode=timing", *options)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run rooflines", description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        type=Path,
        help="ONNX files, perhaps packed with xz; default: one precision of each silicon graph",
    )
    parser.add_argument("--target", default="edge16")
    parser.add_argument("--what-if", action="store_true", help="also check the predicted gains")
    arguments = parser.parse_args()
    options = [f"--target={arguments.target}", *(["--what-if"] if arguments.what_if else [])]
    by_network = {path.name.partition(".")[0]: path for path in sorted(GRAPHS.glob("*.onnx*"))}
    reports, faults = [], []
    with tempfile.TemporaryDirectory() as folder:
        for model in arguments.models or by_network.values():
            reports.append(timed(Vnpu(Path(folder)), model, options))
            faults += [f"{model.name}: {fault}" for fault in accounting_faults(reports[-1])]
    print_classes(reports)
    if arguments.what_if:
        print_gains(reports)
    most = max(each["roofline"]["gap"]["unexplained"] / each["cycles"] for each in reports)
    print(f"\nAt most {most:.2%} of a run's cycles have no named cause.")
    finish(faults)


if __name__ == "__main__":
    main()
