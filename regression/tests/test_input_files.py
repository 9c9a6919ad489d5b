"""Tensor files as NumPy and ONNX really write them."""

import numpy as np
import pytest
from onnx import numpy_helper

from regression.runner import ROOT

EXAMPLE = ROOT / "examples/small_cnn.int8.onnx"
IMAGE = np.random.default_rng(0).standard_normal((1, 3, 32, 32)).astype(np.float32)

WRITERS = {
    "fortran.npy": lambda file: np.save(file, np.asfortranarray(IMAGE)),
    "big_endian.npy": lambda file: np.save(file, IMAGE.astype(">f4")),
    "float64.npy": lambda file: np.save(file, np.asfortranarray(IMAGE.astype(">f8"))),
    "no_batch.npy": lambda file: np.save(file, IMAGE[0]),
    "version_3.npy": lambda file: np.lib.format.write_array(file, IMAGE, version=(3, 0)),
    "tensor.pb": lambda file: file.write(numpy_helper.from_array(IMAGE).SerializeToString()),
    "café au lait.raw": lambda file: file.write(IMAGE.tobytes()),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_of_an_input_gives_the_same_output(vnpu, tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        WRITERS[name](file)
    run = vnpu.run(EXAMPLE, {}, "--input", f"x={tmp_path / name}")
    assert run.output_bytes == vnpu.run(EXAMPLE, {"x": IMAGE}).output_bytes
    assert run.output_bytes != vnpu.run(EXAMPLE, {}).output_bytes


def test_nhwc_for_nchw_is_named(vnpu, tmp_path):
    np.save(tmp_path / "x.npy", IMAGE.transpose(0, 2, 3, 1))
    done = vnpu.call("run", EXAMPLE, "--input", f"x={tmp_path / 'x.npy'}")
    assert done.returncode == 2
    assert "NHWC" in done.stderr.replace(str(tmp_path), "")
