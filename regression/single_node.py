"""Models of one node, of any domain and element type, and a strict comparison of their outputs."""

from typing import Any

import numpy as np
import numpy.typing as npt
from onnx import helper, numpy_helper

from regression.case import Case
from regression.oracle import Array

_IR_VERSION = 10


class Given:
    """An operand that is an input of the model. Any other is an initialiser."""

    def __init__(self, values: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> None:
        self.values = np.asarray(values, dtype)


def normal(*shape: int, scale: float = 1, seed: int = 0) -> Array:
    values = np.random.default_rng([seed, *shape]).standard_normal(shape)
    return np.asarray(scale * values, np.float32)


def single_node(
    operator: str,
    *operands: Given | npt.ArrayLike | None,
    outputs: int = 1,
    opset: int = 21,
    **attributes: Any,
) -> Case:
    """`operator` may start with its domain. None stands for an operand that is left out."""
    domain, _, name = operator.rpartition(".")
    names = ["" if each is None else f"x{index}" for index, each in enumerate(operands)]
    feeds, constants = {}, []
    for own, operand in zip(names, operands, strict=True):
        if isinstance(operand, Given):
            feeds[own] = operand.values
        elif operand is not None:
            constants.append(numpy_helper.from_array(np.asarray(operand), own))
    results = [f"y{index}" for index in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(name, names, results, domain=domain, **attributes)],
        "graph",
        [
            helper.make_tensor_value_info(own, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for own, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(result) for result in results],
        constants,
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return Case(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION), feeds)


def assert_same_outputs(outputs: list[Array], expected: list[Array], error: float = 1e-5) -> None:
    """Integers, infinities and NaNs are exact. Other floats are within `error` of the largest."""
    for actual, wanted in zip(outputs, expected, strict=True):
        if wanted.dtype.kind == "f":
            size = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            np.testing.assert_allclose(actual, wanted, 0, error * size, strict=True)
        else:
            np.testing.assert_array_equal(actual, wanted, strict=True)
