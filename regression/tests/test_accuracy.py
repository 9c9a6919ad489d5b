"""scripts/quantise, the errors that `vnpu accuracy` finds, and values beyond fp16."""

import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle, quantise_dynamically, relative_l2
from regression.runner import ROOT


def network_with_an_outlier():
    """One result of Gemm_2 is vast and has no effect, so 8 bits leave little for the others."""
    g = GraphBuilder()
    first = g.relu(g.gemm(g.input(16, 24), 32))
    gains = np.r_[300, np.ones(31)]
    weights = g.constant(g.random.standard_normal((32, 32)) / 6 * gains)
    second = g.node("Gemm", first, weights)
    ignoring = g.random.standard_normal((32, 20)) / 6 * (gains == 1)[:, None]
    return g.finish(g.gemm(g.node("Tanh", g.node("Gemm", second, g.constant(ignoring))), 10))


@pytest.fixture
def files(tmp_path):
    case = network_with_an_outlier()
    np.save(tmp_path / "x.npy", case.feeds["x"])
    return case, case.save(tmp_path / "float.onnx"), tmp_path / "x.npy", tmp_path / "int8.onnx"


def quantise(*arguments):
    command = [ROOT / "scripts/quantise", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("as_operators", [False, True])
def test_the_layer_that_loses_most_comes_first(vnpu, files, as_operators):
    case, wide, sample, narrow = files
    model = case.quantised(as_operators=as_operators).save(narrow)
    report = vnpu.report("accuracy", model, wide, "--input", f"x={sample}")
    own = {layer["tensor"]: layer["own_error"] for layer in report["layers"]}
    assert list(own.values()) == sorted(own.values(), reverse=True)
    assert report["layers"][0]["name"].startswith("Gemm_3")
    assert own["Relu_1_out"] < 0.05 > own["Gemm_5_out"]  # though the last one's input is far off
    measured = relative_l2(Oracle(model).run(case.feeds)[0], Oracle(wide).run(case.feeds)[0])
    assert report["outputs"][0]["total_error"] == pytest.approx(measured, rel=0.05)


def test_keeping_the_worst_layers_float_mends_the_model(vnpu, files):
    _, wide, sample, narrow = files
    kept = ["--keep-float", "Gemm_2", "--keep-float", "Gemm_3"]
    assert quantise(wide, sample, "-o", narrow, *kept).returncode == 0
    report = vnpu.report("accuracy", narrow, wide, "--input", f"x={sample}")
    assert 0.001 < report["outputs"][0]["total_error"] < 0.04
    assert {"u8", "f16"} <= {layer["type"] for layer in report["layers"]}


def test_a_float_model_is_held_against_itself_in_fp32(vnpu, files):
    errors = {
        precision: vnpu.report("accuracy", files[1], "--precision", precision)["layers"][0]
        for precision in ("fp32", "fp16", "bf16")
    }
    assert errors["fp32"]["own_error"] < 1e-5 < errors["fp16"]["own_error"] < 1e-3
    assert errors["bf16"]["own_error"] > 1e-3


def test_models_that_differ_are_refused(vnpu, files, model_file):
    g = GraphBuilder()
    done = vnpu.call("accuracy", g.finish(g.relu(g.input(16, 25))).save(model_file), files[1])
    assert done.returncode == 2
    assert "of the float model" in done.stderr


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        ([], 50, 60),
        (["--method", "entropy"], 5, 25),
        (["--method", "percentile", "--percentile", "99.9"], 5, 8),
    ],
)
def test_calibration_methods_choose_their_ranges(tmp_path, model_file, options, least, most):
    g = GraphBuilder()
    samples = g.random.standard_normal((200, 64))
    samples[7, 7] = 50
    np.save(tmp_path / "samples.npy", samples)
    g.finish(g.matmul(g.input(1, 64), 4)).save(model_file)
    done = quantise(model_file, tmp_path, "-o", tmp_path / "int8.onnx", *options)
    assert "200 samples" in done.stdout, done.stderr
    constants = onnx.load(tmp_path / "int8.onnx").graph.initializer
    (scale,) = [numpy_helper.to_array(each) for each in constants if each.name == "x_scale"]
    assert least < 255 * scale < most


def test_a_sample_of_another_shape_is_refused(files):
    _, wide, sample, narrow = files
    np.save(sample, np.ones((16, 25)))
    done = quantise(wide, sample, "-o", narrow)
    assert (done.returncode, narrow.exists()) == (2, False)
    assert "input 'x' is 16x24" in done.stderr


def test_a_damaged_sample_or_one_of_another_type_is_named(files):
    _, wide, sample, narrow = files
    np.save(texts := sample.with_name("texts.npy"), ["cat"])
    (damaged := sample.with_name("damaged.npz")).write_bytes(b"PK\3\4")
    assert f"{texts} holds <U3" in quantise(wide, texts, "-o", narrow).stderr
    assert f"{damaged} is not a" in quantise(wide, damaged, "-o", narrow).stderr


def test_a_quantised_mask_is_refused(tmp_path, model_file):
    g = GraphBuilder()
    masked = g.node("Add", g.matmul(g.input(2, 8), 4), g.constant([0, 0, -1e9, -1e9]))
    case = g.finish(g.node("Softmax", masked))
    np.savez(tmp_path / "sample.npz", **case.feeds)
    done = quantise(case.save(model_file), tmp_path, "-o", tmp_path / "int8.onnx")
    assert done.returncode == 2
    assert "attention mask" in done.stderr


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_masks_saturate_and_are_reported(vnpu, model_file, precision):
    """The second row is hidden whole, which infinities would turn into NaN."""
    g = GraphBuilder()
    hidden = g.input(2, 1, 4, values=np.float32([0, 0, 1, 1, 1, 1, 1, 1]))
    mask = g.node("Mul", hidden, g.constant(np.finfo(np.float32).min))
    scores = g.node("Sub", g.matmul(g.input(2, 3, 8), 4), g.constant(40))
    case = g.finish(g.matmul(g.node("Softmax", g.node("Add", scores, mask)), 5))
    run = vnpu.run(case.save(model_file), case.feeds, "--check", "--precision", precision)
    error = relative_l2(run.outputs[0], Oracle(case.model).run(case.feeds)[0])
    assert error < (0.02 if precision == "fp16" else 0.1)
    assert run.text.count("the constant -3.40282e+38") == 1


def test_dynamic_scales_too_small_for_fp16_stay_wide(vnpu, model_file):
    g = GraphBuilder()
    x = g.input(5, 64, values=g.random.standard_normal((5, 64)).astype(np.float32) / 30)
    model = quantise_dynamically(
        g.finish(g.node("MatMul", x, g.weights(64, 48, fan_in=4096))).model
    )
    onnx.save(model, model_file)
    feeds = g.finish(x).feeds
    run = vnpu.run(model_file, feeds, "--check")
    assert relative_l2(run.outputs[0], Oracle(model).run(feeds)[0]) < 0.001
