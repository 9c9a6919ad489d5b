"""Small files that ask much of the compiler. Run as a module, it writes those of the gate."""

import tempfile
from pathlib import Path

import numpy as np
import numpy.typing as npt

from regression.case import Case
from regression.graph_builder import GraphBuilder
from regression.packed_graphs import GATE_GRAPHS, pack


def long_product(side: int, depth: int, dtype: npt.DTypeLike = np.float32) -> Case:
    g = GraphBuilder()
    a, b = (g.unfed_input(*shape, dtype=dtype) for shape in ((side, depth), (depth, side)))
    return g.finish(g.node("MatMul", a, b))


def one_channel_product() -> Case:
    """A product written as a convolution, which fills one row of the array in 32."""
    g = GraphBuilder()
    return g.finish(g.conv(g.unfed_input(1, 1, 10000, 1600), 3072, (1, 1600), bias=False))


def nested_skips(depth: int) -> Case:
    """A U of 3 x `depth` nodes, in which every result on the way down is added on the way up."""
    g = GraphBuilder()
    x, weights = g.input(512, 64), g.weights(64, 64, fan_in=64)
    skips = [x := g.node("MatMul", x, weights) for _ in range(depth)]
    for skip in reversed(skips):
        x = g.node("Add", g.node("MatMul", x, weights), skip)
    return g.finish(x)


def two_convolutions() -> Case:
    """Its channel-first input has two readers, so it stays in VTCM."""
    g = GraphBuilder()
    x = g.input(1, 64, 28, 28)
    y = g.conv3x3(g.relu(g.conv3x3(x, 64)), 64)
    return g.finish(g.node("Softmax", g.node("Mul", y, x), axis=1))


def main() -> None:
    cases = {
        "long_product": long_product(2048, 16384, np.float16),
        "one_channel_product": one_channel_product(),
        "nested_skips": nested_skips(150),
        "two_convolutions": two_convolutions(),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, case in cases.items():
            graph = case.save(Path(folder) / f"{name}.onnx", weights_file=f"{name}.weights")
            pack(graph.read_bytes(), GATE_GRAPHS, graph.name)


if __name__ == "__main__":
    main()
