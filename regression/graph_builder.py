"""Builds small ONNX models with seeded weights that keep activations near unit size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

from regression.case import Case
from regression.oracle import Array, Feeds

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    element_type: int = onnx.TensorProto.FLOAT

    def info(self) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, self.element_type, self.shape)


class GraphBuilder:
    """Inputs are named x, x1, x2...; nodes by operator and position, such as Conv_0."""

    def __init__(self, seed: int = 0, opset: int = 17) -> None:
        self.random = np.random.default_rng(seed)
        self._opset = opset
        self._inputs: list[Value] = []
        self._feeds: Feeds = {}
        self._constants: dict[str, onnx.TensorProto] = {}
        self._nodes: list[onnx.NodeProto] = []

    def input(
        self, *shape: int, dtype: npt.DTypeLike = np.float32, values: Array | None = None
    ) -> Value:
        """Its feed is `values`, or else standard normal floats or integers of the whole range."""
        name, kind = (
            f"x{len(self._inputs) or ''}",
            np.dtype(dtype if values is None else values.dtype),
        )
        if values is not None:
            self._feeds[name] = np.asarray(values).reshape(shape)
        elif kind.kind == "f":
            self._feeds[name] = self.random.standard_normal(shape).astype(kind)
        else:
            limits = np.iinfo(kind.name)
            self._feeds[name] = self.random.integers(limits.min, limits.max + 1, shape).astype(kind)
        self._inputs.append(Value(name, shape, helper.np_dtype_to_tensor_dtype(kind)))
        return self._inputs[-1]

    def unfed_input(self, *shape: int, dtype: npt.DTypeLike = np.float32) -> Value:
        """For timing alone: its feed is zeros that take no memory."""
        return self.input(*shape, values=np.broadcast_to(np.zeros((), dtype), shape))

    def constant(self, values: npt.ArrayLike, dtype: npt.DTypeLike = np.float32) -> Value:
        tensor = numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self._constants)}")
        self._constants[tensor.name] = tensor
        return Value(tensor.name, tuple(tensor.dims), tensor.data_type)

    def integers(self, *values: int) -> Value:
        return self.constant(values, np.int64)

    def weights(self, *shape: int, fan_in: int = 1) -> Value:
        return self.constant(self.random.standard_normal(shape) / math.sqrt(fan_in))

    def node(self, operator: str, *inputs: Value | None, **attributes: Any) -> Value:
        """Adds a node with one output. None stands for an optional input that is left out."""
        return self.outputs(operator, 1, *inputs, **attributes)[0]

    def outputs(
        self, operator: str, count: int, *inputs: Value | None, **attributes: Any
    ) -> list[Value]:
        """Likewise, with `count` outputs."""
        name = f"{operator}_{len(self._nodes)}"
        names = [value.name if value else "" for value in inputs]
        results = [f"{name}_out{index or ''}" for index in range(count)]
        node = helper.make_node(operator, names, results, name, **attributes)
        inferred = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(operator, self._opset),
            node,
            {value.name: value.info().type for value in inputs if value},
            {each: self._constants[each] for each in names if each in self._constants},
            opset_imports=[helper.make_opsetid("", self._opset)],
        )
        self._nodes.append(node)
        types = {result: inferred.get(result, onnx.TypeProto()).tensor_type for result in results}
        return [
            Value(result, tuple(axis.dim_value for axis in kind.shape.dim), kind.elem_type)
            for result, kind in types.items()
        ]

    def conv(
        self,
        x: Value,
        channels: int,
        kernel: Sequence[int] = (1, 1),
        *,
        group: int = 1,
        bias: bool = True,
        **attributes: Any,
    ) -> Value:
        filter_shape = (x.shape[1] // group, *kernel)
        operands = [x, self.weights(channels, *filter_shape, fan_in=math.prod(filter_shape))]
        if bias:
            operands.append(self.weights(channels, fan_in=4))
        return self.node("Conv", *operands, kernel_shape=kernel, group=group, **attributes)

    def conv3x3(self, x: Value, channels: int, **attributes: Any) -> Value:
        return self.conv(x, channels, (3, 3), pads=(1, 1, 1, 1), **attributes)

    def gemm(self, x: Value, columns: int, *, transposed: bool = True) -> Value:
        depth = x.shape[1]
        shape = (columns, depth) if transposed else (depth, columns)
        weights, bias = self.weights(*shape, fan_in=depth), self.weights(columns, fan_in=4)
        return self.node("Gemm", x, weights, bias, transB=int(transposed))

    def matmul(self, x: Value, columns: int) -> Value:
        return self.node("MatMul", x, self.weights(x.shape[-1], columns, fan_in=x.shape[-1]))

    def batch_norm(self, x: Value) -> Value:
        channels = x.shape[1]
        gain, variance = (self.constant(self.random.uniform(0.5, 1.5, channels)) for _ in range(2))
        bias, mean = (self.weights(channels, fan_in=4) for _ in range(2))
        return self.node("BatchNormalization", x, gain, bias, mean, variance, epsilon=0.01)

    def relu(self, x: Value) -> Value:
        return self.node("Relu", x)

    def clip(self, x: Value, lowest: float, highest: float) -> Value:
        return self.node("Clip", x, self.constant(lowest), self.constant(highest))

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.node("Reshape", x, self.integers(*shape))

    def finish(self, *outputs: Value) -> Case:
        graph = helper.make_graph(
            self._nodes,
            "graph",
            [value.info() for value in self._inputs],
            [value.info() for value in outputs],
            list(self._constants.values()),
        )
        model = helper.make_model_gen_version(
            graph, opset_imports=[helper.make_opsetid("", self._opset)]
        )
        onnx.checker.check_model(model)
        return Case(model, self._feeds)
