"""NumPy's arrays to and from the library's tensors."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from ._core import DataType
from .errors import InputError

Array = npt.NDArray[Any]
Tensor = tuple[DataType, Sequence[int], npt.NDArray[np.uint8]]

DTYPES: dict[DataType, np.dtype[Any]] = {
    DataType.u8: np.dtype(np.uint8),
    DataType.i8: np.dtype(np.int8),
    DataType.u16: np.dtype(np.uint16),
    DataType.i16: np.dtype(np.int16),
    DataType.u32: np.dtype(np.uint32),
    DataType.i32: np.dtype(np.int32),
    DataType.u64: np.dtype(np.uint64),
    DataType.i64: np.dtype(np.int64),
    DataType.f16: np.dtype(np.float16),
    DataType.bf16: np.dtype(ml_dtypes.bfloat16),
    DataType.f32: np.dtype(np.float32),
    DataType.mask: np.dtype(np.bool_),
}
_TYPES = {dtype: type_ for type_, dtype in DTYPES.items()}


def suits_npu(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype in _TYPES


def input_array(name: str, value: Any) -> Array:
    """In a type that the NPU has. As for an input file, float64 is read as float32."""
    if suits_npu(value):
        return value
    try:
        array = np.asarray(value)
        dtype = array.dtype.newbyteorder("=")
        with np.errstate(over="raise"):
            array = array.astype(np.float32 if dtype == np.float64 else dtype, copy=False)
    except (ValueError, FloatingPointError) as error:
        raise InputError(f"input '{name}' cannot be read as an array: {error}") from None
    if not suits_npu(array):
        raise InputError(f"input '{name}' is of type {array.dtype}, which the NPU does not have")
    return array


def to_tensor(array: Array) -> Tensor:
    return _TYPES[array.dtype], array.shape, array.ravel().view(np.uint8)


def to_array(tensor: Tensor) -> Array:
    type_, shape, data = tensor
    return data.view(DTYPES[type_]).reshape(shape)
