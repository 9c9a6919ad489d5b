"""Runs some of a graph's nodes in onnxruntime."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from .._cache import Cache
from .._calls import interruptibly
from ..errors import InputError
from .graph import Graph, Node

_CACHED_SESSIONS = 256
_LOG_ONLY_FATAL_ERRORS = 4


def _type_of(value: Any) -> onnx.TypeProto:
    """With no shape, so that one session serves them all."""
    if isinstance(value, np.ndarray):
        return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), None)
    # An empty sequence or optional does not say what it would hold.
    empty = np.zeros(0, np.float32)
    if value is None:
        return helper.make_optional_type_proto(_type_of(empty))
    if isinstance(value, dict):
        key, item = next(iter(value.items()), (0, 0.0))
        keys = onnx.TensorProto.STRING if isinstance(key, str) else onnx.TensorProto.INT64
        return helper.make_map_type_proto(keys, _type_of(np.asarray(item, np.float32)))
    return helper.make_sequence_type_proto(_type_of(value[0] if value else empty))


def _as_stated(value: Any, type_name: str) -> Any:
    """onnxruntime gives an 8-bit float as its bits."""
    if not type_name.startswith("tensor(float8"):
        return value
    element = onnx.TensorProto.DataType.Value(type_name[len("tensor(") : -1].upper())
    return value.view(helper.tensor_dtype_to_np_dtype(element))


class Host:
    def __init__(self, model_path: str) -> None:
        self._path = model_path
        self._sessions: Cache[onnxruntime.InferenceSession] = Cache(_CACHED_SESSIONS)

    def run(
        self,
        graph: Graph,
        nodes: Sequence[Node],
        feed: Mapping[str, Any],
        outputs: Sequence[str],
    ) -> dict[str, Any]:
        types = {name: graph.declared.get(name) or _type_of(value) for name, value in feed.items()}
        key: Hashable = (
            tuple(nodes),
            tuple(outputs),
            tuple((name, type_.SerializeToString()) for name, type_ in types.items()),
        )
        inputs = [helper.make_value_info(*each) for each in types.items()]
        options = onnxruntime.RunOptions()
        options.log_severity_level = _LOG_ONLY_FATAL_ERRORS
        try:
            session = self._sessions.get(
                key, lambda: self._session_for(graph.extract(nodes, inputs, outputs))
            )
            results = interruptibly(
                lambda: session.run(list(outputs), dict(feed), options),
                lambda: setattr(options, "terminate", True),
            )
        except Exception as error:
            # Its exceptions have no base of their own.
            if not type(error).__module__.startswith("onnxruntime") and not isinstance(
                error, RuntimeError | ValueError
            ):
                raise
            raise InputError(f"{self._path}: onnxruntime failed on the host: {error}") from None
        stated = {each.name: each.type for each in session.get_outputs()}
        return {name: _as_stated(x, stated[name]) for name, x in zip(outputs, results, strict=True)}

    def _session_for(self, model: onnx.ModelProto) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _LOG_ONLY_FATAL_ERRORS
        # Each node runs as written, and results do not depend on the host's threads.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(Path(self._path).parent)
        )
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
