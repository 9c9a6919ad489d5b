"""Writes the graphs of the performance gate that index, sort or recur. Run it as a module."""

from collections.abc import Callable

import numpy as np
from onnx import numpy_helper

from regression.graph_builder import GraphBuilder, Value
from regression.packed_graphs import GATE_GRAPHS, pack


def _filled(g: GraphBuilder, *shape: int, dtype: type = np.float32) -> Value:
    """Weights that take no room in the file."""
    one = numpy_helper.from_array(np.ones(1, dtype))
    return g.node("ConstantOfShape", g.integers(*shape), value=one)


def max_unpool(g: GraphBuilder) -> list[Value]:
    window = {"kernel_shape": (2, 2), "strides": (2, 2)}
    pooled = g.outputs("MaxPool", 2, g.input(1, 16, 128, 128), **window)
    return [g.node("MaxUnpool", *pooled, **window)]


def scatter_rows(g: GraphBuilder) -> list[Value]:
    return [
        g.node(
            "ScatterND",
            g.input(16384, 64),
            g.unfed_input(4000, 1, dtype=np.int64),
            g.input(4000, 64),
        )
    ]


def gather_elements(g: GraphBuilder) -> list[Value]:
    table = g.relu(g.input(32, 20000))
    return [g.node("GatherElements", table, g.unfed_input(32, 20000, dtype=np.int64), axis=1)]


def top_k(g: GraphBuilder) -> list[Value]:
    return g.outputs("TopK", 2, g.input(1, 24000), g.integers(300))


def lstm(g: GraphBuilder) -> list[Value]:
    weights = [_filled(g, 1, 1024, width) for width in (80, 256)]
    return [g.node("LSTM", g.input(200, 1, 80), *weights, hidden_size=256)]


def quantised_embedding(g: GraphBuilder) -> list[Value]:
    table = g.node("DequantizeLinear", _filled(g, 30000, 256, dtype=np.int8), _filled(g, 256))
    return [g.node("Gather", table, g.unfed_input(1, 128, dtype=np.int64))]


def gelu_16_bit(g: GraphBuilder) -> list[Value]:
    words = g.input(128, 3072, dtype=np.uint16)
    x = g.node("DequantizeLinear", words, g.constant(16 / 65535), g.constant(32768, np.uint16))
    steps = (g.constant(8.17 / 65535), g.constant(1364, np.uint16))
    return [g.node("QuantizeLinear", g.node("Gelu", x), *steps)]


GRAPHS: list[Callable[[GraphBuilder], list[Value]]] = [
    *(max_unpool, scatter_rows, gather_elements, top_k),
    *(lstm, quantised_embedding, gelu_16_bit),
]


def main() -> None:
    for build in GRAPHS:
        g = GraphBuilder(opset=21)
        model = g.finish(*build(g)).model
        pack(model.SerializeToString(), GATE_GRAPHS, f"{build.__name__}.onnx")


if __name__ == "__main__":
    main()
