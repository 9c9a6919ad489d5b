"""One random trial: a graph, its precision and a target, all decided by a seed."""

from dataclasses import dataclass

import numpy as np

from regression.case import Case
from regression.oracle import relative_l2
from regression.random_graphs.graphs import random_graph
from regression.runner import TARGETS, CommandFailed, Vnpu
from regression.tolerance import Expectation

# Half the least loss of which --check warns.
_SMALL_LOSS = 0.005
# key: (how often it is overridden, its values)
_OVERRIDES = {
    "vtcm.size": (0.7, ("16KiB", "32KiB", "50KiB", "64KiB", "128KiB", "256KiB", "1MiB")),
    "vtcm.banks": (0.2, (1, 3, 8, 64)),
    "matrix.rows": (0.4, (8, 16, 24, 64, 128)),
    "matrix.columns": (0.4, (8, 16, 24, 64, 128)),
    # With fewer, 128 columns would make an impossible target.
    "matrix.accumulators": (0.2, (4096, 8192, 65536)),
    "vector.units": (0.3, (1, 2, 3, 6)),
    "dma.channels": (0.3, (1, 2, 3, 8)),
    "ddr.channels": (0.6, (1, 2, 3, 4, 5, 6, 7, 8)),
    "sequencer.queue_depth": (0.2, (1, 2, 4, 16)),
    "cores": (0.35, (2, 3, 4, 4, 6, 7, 16)),
    "link.bytes_per_cycle": (0.2, (4, 32, 1024)),
    "link.multicast_bytes_per_cycle": (0.2, (2, 16, 1024)),
    "link.latency_cycles": (0.4, (0, 1, 200)),
}


@dataclass(frozen=True)
class Trial:
    case: Case
    precision: str
    target_options: list[str]

    def faults(self, vnpu: Vnpu) -> list[str]:
        """Runs the trial. A refusal is a fault too: every graph and target here is supported."""
        model = self.case.save(vnpu.folder / "model.onnx")
        options = ["--check", "--precision", self.precision, *self.target_options]
        try:
            run = vnpu.run(model, self.case.feeds, *options)
        except CommandFailed as error:
            return [str(error)]
        expectation = Expectation(self.case, self.precision)
        faults = expectation.faults(run.outputs) + run.timing_faults()
        if not faults and max(map(relative_l2, run.outputs, expectation.outputs)) < _SMALL_LOSS:
            return [f"a false alarm: {warning}" for warning in run.report["warnings"]]
        return faults


def random_target(random: np.random.Generator) -> list[str]:
    options = ["--target", str(random.choice(TARGETS))]
    for key, (probability, values) in _OVERRIDES.items():
        if random.random() < probability:
            options += ["--set", f"{key}={values[random.integers(len(values))]}"]
    # Small graphs mostly stay on one core, unless the cost of exchanges is ignored.
    for name, probability in (("split-search", 0.6), ("multicast", 0.15)):
        if random.random() < probability and any(each.startswith("cores=") for each in options):
            options += ["--disable", f"{name},fewer-cores"]
    return options


def _randomly_quantised(case: Case, random: np.random.Generator) -> Case:
    # Quantising only the products leaves float operators between quantised ones.
    operators = ("Conv", "Gemm", "MatMul") if random.random() < 0.25 else None
    signs = [(False, True), (True, True), (False, False)]
    signed_activations, signed_weights = signs[random.integers(len(signs))]
    return case.quantised(
        per_channel=bool(random.random() < 0.6),
        signed_activations=signed_activations,
        signed_weights=signed_weights,
        operators=operators,
    )


def random_trial(seed: int) -> Trial:
    random = np.random.default_rng([seed, 1])  # a stream apart from the graph's
    form = random.choice(("float", "quantised", "qdq"))
    case = random_graph(seed, with_qdq=form == "qdq")
    if form == "quantised":
        case = _randomly_quantised(case, random)
    return Trial(case, "fp32" if random.random() < 0.3 else "fp16", random_target(random))
