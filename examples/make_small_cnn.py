"""Makes small_cnn.int8.onnx: an untrained classifier of 32 x 32 images, with seeded weights.

Run it from the repository's root with: $(scripts/python-env test) -m examples.make_small_cnn
"""

from pathlib import Path

import numpy as np
import onnx

from regression.files import staged
from regression.graph_builder import GraphBuilder
from regression.oracle import quantise

_INPUT_SHAPE = (1, 3, 32, 32)
_CALIBRATION_SAMPLES = 16


def small_cnn() -> onnx.ModelProto:
    graph = GraphBuilder(seed=1)
    stem = graph.relu(graph.conv3x3(graph.input(*_INPUT_SHAPE), 32))
    pooled = graph.node("MaxPool", stem, kernel_shape=(2, 2), strides=(2, 2))

    expanded = graph.clip(graph.conv(pooled, 64), 0, 6)
    depthwise = graph.clip(graph.conv3x3(expanded, 64, group=64), 0, 6)
    residual = graph.node("Add", pooled, graph.conv(depthwise, 32))

    reduced = graph.relu(graph.conv3x3(residual, 64, strides=(2, 2)))
    features = graph.node("AveragePool", reduced, kernel_shape=(2, 2), strides=(2, 2))
    model = graph.finish(graph.gemm(graph.node("Flatten", features), 10)).model

    calibration = (
        {"x": graph.random.standard_normal(_INPUT_SHAPE).astype(np.float32)}
        for _ in range(_CALIBRATION_SAMPLES)
    )
    return quantise(model, calibration)


if __name__ == "__main__":
    with staged(Path(__file__).with_name("small_cnn.int8.onnx")) as path:
        onnx.save(small_cnn(), path)
