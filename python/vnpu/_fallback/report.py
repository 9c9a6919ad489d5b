"""One report for a run in several parts."""

import hashlib
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import _core
from .._model import Source
from .._options import Words
from .._report import Report, framed
from .graph import Node

_SCHEMA = 1
_CAVEAT = (
    "the host's time is not simulated: the cycles and the latency are those of the NPU's parts "
    "alone, without the host's nodes and without the time that data takes to cross"
)
_SHARED_KEYS = ("target", "resolved_target", "mode", "seed")
_SUMS: Mapping[str, Sequence[str]] = {
    "": ("cycles", "latency_us", "launch_overhead_us", "macs"),
    "ddr": ("read_bytes", "write_bytes", "control_bytes"),
    "energy": ("total_uj", "active_uj", "idle_uj"),
    "estimate": ("lower_cycles", "expected_cycles", "upper_cycles", "latency_us"),
    "host": ("compile_s", "simulate_s"),
}
_NAMES_SHOWN = 3


@dataclass
class Record:
    """What ran where."""

    parts: list[_core.Report] = field(default_factory=list)
    host_nodes: dict[Node, str] = field(default_factory=dict)
    crossings: list[dict[str, Any]] = field(default_factory=list)

    def add_host_node(self, node: Node, reason: str) -> None:
        self.host_nodes.setdefault(node, reason)

    def add_crossing(self, tensor: str, side: str, size: int) -> None:
        self.crossings.append({"tensor": tensor, "to": side, "bytes": size})


class FallbackReport(Report):
    def __init__(self, source: Source, options: Words, record: Record) -> None:
        self._parts = [Report.of(part) for part in record.parts]
        is_whole = len(self._parts) == 1 and not record.host_nodes
        data = dict(self._parts[0]) if is_whole else _totals(source, options, self._parts)
        data["fallback"] = {
            "host_time_simulated": False,
            "host_nodes": [
                {"name": node.proto.name, "operator": node.operator, "reason": reason}
                for node, reason in record.host_nodes.items()
            ],
            "bytes_to_host": sum(x["bytes"] for x in record.crossings if x["to"] == "host"),
            "bytes_to_npu": sum(x["bytes"] for x in record.crossings if x["to"] == "npu"),
            "crossings": record.crossings,
            "parts": [
                {key: part[key] for key in ("cycles", "latency_us", "macs")} for part in self._parts
            ],
        }
        if is_whole:
            super().__init__(data, self._parts[0].text, self._parts[0].html)
        else:
            super().__init__(data, self._summary_and_costliest, self._summary_page)

    @property
    def parts(self) -> Sequence[Report]:
        return self._parts

    def _costliest(self) -> int | None:
        return max(range(len(self._parts)), key=lambda i: self._parts[i]["cycles"], default=None)

    def _summary(self) -> str:
        fallback = self["fallback"]
        lines = [
            f"{self['model']['path']}: {self['cycles']:,} cycles, {self['latency_us']:,.1f} us",
            f"Note: {_CAVEAT}.",
            f"\nParts on the NPU: {len(self._parts)}",
        ]
        for index, part in enumerate(self._parts):
            lines.append(f"  {index}: {part['cycles']:,} cycles, {part['macs']:,} MACs")
        lines.append(f"\nNodes on the host: {len(fallback['host_nodes'])}")
        groups: dict[str, list[dict[str, str]]] = {}
        for node in fallback["host_nodes"]:
            groups.setdefault(node["operator"], []).append(node)
        for operator, nodes in groups.items():
            names = ", ".join(node["name"] for node in nodes[:_NAMES_SHOWN])
            more = f" and {len(nodes) - _NAMES_SHOWN} more" if len(nodes) > _NAMES_SHOWN else ""
            lines.append(f"  {operator}: {names}{more} ({nodes[0]['reason']})")
        lines.append(
            f"\nBytes that cross: {fallback['bytes_to_host']:,} to the host, "
            f"{fallback['bytes_to_npu']:,} to the NPU"
        )
        if self._parts:
            lines.append(f"\nThe part with the most cycles is {self._costliest()}:")
        return "\n".join(lines) + "\n"

    def _summary_and_costliest(self) -> str:
        index = self._costliest()
        return self._summary() + ("" if index is None else "\n" + self._parts[index].text())

    def _summary_page(self) -> str:
        index = self._costliest()
        return (
            '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><title>vnpu report</title>\n'
            f'<pre style="white-space: pre-wrap">{html.escape(self._summary())}</pre>\n'
            f"{'' if index is None else framed(self._parts[index].html())}</html>\n"
        )


def _totals(source: Source, options: Words, parts: Sequence[Report]) -> dict[str, Any]:
    digest = hashlib.sha256(source.contents or b"").hexdigest()
    data: dict[str, Any] = {
        "schema": _SCHEMA,
        "version": _core.version,
        "model": {"path": source.path, "hash": f"sha256:{digest}"},
        "options": options,
    }
    data |= {key: part[key] for part in parts[:1] for key in _SHARED_KEYS}
    for group, keys in _SUMS.items():
        if not group:
            data |= {key: sum(part[key] for part in parts) for key in keys}
        elif all(group in part for part in parts):
            data[group] = {key: sum(part[group][key] for part in parts) for key in keys}
    for key in ("layers", "diagnosis"):
        data[key] = [
            {**entry, "part": index}
            for index, part in enumerate(parts)
            for entry in part.get(key, ())
        ]
    data["diagnosis"].sort(key=lambda finding: -finding["cycles"])
    for key in ("narrowings", "notes", "warnings"):
        data[key] = list(dict.fromkeys(line for part in parts for line in part.get(key, ())))
    data["notes"].insert(0, _CAVEAT)
    return data
