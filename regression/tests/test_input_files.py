"""Files as NumPy, ONNX, editors and spreadsheets really write them."""

import numpy as np
import pytest
from onnx import numpy_helper

from regression.graph_builder import GraphBuilder
from regression.runner import EXAMPLE, ROOT

IMAGE = np.random.default_rng(0).standard_normal((1, 3, 32, 32)).astype(np.float32)

WRITERS = {
    "fortran.npy": lambda file: np.save(file, np.asfortranarray(IMAGE)),
    "big_endian.npy": lambda file: np.save(file, IMAGE.astype(">f4")),
    "float64.npy": lambda file: np.save(file, np.asfortranarray(IMAGE.astype(">f8"))),
    "no_batch.npy": lambda file: np.save(file, IMAGE[0]),
    "version_2.npy": lambda file: np.lib.format.write_array(file, IMAGE, version=(2, 0)),
    "version_3.npy": lambda file: np.lib.format.write_array(file, IMAGE, version=(3, 0)),
    "unnamed.npz": lambda file: np.savez(file, IMAGE),
    "SEVERAL.NPZ": lambda file: np.savez_compressed(file, label=[3], x=IMAGE.astype(float)),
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


def test_inputs_with_awkward_names_come_from_files_or_one_archive(vnpu, tmp_path):
    g = GraphBuilder()
    case = g.finish(g.node("Sub", g.input(2, 3), g.input(2, 3)))
    names = ["/encoder/in:0", "mask = a b"]
    for index, name in enumerate(names):
        case.model.graph.input[index].name = case.model.graph.node[0].input[index] = name
    model = case.save(tmp_path / "modèle à moi.onnx")
    feeds = dict(zip(names, np.arange(12, dtype=np.int64).reshape(2, 2, 3) ** 2, strict=True))
    np.savez(archive := tmp_path / "all = données.npz", **feeds)
    for run in (vnpu.run(model, feeds), vnpu.run(model, {}, "--input", archive)):
        assert np.array_equal(run.outputs[0], feeds[names[0]] - feeds[names[1]])


@pytest.mark.parametrize(
    ("arrays", "kept", "cause"),
    [
        ({"y": IMAGE, "z": IMAGE}, None, "none is named 'x': y, z"),
        ({"x": IMAGE}, 1000, "truncated"),
        ({"x": np.array([{}])}, None, "element type '|O' is not supported"),
    ],
)
def test_a_bad_archive_names_its_cause(vnpu, tmp_path, arrays, kept, cause):
    np.savez(archive := tmp_path / "inputs.npz", **arrays)
    archive.write_bytes(archive.read_bytes()[:kept])
    done = vnpu.call("run", EXAMPLE, "--input", f"x={archive}")
    assert done.returncode == 2
    assert cause in done.stderr


# A sample, and the command that reads it as FILE and prints its result.
TEXT_FILES = {
    "chip.toml": ('base = "edge16"\n[vtcm]\nsize = "3 MiB"\n', "targets FILE"),
    "buffers.csv": ("id,lower,upper,size\na,0,4,8\nb,3,6,16\n", "pack FILE --capacity 24"),
    "dram.trace": ("# two lines\n0xa0 READ\n0x20000 WRITE\n", "dram FILE"),
    "product.s": ((ROOT / "examples/assembly/product.s").read_text(), "asm FILE -o /dev/stdout"),
    "debug.script": ("step 1us\nread id.magic\n", "debug MODEL --script FILE"),
}


@pytest.mark.parametrize("name", TEXT_FILES)
def test_text_is_read_alike_however_it_was_saved(vnpu, tmp_path, name):
    text, command = TEXT_FILES[name]
    file = tmp_path / name
    arguments = [{"FILE": file, "MODEL": EXAMPLE}.get(word, word) for word in command.split()]
    file.write_text(text)
    expected = vnpu.succeed(*arguments)
    assert expected
    for ending in ("\r\n", "\r", " \n\n"):
        file.write_bytes(text.replace("\n", ending).encode("utf-8-sig"))
        assert vnpu.succeed(*arguments) == expected
    file.write_text(text, encoding="utf-16")
    done = vnpu.call(*arguments)
    assert done.returncode == 2
    assert "UTF-16" in done.stderr
