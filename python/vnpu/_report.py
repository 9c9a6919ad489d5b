"""A report as data, as text and as a page."""

import html
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _core

_FRAME_HEIGHT = 800


class Report(dict[str, Any]):
    """The JSON report, with the keys of docs/reference/reports.md. Jupyter shows its page."""

    def __init__(
        self, data: Mapping[str, Any], text: Callable[[], str], page: Callable[[], str]
    ) -> None:
        super().__init__(data)
        self._text = text
        self._page = page

    @classmethod
    def of(cls, report: _core.Report) -> "Report":
        return cls(json.loads(report.json()), report.text, report.html)

    @property
    def layers(self) -> list[dict[str, Any]]:
        """A flat row for each layer, for `pandas.DataFrame`. Dots join the names of nested keys."""
        return [dict(_flattened(layer)) for layer in self.get("layers", ())]

    @property
    def parts(self) -> Sequence["Report"]:
        """The report of each program that ran: several under `host_fallback`, or else this one."""
        return [self]

    def text(self) -> str:
        """The summary that the command prints."""
        return self._text()

    def html(self) -> str:
        """The page that `--html` writes."""
        return self._page()

    def __str__(self) -> str:
        return self.text()

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        """A copy or a pickle has the data alone."""
        return dict, (dict(self),)

    def _repr_html_(self) -> str:
        return framed(self.html())

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(self.text())


def framed(page: str) -> str:
    """A frame keeps a page's styles and scripts apart from those around it."""
    style = f"width: 100%; height: {_FRAME_HEIGHT}px; border: 0"
    return f'<iframe title="vnpu report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _flattened(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
