"""Compiles some of a graph's nodes for the NPU, or finds which of them it cannot run."""

import bisect
import fnmatch
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .. import _core
from .._arrays import DTYPES, Array
from .._cache import Cache
from .._model import Source
from .._program import Compiler, Program
from ..errors import InputError, UnsupportedModel
from .graph import Graph, Node, names_in

_CACHED_PARTS = 128
# The importer would advise giving a part's input, which the user's model does not have.
_NEEDS_VALUES = "a shape or a branch depends on values computed at run time"

Reasons = dict[Node, str]


@dataclass(frozen=True)
class Part:
    """`program` reads its inputs by name. `known` are the results that follow from shapes alone."""

    program: Program | None
    known: dict[str, Array]


def measure(node: Node, shape: Sequence[int]) -> Array:
    """The result of Shape or Size."""
    if node.operator == "Size":
        return np.array(np.prod(shape), np.int64)
    ends = {attribute.name: attribute.i for attribute in node.proto.attribute}
    return np.array(shape[ends.get("start") : ends.get("end")], np.int64)


def is_compiled_in(graph: Graph, name: str, value: Array) -> bool:
    return name in graph.static or name in graph.deciding or value.size == 0


def matching_patterns(patterns: Sequence[str], graph: onnx.GraphProto) -> list[str]:
    """Those of the option keep_wide that name something in the graph."""
    names = names_in(graph) if patterns else set()

    def matches(pattern: str) -> bool:
        name = re.sub(r"\+?(=(f32|fp32|bf16))?$", "", pattern)
        return name in names or bool(fnmatch.filter(names, name))

    return list(filter(matches, patterns))


class _Request:
    """Nodes for the NPU, the values that they start from, and what is wanted of them."""

    def __init__(self, graph: Graph, members: Sequence[Node], values: Mapping[str, Array]) -> None:
        self.graph, self.members, self.values = graph, members, values
        made = {name for node in members for name in node.writes}
        later, _ = graph.needed(graph.outputs, made | values.keys())
        self.measures = [node for node in later if node.is_measure and node.reads[0] in made]
        measured = {node.writes[0] for node in self.measures}
        _, wanted = graph.needed(graph.outputs, made | measured | values.keys())
        self.results = [name for name in wanted if name in made]
        self.observed = list(dict.fromkeys(self.results + [n.reads[0] for n in self.measures]))
        self.nodes, self.sources = graph.needed(self.observed, values)

    def key(self) -> Hashable:
        def described(name: str) -> Hashable:
            value = self.values[name]
            data = value.tobytes() if is_compiled_in(self.graph, name, value) else None
            return name, value.dtype, value.shape, data

        wanted = tuple(self.results), tuple(self.measures)
        return tuple(self.nodes), wanted, tuple(map(described, self.sources))

    def model(self, outputs: Sequence[str]) -> tuple[onnx.ModelProto, list[Node]]:
        nodes, sources = self.graph.needed(outputs, self.values)
        inputs, constants = [], {}
        for name in sorted(sources):
            value = self.values[name]
            if is_compiled_in(self.graph, name, value):
                constants[name] = numpy_helper.from_array(value, name)
            else:
                element = helper.np_dtype_to_tensor_dtype(value.dtype)
                inputs.append(helper.make_tensor_value_info(name, element, value.shape))
        return self.graph.extract(nodes, inputs, outputs, constants), nodes


class Npu:
    """The compiler is the only judge of what the NPU can run."""

    def __init__(self, model_path: str, compiler: Compiler) -> None:
        self._path = model_path
        self._compiler = compiler
        self._parts: Cache[Part | Reasons] = Cache(_CACHED_PARTS)

    def compile(
        self, graph: Graph, members: Sequence[Node], values: Mapping[str, Array]
    ) -> Part | Reasons:
        """Either one part with all the `members`, or why some nodes must go to the host."""
        request = _Request(graph, members, values)
        return self._parts.get(request.key(), lambda: self._part_or_reasons(request))

    def _part_or_reasons(self, request: _Request) -> Part | Reasons:
        try:
            tensors = self._survey(request)
        except _Refusal as refusal:
            return refusal.reasons
        except InputError:
            return self._first_failure(request, self._survey)
        try:
            return self._build(request, tensors)
        except InputError:
            return self._first_failure(request, lambda some: self._build(some, self._survey(some)))

    def _survey(self, request: _Request) -> dict[str, _core.TensorInfo]:
        model, nodes = request.model(request.observed)
        producers = {name: node for node in nodes for name in node.writes}
        # A Size of each output turns a sequence into the refusal of a node, which names its cause.
        for name in request.observed:
            nodes.append(producers[name])
            model.graph.node.append(helper.make_node("Size", [name], [f"{name}/size"]))
        try:
            return self._compiler_for(model).survey(self._source(model), {})
        except UnsupportedModel as error:
            if not error.nodes:
                raise
            reasons = {
                nodes[each.position]: _NEEDS_VALUES if each.needs_input_value else each.reason
                for each in reversed(error.nodes)
            }
            raise _Refusal(reasons) from None

    def _build(self, request: _Request, tensors: Mapping[str, _core.TensorInfo]) -> Part:
        known = {n.writes[0]: measure(n, tensors[n.reads[0]].shape) for n in request.measures}
        for name in request.results:
            if 0 in tensors[name].shape:
                known[name] = np.empty(tensors[name].shape, DTYPES[tensors[name].type])
        outputs = [name for name in request.results if name not in known]
        if not outputs:
            return Part(None, known)
        model, _ = request.model(outputs)
        return Part(self._compiler_for(model).compile(self._source(model), {}), known)

    def _first_failure(self, request: _Request, attempt: Callable[[_Request], object]) -> Reasons:
        """For an error that names no node: bisects to a node with which the errors begin."""
        self._require_some_model_compiles(request.graph)
        errors: dict[int, str] = {}

        def fails(last: int) -> bool:
            try:
                attempt(_Request(request.graph, request.members[: last + 1], request.values))
            except InputError as error:
                errors[last] = str(error).removeprefix(f"{self._path}: ")
            return last in errors

        first = bisect.bisect_left(range(len(request.members)), True, key=fails)
        return {request.members[first]: errors[first]}

    def _require_some_model_compiles(self, graph: Graph) -> None:
        """Or the fault is in the options or the opset, and the host must not hide it."""
        node = Node.of(helper.make_node("Abs", ["probe/x"], ["probe/y"]))
        declared = helper.make_tensor_value_info("probe/x", onnx.TensorProto.FLOAT, [1])
        model = graph.extract([node], [declared], node.writes)
        if all(opset.domain not in ("", "ai.onnx") for opset in model.opset_import):
            model.opset_import.append(helper.make_opsetid("", 13))
        self._compiler_for(model).survey(self._source(model), {})

    def _compiler_for(self, model: onnx.ModelProto) -> Compiler:
        """A part takes its shapes from the arrays, and has only some of the model's names."""
        kept_wide = matching_patterns(self._compiler.options.get("keep-wide", []), model.graph)
        return self._compiler.changed({"dim": [], "shape": [], "keep-wide": kept_wide})

    def _source(self, model: onnx.ModelProto) -> Source:
        return Source(self._path, model.SerializeToString())


class _Refusal(InputError):
    def __init__(self, reasons: Reasons) -> None:
        super().__init__("; ".join(reasons.values()))
        self.reasons = reasons
