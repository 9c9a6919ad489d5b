"""Graphs that the repository keeps compressed, as NAME.onnx.xz."""

import lzma
from pathlib import Path

from regression.files import staged
from regression.runner import ROOT

GATE_GRAPHS = ROOT / "regression/performance/graphs"


def pack(model: bytes, folder: Path, name: str) -> Path:
    """Writes the file `name`, such as top_k.onnx, compressed."""
    destination = folder / f"{name}.xz"
    with staged(destination) as path:
        path.write_bytes(lzma.compress(model))
    return destination


def unpacked(model: Path, folder: Path) -> Path:
    """The model itself, or a copy in `folder` if it is compressed."""
    if model.suffix != ".xz":
        return model
    (folder / model.stem).write_bytes(lzma.decompress(model.read_bytes()))
    return folder / model.stem
