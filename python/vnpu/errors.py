"""What the package raises. The messages are those that the `vnpu` command prints."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._report import Report


class Error(Exception):
    """The base of the others."""


class InputError(Error, ValueError):
    """A model, an option or an input is invalid or unsupported."""


class RefusedNode(NamedTuple):
    position: int  # in the model's graph.node
    name: str
    operator: str
    reason: str
    needs_input_value: bool  # a shape depends on an input whose value was not given


class UnsupportedModel(InputError):
    """The NPU cannot run some of the model's `nodes`."""

    def __init__(self, message: str, nodes: Iterable[tuple[int, str, str, str, bool]] = ()) -> None:
        super().__init__(message)
        self.nodes = [RefusedNode(*node) for node in nodes]


class DeviceFailure(Error):
    """The simulated device faulted or hung."""


class FatalFinding(Error):
    """A checker ended the run; `is_hang` says whether the run would never have ended."""

    def __init__(self, message: str, is_hang: bool = False) -> None:
        super().__init__(message)
        self.is_hang = is_hang


class CheckFailed(Error):
    """The option `check` or `expect` found a fault, which `report` describes."""

    def __init__(self, message: str, report: "Report | None" = None) -> None:
        super().__init__(message)
        self.report = report


class InternalError(Error):
    """A bug in vnpu."""


class CheckerWarning(UserWarning):
    """A finding of one of the checkers that watch the device, or a loss of precision."""
