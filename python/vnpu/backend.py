"""vnpu as an `onnx.backend`, which the standard's own test runner can drive.

>>> globals().update(onnx.backend.test.BackendTest(vnpu.backend, __name__).test_cases)
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from ._model import has_unknown_operators
from ._session import Session
from .errors import InputError

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class BackendRep(base.BackendRep):
    def __init__(self, session: Session) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a dictionary, a list in the model's order, or the only input."""
        if not isinstance(inputs, Mapping):
            names = [each.name for each in self.session.get_inputs()]
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(names):
                raise InputError(f"the model has {len(names)} inputs, but got {len(values)}")
            inputs = dict(zip(names, values, strict=True))
        names = [each.name for each in self.session.get_outputs()]
        return base.namedtupledict("Outputs", names)(*self.session.run(names, inputs))


class Backend(base.Backend):
    """Keyword arguments are a session's options. A subclass may give other defaults."""

    # The standard's tolerances are for float32.
    options: ClassVar[Mapping[str, Any]] = {"precision": "fp32"}

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """The simulation runs on the CPU, and the standard has no name for an NPU."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether vnpu has the model's operators. `prepare` may still refuse a use of one."""
        has_host = {**cls.options, **kwargs}.get("host_fallback", False)
        return cls.supports_device(device) and (has_host or not has_unknown_operators(model))

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        if not cls.supports_device(device):
            raise InputError(f"the device must be 'CPU', not '{device}'")
        # The standard's runner passes on a case's tolerances, which here would be for `expect`.
        options = {name: value for name, value in kwargs.items() if name not in ("atol", "rtol")}
        return BackendRep(Session(model, **{**cls.options, **options}))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """`opset_version` is that of ONNX's own operators; by default the newest."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        feed = {name: np.asarray(value) for name, value in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = {node.domain: 1, "": kwargs.pop("opset_version", onnx.defs.onnx_opset_version())}
        model = helper.make_model(
            helper.make_graph([node], node.op_type, declared, results),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.run_model(model, feed, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
