"""Seeded graphs of nested branches and loops, and of unsupported nodes in any position."""

import itertools
import shlex

import numpy as np
import onnx
import pytest

from regression.oracle import Oracle
from regression.text_models import parse

SEEDS = range(25)
SQUARE = "float[3,3]"
CONSTANTS = f"""{SQUARE} w = {{0.5,-0.3,0.2,0.1,0.4,-0.6,-0.2,0.3,0.7}}, bool yes = {{1}},
    int64 n0 = {{0}}, int64 n1 = {{1}}, int64 n2 = {{2}}, int64 n3 = {{3}}, float level = {{0.4}}"""


class Writer:
    """Writes nodes in ONNX's text form. Every value is a SQUARE, and every counter an int64."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.names = (f"v{index}" for index in itertools.count())

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def arithmetic(self, values):
        a, b = values[-1], self.pick(values)
        return self.pick([f"Tanh ({a})", f"MatMul ({b}, w)", f"Sub ({a}, {b})", f"Transpose ({b})"])

    def block(self, values, counters, depth):
        """The text of some nodes, and the name of the last result."""
        values, lines = list(values), []
        for _ in range(self.random.integers(1, 4)):
            name = next(self.names)
            if depth > 0 and self.random.random() < 0.6:
                write = self.pick([self.branch, self.loop, self.scan])
                lines.append(write(name, values, counters, depth - 1))
            else:
                lines.append(f"{name} = {self.arithmetic(values)}")
            values.append(name)
        return "\n".join(lines), values[-1]

    def condition(self, name, values, counters):
        if self.random.random() < 0.5:
            return f"{name} = Less ({self.pick(counters)}, n2)"
        return (
            f"{name}m = ReduceMean <keepdims = 0> ({self.pick(values)})"
            f"  {name} = Less ({name}m, level)"
        )

    def branch(self, name, values, counters, depth):
        (first, a), (second, b) = (self.block(values, counters, depth) for _ in range(2))
        return f"""{self.condition(name + "c", values, counters)}
            {name} = If ({name}c) <then_branch = g () => ({SQUARE} {a}) {{ {first} }},
                                   else_branch = g () => ({SQUARE} {b}) {{ {second} }}>"""

    def loop(self, name, values, counters, depth):
        inner_values, inner_counters = [*values, name + "s"], [*counters, name + "i"]
        body, result = self.block(inner_values, inner_counters, depth)
        ending = self.pick(
            [f"{name}d = Identity ({name}c)", self.condition(name + "d", [result], inner_counters)]
        )
        return f"""{name} = Loop ({self.pick(counters)}, yes, {values[-1]}) <body =
            g (int64 {name}i, bool {name}c, {SQUARE} {name}s) => (bool {name}d, {SQUARE} {result})
            {{ {body}  {ending} }}>"""

    def scan(self, name, values, counters, depth):
        body, result = self.block([*values, name + "t"], counters, depth)
        axes, directions = self.random.integers(2, size=(2, 2))
        return f"""{name}f, {name} = Scan ({values[-1]}, {self.pick(values)}) <num_scan_inputs = 1,
            scan_input_axes = [{axes[0]}], scan_input_directions = [{directions[0]}],
            scan_output_axes = [{axes[1]}], scan_output_directions = [{directions[1]}],
            body = g ({SQUARE} {name}s, float[3] {name}e) => ({SQUARE} {result}, float[3] {name}o)
                {{ {name}t = Add ({name}s, {name}e)  {body}  {name}o = Gather ({result}, n1) }}>"""


@pytest.mark.parametrize("seed", SEEDS)
def test_nested_branches_and_loops(vnpu, model_file, seed):
    nodes, result = Writer(seed).block(["x"], ["n0", "n2", "n3", "n3", "given"], depth=3)
    case = parse(17, f"({SQUARE} x, int64 given) => (float {result}) <{CONSTANTS}> {{ {nodes} }}")
    run = vnpu.run(case.save(model_file), case.feeds, "--check", "--precision", "fp32")
    (expected,) = Oracle(case.model, fused=False).run(case.feeds)
    np.testing.assert_allclose(run.outputs[0], expected, 1e-3, 1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("seed", SEEDS)
def test_the_suggested_cut_computes_its_part(vnpu, model_file, seed):
    """The oracle runs the whole, with Neg in place of each unsupported node."""
    writer = Writer(seed)
    values, lines, unsupported = ["x"], [], writer.random.choice(range(3, 16), 3, replace=False)
    for index in range(16):
        node = f"local.Neg ({values[-1]})" if index in unsupported else writer.arithmetic(values)
        values.append(next(writer.names))
        lines.append(f"{values[-1]} = {node}")
    declared = "".join(f", {SQUARE} {name}" for name in values[1:] if seed % 2)
    graph = f"""({SQUARE} x) => (float y) <{CONSTANTS}{declared}> {{ {"  ".join(lines)}
        y = Sum ({", ".join(values[index + 1] for index in [*unsupported, 15])}) }}"""
    case, whole = parse(17, graph), parse(17, graph.replace("local.", "")).model
    whole.graph.output.extend(onnx.ValueInfoProto(name=name) for name in values[1:])
    known = Oracle(whole, fused=False).run_by_name(case.feeds)

    message = vnpu.call("estimate", case.save(model_file)).stderr
    assert all(f"'Neg_{index}'" in message for index in unsupported)
    cut = shlex.split(message.partition("runs with:")[2])
    options = list(zip(cut[::2], cut[1::2], strict=True))
    feeds = case.feeds | {name: known[name] for option, name in options if option == "--from"}
    run = vnpu.run(model_file, feeds, "--precision", "fp32", *cut)
    outputs = [name for option, name in options if option == "--to"] or ["y"]
    for actual, name in zip(run.outputs, outputs, strict=True):
        np.testing.assert_allclose(actual, known[name], 1e-4, 1e-5)
