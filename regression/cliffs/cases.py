"""One graph for each kind of cliff. As a script, it writes them for the performance gate."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import onnx

from regression.case import Case
from regression.graph_builder import GraphBuilder, Value
from regression.packed_graphs import GATE_GRAPHS, pack


def _every_other(g: GraphBuilder, x: Value, row: int, column: int) -> Value:
    starts, ends = g.integers(row, column), g.integers(*x.shape[2:])
    return g.node("Slice", x, starts, ends, g.integers(2, 3), g.integers(2, 2))


def _upsampled(g: GraphBuilder, dtype: npt.DTypeLike) -> Value:
    scores = g.unfed_input(1, 21, 64, 64, dtype=dtype)
    return g.node("Resize", scores, None, None, g.integers(1, 21, 512, 512), mode="linear")


def conv_instance_norm(g: GraphBuilder) -> Value:
    """Reductions across the slow axes of a channel-last image."""
    features = g.conv3x3(g.unfed_input(1, 3, 512, 512), 32, bias=False)
    return g.node("InstanceNormalization", features, g.weights(32), g.weights(32))


def depth_to_space_clip(g: GraphBuilder) -> Value:
    """An elementwise operator between a shuffle and the output."""
    phases = g.conv(g.unfed_input(1, 3, 540, 960), 12, bias=False)
    return g.clip(g.node("DepthToSpace", phases, blocksize=2, mode="CRD"), 0, 1)


def depth_to_space_dequantise(g: GraphBuilder) -> Value:
    """The same, straight from the input."""
    phases = g.unfed_input(1, 12, 720, 1280, dtype=np.uint8)
    image = g.node("DepthToSpace", phases, blocksize=2, mode="CRD")
    return g.node("DequantizeLinear", image, g.constant(1 / 255), g.constant(0, np.uint8))


def upsampled_volume(g: GraphBuilder) -> Value:
    """A shuffle of more axes than a vector unit has."""
    features = g.unfed_input(1, 16, 32, 64, 64)
    return g.node("ConvTranspose", features, g.weights(16, 4, 2, 2, 2), strides=(2, 2, 2))


def resize_cast(g: GraphBuilder) -> Value:
    """A channel-last result for a channel-first output."""
    return g.node("Cast", _upsampled(g, np.float16), to=onnx.TensorProto.FLOAT)


def resize_softmax(g: GraphBuilder) -> Value:
    """The same, with a reduction over a short axis between them."""
    return g.node("Softmax", _upsampled(g, np.float32), axis=1)


def strided_slices(g: GraphBuilder) -> Value:
    """Views that skip every other element of the input, as YOLOv5's first layer has."""
    image = g.unfed_input(1, 3, 1080, 1920)
    corners = [_every_other(g, image, row, column) for column in (0, 1) for row in (0, 1)]
    return g.node("Concat", *corners, axis=1)


def thin_concat(g: GraphBuilder) -> Value:
    """Colours and an alpha channel, joined along the fastest axis of the output."""
    colours, alpha = g.unfed_input(1, 720, 1280, 3), g.unfed_input(1, 720, 1280, 1)
    return g.node("Concat", g.relu(colours), g.relu(alpha), axis=3)


def few_columns(g: GraphBuilder) -> Value:
    """A filter of one plane, of a width that few numbers divide."""
    return g.conv(g.unfed_input(1, 1, 1079, 1919), 1, (5, 5), pads=(2, 2, 2, 2))


CASES: dict[str, Callable[[GraphBuilder], Value]] = {
    each.__name__: each
    for each in (
        *(conv_instance_norm, depth_to_space_clip, depth_to_space_dequantise, resize_cast),
        *(resize_softmax, strided_slices, thin_concat, few_columns, upsampled_volume),
    )
}


def case_of(name: str) -> Case:
    g = GraphBuilder()
    return g.finish(CASES[name](g))


def main() -> None:
    for name in CASES:
        pack(case_of(name).model.SerializeToString(), GATE_GRAPHS, f"{name}.onnx")


if __name__ == "__main__":
    main()
