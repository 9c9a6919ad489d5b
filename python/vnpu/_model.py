"""A model as the user gave it, and what it declares."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from . import _core
from ._arrays import DTYPES

Model = str | os.PathLike[str] | bytes | onnx.ModelProto

_OPERATORS = frozenset(_core.operators())
_NAME_IN_MEMORY = "<model>"


@dataclass(frozen=True)
class NodeArg:
    """An input or output, as onnxruntime describes it. An open extent is its symbol, or None."""

    name: str
    type: str  # such as "tensor(float)"
    shape: list[int | str | None]

    @classmethod
    def declared(cls, info: onnx.ValueInfoProto) -> "NodeArg":
        axes = info.type.tensor_type.shape.dim
        shape = [axis.dim_value if axis.dim_value > 0 else axis.dim_param or None for axis in axes]
        return cls(info.name, _type_name(info.type), shape)

    @classmethod
    def compiled(cls, info: _core.TensorInfo) -> "NodeArg":
        element = onnx.helper.np_dtype_to_tensor_dtype(DTYPES[info.type])
        return cls(info.name, f"tensor({_element_name(element)})", list(info.shape))


def _element_name(element: int) -> str:
    known = element in onnx.TensorProto.DataType.values()
    return onnx.TensorProto.DataType.Name(element).lower() if known else str(element)


def _type_name(type_: onnx.TypeProto) -> str:
    match type_.WhichOneof("value"):
        case "sequence_type":
            return f"seq({_type_name(type_.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_type_name(type_.optional_type.elem_type)})"
        case "map_type":
            key, value = type_.map_type.key_type, type_.map_type.value_type
            return f"map({_element_name(key)},{_type_name(value)})"
    return f"tensor({_element_name(type_.tensor_type.elem_type)})"


@dataclass(frozen=True)
class Source:
    """With `contents`, `path` only names the model and locates its external data."""

    path: str
    contents: bytes | None

    @cached_property
    def shared_contents(self) -> _core.Contents | None:
        return None if self.contents is None else _core.Contents(self.contents)


def serialised(model: onnx.ModelProto | bytes) -> bytes:
    return model if isinstance(model, bytes) else model.SerializeToString()


def unread(model: Model) -> Source:
    if isinstance(model, onnx.ModelProto | bytes):
        return Source(_NAME_IN_MEMORY, serialised(model))
    return Source(os.fspath(model), None)


def read(model: Model) -> tuple[Source, onnx.ModelProto | None]:
    """Takes a copy, so that the file may then change. Anything but a model has no proto.

    The library loads a compiled program, and says what is wrong with the rest.
    """
    source = unread(model)
    path, contents = source.path, source.contents
    try:
        if contents is None:
            file = Path(path)
            too_large = file.stat().st_size > onnx.checker.MAXIMUM_PROTOBUF
            if file.suffix.lower() == ".vnpu" or not file.is_file() or too_large:
                return source, None
            contents = file.read_bytes()
        proto = onnx.ModelProto.FromString(contents)
    except (OSError, DecodeError):
        return source, None
    if not proto.HasField("graph"):
        return source, None
    if any(tensor.external_data for tensor in proto.graph.initializer):
        path = str(Path(path).absolute())  # the working directory may change before a recompile
    return Source(path, contents), proto


def declared_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """An input that has an initialiser is a constant."""
    constants = {tensor.name for tensor in graph.initializer}
    return [info for info in graph.input if info.name not in constants]


def has_fixed_shape(info: onnx.ValueInfoProto) -> bool:
    tensor = info.type.tensor_type
    return tensor.HasField("shape") and all(axis.dim_value > 0 for axis in tensor.shape.dim)


def operator_name(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def is_known(node: onnx.NodeProto) -> bool:
    """Whether the importer has the node's operator; it may still refuse the node."""
    return operator_name(node) in _OPERATORS


def has_unknown_operators(model: onnx.ModelProto) -> bool:
    local = {(function.domain, function.name) for function in model.functions}
    return not all(
        is_known(node) or (node.domain, node.op_type) in local for node in model.graph.node
    )
