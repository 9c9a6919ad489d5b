"""Grows a short random chain of operators on an image, a video or a long sequence."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import onnx

from regression.case import Case
from regression.graph_builder import GraphBuilder, Shape, Value

T = TypeVar("T")

_IMAGES: Sequence[Shape] = (
    *((224, 224), (256, 256), (299, 299), (360, 640), (512, 512), (513, 513)),
    *((540, 960), (720, 1280), (1080, 1920)),
)
_VIDEOS: Sequence[Shape] = ((8, 56, 56), (16, 112, 112), (32, 64, 64), (64, 64, 64), (4, 180, 320))
_SEQUENCES: Sequence[Shape] = ((1500,), (4096,), (16000,), (48000,), (160000,))
_CHANNELS = (1, 2, 3, 3, 4, 8, 12, 16, 21, 32, 48, 64, 80, 128, 256, 384, 768)
# An input is larger than edge16's VTCM in 16 bits. The upper bound keeps a run to about a second.
_LEAST_ELEMENTS = 1_200_000
_MOST_ELEMENTS = 9_000_000
_STEP = 1 / 32  # of quantised activations


class _Chain:
    """Each operator method extends the graph from `x`, or returns None if it cannot take `x`."""

    def __init__(self, seed: int, miniature: bool) -> None:
        self._graph = GraphBuilder(seed, opset=18)
        self._random = np.random.default_rng([seed, 1])  # a stream apart from the weights'
        self._miniature = miniature
        self._quantised = self._chance(0.35)
        self._most_elements = _MOST_ELEMENTS

    def grow(self, appended: bool) -> Case:
        operators: list[Callable[[Value], Value | None]] = [
            *[self._conv] * 4,
            *[self._resize, self._normalise, self._reduce, self._transpose, self._concat] * 2,
            *[self._conv_transpose, self._pool, self._depth_to_space, self._space_to_depth],
            *[self._softmax, self._slice, self._pad, self._shuffle, self._product, self._gate],
            *[self._residual, self._elementwise, self._halves, self._tile, self._windows],
            *[self._add_transposed, self._reorder],
        ]
        x = self._input()
        for _ in range(self._pick((2, 3, 3, 4, 4))):
            while (result := self._pick(operators)(x)) is None:
                pass
            x = self._rounded(result)
            if math.prod(x.shape) * 8 < self._most_elements * _LEAST_ELEMENTS / _MOST_ELEMENTS:
                break  # what follows would fit VTCM
        if not self._miniature and self._chance(0.08):  # near ties would decide a miniature's
            x = self._graph.node("ArgMax", x, axis=self._pick((1, -1)))
            return self._graph.finish(self._graph.node("Neg", x) if appended else x)
        narrows = self._chance(0.3)
        x = self._elementwise(x) if appended else x
        return self._graph.finish(self._narrowed(x) if narrows else x)

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._random.integers(len(choices)))]

    def _chance(self, probability: float) -> bool:
        return bool(self._random.random() < probability)

    def _fits(self, x: Value, growth: float) -> bool:
        return math.prod(x.shape) * growth <= self._most_elements

    def _input_shape(self) -> Shape:
        while True:
            extents = self._pick(self._pick([_IMAGES] * 3 + [_VIDEOS] * 2 + [_SEQUENCES]))
            shape = (self._pick((1, 1, 1, 1, 2)), self._pick(_CHANNELS), *extents)
            if _LEAST_ELEMENTS <= math.prod(shape) <= _MOST_ELEMENTS:
                break
        if not self._miniature:
            return shape
        side = {1: 300, 2: 18, 3: 6}[len(extents)]
        small = (shape[0], min(shape[1], 48), *(side + 2 * (each % 3) for each in extents))
        self._most_elements = 4 * math.prod(small)
        return small

    def _input(self) -> Value:
        g, shape = self._graph, self._input_shape()
        channels_last = self._chance(0.3)
        if channels_last:
            shape = (shape[0], *shape[2:], shape[1])
        kind = np.uint8 if self._quantised and self._chance(0.5) else np.float32
        x = g.input(*shape, dtype=kind) if self._miniature else g.unfed_input(*shape, dtype=kind)
        x = self._dequantised(x) if kind is np.uint8 else self._rounded(x)
        if channels_last and self._chance(0.7):
            rank = len(shape)
            x = self._rounded(g.node("Transpose", x, perm=(0, rank - 1, *range(1, rank - 1))))
        return x

    def _narrowed(self, x: Value) -> Value:
        """An output of 8 or 16 bits."""
        g = self._graph
        if self._quantised:
            return g.node("QuantizeLinear", x, g.constant(_STEP), g.constant(128, np.uint8))
        return x if self._miniature else g.node("Cast", x, to=onnx.TensorProto.FLOAT16)

    def _dequantised(self, x: Value) -> Value:
        g = self._graph
        return g.node("DequantizeLinear", x, g.constant(_STEP), g.constant(128, np.uint8))

    def _rounded(self, x: Value) -> Value:
        """In a quantised graph, every operator's result passes through 8 bits."""
        if not self._quantised:
            return x
        g = self._graph
        return self._dequantised(
            g.node("QuantizeLinear", x, g.constant(_STEP), g.constant(128, np.uint8))
        )

    def _weights(self, *shape: int, fan_in: int) -> Value:
        g = self._graph
        if not self._quantised:
            return g.weights(*shape, fan_in=fan_in)
        values = g.constant(g.random.integers(-127, 128, shape), np.int8)
        step = g.constant(1 / (64 * math.sqrt(fan_in)))
        return g.node("DequantizeLinear", values, step, g.constant(0, np.int8))

    @staticmethod
    def _has_channels(x: Value) -> bool:
        """Whether axis 1 could be that of channels, with 1 to 3 spatial axes after it."""
        return len(x.shape) in (3, 4, 5) and x.shape[1] <= max(_CHANNELS)

    def _conv(self, x: Value, channels: int = 0) -> Value | None:
        if not self._has_channels(x):
            return None
        stride = 1 if channels else self._pick((1, 1, 1, 2))
        depthwise = not channels and self._chance(0.15)
        channels = channels or (x.shape[1] if depthwise else self._pick(_CHANNELS))
        axes = len(x.shape) - 2
        if not self._fits(x, channels / x.shape[1] / stride**axes):
            return None
        size = self._pick((1, 3, 3, 3, 5))
        kernel = [size] * axes
        if axes == 3 and self._chance(0.4):  # factored into space and time
            kernel = self._pick(([1, size, size], [size, 1, 1]))
        groups = math.gcd(x.shape[1], channels, 4) if self._chance(0.15) else 1
        groups = x.shape[1] if depthwise else groups
        dilation = self._pick((1, 1, 1, 1, 1, 2))
        shape = (x.shape[1] // groups, *kernel)
        return self._graph.node(
            "Conv",
            x,
            self._weights(channels, *shape, fan_in=math.prod(shape)),
            group=groups,
            dilations=[dilation] * axes,
            strides=[stride] * axes,
            pads=[each // 2 * dilation for each in kernel] * 2,
        )

    def _conv_transpose(self, x: Value) -> Value | None:
        channels, axes = self._pick(_CHANNELS), len(x.shape) - 2
        if not self._has_channels(x) or not self._fits(x, channels / x.shape[1] * 2**axes):
            return None
        size = self._pick((2, 4))
        weights = self._weights(x.shape[1], channels, *[size] * axes, fan_in=x.shape[1] * size)
        pads = [size // 2 - 1] * (2 * axes)
        return self._graph.node("ConvTranspose", x, weights, strides=[2] * axes, pads=pads)

    def _product(self, x: Value) -> Value | None:
        depth, columns = x.shape[-1], self._pick(_CHANNELS)
        if depth > 2048 or not self._fits(x, columns / depth):
            return None
        return self._graph.node("MatMul", x, self._weights(depth, columns, fan_in=depth))

    def _pool(self, x: Value) -> Value | None:
        if not self._has_channels(x) or min(x.shape[2:]) < 3:
            return None
        size, stride = self._pick(((2, 2), (3, 2), (3, 1)))
        axes = len(x.shape) - 2
        return self._graph.node(
            self._pick(("MaxPool", "AveragePool")),
            x,
            kernel_shape=[size] * axes,
            strides=[stride] * axes,
            pads=[(size - 1) // 2] * (2 * axes),
        )

    def _resize(self, x: Value) -> Value | None:
        if not self._has_channels(x) or len(x.shape) == 3 or min(x.shape[2:]) < 4:
            return None
        factor = self._pick((0.5, 0.75, 1.5, 2, 2, 4))
        g = self._graph
        if not self._fits(x, factor**2):  # a decoder's input is small
            pooled = (1,) * (len(x.shape) - 4) + (math.ceil(factor),) * 2
            x = self._rounded(g.node("MaxPool", x, kernel_shape=pooled, strides=pooled))
        scales = g.constant([1] * (len(x.shape) - 2) + [factor] * 2)
        return g.node("Resize", x, None, scales, mode=self._pick(("nearest", "linear")))

    def _depth_to_space(self, x: Value) -> Value | None:
        size = self._pick((2, 2, 3, 4))
        if len(x.shape) != 4 or not self._has_channels(x):
            return None
        if x.shape[1] % size**2:
            if (wider := self._conv(x, self._pick((1, 3)) * size**2)) is None:
                return None
            x = self._rounded(wider)
        return self._graph.node("DepthToSpace", x, blocksize=size, mode=self._pick(("DCR", "CRD")))

    def _space_to_depth(self, x: Value) -> Value | None:
        if len(x.shape) != 4 or x.shape[2] % 2 or x.shape[3] % 2:
            return None
        if self._chance(0.5):
            return self._graph.node("SpaceToDepth", x, blocksize=2)
        corners = [
            self._cut(self._cut(x, 2, y, step=2), 3, z, step=2) for y in (0, 1) for z in (0, 1)
        ]
        return self._graph.node("Concat", *corners, axis=1)

    def _cut(self, x: Value, axis: int, start: int, end: int = 1 << 30, step: int = 1) -> Value:
        g = self._graph
        return g.node("Slice", x, *(g.integers(each) for each in (start, end, axis, step)))

    def _long_axis(self, x: Value) -> int:
        return self._pick([axis for axis, extent in enumerate(x.shape) if extent > 1])

    def _slice(self, x: Value) -> Value:
        axis = self._long_axis(x)
        if self._chance(0.3):
            return self._cut(x, axis, *self._pick(((0, 1 << 30, 2), (-1, -(1 << 30), -1))))
        count = self._pick((1, min(3, x.shape[axis] - 1), x.shape[axis] // 2))
        start = self._pick((0, x.shape[axis] - count))
        return self._cut(x, axis, start, start + count)

    def _pad(self, x: Value) -> Value | None:
        if len(x.shape) < 3 or min(x.shape[2:]) < 4:
            return None
        pads = self._graph.integers(*([0, 0] + [self._pick((1, 3))] * (len(x.shape) - 2)) * 2)
        return self._graph.node("Pad", x, pads, mode=self._pick(("constant", "reflect", "edge")))

    def _transpose(self, x: Value) -> Value:
        order = [int(each) + 1 for each in self._random.permutation(len(x.shape) - 1)]
        return self._graph.node("Transpose", x, perm=(0, *order))

    def _shuffle(self, x: Value) -> Value | None:
        """ShuffleNet's exchange of channels, or an image flattened into tokens."""
        g, (batch, channels, *rest) = self._graph, x.shape
        if len(rest) > 1 and self._chance(0.5):
            return g.node("Transpose", g.reshape(x, batch, channels, -1), perm=(0, 2, 1))
        if channels % 2 or not rest:
            return None
        halves = g.reshape(x, batch, 2, channels // 2, *rest)
        order = (0, 2, 1, *range(3, len(halves.shape)))
        return g.reshape(g.node("Transpose", halves, perm=order), *x.shape)

    def _halves(self, x: Value) -> Value | None:
        """A gated linear unit."""
        axis = self._long_axis(x)
        if x.shape[axis] % 2:
            return None
        value, gate = self._graph.outputs("Split", 2, x, axis=axis, num_outputs=2)
        return self._graph.node("Mul", value, self._rounded(self._graph.node("Sigmoid", gate)))

    def _tile(self, x: Value) -> Value | None:
        axis = int(self._random.integers(len(x.shape)))
        repeats = [1 + (each == axis) for each in range(len(x.shape))]
        g = self._graph
        return g.node("Tile", x, g.integers(*repeats)) if self._fits(x, 2) else None

    def _windows(self, x: Value) -> Value | None:
        """An image cut into patches or windows, as vision transformers do."""
        size = self._pick((2, 4, 8))
        if len(x.shape) != 4 or x.shape[2] % size or x.shape[3] % size:
            return None
        g, (batch, channels, height, width) = self._graph, x.shape
        cut = g.reshape(x, batch, channels, height // size, size, width // size, size)
        patches = g.node("Transpose", cut, perm=(0, 2, 4, 3, 5, 1))
        return g.reshape(patches, batch, -1, size * size * channels)

    def _add_transposed(self, x: Value) -> Value | None:
        if len(x.shape) < 3 or x.shape[-1] != x.shape[-2]:
            return None
        order = (*range(len(x.shape) - 2), len(x.shape) - 1, len(x.shape) - 2)
        return self._graph.node("Add", x, self._graph.node("Transpose", x, perm=order))

    def _reorder(self, x: Value) -> Value:
        """A cyclic shift; on three channels it exchanges colours."""
        axis = self._long_axis(x)
        parts = self._cut(x, axis, 1), self._cut(x, axis, 0, 1)
        return self._graph.node("Concat", *parts, axis=axis)

    def _concat(self, x: Value) -> Value | None:
        g = self._graph
        if not self._fits(x, 2):
            return None
        if self._chance(0.4):
            other = self._conv(x, self._pick((1, 3, 12, x.shape[1])))
            return other and g.node("Concat", x, self._rounded(other), axis=1)
        parts = [x, self._rounded(self._elementwise(x))]
        if len(x.shape) < 5 and self._chance(0.3):  # interleaved, as rotary embeddings are
            parts = [g.node("Unsqueeze", each, g.integers(-1)) for each in parts]
            return g.reshape(g.node("Concat", *parts, axis=-1), *x.shape[:-1], -1)
        return g.node("Concat", *parts, axis=self._pick((1, -1)))

    def _normalise(self, x: Value) -> Value | None:
        g = self._graph
        if self._chance(0.3):
            return g.node("LayerNormalization", x, g.weights(x.shape[-1]), g.weights(x.shape[-1]))
        if not self._has_channels(x):
            return None
        groups = self._pick((x.shape[1], math.gcd(x.shape[1], 8)))
        # PyTorch exports a group normalisation so.
        grouped = x if groups == x.shape[1] else g.reshape(x, x.shape[0], groups, -1)
        result = g.node("InstanceNormalization", grouped, g.weights(groups), g.weights(groups))
        return result if grouped is x else g.reshape(result, *x.shape)

    def _softmax(self, x: Value) -> Value:
        return self._graph.node("Softmax", x, axis=self._long_axis(x))

    def _reduce(self, x: Value) -> Value:
        axes = sorted({self._long_axis(x) for _ in range(self._pick((1, 1, 2)))})
        operator = self._pick(("ReduceMean", "ReduceMax", "ReduceL2"))
        return self._graph.node(operator, x, self._graph.integers(*axes))

    def _gate(self, x: Value) -> Value:
        gate = self._rounded(self._graph.node("Sigmoid", self._rounded(self._reduce(x))))
        return self._graph.node("Mul", x, gate)

    def _residual(self, x: Value) -> Value | None:
        other = self._conv(x, x.shape[1])
        return other and self._graph.node("Add", x, self._rounded(other))

    def _elementwise(self, x: Value) -> Value:
        g = self._graph
        by_channel = (x.shape[1], *[1] * (len(x.shape) - 2))
        operators: list[Callable[[], Value]] = [
            lambda: g.relu(x),
            lambda: g.clip(x, 0, 1),
            lambda: g.node("Sigmoid", x),
            lambda: g.node("Mul", x, g.constant(0.5)),
            lambda: g.node("Add", x, g.weights(*by_channel)),
        ]
        return self._pick(operators)()


def random_chain(seed: int, *, appended: bool = False, miniature: bool = False) -> Case:
    """With `appended`, one more elementwise operator follows the same graph.

    A miniature is of the same kinds, but small enough to compute, and has values for its inputs.
    """
    case = _Chain(seed, miniature).grow(appended)
    return Case(onnx.shape_inference.infer_shapes(case.model), case.feeds)
