"""The extension that python/bindings.cpp defines."""

import enum
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

version: str

class DataType(enum.Enum):
    u8 = 0
    i8 = 1
    u16 = 2
    i16 = 3
    u32 = 4
    i32 = 5
    u64 = 6
    i64 = 7
    f16 = 8
    bf16 = 9
    f32 = 10
    mask = 11

class Purpose(enum.Enum):
    run = 0
    estimate = 2

_Tensor: TypeAlias = tuple[DataType, Sequence[int], npt.NDArray[np.uint8]]
_Options: TypeAlias = Mapping[str, Sequence[str]]

class Call:
    """One call into the library, which another thread may stop."""

    @property
    def log(self) -> str: ...
    def stop(self) -> None: ...

class Contents:
    """A model's bytes, which its programs share."""

    def __init__(self, contents: bytes, /) -> None: ...

class TensorInfo:
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> DataType: ...
    @property
    def shape(self) -> list[int]: ...

class Report:
    def text(self) -> str: ...
    def json(self) -> str: ...
    def html(self) -> str: ...

class Result:
    @property
    def cycles(self) -> int: ...
    @property
    def passed(self) -> bool: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def report(self) -> Report: ...
    def take_outputs(self) -> dict[str, _Tensor]: ...

class Session:
    @property
    def inputs(self) -> list[TensorInfo]: ...
    @property
    def outputs(self) -> list[TensorInfo]: ...
    def run(self, call: Call, inputs: Mapping[str, _Tensor], /) -> Result: ...
    def estimate(self, call: Call, /) -> Result: ...
    def save(self, path: str, /) -> None: ...

def load(
    call: Call,
    path: str,
    contents: Contents | None,
    options: _Options,
    inputs: Mapping[str, _Tensor],
    purpose: Purpose,
    timeline: bool,
) -> Session: ...
def survey(
    call: Call,
    path: str,
    contents: bytes,
    options: _Options,
    shapes: Mapping[str, Sequence[int]],
    /,
) -> list[TensorInfo]:
    """Imports a model without its inputs' values, and gives the type and shape of each tensor."""

def check_options(options: _Options, /) -> None: ...
def operators() -> list[str]:
    """Those that the importer knows, with the domain before any that are not ONNX's own."""

def option_kinds() -> dict[str, str]:
    """For each of a session's options: "flag", "value" or "list"."""
