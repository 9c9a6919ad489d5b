"""Every model under regression/cases gives its stored answer in fp32."""

import numpy as np
import pytest

from regression.runner import ROOT

CASES = sorted(path.parent for path in ROOT.glob("regression/cases/*/*/expected.npz"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case_gives_its_answer(vnpu, case):
    feeds = dict(np.load(case / "inputs.npz"))
    run = vnpu.run(case / "model.onnx", feeds, "--check", "--precision", "fp32")
    for actual, expected in zip(run.outputs, np.load(case / "expected.npz").values(), strict=True):
        if expected.dtype.kind == "f":
            size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(actual, expected, 1e-4, 1e-5 * size, strict=True)
        else:
            np.testing.assert_array_equal(actual, expected, strict=True)
