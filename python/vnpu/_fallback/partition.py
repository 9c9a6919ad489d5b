"""Chooses the next nodes to run, and where, from the values that have been computed so far.

The host first runs all that it can of the nodes that the NPU cannot. The NPU then runs all that it
can as one part. So there are only as many parts as the two must take turns.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from .._arrays import suits_npu
from .._model import is_known
from .graph import Graph, Node
from .npu import Npu, Part, Reasons, is_compiled_in

_COPIES = frozenset(
    """Concat Expand Flatten Gather GatherElements GatherND Identity Reshape Slice Split Squeeze
    Tile Transpose Unsqueeze""".split()  # noqa: SIM905
)
_MOST_ELEMENTS_OF_A_SHAPE = 64
_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype")


@dataclass(frozen=True)
class HostStep:
    """No nodes means that only constants and shape arithmetic are left."""

    reasons: Reasons


def next_step(
    graph: Graph, pending: Sequence[Node], values: Mapping[str, Any], npu: Npu
) -> HostStep | Part:
    refused = {node: why for node in pending if (why := _plain_refusal(graph, node, values))}

    def compiles(node: Node) -> bool:
        return node not in refused and all(x in values or x in graph.static for x in node.deciding)

    while True:
        if for_host := _ready(graph, pending, values, refused, refused.__contains__):
            return HostStep({node: refused[node] for node in for_host})
        members = _ready(graph, pending, values, refused, compiles)
        if not members:
            return HostStep({})
        outcome = _not_worth_a_part(graph, pending, members, values, refused) or npu.compile(
            graph, members, values
        )
        if isinstance(outcome, Part):
            return outcome
        refused |= outcome


def _plain_refusal(graph: Graph, node: Node, values: Mapping[str, Any]) -> str | None:
    """What needs no compiler to see."""
    if not is_known(node.proto):
        return "the NPU does not have this operator"
    for name in node.reads:
        if name in values and not suits_npu(value := values[name]):
            kind = value.dtype if isinstance(value, np.ndarray) else "not a tensor"
            return f"the NPU cannot take '{name}', which is {kind}"
    # The compiler would narrow it to float32, which the host's nodes would then refuse.
    if _makes_doubles(graph, node):
        return "the NPU does not have float64"
    return None


def _makes_doubles(graph: Graph, node: Node) -> bool:
    double = onnx.TensorProto.DOUBLE
    return any(
        getattr(graph.constants.get(name), "data_type", None) == double for name in node.reads
    ) or any(
        double in (attribute.t.data_type, attribute.i if attribute.name in _TYPE_ATTRIBUTES else 0)
        for attribute in node.proto.attribute
    )


def _ready(
    graph: Graph,
    pending: Sequence[Node],
    values: Mapping[str, Any],
    refused: Reasons,
    takes: Callable[[Node], bool],
) -> list[Node]:
    """The nodes, other than floating ones, that one side `takes` and can reach by itself."""
    have = {*values, *graph.constants}
    members = []
    for node in pending:
        if not have.issuperset(node.reads):
            continue
        if node in graph.floating and node not in refused:
            have.update(node.writes)
        elif takes(node):
            have.update(node.writes)
            members.append(node)
    return members


def _not_worth_a_part(
    graph: Graph,
    pending: Sequence[Node],
    members: Sequence[Node],
    values: Mapping[str, Any],
    refused: Reasons,
) -> Reasons:
    """Groups of nodes that compute nothing for the NPU to time, but would cost it a turn."""
    taken = set(members)
    others = [node for node in pending if node not in taken]
    read_later = {name for node in others for name in node.reads}.union(graph.outputs)
    awaited = graph.deciding.union(*(node.reads for node in others if node in refused))
    idle: Reasons = {}
    blocking: Reasons = {}
    for group in _connected(graph, pending, members):
        made = {name for node in group for name in node.writes}
        results = made & read_later
        data = {name for node in group for name in node.reads} - made - graph.static
        if any(node.has_products() for node in group) or not data <= values.keys():
            continue
        sizes = [values[x].size for x in data if not is_compiled_in(graph, x, values[x])]
        if not sizes or (results <= graph.deciding and max(sizes) <= _MOST_ELEMENTS_OF_A_SHAPE):
            reason = "it only computes a shape, or follows from one"
        elif all(node.operator in _COPIES for node in group):
            reason = "it only copies data on its way to or from the host"
        else:
            continue
        idle |= dict.fromkeys(group, reason)
        if awaited.intersection(results):
            blocking |= dict.fromkeys(group, reason)
    return idle if len(idle) == len(members) else blocking


def _connected(graph: Graph, pending: Sequence[Node], members: Sequence[Node]) -> list[list[Node]]:
    """`members` in groups that pass no data to one another."""
    links = [n for n in pending if n in graph.floating and graph.static.isdisjoint(n.writes)]
    leaders = {node: node for node in (*members, *links)}
    producers = {name: node for node in leaders for name in node.writes}

    def leader(node: Node) -> Node:
        while leaders[node] is not node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    for node in leaders:
        for name in filter(producers.__contains__, node.reads):
            leaders[leader(node)] = leader(producers[name])
    groups: dict[Node, list[Node]] = {}
    for node in members:
        groups.setdefault(leader(node), []).append(node)
    return list(groups.values())
