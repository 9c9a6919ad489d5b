"""Runs the ONNX standard's test cases in fp32. Each must pass, or be refused with status 2."""

import argparse
import collections
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from regression import current_cases, long_run
from regression.oracle import Array, fed_inputs
from regression.runner import Argument, Vnpu

DEBIAN_DATA = Path("/usr/share/libonnx-testdata/data")
_SUITES = ("node", "pytorch-converted", "pytorch-operator")
_VERDICTS = ("passed", "refused", "inexact", "wrong", "crashed")
_STATUS_VERDICTS = {1: "wrong", 2: "refused"}
LEFT_OUT = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "its data counts taps beyond the padding; vnpu and onnxruntime do not"
    ),
}
# Debian's data for these disagree with onnxruntime, and the standard has since corrected them.
_OUTDATED = dict.fromkeys(
    (
        "test_maxunpool_export_with_output_shape",
        "test_resize_downsample_scales_cubic_align_corners",
        "test_resize_downsample_scales_linear_align_corners",
    ),
    "the standard has since corrected its data; --current has the new",
)

# Those of onnx.backend.test, which allows a bfloat16 result two last places. A case's data.json
# may give others.
_TOLERANCES = {"rtol": 1e-3, "atol": 1e-7}
_BFLOAT16_RELATIVE_TOLERANCE = 2**-6


def _is_bfloat16(output: onnx.ValueInfoProto) -> bool:
    return output.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16


def _tolerances(case: Path, output: onnx.ValueInfoProto) -> tuple[float, float]:
    """The relative and the absolute."""
    path = case / "data.json"
    stated = _TOLERANCES | (json.loads(path.read_bytes()) if path.is_file() else {})
    least = _BFLOAT16_RELATIVE_TOLERANCE if _is_bfloat16(output) else 0
    return max(stated["rtol"], least), stated["atol"]


def _expected(path: Path, output: onnx.ValueInfoProto) -> Array:
    """As vnpu writes it: bfloat16, which older files hold as uint16, becomes float32."""
    values = numpy_helper.to_array(onnx.load_tensor(path))
    if _is_bfloat16(output):
        return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return values


def _difference(actual: Array, expected: Array, relative: float, absolute: float) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    agrees = actual == expected
    if expected.dtype.kind == "f":
        agrees = np.isclose(actual, expected, rtol=relative, atol=absolute, equal_nan=True)
    if np.all(agrees):
        return None
    first = int(np.argmin(agrees))
    return f"element {first} is {actual.flat[first]}, not {expected.flat[first]}"


def is_only_inexact(actual: Array, expected: Array) -> bool:
    """Within two last places of 1 or of the largest value."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape) or actual.dtype.kind != "f":
        return False
    size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    return bool(np.allclose(actual, expected, 0, 2 * np.spacing(size), equal_nan=True))


def _worst(verdicts: list[tuple[str, str]]) -> tuple[str, str]:
    return max(verdicts, key=lambda each: _VERDICTS.index(each[0]))


def _judge_data_set(model: Path, data: Path, options: list[str]) -> tuple[str, str]:
    graph = onnx.load(model).graph
    inputs: list[Argument] = []
    for index, declared in enumerate(fed_inputs(graph)):
        if (path := data / f"input_{index}.pb").is_file():
            inputs += ["--input", f"{declared.name}={path}"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            done = Vnpu(folder).call(
                "run", model, *inputs, "--precision", "fp32", "--output-dir", folder, *options
            )
        except subprocess.TimeoutExpired:
            return "crashed", "it timed out"
        if done.returncode != 0:
            message = " ".join(done.stderr.replace(f"{model}: ", "").split())
            verdict = _STATUS_VERDICTS.get(done.returncode, "crashed")
            return verdict, f"status {done.returncode}: {message}"
        verdicts = [("passed", "")]
        for index, output in enumerate(graph.output):
            expected = _expected(data / f"output_{index}.pb", output)
            actual = np.load(folder / f"output_{index}.npy")
            if difference := _difference(actual, expected, *_tolerances(data.parent, output)):
                verdict = "inexact" if is_only_inexact(actual, expected) else "wrong"
                verdicts.append((verdict, f"output {output.name}: {difference}"))
    return _worst(verdicts)


def judge(case: Path, options: list[str]) -> tuple[str, str]:
    """The verdict on a folder in the standard's layout, and the reason if it did not pass."""
    data_sets = sorted(case.glob("test_data_set_*"))
    return _worst([_judge_data_set(case / "model.onnx", data, options) for data in data_sets])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run conformance", description=__doc__)
    parser.add_argument("words", nargs="*", help="only cases whose name has one of these")
    parser.add_argument("--data", type=Path, default=DEBIAN_DATA, help="default: %(default)s")
    parser.add_argument("--current", action="store_true", help="the pinned onnx package's cases")
    parser.add_argument("--target", default="sm8650", help="default: %(default)s")
    parser.add_argument("--refusals", action="store_true", help="print why each case is refused")
    arguments = parser.parse_args()
    if arguments.current:
        arguments.data = current_cases.folder()
    cases = [
        model.parent
        for suite in _SUITES
        for model in sorted(arguments.data.glob(f"{suite}/*/model.onnx"))
        if any(word in model.parent.name for word in arguments.words or [""])
    ]
    if not cases:
        parser.error(f"no case matches in {arguments.data}; Debian has them in libonnx-testdata")
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    faults = []
    left_out = LEFT_OUT | (_OUTDATED if arguments.data == DEBIAN_DATA else {})
    for case in cases:
        if case.name in left_out:
            print(f"{case.name}: left out: {left_out[case.name]}", flush=True)
            continue
        verdict, reason = judge(case, ["--check", "--target", arguments.target])
        counts.update([(case.parent.name, verdict), ("all", verdict)])
        if verdict == "inexact" and arguments.current:
            print(f"{case.name}: inexact: {reason}", flush=True)
        elif verdict in ("inexact", "wrong", "crashed"):
            faults.append(f"{case.name}: {verdict}: {reason}")
        elif verdict == "refused" and arguments.refusals:
            print(f"{case.name}: {reason}", flush=True)
    long_run.print_header("suite", *_VERDICTS)
    for suite in (*dict.fromkeys(case.parent.name for case in cases), "all"):
        long_run.print_row(suite, *(str(counts[suite, verdict]) for verdict in _VERDICTS))
    long_run.finish(faults)


if __name__ == "__main__":
    main()
