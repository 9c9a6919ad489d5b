"""onnxruntime as the independent oracle, and its quantiser as the source of QDQ models."""

import contextlib
import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
from onnxruntime import quantization

Array = npt.NDArray[Any]
Feeds = dict[str, Array]

CALIBRATION_METHODS = {
    "minmax": quantization.CalibrationMethod.MinMax,
    "entropy": quantization.CalibrationMethod.Entropy,
    "percentile": quantization.CalibrationMethod.Percentile,
}

_LOG_ERRORS_ONLY = 3
onnxruntime.set_default_logger_severity(_LOG_ERRORS_ONLY)


class Oracle:
    """A single-thread onnxruntime session.

    Fused, it runs quantised operators in integers; unfused, it runs every node as written.
    """

    def __init__(
        self, model: onnx.ModelProto | Path | bytes, *, fused: bool = True, exact: bool = True
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        if exact:
            # Without this its u8 x s8 kernels saturate on AVX2. With it they are much slower.
            options.add_session_config_entry("session.x64quantprecision", "1")
        if not fused:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        self._session = onnxruntime.InferenceSession(
            source, options, providers=["CPUExecutionProvider"]
        )

    def run(self, feeds: Feeds) -> list[Array]:
        return list(self._session.run(None, feeds))

    def run_by_name(self, feeds: Feeds) -> Feeds:
        names = (output.name for output in self._session.get_outputs())
        return dict(zip(names, self.run(feeds), strict=True))

    def input_shapes(self) -> dict[str, list[int | str]]:
        """As declared: an open extent is its symbol."""
        return {each.name: each.shape for each in self._session.get_inputs()}


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Those that a run must be given. An input that has an initialiser is a constant."""
    constants = {tensor.name for tensor in graph.initializer}
    return [each for each in graph.input if each.name not in constants]


def with_outputs(model: onnx.ModelProto, names: Iterable[str]) -> onnx.ModelProto:
    """A copy that gives those tensors instead of its own outputs."""
    changed = onnx.ModelProto()
    changed.CopyFrom(model)
    del changed.graph.output[:]
    changed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return changed


class _Calibration:
    def __init__(self, samples: Iterable[Feeds]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Feeds | None:
        return next(self._samples, None)


@contextlib.contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser advises its optional pre-processing on the root logger at every call."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _quantised_type(signed: bool, bits: int) -> quantization.QuantType:
    return quantization.QuantType[f"Q{'' if signed else 'U'}Int{bits}"]


def _save_entropy_ranges(model: Path, samples: Iterable[Feeds], destination: Path) -> None:
    """Left to itself the quantiser takes as many bins as steps, and so never clips."""
    calibrator = quantization.create_calibrator(
        model,
        augmented_model_path=str(destination.with_suffix(".onnx")),
        calibrate_method=CALIBRATION_METHODS["entropy"],
        extra_options={"num_bins": 2048, "num_quantized_bins": 256},
    )
    calibrator.collect_data(_Calibration(samples))
    quantization.save_tensors_data(calibrator.compute_data(), destination)


def quantise(
    model: onnx.ModelProto,
    calibration: Iterable[Feeds],
    *,
    per_channel: bool = True,
    signed_activations: bool = False,
    signed_weights: bool = True,
    operators: Sequence[str] | None = None,
    as_operators: bool = False,
    activation_bits: int = 8,
    weight_bits: int = 8,
    microsoft_operators: bool = False,
    method: str = "minmax",
    percentile: float | None = None,
    float_nodes: Sequence[str] = (),
) -> onnx.ModelProto:
    """Returns `model` in QDQ or QOperator form. Any not in `operators` stay float."""
    with tempfile.TemporaryDirectory() as folder:
        source, destination = Path(folder) / "float.onnx", Path(folder) / "int8.onnx"
        onnx.save(model, source)
        ranges = Path(folder) / "ranges.json" if method == "entropy" else None
        if ranges:
            _save_entropy_ranges(source, calibration, ranges)
        with _without_advice():
            quantization.quantize_static(
                source,
                destination,
                _Calibration(calibration),
                quant_format=quantization.QuantFormat["QOperator" if as_operators else "QDQ"],
                per_channel=per_channel,
                activation_type=_quantised_type(signed_activations, activation_bits),
                weight_type=_quantised_type(signed_weights, weight_bits),
                op_types_to_quantize=operators,
                nodes_to_exclude=list(float_nodes),
                calibrate_method=CALIBRATION_METHODS[method],
                calibration_cache_path=ranges,
                extra_options={"UseQDQContribOps": microsoft_operators}
                | ({"CalibPercentile": percentile} if percentile else {}),
            )
        return onnx.load(destination)


def quantise_dynamically(model: onnx.ModelProto) -> onnx.ModelProto:
    """With 8-bit weights, and activations that are quantised as the model runs."""
    with tempfile.TemporaryDirectory() as folder:
        source, destination = Path(folder) / "float.onnx", Path(folder) / "int8.onnx"
        onnx.save(model, source)
        with _without_advice():
            quantization.quantize_dynamic(source, destination, per_channel=True)
        return onnx.load(destination)


def relative_l2(actual: Array, expected: Array) -> float:
    """|actual - expected| / |expected|; infinite if either holds a NaN."""
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {actual.shape}, but {expected.shape} is expected")
    error = float(np.linalg.norm(actual.astype(np.float64) - expected.astype(np.float64)))
    size = float(np.linalg.norm(expected.astype(np.float64)))
    if error == 0:
        return 0.0
    return error / size if size > 0 and np.isfinite(error) else float("inf")
