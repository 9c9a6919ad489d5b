"""Measures the Python package: split models, the cost of a run, and the standard's own runner."""

import argparse
import ctypes
import gc
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
import unittest
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
from onnx.backend.test import BackendTest

from regression import conformance, long_run
from regression.oracle import Array, Feeds, Oracle, relative_l2, with_outputs
from regression.runner import EXAMPLE, build_folder
from regression.zoo import catalogue

sys.path.insert(0, str(build_folder() / "python"))

import vnpu
import vnpu.backend

_SPLIT_MODELS = ("piper", "ssdlite")
_REPEATED_MODELS = ("mobilenet_v2", "resnet50")
_TOLERANCE = 1e-4  # of the relative L2 error, as for fp32 elsewhere
_TIED_SCORES = 1e-5
_LEAST_SHARE_OF_MACS = 0.95
_RUNS = 1000
_WARM_UP_RUNS = 100
_LEAST_LEAK_BYTES = 16 * _RUNS  # half of malloc's smallest chunk for each run


class _Products:
    """Counts the MACs of a model's nodes, from the shapes that onnxruntime finds."""

    def __init__(self, model: onnx.ModelProto) -> None:
        operators = ("Conv", "ConvTranspose", "MatMul")
        self._nodes = [node for node in model.graph.node if node.op_type in operators]
        names = {name for node in self._nodes for name in (*node.input[:2], node.output[0])}
        self._oracle = Oracle(with_outputs(model, names), fused=False)

    def macs_by_node(self, feeds: Feeds) -> dict[str, int]:
        tensors = self._oracle.run_by_name(feeds)

        def macs(node: onnx.NodeProto) -> int:
            x, w, y = (tensors[name] for name in (*node.input[:2], node.output[0]))
            if node.op_type == "MatMul":
                return int(y.size * x.shape[-1])
            return int((y if node.op_type == "Conv" else x).size * math.prod(w.shape[1:]))

        return {node.name: macs(node) for node in self._nodes}


def _with_ties_as(actual: list[Array], expected: list[Array]) -> list[Array]:
    """Detections are in order of score, which rounding decides where scores are all but equal."""
    (boxes, scores, labels), (wanted_boxes, wanted_scores, wanted_labels) = actual, expected
    if scores.shape != wanted_scores.shape:
        return actual
    distances = np.abs(wanted_boxes[:, None] - boxes).sum(axis=2)
    distances[np.abs(wanted_scores[:, None] - scores) > _TIED_SCORES] = np.inf
    distances[wanted_labels[:, None] != labels] = np.inf
    order = distances.argmin(axis=1)
    return [each[order] for each in actual] if len(set(order)) == len(order) else actual


def _split_models() -> Iterator[str]:
    long_run.print_header(
        *("model", "input", "relative L2 error", "parts", "nodes on the host", "MACs on the NPU"),
        *("bytes to the host", "bytes to the NPU", "cycles"),
    )
    for name in _SPLIT_MODELS:
        path = catalogue.model_path(name, "float")
        products, oracle = _Products(onnx.load(path)), Oracle(path)
        session = vnpu.Session(path, host_fallback=True, precision="fp32")
        for sample, file in catalogue.application_samples(name).items():
            feeds = dict(np.load(file))
            actual, expected = session.run(None, feeds), oracle.run(feeds)
            if name == "ssdlite":
                actual = _with_ties_as(actual, expected)
            same_shapes = [each.shape for each in actual] == [each.shape for each in expected]
            error = max(map(relative_l2, actual, expected)) if same_shapes else math.inf
            report, macs = session.report, products.macs_by_node(feeds)
            on_npu = {
                node for layer in report.layers if layer["macs"] for node in layer["onnx_nodes"]
            }
            share = sum(macs[node] for node in on_npu & macs.keys()) / sum(macs.values())
            fallback = report["fallback"]
            counts = len(fallback["parts"]), len(fallback["host_nodes"])
            sizes = fallback["bytes_to_host"], fallback["bytes_to_npu"], report["cycles"]
            long_run.print_row(
                *(f"`{name}`", sample, f"{error:.1e}", *map(str, counts), f"{share:.1%}"),
                *(f"{size:,}" for size in sizes),
            )
            if not error <= _TOLERANCE:
                yield f"{name} on {sample} differs from onnxruntime by {error:.1e}"
            if share <= _LEAST_SHARE_OF_MACS:
                yield f"{name} on {sample} has only {share:.1%} of its MACs on the NPU"


class _Mallinfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def _held_bytes() -> int:
    """What malloc has given out and not got back. Unlike the resident size, it moves in bytes."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _Mallinfo
    counts = mallinfo().counts
    return int(counts[4] + counts[7])  # hblkhd and uordblks


def _session_and_feed(path: Path) -> tuple[vnpu.Session, Feeds]:
    session = vnpu.Session(path)
    (image,) = session.get_inputs()
    shape = [int(extent or 1) for extent in image.shape]
    return session, {image.name: np.random.default_rng(0).standard_normal(shape, np.float32)}


def _heap_growth(path: Path) -> int:
    session, feed = _session_and_feed(path)

    def held_after(runs: int) -> int:
        for _ in range(runs):
            session.run(None, feed)
            assert session.report["cycles"] > 0
        return _held_bytes()

    held = held_after(_WARM_UP_RUNS)
    return held_after(_RUNS) - held


def _exact_heap_growth(path: Path) -> int:
    """In a process without malloc's thread caches, whose free chunks it counts as given out."""
    with (
        mock.patch.dict(os.environ, GLIBC_TUNABLES="glibc.malloc.tcache_count=0"),
        multiprocessing.get_context("spawn").Pool(1) as pool,
    ):
        return pool.apply(_heap_growth, [path])


def _repeated_runs() -> Iterator[str]:
    long_run.print_header(
        "model", "simulation, ms", "the rest of a run, ms", "ratio", "growth of the heap, bytes"
    )
    for path in (EXAMPLE, *(catalogue.model_path(name, "int8") for name in _REPEATED_MODELS)):
        session, feed = _session_and_feed(path)
        times = np.ones((_WARM_UP_RUNS + _RUNS, 2))
        for index in range(len(times)):
            started = time.perf_counter()
            outputs = session.run(None, feed)
            elapsed = time.perf_counter() - started
            simulating = session.report["host"]["simulate_s"]
            times[index] = simulating, elapsed - simulating
        growth = _exact_heap_growth(path)
        simulating, rest = map(statistics.median, times[_WARM_UP_RUNS:].T)
        long_run.print_row(
            *(f"`{path.stem}`", f"{simulating * 1e3:.2f}", f"{rest * 1e3:.2f}"),
            *(f"{rest / simulating:.2f}", f"{growth:,}"),
        )
        if growth >= _LEAST_LEAK_BYTES:
            yield f"{_RUNS} runs of {path.stem} hold {growth} bytes more"
        with ThreadPoolExecutor(2) as pool:
            shared = list(pool.map(session.run, [None] * 20, [feed] * 20))
        if any(each[0].tobytes() != outputs[0].tobytes() for each in shared):
            yield f"{path.stem} gives other results from two threads"


class _WithHost(vnpu.backend.Backend):
    options = {"precision": "fp32", "host_fallback": True}  # noqa: RUF012


class _InexactError(AssertionError):
    """Outside the standard's tolerance, but by no more than the conformance run allows."""


class _Runner(BackendTest):
    @classmethod
    def assert_similar_outputs(cls, ref_outputs: Any, outputs: Any, *args: Any, **kw: Any) -> None:
        is_inexact = False
        assert len(outputs) == len(ref_outputs)
        for expected, actual in zip(ref_outputs, outputs, strict=True):
            try:
                BackendTest.assert_similar_outputs([expected], [actual], *args, **kw)
            except AssertionError:
                if isinstance(actual, list) or not conformance.is_only_inexact(actual, expected):
                    raise
                is_inexact = True
        if is_inexact:
            raise _InexactError


def _name_of(case: unittest.TestCase) -> str:
    return case.id().rpartition(".")[2].removesuffix("_cpu")


def _standard_cases() -> Iterator[str]:
    """A case may be inexact. One that the NPU refuses may also differ as onnxruntime's does."""
    excused = set(conformance.LEFT_OUT)
    long_run.print_header("backend", "passed", "refused", "differ")
    backends: dict[str, Any] = {"the NPU alone": vnpu.backend, "with the host": _WithHost}
    for name, backend in backends.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # making the cases overflows on purpose
            cases = _Runner(backend).test_cases["OnnxBackendNodeModelTest"]
            result = unittest.TestResult()
            unittest.TestSuite(cases(x) for x in dir(cases) if x.endswith("_cpu")).run(result)
        differing = list(result.failures)
        for case, text in result.errors:
            if "in assert_similar_outputs" in text:
                differing.append((case, text))
            elif re.search(r"vnpu\.errors\.(InputError|UnsupportedModel)", text):
                excused.add(_name_of(case))
            else:
                yield f"{name}: {case}: {text.splitlines()[-1]}"
        passed = result.testsRun - len(result.skipped + result.failures + result.errors)
        refused = result.testsRun - passed - len(differing)
        long_run.print_row(name, *map(str, (passed, refused, len(differing))))
        for case, text in differing:
            if _name_of(case) in excused or _InexactError.__name__ in text.splitlines()[-1]:
                print(f"{name}: differs: {_name_of(case)}", file=sys.stderr)
            else:
                yield f"{name}: {_name_of(case)} is wrong"
        excused.update(_name_of(case) for case, _ in result.skipped)


def main() -> None:
    checks = {"split": _split_models, "runs": _repeated_runs, "backend": _standard_cases}
    parser = argparse.ArgumentParser(prog="scripts/long-run python", description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"default: {' '.join(checks)}")
    chosen = parser.parse_args().checks or checks
    if unknown := set(chosen) - checks.keys():
        parser.error(f"unknown check {min(unknown)}; choose from {' '.join(checks)}")
    for check, names, kind in (
        ("split", _SPLIT_MODELS, "float"),
        ("runs", _REPEATED_MODELS, "int8"),
    ):
        if check in chosen and not all(catalogue.model_path(x, kind).exists() for x in names):
            parser.error(f"some models are missing; run scripts/zoo {' '.join(names)}")
    faults: list[str] = []
    for check in chosen:
        faults += checks[check]()
        print()
    long_run.finish(faults)


if __name__ == "__main__":
    main()
