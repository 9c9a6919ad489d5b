"""Calibrates a float ONNX model on sample inputs, and writes it in QDQ form."""

import argparse
import contextlib
import difflib
import io
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from regression.files import staged
from regression.oracle import CALIBRATION_METHODS, Array, Feeds, fed_inputs, quantise

_FIRST_OPSET_WITH_CHANNEL_SCALES = 13
_FIRST_OPSET_WITH_4_AND_16_BITS = 21
_COARSEST_STEP = 1e4  # a mask of -1e9 needs more, even in 16 bits


class Refusal(Exception):
    """The user's files or options cannot be used."""


def _load_model(path: Path, least_opset: int) -> onnx.ModelProto:
    """Nodes without a name get the one that vnpu's reports use."""
    try:
        model = onnx.load(path, format="protobuf")
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise Refusal(f"{path} is not an ONNX model, or it is incomplete: {error}") from error
    opsets = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    if not opsets or not model.graph.node:
        raise Refusal(f"{path} is not an ONNX model, or it is incomplete")
    if any("Quantize" in node.op_type for node in model.graph.node):
        raise Refusal(f"{path} is already quantised")
    for position, node in enumerate(model.graph.node):
        node.name = node.name or f"{node.op_type}_{position}"
    if opsets[0] < least_opset:
        model = onnx.version_converter.convert_version(model, least_opset)
    return model


def _require_known(names: list[str], known: set[str], what: str) -> None:
    for name in names:
        if name not in known:
            guesses = difflib.get_close_matches(name, sorted(known), 1)
            hint = f"; did you mean '{guesses[0]}'?" if guesses else ""
            raise Refusal(f"the model has no {what} '{name}'{hint}")


def _read_arrays(path: Path, names: list[str]) -> Feeds:
    try:
        loaded = np.load(path, allow_pickle=False)
        arrays = {names[0]: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Refusal(f"{path} is not a .npy or .npz file of numbers") from error
    if len(names) == len(arrays) == 1:
        return dict(zip(names, arrays.values(), strict=True))
    if missing := [name for name in names if name not in arrays]:
        raise Refusal(f"{path} has no array '{missing[0]}'; give a .npz with one for each input")
    return {name: arrays[name] for name in names}


def _batches(path: Path, values: Array, declared: onnx.ValueInfoProto) -> list[Array]:
    """An array may lack the batch axis, or stack several samples along it."""
    kind = declared.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
    if not np.can_cast(values.dtype, dtype, "same_kind"):
        raise Refusal(f"{path} holds {values.dtype}, but input '{declared.name}' is {dtype}")
    values = values.astype(dtype)
    if not np.isfinite(values).all():
        raise Refusal(f"{path} has values that are infinite or NaN")
    if not kind.HasField("shape"):
        return [values]
    shape = [max(axis.dim_value, 0) for axis in kind.shape.dim]  # 0 where it is open
    stack = values[None] if values.ndim == len(shape) - 1 else values
    if stack.ndim == len(shape) == 0:
        return [stack]
    if stack.ndim == len(shape) and stack.size > 0:
        batch = shape[0] or 1
        extents = zip(shape[1:], stack.shape[1:], strict=True)
        if len(stack) % batch == 0 and all(wanted in (0, given) for wanted, given in extents):
            return np.split(stack, len(stack) // batch)
    wanted = "x".join(str(extent or "?") for extent in shape)
    raise Refusal(f"{path} has shape {values.shape}, but input '{declared.name}' is {wanted}")


def _samples(paths: list[Path], model: onnx.ModelProto) -> Iterator[Feeds]:
    inputs = {each.name: each for each in fed_inputs(model.graph)}
    for given in paths:
        files = sorted(given.glob("*.np[yz]")) if given.is_dir() else [given]
        if not files:
            raise Refusal(f"{given} has no .npy or .npz file")
        for path in files:
            arrays = _read_arrays(path, list(inputs))
            columns = [_batches(path, arrays[name], inputs[name]) for name in inputs]
            if len({len(column) for column in columns}) > 1:
                raise Refusal(f"the arrays of {path} hold different numbers of samples")
            yield from (dict(zip(inputs, row, strict=True)) for row in zip(*columns, strict=True))


def _require_usable_scales(model: onnx.ModelProto) -> None:
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "QuantizeLinear":
            step = numpy_helper.to_array(constants[node.input[1]]).max()
            if not step < _COARSEST_STEP:
                raise Refusal(
                    f"tensor '{node.input[0]}' would get steps of {step:g}; it probably holds an "
                    "attention mask, so try --operators Conv,Gemm,MatMul"
                )


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/quantise", description=__doc__)
    add = parser.add_argument
    add("model", type=Path, help="the float model")
    add("samples", type=Path, nargs="+", help=".npy or .npz files, or folders of them")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the model to write")
    add("--method", choices=CALIBRATION_METHODS, default="minmax", help="default: %(default)s")
    add("--percentile", type=float, metavar="P", help="for that method; default: 99.999")
    add("--activation-bits", type=int, choices=(8, 16), default=8, help="default: %(default)s")
    add("--weight-bits", type=int, choices=(4, 8), default=8, help="default: %(default)s")
    add("--operators", metavar="TYPE,...", help="quantise only these, such as Conv,Gemm,MatMul")
    add("--keep-float", action="append", default=[], metavar="NODE", help="may be repeated")
    arguments = parser.parse_args()
    if arguments.percentile is not None and arguments.method != "percentile":
        parser.error("--percentile needs --method percentile")
    if arguments.percentile is not None and not 50 < arguments.percentile <= 100:
        parser.error("--percentile must be above 50 and at most 100")
    return arguments


def _quantise_file(arguments: argparse.Namespace) -> None:
    if arguments.output.exists() and arguments.output.samefile(arguments.model):
        raise Refusal(f"-o would overwrite {arguments.model}; name another file")
    is_8_bit = arguments.activation_bits == arguments.weight_bits == 8
    model = _load_model(
        arguments.model,
        _FIRST_OPSET_WITH_CHANNEL_SCALES if is_8_bit else _FIRST_OPSET_WITH_4_AND_16_BITS,
    )
    operators = arguments.operators.split(",") if arguments.operators else []
    _require_known(arguments.keep_float, {node.name for node in model.graph.node}, "node")
    types = {node.op_type for node in model.graph.node}
    _require_known(operators, types | {each.name for each in onnx.defs.get_all_schemas()}, "type")
    samples = list(_samples(arguments.samples, model))
    # The calibrators comment on each step, and warn of the masks that are refused below.
    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        quantised = quantise(
            model,
            samples,
            operators=operators or None,
            activation_bits=arguments.activation_bits,
            weight_bits=arguments.weight_bits,
            method=arguments.method,
            percentile=arguments.percentile,
            float_nodes=arguments.keep_float,
        )
    count = sum(node.op_type == "QuantizeLinear" for node in quantised.graph.node)
    if count == 0:
        raise Refusal("the options leave nothing to quantise")
    _require_usable_scales(quantised)
    with staged(arguments.output) as path:
        path.write_bytes(quantised.SerializeToString())
    print(f"{arguments.output}: {count} tensors quantised, from {len(samples)} samples")


def main() -> None:
    arguments = _parse_arguments()
    try:
        _quantise_file(arguments)
    except (Refusal, OSError) as error:
        cause = str(error)
    except Exception as error:  # onnx and onnxruntime refuse a model with many classes of their own
        cause = f"{arguments.model} cannot be quantised: {type(error).__name__}: {error}"
    else:
        return
    print(f"scripts/quantise: error: {cause}", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
