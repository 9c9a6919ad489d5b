"""What scripts/prove-wheel runs in a fresh environment, beside the results of `vnpu run`."""

import importlib.metadata
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import vnpu

# What manylinux lets a wheel take from the system.
_SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|z|dl|rt|pthread|gcc_s|stdc\+\+))\.so")


def _libraries_from_outside(binary: Path) -> list[str]:
    listing = subprocess.check_output(["/usr/bin/ldd", binary], text=True)
    paths = [Path(path).resolve() for path in re.findall(r"=> (\S+)", listing)]
    outside = [path.name for path in paths if not path.is_relative_to(sys.prefix)]
    return [name for name in outside if not _SYSTEM_LIBRARY.match(name)]


def main() -> None:
    expected = json.loads(Path("expected.json").read_text())
    session = vnpu.Session("model.onnx", target="edge16")
    (output,) = session.run()
    assert output.tobytes() == np.load("expected/output_0.npy").tobytes()
    assert session.report["cycles"] == expected["cycles"]
    assert session.report["layers"] == expected["layers"]

    command = ["vnpu", "run", "model.onnx", "--target", "edge16", "--json", "-"]
    assert json.loads(subprocess.check_output(command))["cycles"] == expected["cycles"]
    (row,) = vnpu.sweep("model.onnx", {"target": ["edge16"]})
    assert row["cycles"] == expected["cycles"]

    package = Path(vnpu.__file__).parent
    for binary in (*package.glob("_core.*.so"), package / "bin/vnpu"):
        assert _libraries_from_outside(binary) == []
    files = {file.name for file in importlib.metadata.files("vnpu") or ()}
    assert {"py.typed", "_core.pyi", "libsystemc", "nanobind", "plotly", "Apache-2.0"} <= files
    assert importlib.metadata.version("vnpu") == vnpu.__version__ == expected["version"]


if __name__ == "__main__":
    main()
