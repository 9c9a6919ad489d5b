"""Runs the ONNX standard's test cases in fp32. Each must pass, or be refused with status 2."""

import argparse
import collections
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from regression import long_run
from regression.oracle import Array
from regression.runner import Argument, Vnpu

DEBIAN_DATA = Path("/usr/share/libonnx-testdata/data")
_SUITES = ("node", "pytorch-converted", "pytorch-operator")
_VERDICTS = ("passed", "refused", "disputed", "wrong", "crashed")
_STATUS_VERDICTS = {1: "wrong", 2: "refused"}
# A wrong answer to one of these is reported, but does not fail the run.
_DISPUTED = {
    "test_cast_FLOAT_to_BFLOAT16": "its data, up to ONNX 1.12, truncates; onnxruntime rounds",
}
# Those of onnx.backend.test.
_RELATIVE_TOLERANCE = 1e-3
_ABSOLUTE_TOLERANCE = 1e-7


def _expected(path: Path, output: onnx.ValueInfoProto) -> Array:
    """As vnpu writes it: bfloat16, which older files hold as uint16, becomes float32."""
    values = numpy_helper.to_array(onnx.load_tensor(path))
    if output.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16:
        return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return values


def _difference(actual: Array, expected: Array) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    agrees = actual == expected
    if expected.dtype.kind == "f":
        agrees = np.isclose(
            actual, expected, rtol=_RELATIVE_TOLERANCE, atol=_ABSOLUTE_TOLERANCE, equal_nan=True
        )
    if np.all(agrees):
        return None
    first = int(np.argmin(agrees))
    return f"element {first} is {actual.flat[first]}, not {expected.flat[first]}"


def _judge_data_set(model: Path, data: Path, options: list[str]) -> tuple[str, str]:
    graph = onnx.load(model).graph
    constants = {tensor.name for tensor in graph.initializer}
    inputs: list[Argument] = []
    for index, name in enumerate(each.name for each in graph.input if each.name not in constants):
        inputs += ["--input", f"{name}={data}/input_{index}.pb"]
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
        for index, output in enumerate(graph.output):
            expected = _expected(data / f"output_{index}.pb", output)
            if difference := _difference(np.load(folder / f"output_{index}.npy"), expected):
                return "wrong", f"output {output.name}: {difference}"
    return "passed", ""


def judge(case: Path, options: list[str]) -> tuple[str, str]:
    """The verdict on a folder in the standard's layout, and the reason if it did not pass."""
    data_sets = sorted(case.glob("test_data_set_*"))
    results = [_judge_data_set(case / "model.onnx", data, options) for data in data_sets]
    return max(results, key=lambda result: _VERDICTS.index(result[0]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/long-run conformance", description=__doc__)
    parser.add_argument("words", nargs="*", help="only cases whose name has one of these")
    parser.add_argument("--data", type=Path, default=DEBIAN_DATA, help="default: %(default)s")
    parser.add_argument("--target", default="sm8650", help="default: %(default)s")
    parser.add_argument("--refusals", action="store_true", help="print why each case is refused")
    arguments = parser.parse_args()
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
    for case in cases:
        verdict, reason = judge(case, ["--check", "--target", arguments.target])
        if verdict == "wrong" and case.name in _DISPUTED:
            verdict = "disputed"
            print(f"{case.name}: {reason}; {_DISPUTED[case.name]}", flush=True)
        counts.update([(case.parent.name, verdict), ("all", verdict)])
        if verdict in ("wrong", "crashed"):
            faults.append(f"{case.name}: {verdict}: {reason}")
        elif verdict == "refused" and arguments.refusals:
            print(f"{case.name}: {reason}", flush=True)
    long_run.print_header("suite", *_VERDICTS)
    for suite in (*_SUITES, "all"):
        long_run.print_row(suite, *(str(counts[suite, verdict]) for verdict in _VERDICTS))
    long_run.finish(faults)


if __name__ == "__main__":
    main()
