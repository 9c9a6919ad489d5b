"""An ONNX graph as the partitioner sees it: who reads what, and what follows from shapes alone."""

import graphlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import onnx
from onnx import helper

from .._model import is_known, operator_name
from ..errors import InputError

# The operands whose values decide a shape or an axis, and so must be known to compile a node.
# Where this table misses one, the importer refuses the node and the host runs it.
_DECIDING_OPERANDS = {
    operator: operands
    for operands, operators in {
        (0,): "BlackmanWindow ConstantOfShape HammingWindow HannWindow",
        (0, 1): "Loop",
        (0, 1, 2): "Range",
        (1,): "AffineGrid CenterCropPad CumProd CumSum Expand OneHot Reduce Reshape SequenceAt "
        "SequenceErase Split SplitToSequence Squeeze Tile TopK Unsqueeze Upsample",
        (1, 2): "Col2Im DFT",
        (1, 2, 3): "Resize",
        (1, 2, 3, 4): "Slice",
        (1, 3): "Pad STFT",
        (2,): "MaxUnpool SequenceInsert",
    }.items()
    for operator in operators.split()
}
_MEASURES = ("Shape", "Size")
_RANDOM = ("Random", "Bernoulli", "Multinomial")
_PRODUCTS = ("Conv", "MatMul", "Gemm", "Einsum", "Attention", "LSTM", "GRU", "RNN", "MoE")
_FIRST_IR_WITH_FREE_INITIALISERS = 4

Constant = onnx.TensorProto | onnx.SparseTensorProto


@dataclass(frozen=True, eq=False)
class Node:
    proto: onnx.NodeProto
    operator: str
    reads: tuple[str, ...]  # its inputs, and what its subgraphs take from around them
    writes: tuple[str, ...]
    deciding: tuple[str, ...]

    @classmethod
    def of(cls, proto: onnx.NodeProto) -> "Node":
        operator = operator_name(proto)
        operands = _DECIDING_OPERANDS.get("Reduce" if operator.startswith("Reduce") else operator)
        deciding = (name for index, name in enumerate(proto.input) if index in (operands or ()))
        return cls(
            proto,
            operator,
            reads=tuple(dict.fromkeys(_reads(proto))),
            writes=tuple(filter(None, proto.output)),
            deciding=tuple(filter(None, deciding)),
        )

    @property
    def is_measure(self) -> bool:
        """Whether it needs only its input's shape."""
        return self.operator in _MEASURES

    def has_products(self) -> bool:
        return any(word in node.op_type for node in _nested(self.proto) for word in _PRODUCTS)


def _subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def _nested(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    yield node
    for graph in _subgraphs(node):
        for inner in graph.node:
            yield from _nested(inner)


def names_in(graph: onnx.GraphProto) -> set[str]:
    """Those of its nodes and of the tensors that they read and write, at any depth."""
    nodes = (inner for node in graph.node for inner in _nested(node))
    return {name for node in nodes for name in (node.name, *node.input, *node.output)}


def _constants(graph: onnx.GraphProto) -> dict[str, Constant]:
    sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}
    return {**sparse, **{tensor.name: tensor for tensor in graph.initializer}}


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for graph in _subgraphs(node):
        local = {*_constants(graph), *(each.name for each in graph.input)}
        local.update(name for inner in graph.node for name in inner.output)
        inner_reads = [name for inner in graph.node for name in _reads(inner)]
        inner_reads += [each.name for each in graph.output]
        yield from (name for name in inner_reads if name not in local)


def _name_nodes(graph: onnx.GraphProto) -> None:
    """As the importer would in the whole model. onnxruntime needs the names to be distinct."""
    taken = set()
    for index, node in enumerate(graph.node):
        node.name = node.name or f"{node.op_type}_{index}"
        while node.name in taken:
            node.name += f"_{index}"
        taken.add(node.name)


def _in_order(nodes: Sequence[Node], outer: Container[str]) -> list[Node]:
    """Producers first. An order that is already so is kept."""
    producers = {name: node for node in nodes for name in node.writes}
    needs: dict[Node, list[Node]] = {}
    is_sorted = True
    for node in nodes:
        for name in node.reads:
            if name not in producers and name not in outer:
                raise InputError(f"no node, input or initialiser gives tensor '{name}'")
        sources = [producers[name] for name in node.reads if name in producers]
        is_sorted &= all(source in needs for source in sources)
        needs[node] = sources
    try:
        return list(nodes if is_sorted else graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        name = error.args[1][0].proto.name
        raise InputError(f"node '{name}' depends on a cycle in the graph") from None


class Graph:
    """A model's graph or, with `outer`, the branch or body of one of its nodes.

    A *static* tensor follows from constants and shapes. A *floating* node belongs to no part, but
    is copied into each part that needs it. Those that make static tensors float, so that the
    compiler folds them. So does DequantizeLinear, so that a quantised operator stays whole.
    """

    def __init__(
        self, model: onnx.ModelProto, proto: onnx.GraphProto, outer: "Graph | None" = None
    ) -> None:
        _name_nodes(proto)
        self.model = model
        self.inputs = [each.name for each in proto.input]
        self.outputs = [each.name for each in proto.output]
        # Such an input's value may not show its type.
        self.declared = {
            each.name: each.type
            for each in proto.input
            if each.type.WhichOneof("value") not in (None, "tensor_type")
        }
        own = [Node.of(node) for node in proto.node]
        constants = _constants(proto)
        # These hide any of the same name outside.
        self.local = {*self.inputs, *constants, *(name for node in own for name in node.writes)}
        self.names: set[str] = self.local | (outer.names if outer else set())
        own = _in_order(own, self.names)
        if undefined := [name for name in self.outputs if name not in self.names]:
            raise InputError(f"no node, input or initialiser gives tensor '{undefined[0]}'")
        self.deciding = {name for node in own for name in node.deciding}
        self.constants: dict[str, Constant] = constants
        self.static: set[str] = set(constants)
        self.nodes: list[Node] = []
        if outer:
            self.constants |= {k: v for k, v in outer.constants.items() if k not in self.local}
            self.static |= outer.static - self.local
            visible = (node for node in outer.nodes if self.local.isdisjoint(node.writes))
            self.nodes += filter(outer.floating.__contains__, visible)
        self.floating: set[Node] = set(self.nodes)
        self.nodes += own
        for node in own:
            self._classify(node)

    def _classify(self, node: Node) -> None:
        is_pure = all(
            is_known(inner) and not inner.op_type.startswith(_RANDOM)
            for inner in _nested(node.proto)
        )
        if is_pure and (node.is_measure or self.static.issuperset(node.reads)):
            self.static.update(node.writes)
            self.floating.add(node)
        elif node.proto.op_type == "DequantizeLinear" and not any(
            name in self.outputs or name in self.deciding for name in node.writes
        ):
            self.floating.add(node)

    def needed(self, targets: Iterable[str], have: Container[str]) -> tuple[list[Node], list[str]]:
        """The nodes that compute `targets` from `have`, in order, and what of `have` is needed."""
        wanted = dict.fromkeys(targets)
        nodes = []
        for node in reversed(self.nodes):
            if any(name in wanted and name not in have for name in node.writes):
                nodes.append(node)
                wanted.update(dict.fromkeys(node.reads))
        return nodes[::-1], [name for name in wanted if name in have]

    def extract(
        self,
        nodes: Sequence[Node],
        inputs: Sequence[onnx.ValueInfoProto],
        outputs: Iterable[str],
        values: Mapping[str, onnx.TensorProto] | None = None,
    ) -> onnx.ModelProto:
        """A model of those nodes, with the constants that they read and also `values`."""
        model = onnx.ModelProto(
            ir_version=max(self.model.ir_version, _FIRST_IR_WITH_FREE_INITIALISERS),
            opset_import=self.model.opset_import,
        )
        graph = model.graph
        graph.name = self.model.graph.name or "part"
        graph.node.extend(node.proto for node in nodes)
        graph.input.extend(inputs)
        graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
        constants = {**self.constants, **(values or {})}
        read = [name for node in nodes for name in node.reads]
        for name in dict.fromkeys([*read, *(each.name for each in graph.output)]):
            if isinstance(constant := constants.get(name), onnx.TensorProto):
                graph.initializer.append(constant)
            elif constant is not None:
                graph.sparse_initializer.append(constant)
        return model
