"""Grows a random graph, one operator at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from regression.case import Case
from regression.graph_builder import GraphBuilder, Shape, Value

T = TypeVar("T")

# Primes, and the neighbours of the hardware's tile sizes.
_CHANNELS = (1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 24, 31, 32, 33, 47, 64, 65, 97)
_EXTENTS = (1, 2, 3, 4, 5, 7, 8, 9, 11, 13, 16, 17, 23, 29, 37)
_NODE_COUNTS = (1, 1, 2, 3, 4, 6, 8, 12)
_LARGEST_INPUT_ELEMENTS = 40_000
_LARGEST_WEIGHT_ROWS = 4096
# The first with 16-bit QuantizeLinear. Reductions take their axes as an input there.
_NEW_OPSET = 21


class _Generator:
    """Each operator method extends the graph from `x`, or returns None if it cannot take `x`."""

    def __init__(self, seed: int, with_qdq: bool) -> None:
        self._is_new = with_qdq or seed % 2 == 1
        self._with_qdq = with_qdq
        self._graph = GraphBuilder(seed, _NEW_OPSET if self._is_new else 17)
        self._values: list[Value] = []
        self._used: set[Value] = set()

    def generate(self) -> Case:
        operators: list[Callable[[Value], Value | None]] = [
            *[self._conv] * 5,
            *[self._product, self._pool, self._activation, self._arithmetic] * 2,
            *[self._residual, self._concat, self._batch_norm, self._reshape, self._softmax],
            *[self._regroup, self._transpose, self._slice, self._pad, self._resize],
            *[self._reduce, self._normalise] * 2,
            *[self._round_trip] * (8 if self._with_qdq else 0),
        ]
        self._values.append(self._graph.input(*self._input_shape()))
        count = self._pick(_NODE_COUNTS)
        while len(self._values) <= count:
            x = self._values[-1] if self._chance(0.75) else self._pick(self._values)
            if result := self._pick(operators)(x):
                self._used.add(x)
                self._values.append(result)
        # Every loose end is an output, and so at times is a value that other nodes read.
        results = self._values[1:]
        outputs = [each for each in results if each not in self._used or self._chance(0.1)]
        return self._graph.finish(*outputs)

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._graph.random.integers(len(choices)))]

    def _chance(self, probability: float) -> bool:
        return bool(self._graph.random.random() < probability)

    def _input_shape(self) -> Shape:
        while True:
            batch, channels = self._pick((1, 1, 1, 2, 3)), self._pick(_CHANNELS)
            height, width = self._pick(_EXTENTS), self._pick(_EXTENTS)
            image = (batch, channels, height, width)
            shape = self._pick([*[image] * 4, (batch, width, channels), (height, channels)])
            if math.prod(shape) <= _LARGEST_INPUT_ELEMENTS:
                return shape

    def _window(self, x: Value, *, dilated: bool) -> dict[str, Any]:
        """Attributes of a window that fits `x`, with less padding than its size on each side."""
        axes = []
        for extent in x.shape[2:]:
            while True:
                size = self._pick((1, 1, 2, 3, 3, 3, 5, 7))
                dilation = self._pick((1, 1, 1, 2, 3)) if dilated else 1
                before, after = self._pick(range(size)), self._pick(range(size))
                if (size - 1) * dilation < extent + before + after:
                    axes.append((size, self._pick((1, 1, 1, 2, 2, 3)), dilation, before, after))
                    break
        kernel, strides, dilations, befores, afters = zip(*axes, strict=True)
        window = {"kernel": kernel, "strides": strides, "pads": befores + afters}
        return {**window, "dilations": dilations} if dilated else window

    def _conv(self, x: Value) -> Value | None:
        if len(x.shape) not in (3, 4) or x.shape[1] > _LARGEST_WEIGHT_ROWS:
            return None
        divisors = [each for each in range(1, x.shape[1] + 1) if x.shape[1] % each == 0]
        group = self._pick((1, 1, 1, x.shape[1], self._pick(divisors)))
        if group == x.shape[1] > 1:
            channels = group * self._pick((1, 1, 1, 2))
        else:
            channels = group * math.ceil(self._pick(_CHANNELS) / group)
        window = self._window(x, dilated=True)
        y = self._graph.conv(x, channels, group=group, bias=self._chance(0.8), **window)
        return self._activation(y) if self._chance(0.3) else y

    def _product(self, x: Value) -> Value | None:
        columns = self._pick(_CHANNELS)
        if x.shape[-1] > _LARGEST_WEIGHT_ROWS:
            return None
        if len(x.shape) == 2 and self._chance(0.7):
            return self._graph.gemm(x, columns, transposed=self._chance(0.5))
        if self._chance(0.3):
            batch = x.shape[:-2] if self._chance(0.5) else ()
            product = self._graph.node("MatMul", x, self._graph.input(*batch, x.shape[-1], columns))
            return self._graph.node("Mul", product, self._graph.constant(x.shape[-1] ** -0.5))
        return self._graph.matmul(x, columns)

    def _pool(self, x: Value) -> Value | None:
        if len(x.shape) not in (3, 4):
            return None
        if self._chance(0.2):
            return self._graph.node(self._pick(("GlobalAveragePool", "GlobalMaxPool")), x)
        window = self._window(x, dilated=False)
        window["kernel_shape"] = window.pop("kernel")
        if self._chance(0.5):
            return self._graph.node("MaxPool", x, **window)
        return self._graph.node("AveragePool", x, count_include_pad=self._pick((0, 1)), **window)

    def _activation(self, x: Value) -> Value:
        if self._chance(0.15):
            return self._graph.clip(x, self._pick((0, -1)), self._pick((1.5, 6)))
        if self._is_new and self._chance(0.1):
            return self._graph.node("Gelu", x, approximate=self._pick(("none", "tanh")))
        names = ("Relu", "Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish")
        return self._graph.node(self._pick(names), x)

    def _arithmetic(self, x: Value) -> Value:
        shape = [extent if self._chance(0.6) else 1 for extent in x.shape]
        shape = shape[self._pick((0, 0, 1)) :]
        if self._chance(0.15):
            divisor = self._graph.constant(self._graph.random.uniform(0.5, 2, shape))
            return self._graph.node("Div", x, divisor)
        other = self._graph.input(*shape) if self._chance(0.4) else self._graph.weights(*shape)
        operands = (x, other) if self._chance(0.5) else (other, x)
        return self._graph.node(self._pick(("Add", "Sub", "Mul", "Max", "Min")), *operands)

    def _residual(self, x: Value) -> Value:
        peers = [each for each in self._values if each.shape == x.shape and each != x]
        if peers:
            other = self._pick(peers)
            self._used.add(other)
            return self._graph.node(self._pick(("Add", "Add", "Sub")), x, other)
        if len(x.shape) == 4 and x.shape[1] <= max(_CHANNELS):
            return self._graph.node("Add", self._graph.conv3x3(x, x.shape[1]), x)
        return self._graph.node("Mul", x, self._graph.node("Sigmoid", x))

    def _concat(self, x: Value) -> Value:
        axis = self._pick((1, self._pick(range(len(x.shape)))))

        def other_extents(value: Value) -> tuple[int, Shape]:
            return len(value.shape), value.shape[:axis] + value.shape[axis + 1 :]

        peers = [each for each in self._values if other_extents(each) == other_extents(x)]
        parts = [x, *(self._pick(peers) for _ in range(self._pick((1, 1, 2))))]
        self._used.update(parts)
        return self._graph.node("Concat", *parts, axis=axis - self._pick((0, len(x.shape))))

    def _batch_norm(self, x: Value) -> Value:
        return self._graph.batch_norm(x)

    def _reshape(self, x: Value) -> Value:
        if self._chance(0.4):
            return self._graph.node("Flatten", x, axis=self._pick(range(1, len(x.shape))))
        if len(x.shape) == 4 and self._chance(0.5):
            return self._graph.reshape(x, 0, 0, -1)
        return self._graph.reshape(x, *self._graph.random.permutation(x.shape).tolist())

    def _softmax(self, x: Value) -> Value:
        return self._graph.node("Softmax", x, axis=self._pick(range(-1, len(x.shape))))

    def _axes(self, x: Value) -> list[int]:
        """Some of them, in order."""
        chosen = [axis for axis in range(len(x.shape)) if self._chance(0.4)]
        return chosen or [self._pick(range(len(x.shape)))]

    def _regroup(self, x: Value) -> Value:
        """A Reshape that deals the prime factors of the size out to 2 to 5 axes."""
        shape, left, factor = [1] * self._pick((2, 3, 4, 4, 5)), math.prod(x.shape), 2
        while left > 1:
            if left % factor == 0:
                shape[self._pick(range(len(shape)))] *= factor
                left //= factor
            else:
                factor += 1
        return self._graph.reshape(x, *shape)

    def _transpose(self, x: Value) -> Value:
        order = self._graph.random.permutation(len(x.shape)).tolist()
        return self._graph.node("Transpose", x, perm=order)

    def _slice(self, x: Value) -> Value:
        ranges = []
        for axis in self._axes(x):
            first, last = sorted(self._pick(range(x.shape[axis])) for _ in range(2))
            step = self._pick((1, 1, 1, 2, 3, -1, -2))
            ends = (first, last + 1) if step > 0 else (last, first - 1 - x.shape[axis])
            ranges.append((*ends, axis, step))
        columns = (self._graph.integers(*column) for column in zip(*ranges, strict=True))
        return self._graph.node("Slice", x, *columns)

    def _pad(self, x: Value) -> Value | None:
        if math.prod(x.shape) > _LARGEST_INPUT_ELEMENTS:
            return None
        axes, mode = self._axes(x), self._pick(("constant", "constant", "edge", "reflect"))
        pads = [
            self._pick(range(min(3, extent))) if axis in axes else 0
            for _ in range(2)
            for axis, extent in enumerate(x.shape)
        ]
        fill = self._graph.constant(self._pick((0, 0, 0.3))) if mode == "constant" else None
        return self._graph.node("Pad", x, self._graph.integers(*pads), fill, mode=mode)

    def _resize(self, x: Value) -> Value | None:
        if len(x.shape) != 4:
            return None
        sizes = [
            self._pick((2 * extent, 3 * extent, (extent + 1) // 2, self._pick(_EXTENTS)))
            for extent in x.shape[2:]
        ]
        if math.prod((*x.shape[:2], *sizes)) > 2 * _LARGEST_INPUT_ELEMENTS:
            return None
        mode = self._pick(("nearest", "linear", "linear", "cubic"))
        transforms = ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
        return self._graph.node(
            "Resize",
            *(x, None, None, self._graph.integers(*x.shape[:2], *sizes)),
            mode=mode,
            coordinate_transformation_mode=self._pick(transforms),
        )

    def _reduced(self, operator: str, x: Value, axes: list[int], keepdims: int = 1) -> Value:
        if self._is_new or operator == "ReduceSum":
            return self._graph.node(operator, x, self._graph.integers(*axes), keepdims=keepdims)
        return self._graph.node(operator, x, axes=axes, keepdims=keepdims)

    def _reduce(self, x: Value) -> Value:
        axes = self._axes(x)
        keeps = len(x.shape) - len(axes) < 2 or self._chance(0.6)
        name = self._pick(
            ("Mean", "Mean", "Max", "Min", "LogSumExp", "Sum", "SumSquare", "L1", "L2")
        )
        y = self._reduced(f"Reduce{name}", x, axes, int(keeps))
        if name in ("Sum", "SumSquare", "L1", "L2"):
            share = math.prod(y.shape) / math.prod(x.shape)
            y = self._graph.node("Mul", y, self._graph.constant(share))
        if keeps and self._chance(0.4):
            return self._graph.node(self._pick(("Add", "Sub")), x, y)
        return y

    def _normalise(self, x: Value) -> Value:
        g = self._graph
        if self._chance(0.35):
            # onnxruntime's quantiser cannot take a gain of several axes.
            axis = self._pick((-1, self._pick(range(len(x.shape))))) if self._with_qdq else -1
            gain, bias = (g.weights(*x.shape[axis:]) for _ in range(2))
            return g.node("LayerNormalization", x, gain, bias, axis=axis, epsilon=0.01)
        if len(x.shape) > 2 and self._chance(0.3):
            gain, bias = (g.weights(x.shape[1]) for _ in range(2))
            return g.node("InstanceNormalization", x, gain, bias, epsilon=0.01)
        axes = self._axes(x)
        if self._chance(0.5):
            x = g.node("Sub", x, self._reduced("ReduceMean", x, axes))
        squares = g.node("Mul", x, x) if self._chance(0.5) else g.node("Pow", x, g.constant(2))
        # That quantiser leaves a Sum alone, but would round the epsilon of an Add to 0.
        variance = g.node("Sum", self._reduced("ReduceMean", squares, axes), g.constant(0.01))
        if self._chance(0.3):
            return g.node("Mul", x, g.node("Pow", variance, g.constant(-0.5)))
        return g.node("Div", x, g.node("Sqrt", variance))

    def _round_trip(self, x: Value) -> Value:
        """QuantizeLinear and DequantizeLinear. Scales that are powers of two make exact ties."""
        kind = np.dtype(self._pick(("uint8", "uint8", "int8", "uint16", "int16")))
        limits = np.iinfo(kind.name)
        levels = limits.max - limits.min + 1
        axis = self._pick(range(len(x.shape)))
        shape = (x.shape[axis],) if self._chance(0.15) else ()
        span = self._graph.random.choice((1, 4, 8, 3.3, 6.1, 11.7), shape)
        zero = limits.min + self._graph.random.choice((0, levels // 2, levels // 3), shape)
        grid = (self._graph.constant(span / levels), self._graph.constant(zero, kind))
        steps = self._graph.node("QuantizeLinear", x, *grid, axis=axis)
        return self._graph.node("DequantizeLinear", steps, *grid, axis=axis)


def random_graph(seed: int, *, with_qdq: bool = False) -> Case:
    """A float graph or, `with_qdq`, one that rounds some of its tensors to 8 or 16 bits."""
    return _Generator(seed, with_qdq).generate()
