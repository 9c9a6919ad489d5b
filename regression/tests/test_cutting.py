"""A refusal lists all that is wrong and suggests a cut; --from and --to make that cut."""

import pickle
import shlex
import zipfile

import numpy as np
import onnx
import pytest

from regression.oracle import Oracle
from regression.runner import ROOT
from regression.text_models import parse

WEIGHTS = "float[3,3] w = {1,2,3,-1,0,1,2,-2,1}"
CHAIN = f"""(float[2,3] x, float[3] b) => (float y) <{WEIGHTS}> {{
    [first] p = MatMul (x, w)  q = Relu (p)  r = Add (q, b)  s = Shape (x)  y = Reshape (r, s) }}"""
FP32 = ("--precision", "fp32")


def refusal(vnpu, path, *options):
    done = vnpu.call("estimate", path, *options)
    assert done.returncode == 2, done.stderr
    return done.stderr


def suggestion(message):
    return shlex.split(message.partition("runs with:")[2])


def test_every_refused_node_and_open_dimension_is_listed(vnpu, model_file):
    graph = """(float[2,3] x, bool c, float[1,h,w] image, float[1,?] sound)
        => (float a, float b, float d, float e, float f, float g) <float[2,3] known> {
        [custom] known = local.Custom (x)
        [bad_shapes] a = MatMul (known, x)
        [branches] b = If (c) <then_branch = t () => (float[] u) { [in_then] u = local.Inner (x) },
                               else_branch = e () => (float[] v) { [in_else] v = Unique (x) }>
        [unknown_attribute] d = Relu <slope = 1> (b)
        [bad_axis] e = Softmax <axis = 5> (x)
        [fine] f = Relu (image)
        [call] g = local.F (sound) }
        <domain: "local", opset_import: ["local": 1]> F (p) => (q) { [inner] q = local.Deep (p) }"""
    message = refusal(vnpu, parse(18, graph).save(model_file))
    for words in (
        "local.Custom: node 'custom'",
        "MatMul: node 'bad_shapes'",
        "'in_then' in then_branch of 'branches'",
        "'in_else' in else_branch of 'branches'",
        "'unknown_attribute': attribute 'slope'",
        "'bad_axis': axis 5",
        "'call/inner'",
        "--dim h=N --dim w=N --shape sound=...",
    ):
        assert words in message
    assert "'fine'" not in message


def test_shapes_that_follow_the_data_are_listed_inside_branches_too(vnpu):
    message = refusal(vnpu, ROOT / "regression/cases/other/nms_in_if.onnx")
    assert all(name in message for name in ("'nonzero'", "'nms_t'", "'nms_e'"))


def test_a_refused_node_that_no_output_needs_does_no_harm(vnpu, model_file):
    case = parse(18, "(float[3] x) => (float y) { unused = local.Custom (x)  y = Neg (x) }")
    run = vnpu.run(case.save(model_file), case.feeds, *FP32)
    np.testing.assert_array_equal(run.outputs[0], -case.feeds["x"])


def test_a_shape_that_follows_a_product_needs_the_input_and_is_reported(vnpu, model_file):
    graph = f"""(float[1,3] x) => (float y) <{WEIGHTS}> {{
        [head] p = MatMul (x, w)  n = ArgMax <axis = 1, keepdims = 0> (p)
            y = ConstantOfShape (n) }}"""
    path = parse(18, graph).save(model_file)
    message = refusal(vnpu, path)
    assert "follows the data of 'x', through node 'head'" in message
    assert suggestion(message) == ["--to", "n"]
    run = vnpu.run(path, {"x": np.array([[1, 0, 0]], np.float32)})
    assert run.outputs[0].shape == (2,)
    assert "through node 'head', so the compiler ran that part" in run.text


CLASSES = " ".join(
    f"g{i} = Mul (scores, scores)  k{i} = local.Keep (g{i}, boxes)" for i in range(6)
)
SUGGESTIONS = {
    "post_processing": (
        f"(float[2,3] x) => (float y, float z) <{WEIGHTS}>"
        "{ p = MatMul (x, w)  q = Relu (p)  y = local.Custom (q, x)  z = Neg (p) }",
        "--to q --to z",
    ),
    "few_tensors_rather_than_one_for_each_class": (
        f"(float[2,3] x) => (float y) <{WEIGHTS}> {{ p = MatMul (x, w)  scores = Softmax (p)"
        f"  boxes = Exp (p)  {CLASSES}  y = Sum (k0, k1, k2, k3, k4, k5, p) }}",
        "--to p",
    ),
    "preprocessing": (
        f"(float[6] x) => (float y) <{WEIGHTS}, float[2,3] m>"
        "{ a = Abs (x)  m = local.Custom (a)  y = MatMul (m, w) }",
        "--from m",
    ),
    "both": (
        f"(float[6] x) => (float y) <{WEIGHTS}, float[2,3] m>"
        "{ m = local.Custom (x)  p = MatMul (m, w)  y = local.Custom (p) }",
        "--from m --to p",
    ),
    "a_type": (
        f"(double[2,3] x) => (float y) <{WEIGHTS}, float[2,3] m>"
        "{ m = Cast <to = 1> (x)  y = MatMul (m, w) }",
        "--from m",
    ),
    "noise": (
        f"(float[2,3] x) => (float y) <{WEIGHTS}, float[2,3] m>"
        "{ m = RandomNormal <shape = [2,3]> ()  a = Add (x, m)  y = MatMul (a, w) }",
        "--from m",
    ),
    "no_sequence_is_cut": (
        "(float[2,3] x) => (float y)"
        "{ r = Relu (x)  s = SplitToSequence (r)  y = local.Custom (s) }",
        "--to r",
    ),
    "a_name_that_needs_quotes": (
        '(float[2,3] x) => (float y) { "it\'s (a)" = Relu (x)  y = local.Custom ("it\'s (a)") }',
        '--to "it\'s (a)"',
    ),
}


@pytest.mark.parametrize("name", SUGGESTIONS)
def test_the_suggested_cut_runs(vnpu, model_file, name):
    graph, expected = SUGGESTIONS[name]
    cut = suggestion(refusal(vnpu, parse(18, graph).save(model_file)))
    assert cut == shlex.split(expected)
    vnpu.succeed("run", model_file, "--check", *cut)


def test_two_halves_make_the_whole(vnpu, model_file):
    case = parse(18, CHAIN)
    first = vnpu.run(case.save(model_file), case.feeds, "--to", "q", "--to", "p", *FP32)
    assert "does not need input 'b'" in first.text
    np.testing.assert_array_equal(first.outputs[0], np.maximum(first.outputs[1], 0))
    feeds = {"q": first.outputs[0], "b": case.feeds["b"]}
    second = vnpu.run(model_file, feeds, "--from", "q", "--check", *FP32)
    assert "also reads input 'b'" in second.text
    assert "random" not in second.text  # x gives only its shape
    np.testing.assert_allclose(second.outputs[0], Oracle(case.model).run(case.feeds)[0], atol=1e-5)


def test_a_cut_behind_an_unknown_shape_needs_it_given(vnpu, model_file):
    graph = f"(float[1,n] x) => (float y) <{WEIGHTS}> {{ m = local.Custom (x)  y = MatMul (m, w) }}"
    case = parse(18, graph)
    assert suggestion(refusal(vnpu, case.save(model_file))) == ["--from", "m", "--shape", "m=..."]
    assert "--shape m=..." in refusal(vnpu, model_file, "--from", "m")
    vnpu.succeed("estimate", model_file, "--from", "m", "--shape", "m=4x3")
    run = vnpu.run(model_file, {"m": np.eye(3, dtype=np.float32)}, "--from", "m")
    np.testing.assert_array_equal(
        run.outputs[0], onnx.numpy_helper.to_array(case.model.graph.initializer[0])
    )


def test_each_subcommand_that_compiles_cuts(vnpu, model_file, tmp_path):
    parse(18, "(float[2,3] x) => (float y) { r = Exp (x)  y = local.Custom (r) }").save(model_file)
    program = tmp_path / "cut.vnpu"
    vnpu.succeed("compile", model_file, "--to", "r", "-o", program)
    assert [each["name"] for each in vnpu.report("inspect", program)["program"]["outputs"]] == ["r"]
    vnpu.succeed("accuracy", model_file, "--to", "r")
    vnpu.succeed("sweep", model_file, "--to", "r", "--vary", "ddr.channels=1,2")
    assert "already compiled" in refusal(vnpu, program, "--to", "r")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--to", "pp"], "did you mean 'p'"),
        (["--from", "first"], "is a node; its outputs are: p"),
        (["--from", "q", "--shape", "q=4x3"], "make it 2x3, not 4x3"),
    ],
)
def test_a_bad_cut(vnpu, model_file, options, complaint):
    assert complaint in refusal(vnpu, parse(18, CHAIN).save(model_file), *options)


def write_archive(path, member, text):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, text)


FOREIGN = {
    "TFLite": (b"\x1c\0\0\0TFL3" + bytes(40), "tf2onnx"),
    "GGUF": (b"GGUF\3\0\0\0" + bytes(40), "optimum-cli"),
    "safetensors": (b'\x10\0\0\0\0\0\0\0{"w":{"shape":[', "optimum-cli"),
    "TensorFlow": (b"\n\x10\n\x01x\x12\x0bPlaceholder", "tf2onnx"),
    "HDF5": (b"\x89HDF\r\n\x1a\n" + bytes(40), "model.export"),
    "pickle": (pickle.dumps({"weight": 1}, protocol=2), "torch.onnx.export"),
    "Git LFS": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "PyTorch": (("model/data.pkl", "."), "torch.onnx.export"),
    "Keras": (("metadata.json", '{"keras_version": "3.0"}'), "model.export"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_format_is_recognised(vnpu, model_file, name):
    contents, advice = FOREIGN[name]
    if isinstance(contents, bytes):
        model_file.write_bytes(contents)
    else:
        write_archive(model_file, *contents)
    message = refusal(vnpu, model_file)
    assert name in message
    assert advice in message


def test_a_file_too_large_for_a_model_is_recognised_too(vnpu, model_file):
    with model_file.open("wb") as file:
        file.write(FOREIGN["GGUF"][0])
        file.truncate(3 << 30)
    assert "GGUF" in refusal(vnpu, model_file)
