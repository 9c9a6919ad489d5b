"""A cycle-approximate virtual NPU, with onnxruntime's interface.

>>> session = vnpu.Session("model.onnx", target="edge16")
>>> outputs = session.run(None, {"x": image})
>>> session.report["cycles"]
"""

from ._commands import generate, sweep
from ._core import version as __version__
from ._model import NodeArg
from ._report import Report
from ._session import Session, estimate
from .errors import (
    CheckerWarning,
    CheckFailed,
    DeviceFailure,
    Error,
    FatalFinding,
    InputError,
    InternalError,
    UnsupportedModel,
)

__all__ = [
    "CheckFailed",
    "CheckerWarning",
    "DeviceFailure",
    "Error",
    "FatalFinding",
    "InputError",
    "InternalError",
    "NodeArg",
    "Report",
    "Session",
    "UnsupportedModel",
    "__version__",
    "estimate",
    "generate",
    "sweep",
]
