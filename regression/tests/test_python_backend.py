"""The ONNX standard's own test runner drives vnpu.backend, on a sample of its cases."""

import unittest
import warnings

import numpy as np
import pytest
from onnx import helper
from onnx.backend.test import BackendTest

import vnpu.backend


class WithHost(vnpu.backend.Backend):
    options = {"precision": "fp32", "host_fallback": True}  # noqa: RUF012


def outcome(backend, *names):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # making the cases overflows on purpose
        cases = BackendTest(backend).test_cases["OnnxBackendNodeModelTest"]
    result = unittest.TestResult()
    unittest.TestSuite(cases(f"test_{name}_cpu") for name in names).run(result)
    return result


def test_the_standard_cases_pass_or_are_refused():
    names = ("add_bcast", "basic_conv_with_padding", "reshape_negative_dim", "top_k", "if")
    result = outcome(vnpu.backend, *names, "matmulinteger", "constant", "string_concat")
    assert (result.failures, result.skipped, result.testsRun) == ([], [], 8)
    ((case, error),) = result.errors
    assert "string_concat" in str(case)
    assert "UnsupportedModel" in error


def test_the_host_takes_the_others():
    names = (
        "string_concat",
        "nonzero_example",
        "unique_sorted_with_axis",
        "sequence_insert_at_back",
    )
    result = outcome(WithHost, *names, "nonmaxsuppression_two_classes", "det_2d")
    assert (result.errors, result.failures, result.skipped, result.testsRun) == ([], [], [], 6)


def test_one_node_runs_without_a_model():
    x = np.array([[-1, 2]], np.float32)
    outputs = vnpu.backend.run_node(helper.make_node("Relu", ["x"], ["y"]), [x])
    assert outputs["y"].tolist() == outputs[0].tolist() == [[0, 2]]
    with pytest.raises(vnpu.InputError, match="CUDA"):
        vnpu.backend.run_node(helper.make_node("Relu", ["x"], ["y"]), [x], "CUDA")
