"""Bad input ends with status 2, and a stuck device with 3; the message names the cause."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder
from regression.runner import EXAMPLE, executable
from regression.tests.helpers import assemble


def assert_refused(done, *words, status=2):
    assert done.returncode == status, done.stderr
    for word in words:
        assert word.lower() in done.stderr.lower()


@pytest.mark.parametrize("command", ["run", "estimate", "inspect"])
def test_missing_file(vnpu, tmp_path, command):
    assert_refused(vnpu.call(command, tmp_path / "absent.onnx"), "absent.onnx")


NOT_MODELS = {
    "empty": lambda: b"",
    "text": lambda: b"name,value\nwidth,3\n",
    "noise": lambda: np.random.default_rng(0).bytes(4096),
    "first_bytes": lambda: EXAMPLE.read_bytes()[:100],
    "first_half": lambda: EXAMPLE.read_bytes()[: EXAMPLE.stat().st_size // 2],
}


@pytest.mark.parametrize("name", NOT_MODELS)
def test_truncated_or_foreign_file_leaves_no_program(vnpu, model_file, tmp_path, name):
    model_file.write_bytes(NOT_MODELS[name]())
    assert_refused(vnpu.call("run", model_file), model_file.name)
    assert_refused(vnpu.call("compile", model_file, "-o", tmp_path / "out.vnpu"), model_file.name)
    assert not (tmp_path / "out.vnpu").exists()


def test_truncated_weight_file(vnpu, network, model_file):
    network.save(model_file, weights_file="weights.bin")
    weights = model_file.with_name("weights.bin")
    weights.write_bytes(weights.read_bytes()[:-100])
    assert_refused(vnpu.call("run", model_file), "weights.bin")


@pytest.mark.parametrize("shape", [(1, 3, 31, 32), (1, 32, 32, 3)])
def test_wrong_input_shape_is_shown_beside_the_right_one(vnpu, tmp_path, shape):
    np.save(tmp_path / "x.npy", np.zeros(shape, np.float32))
    done = vnpu.call("run", EXAMPLE, "--input", f"x={tmp_path / 'x.npy'}")
    assert_refused(done)
    for extents in (shape, (1, 3, 32, 32)):
        assert re.search(r"\D{1,3}".join(map(str, extents)), done.stderr)


def test_unknown_input_name(vnpu, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((1, 3, 32, 32), np.float32))
    assert_refused(vnpu.call("run", EXAMPLE, "--input", f"picture={tmp_path / 'x.npy'}"), "picture")


BAD_OPTIONS = [
    ("--set", "vtcm.sise=1MiB", ["vtcm.sise"]),
    ("--set", "vtcm.size=plenty", ["plenty"]),
    ("--set", "vtcm.size=0", ["vtcm.size"]),
    ("--set", "vtcm.usable=1GiB", ["vtcm.usable"]),
    ("--set", "ddr.channels=0", ["ddr.channels"]),
    ("--set", "matrix.rows=-32", ["matrix.rows"]),
    ("--target", "sm9999", ["sm9999", "sm8650"]),
    ("--mode", "quick", ["quick"]),
    ("--precision", "fp8", ["fp8"]),
    ("--input", "x=absent.npy", ["absent.npy"]),
]


@pytest.mark.parametrize(("option", "value", "words"), BAD_OPTIONS)
def test_bad_option(vnpu, option, value, words):
    assert_refused(vnpu.call("run", EXAMPLE, option, value), *words)


def test_unsupported_operators_are_listed_at_once_by_node(vnpu, model_file):
    g = GraphBuilder()
    case = g.finish(g.relu(g.relu(g.relu(g.relu(g.input(4, 4))))))
    case.model.opset_import.add(domain="com.example", version=1)
    for index, operator in ((0, "Frobnicate"), (2, "Twiddle"), (3, "Frobnicate")):
        node = case.model.graph.node[index]
        node.domain, node.op_type, node.name = "com.example", operator, f"custom_{index}"
    done = vnpu.call("run", case.save(model_file))
    assert_refused(done, "Frobnicate", "Twiddle", "custom_0", "custom_2", "custom_3")
    assert "Relu_1" not in done.stderr


@pytest.mark.parametrize(
    ("options", "word"),
    [(["--target", "edge16"], "vtcm"), (["--set", "vector.units=2"], "vector")],
)
def test_a_program_for_other_hardware(vnpu, program, options, word):
    assert_refused(vnpu.call("run", program, *options), word)


def test_truncated_program(vnpu, program):
    program.write_bytes(program.read_bytes()[:-1000])
    assert_refused(vnpu.call("run", program), program.name)


def test_corrupt_program(vnpu, program):
    data = bytearray(program.read_bytes())
    data[len(data) // 2] ^= 1
    program.write_bytes(data)
    assert_refused(vnpu.call("run", program), "checksum")


def test_a_stuck_device_names_each_engine_and_what_it_waits_for(vnpu):
    text = "wait engine=matrix counter=7 value=4321\nwait engine=dma counter=9 value=8765\nend\n"
    program = assemble(vnpu, text)
    done = vnpu.call("run", program)
    done.stderr = done.stderr.replace(",", "")
    assert_refused(done, "matrix", "4321", "dma", "8765", status=3)


@pytest.mark.parametrize(
    ("command", "option"), [("compile", "-o"), ("estimate", "--json"), ("run", "--vcd")]
)
def test_an_output_may_not_replace_the_model(vnpu, model_file, command, option):
    model_file.write_bytes(EXAMPLE.read_bytes())
    another_name = f"{model_file.parent}/./{model_file.name}"
    assert_refused(vnpu.call(command, model_file, option, another_name), "overwrite")
    assert model_file.read_bytes() == EXAMPLE.read_bytes()


@pytest.mark.parametrize(
    ("option", "prefix"), [("--input", ""), ("--input", "x="), ("--expect", "y="), ("--target", "")]
)
def test_an_output_may_not_replace_a_file_that_an_option_reads(vnpu, tmp_path, option, prefix):
    precious = tmp_path / "precious"
    precious.write_text("kept")
    done = vnpu.call("run", EXAMPLE, option, f"{prefix}{precious}", "--json", precious)
    assert_refused(done, "overwrite")
    assert precious.read_text() == "kept"


@pytest.mark.parametrize(
    ("command", "option", "suffix", "output"),
    [
        ("generate", "--prompt", "", "--json"),
        ("generate", "--force", "", "--logits"),
        ("boot", "--load", "@0x80000000", "--vcd"),
    ],
)
def test_nor_may_it_replace_tokens_or_a_file_to_load(
    vnpu, tmp_path, command, option, suffix, output
):
    precious = tmp_path / "precious"
    precious.write_text("1 2")
    done = vnpu.call(command, EXAMPLE, option, f"{precious}{suffix}", output, precious)
    assert_refused(done, "overwrite")
    assert precious.read_text() == "1 2"


def test_the_output_folder_may_not_replace_a_golden_file(vnpu, tmp_path):
    vnpu.succeed("run", EXAMPLE, "--output-dir", tmp_path)
    golden = tmp_path / "output_0.npy"
    kept = golden.read_bytes()
    options = ("--seed", "1", "--expect", f"Gemm_13_out={golden}", "--output-dir", tmp_path)
    assert_refused(vnpu.call("run", EXAMPLE, *options), "overwrite")
    assert golden.read_bytes() == kept


def test_a_dash_is_standard_output_or_is_refused(vnpu, program):
    assert "dma.copy" in vnpu.call("disasm", program, "--no-constants", "-o", "-").stdout
    assert_refused(vnpu.call("estimate", program, "--html", "-"), "--html", "standard output")


def test_verify_warns_of_a_target_that_cannot_run_the_program(vnpu, program):
    assert "will not run" in vnpu.call("verify", program, "--target", "edge16").stderr
    assert vnpu.call("verify", program, "--target", "sm8650").stderr == ""


def test_two_outputs_may_share_a_device_but_not_a_file(vnpu, tmp_path):
    done = vnpu.call("estimate", EXAMPLE, "--json", tmp_path / "a", "--html", f"{tmp_path}/./a")
    assert_refused(done, "--json", "--html", "both write")
    vnpu.succeed("estimate", EXAMPLE, "--json", "/dev/null", "--html", "/dev/null")


def test_an_overflow_of_fp16_is_reported(vnpu, model_file):
    g = GraphBuilder()
    case = g.finish(g.matmul(g.matmul(g.input(2, 8), 8), 4))
    feeds = {name: np.full_like(values, 1e6) for name, values in case.feeds.items()}
    case.save(model_file)
    assert "infinite or NaN; fp16 ends" in vnpu.run(model_file, feeds).text
    assert "infinite" not in vnpu.run(model_file, feeds, "--precision", "bf16").text


@pytest.mark.parametrize(
    "command",
    ["--help", "--version", "--completion", "targets", "run MODEL", "debug MODEL -e step", "pack"],
)
def test_a_full_disk_under_standard_output(tmp_path, command):
    (table := tmp_path / "buffers.csv").write_text("id,lower,upper,size\na,0,1,1\n")
    words = [EXAMPLE if word == "MODEL" else word for word in command.split()]
    words += [table, "--capacity=1"] if command == "pack" else []
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [executable(), *words], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert done.returncode == 2
    assert "cannot write to standard output: No space left" in done.stderr
