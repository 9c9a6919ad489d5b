"""The standard's cases for the newest opsets, which the onnx package holds as code, as files."""

import json
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case import node
from onnx.backend.test.case.test_case import TestCase

from regression.files import staged
from regression.runner import ROOT


def _write(case: TestCase, destination: Path) -> None:
    """Leaves out the values that are no tensors; vnpu refuses their models."""
    assert case.model is not None and case.data_sets is not None
    destination.mkdir(parents=True)
    onnx.save(case.model, destination / "model.onnx")
    tolerances = json.dumps({"rtol": case.rtol, "atol": case.atol})
    (destination / "data.json").write_text(tolerances, encoding="utf-8")
    for number, data_set in enumerate(case.data_sets):
        (data := destination / f"test_data_set_{number}").mkdir()
        for kind, values in zip(("input", "output"), data_set, strict=True):
            for index, value in enumerate(values):
                path = data / f"{kind}_{index}.pb"
                if isinstance(value, np.ndarray | np.generic):
                    onnx.save_tensor(numpy_helper.from_array(np.asarray(value)), path)
                elif isinstance(value, onnx.TensorProto):
                    onnx.save_tensor(value, path)


def folder() -> Path:
    """In the layout of Debian's libonnx-testdata; written once for each version of onnx."""
    destination = ROOT / "build" / f"onnx-{onnx.__version__}-cases"
    if not destination.is_dir():
        with warnings.catch_warnings(), staged(destination) as scratch:
            warnings.simplefilter("ignore")  # some overflow on purpose
            for case in node.collect_testcases():
                _write(case, scratch / "node" / case.name)
    return destination
