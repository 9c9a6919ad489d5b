"""Runs a partitioned model step by step, and records what ran where."""

import copy
import functools
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from onnx import helper

from .. import _core, _model
from .._arrays import Array, input_array
from .._cache import Cache
from .._model import NodeArg, Source
from .._program import Compiler, Programs, shapes_of
from .._report import Report
from ..errors import InputError
from .graph import Graph, Node
from .host import Host
from .npu import Npu, Part, Reasons, matching_patterns, measure
from .partition import next_step
from .report import FallbackReport, Record

# The parts could not share one file, or one tensor's name.
_WHOLE_MODEL_OPTIONS = (
    *("input", "expect", "from", "to"),
    *("dump-mps", "dump-tensor", "output-dir", "register-trace", "trace", "vcd"),
)
_CACHED_VERDICTS = 256


@dataclass
class _Value:
    data: Any
    side: str | None = None  # "host" or "npu" made it, and the other has not yet read it


_Values = dict[str, _Value]


class Fallback:
    def __init__(
        self, source: Source, model: onnx.ModelProto, compiler: Compiler, whole: Programs
    ) -> None:
        self._whole = whole
        self._source = source
        self._compiler = compiler
        self._has_unknown_operators = _model.has_unknown_operators(model)
        self._verdicts: Cache[bool] = Cache(_CACHED_VERDICTS)
        if model.functions:
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        self._inputs = _model.declared_inputs(model.graph)
        self.graph = Graph(model, model.graph)
        self.host = Host(source.path)
        self.npu = Npu(source.path, compiler)
        self.subgraphs: dict[tuple[Node, str], Graph] = {}

    def is_needed(self, feed: Mapping[str, Any]) -> bool:
        """False if the NPU can run the whole model, without compiling in any input's value."""
        if self._has_unknown_operators and not {"from", "to"} & self._compiler.options.keys():
            return True
        try:
            arrays = {name: input_array(name, value) for name, value in feed.items()}
        except InputError:
            return True
        return self._verdicts.get(shapes_of(arrays), lambda: self._is_refused(arrays))

    def run(self, feed: Mapping[str, Any]) -> tuple[dict[str, Array], Callable[[], Report]]:
        options = self._compiler.options
        for name in filter(options.__contains__, _WHOLE_MODEL_OPTIONS):
            raise InputError(f"--{name} needs one program, but this model runs in parts")
        if options.get("mode", [""])[0].lower() == "timing":
            raise InputError("the host's nodes need values, and timing mode computes none")
        patterns = options.get("keep-wide", [])
        for pattern in set(patterns) - set(matching_patterns(patterns, self.graph.model.graph)):
            raise InputError(f"--keep-wide: no tensor or node matches '{pattern}'")
        run = _Run(self)
        values = {each.name: _Value(_conformed(each, feed[each.name])) for each in self._inputs}
        results = run.graph(self.graph, values)
        outputs = {name: each.data for name, each in zip(self.graph.outputs, results, strict=True)}
        outputs |= {name: copy.copy(outputs[name]) for name in outputs.keys() & feed.keys()}
        return outputs, functools.partial(FallbackReport, self._source, options, run.record)

    def report_of_whole(self, report: _core.Report) -> Callable[[], Report]:
        record = Record(parts=[report])
        return functools.partial(FallbackReport, self._source, self._compiler.options, record)

    def _is_refused(self, feed: Mapping[str, Array]) -> bool:
        try:
            self._compiler.survey(self._source, feed)
            self._whole.get(feed)
        except InputError:
            return True
        return False


def _conformed(declared: onnx.ValueInfoProto, value: Any) -> Any:
    if not declared.type.HasField("tensor_type"):
        return value
    tensor, shape = declared.type.tensor_type, NodeArg.declared(declared).shape
    try:
        array = _converted(np.asarray(value), helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    except (FloatingPointError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"input '{declared.name}' has the wrong type: {error}") from None
    fits = len(shape) == array.ndim and all(
        not isinstance(wanted, int) or wanted == extent
        for wanted, extent in zip(shape, array.shape, strict=True)
    )
    if tensor.HasField("shape") and not fits:
        raise InputError(
            f"input '{declared.name}' must have shape {shape}, not {list(array.shape)}"
        )
    return array


def _converted(array: Array, dtype: np.dtype[Any]) -> Array:
    """As for a whole model, floats round, but no value may overflow or lose a fraction."""
    to_integers = dtype.kind in "biu" and array.dtype.kind in "biuf"
    with np.errstate(over="raise", invalid="raise" if to_integers else "ignore"):
        result = array.astype(dtype, casting="unsafe" if to_integers else "same_kind", copy=False)
    if to_integers and result is not array and (changed := array[result != array]).size:
        raise ValueError(f"{dtype} cannot hold {changed[0]}")
    return result


def _seen_from(subgraph: Graph, values: _Values) -> _Values:
    return {name: value for name, value in values.items() if name not in subgraph.local}


class _Run:
    def __init__(self, fallback: Fallback) -> None:
        self._fallback = fallback
        self.record = Record()

    def graph(self, graph: Graph, given: _Values) -> list[_Value]:
        """Returns the graph's outputs."""
        values = dict(given)
        while True:
            for node in graph.needed(graph.outputs, values)[0]:
                if node.is_measure and node.reads[0] in values:
                    shape = np.shape(values[node.reads[0]].data)
                    values[node.writes[0]] = _Value(measure(node, shape))
            pending, live = graph.needed(graph.outputs, values)
            values = {name: values[name] for name in live}
            data = {name: value.data for name, value in values.items()}
            step = next_step(graph, pending, data, self._fallback.npu)
            if isinstance(step, Part):
                values |= self._on_npu(step, values)
            elif step.reasons:
                values |= self._on_host(graph, step.reasons, values)
            else:
                return self._fetch(graph, graph.outputs, values)

    def _on_npu(self, part: Part, values: _Values) -> _Values:
        results = {name: _Value(array.copy()) for name, array in part.known.items()}
        if part.program:
            outputs, report = part.program.run(self._read("npu", part.program.inputs, values))
            self.record.parts.append(report)
            results |= {name: _Value(array, "npu") for name, array in outputs.items()}
        return results

    def _on_host(self, graph: Graph, reasons: Reasons, values: _Values) -> _Values:
        """The host steers an If or a Loop that has products, so that the NPU can run those."""
        nodes = list(reasons)
        steered = [n for n in nodes if n.operator in ("If", "Loop") and n.has_products()]
        if steered and steered[0] is nodes[0]:
            steer = self._branch if nodes[0].operator == "If" else self._loop
            if (results := steer(graph, nodes[0], values)) is not None:
                self.record.add_host_node(
                    nodes[0], f"it only steers its nodes: {reasons[nodes[0]]}"
                )
                return dict(zip(nodes[0].proto.output, results, strict=False))
            nodes = nodes[:1]
        elif steered:
            nodes = nodes[: nodes.index(steered[0])]
        made = {name for node in nodes for name in node.writes}
        wanted = [x for x in graph.needed(graph.outputs, made | values.keys())[1] if x in made]
        for node in nodes:
            self.record.add_host_node(node, reasons[node])
        return dict(zip(wanted, self._fetch(graph, wanted, values), strict=True))

    def _fetch(self, graph: Graph, names: Sequence[str], values: _Values) -> list[_Value]:
        """Has onnxruntime compute those that are not among `values`."""
        if missing := [name for name in dict.fromkeys(names) if name not in values]:
            nodes, sources = graph.needed(missing, values)
            for node in nodes:
                if node in graph.floating and graph.static.isdisjoint(node.writes):
                    self.record.add_host_node(node, "a node on the host reads its result")
            feed = self._read("host", sources, values)
            results = self._fallback.host.run(graph, nodes, feed, missing)
            values = values | {
                name: _Value(data, None if name in graph.static else "host")
                for name, data in results.items()
            }
        return [values[name] for name in names]

    def _read(self, side: str, names: Collection[str], values: _Values) -> dict[str, Any]:
        for name in names:
            if (value := values[name]).side not in (None, side):
                self.record.add_crossing(name, side, value.data.nbytes)
                value.side = None
        return {name: values[name].data for name in names}

    def _subgraph(self, graph: Graph, node: Node, attribute: str) -> Graph:
        subgraphs = self._fallback.subgraphs
        if (node, attribute) not in subgraphs:
            proto = helper.get_node_attr_value(node.proto, attribute)
            subgraphs.setdefault((node, attribute), Graph(graph.model, proto, graph))
        return subgraphs[node, attribute]

    def _scalar(self, name: str, value: _Value) -> Any:
        return self._read("host", [name], {name: value})[name].item()

    def _branch(self, graph: Graph, node: Node, values: _Values) -> list[_Value]:
        (condition,) = self._fetch(graph, node.proto.input, values)
        attribute = "then_branch" if self._scalar(node.reads[0], condition) else "else_branch"
        branch = self._subgraph(graph, node, attribute)
        return self.graph(branch, _seen_from(branch, values))

    def _loop(self, graph: Graph, node: Node, values: _Values) -> list[_Value] | None:
        """None if it has no iteration, when only onnxruntime knows the outputs' types."""
        body = self._subgraph(graph, node, "body")
        count_name, condition_name, *carried_names = node.proto.input
        names = list(filter(None, node.proto.input))
        given = dict(zip(names, self._fetch(graph, names, values), strict=True))
        count = self._scalar(count_name, given[count_name]) if count_name else None
        condition = given[condition_name] if condition_name else _Value(np.array(True))
        carried = [given[name] for name in carried_names]
        outer, scanned = _seen_from(body, values), []
        for iteration in itertools.count() if count is None else range(count):
            if not self._scalar(body.outputs[0], condition):
                break
            inputs = [_Value(np.array(iteration, np.int64)), condition, *carried]
            results = self.graph(body, outer | dict(zip(body.inputs, inputs, strict=True)))
            condition, carried = results[0], results[1 : 1 + len(carried)]
            slices = dict(zip(body.outputs, results, strict=True))
            scanned_names = body.outputs[1 + len(carried) :]
            read = self._read("host", scanned_names, slices)
            scanned.append([read[name] for name in scanned_names])
        if not scanned:
            return None
        return carried + [_Value(np.stack(each), "host") for each in zip(*scanned, strict=True)]
