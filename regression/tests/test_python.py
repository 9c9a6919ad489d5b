"""The Python package against the executable and onnxruntime."""

import copy
import html
import json
import logging
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import psutil
import pytest
from onnx import parser

import vnpu as package
from regression import manual
from regression.graph_builder import GraphBuilder
from regression.language.comparison import continue_with_onnxruntime
from regression.language.encoder_decoder import EncoderDecoder
from regression.language.synthetic import Decoder
from regression.oracle import Oracle
from regression.runner import EXAMPLE, ROOT, build_folder
from vnpu import Session

IMAGE = np.random.default_rng(0).standard_normal((1, 3, 32, 32), np.float32)


def model_of(graph):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {graph}')


SCALED = model_of("g (float[n, m] x) => (float[n, m] y) { y = Add(x, x) }")
UNIQUE = model_of("g (float[n] x) => (float[m] y) { y = Unique(x) }")


def without_host(report):
    return {key: value for key, value in report.items() if key != "host"}


def test_a_run_has_the_bytes_and_the_report_of_the_command(vnpu, tmp_path):
    options = ("--target", "edge16", "--set", "vtcm.size=32KiB", "--iommu", "--timeout", "1s")
    expected = vnpu.run(EXAMPLE, {"x": IMAGE}, *options)
    session = Session(EXAMPLE, target="edge16", set={"vtcm.size": "32KiB"}, iommu=True, timeout=1)
    for _ in range(2):
        assert [each.tobytes() for each in session.run(None, {"x": IMAGE})] == expected.output_bytes
        report = without_host(json.loads(json.dumps(session.report)))
        assert report.pop("options").items() <= expected.report["options"].items()
        assert {**report, "options": expected.report["options"]} == without_host(expected.report)
    assert session.compilations == 1

    session.save(saved := tmp_path / "model.vnpu")
    for program in (saved, saved.read_bytes()):
        loaded = Session(program, target="edge16", set=["vtcm.size=32KiB"])
        assert loaded.run(None, {"x": IMAGE})[0].tobytes() == expected.output_bytes[0]


@pytest.mark.parametrize("model", [onnx.load(EXAMPLE), SCALED], ids=["fixed", "open"])
def test_inputs_and_outputs_are_described_as_by_onnxruntime(model):
    ours, theirs = Session(model), onnxruntime.InferenceSession(model.SerializeToString())
    for side in ("get_inputs", "get_outputs"):
        a, b = ([(x.name, x.type, x.shape) for x in getattr(s, side)()] for s in (ours, theirs))
        assert a == b


def test_new_shapes_are_compiled_once_and_the_file_is_read_once(model_file):
    onnx.save(SCALED, model_file)
    session = Session(model_file, precision="fp32")
    model_file.unlink()
    for shape, compilations in [((2, 3), 1), ((4, 5), 2), ((2, 3), 2), ((4, 5), 2)]:
        x = np.random.default_rng(compilations).standard_normal(shape, np.float32)
        np.testing.assert_array_equal(session.run(["y"], {"x": x})[0], x + x)
        assert session.compilations == compilations


def test_an_input_that_decides_a_shape_is_never_stale():
    session = Session(model_of("g (int32[6] x, int64[2] s) => (int32[?, ?] y) {y = Reshape(x, s)}"))
    for step, shape in enumerate([(2, 3), (3, 2), (2, 3)]):
        x = np.arange(6, dtype=np.int32) + step
        (y,) = session.run(None, {"x": x, "s": np.array(shape)})
        np.testing.assert_array_equal(y, x.reshape(shape), strict=True)
    assert session.compilations == 2


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.uint64, np.float16, ml_dtypes.bfloat16])
def test_arrays_keep_their_type_whatever_their_layout(dtype):
    g = GraphBuilder()
    x = (np.arange(24).reshape(4, 6) % 5).astype(dtype)[::2].T
    case = g.finish(g.node("Transpose", g.input(6, 2, values=x)))
    np.testing.assert_array_equal(Session(case.model).run(None, {"x": x})[0], x.T, strict=True)


def test_lists_doubles_and_big_endian_arrays_are_converted():
    session = Session(SCALED)
    for x in ([[1, 2.5]], np.array([[1, 2.5]]), np.array([[1, 2.5]], ">f4")):
        assert session.run(None, {"x": x})[0].tolist() == [[2, 5]]


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: Session("none.onnx"), package.InputError, "cannot read 'none.onnx'"),
        (lambda: Session(b"text"), package.InputError, "not an ONNX model"),
        (lambda: Session(SCALED, target="edge61"), package.InputError, "edge16"),
        (lambda: Session(SCALED, precison="fp32"), TypeError, "did you mean 'precision'"),
        (lambda: Session(SCALED, check="no"), TypeError, "True or False"),
        (lambda: Session(SCALED).report, package.InputError, "until a run"),
        (lambda: Session(SCALED).run(None, {"x": [["a"]]}), package.InputError, "of type"),
        (lambda: Session(SCALED).run(None, {"x": [[1e300]]}), package.InputError, "overflow"),
        (lambda: Session(EXAMPLE).run(None, {}), package.InputError, "not given: x"),
        (lambda: Session(EXAMPLE).run(None, {"y": IMAGE}), package.InputError, "no input 'y'"),
        (lambda: Session(EXAMPLE).run(None, {"x": IMAGE[..., 1:]}), ValueError, "shape"),
        (lambda: Session(EXAMPLE).run(["z"], {"x": IMAGE}), package.InputError, "no output 'z'"),
        (lambda: Session(UNIQUE), package.InputError, "Unique"),
        (lambda: Session(UNIQUE), package.UnsupportedModel, "host_fallback=True"),
        (lambda: Session(EXAMPLE).run({"x": IMAGE}), TypeError, "list of output names"),
        (lambda: Session(EXAMPLE).run(None, [IMAGE]), TypeError, "dictionary of inputs"),
        (lambda: Session(SCALED, mode="timing").run(["y"], {"x": [[1]]}), ValueError, "timing"),
        (lambda: copy.copy(Session(SCALED)), TypeError, "make one in each process"),
        (lambda: package.sweep(EXAMPLE, {"target": ["edge16"]}, a_b=1), TypeError, "option 'a_b'"),
        (lambda: package.sweep(EXAMPLE, {"vtcm.sise": [1]}), package.InputError, "vtcm.size"),
    ],
)
def test_a_mistake_raises_an_exception_that_names_it(action, error, message):
    with pytest.raises(error, match=message):
        action()


def test_a_cut_model_with_open_shapes_gives_each_tensor_asked_for():
    model = model_of("g (float[n] x) => (float[n] y) { a = Neg(x) y = Relu(a) }")
    session = Session(model, to=["y", "a"])
    outputs = session.run(None, {"x": np.float32([1, -2])})
    assert [each.tolist() for each in outputs] == [[0, 2], [-1, 2]]
    assert [each.name for each in session.get_outputs()] == ["y", "a"]


def test_outputs_may_repeat_or_be_inputs():
    model = model_of("g (float[n] x) => (float[n] y, float[n] x, float[n] y) { y = Neg(x) }")
    outputs = Session(model).run(None, {"x": np.float32([1])})
    assert [each.item() for each in outputs] == [-1, 1, -1]


def test_a_fault_leaves_every_session_usable_and_prints_nothing(capfd, caplog):
    healthy = Session(EXAMPLE)
    (expected,) = healthy.run()
    faulty = Session(EXAMPLE, inject="bus-error,at=3")
    for _ in range(2):
        with caplog.at_level(logging.INFO, "vnpu"), pytest.raises(package.DeviceFailure):
            faulty.run()
        assert healthy.run()[0].tobytes() == expected.tobytes()
    assert "bus-error" in caplog.text
    assert capfd.readouterr() == ("", "")


def test_a_failed_check_raises_with_its_report(tmp_path):
    np.save(golden := tmp_path / "y.npy", np.full((1, 1), 2, np.float32))
    session = Session(SCALED, expect={"y": golden})
    session.run(None, {"x": [[1.0]]})
    with pytest.raises(package.CheckFailed) as failure:
        session.run(None, {"x": [[3.0]]})
    assert failure.value.report["expect"]["passed"] is session.report["expect"]["passed"] is False


def test_an_overflow_is_the_warning_that_the_command_gives(vnpu, model_file):
    model = model_of("g (float[n, 4] x) => (float[n, 4] y) { a = Exp(x)  y = MatMul(a, a) }")
    onnx.save(model, model_file)
    feed = {"x": np.full((4, 4), 20, np.float32)}
    with pytest.warns(package.CheckerWarning) as caught:
        Session(model).run(None, feed)
    assert [str(each.message) for each in caught] == vnpu.run(model_file, feed).report["warnings"]
    assert caught[0].filename == __file__


def test_the_report_is_rows_text_and_a_page():
    session = Session(EXAMPLE, mode="timing", what_if=True, timeline=True)
    assert session.run() == []
    report = session.report
    assert sum(row["cycles"] for row in report.layers) == report["cycles"]
    assert report.layers[0]["roofline.cycles"] == report["layers"][0]["roofline"]["cycles"]
    assert not any(isinstance(value, dict) for row in report.layers for value in row.values())
    assert any("what_if" in finding for finding in report["diagnosis"])
    assert f"{report['cycles']:,}" in str(report)
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', report._repr_html_())[1]) == report.html()
    assert copy.deepcopy(report) == report


def test_estimates_are_those_of_the_command(vnpu):
    expected = vnpu.report("estimate", EXAMPLE, "--target", "edge16")["estimate"]
    assert package.estimate(EXAMPLE, target="edge16")["estimate"] == expected
    assert Session(onnx.load(EXAMPLE), target="edge16").estimate()["estimate"] == expected
    assert "estimate" not in package.estimate(EXAMPLE, roofline=True)


def test_a_sweep_gives_a_row_for_each_point(vnpu):
    vary = {"ddr.channels": "1..2", "relax_precision": [False], "vtcm.size": ["32KiB", "1MiB"]}
    rows = package.sweep(onnx.load(EXAMPLE), vary, target="edge16")
    assert len(rows) == 4
    settings = ("--set", "ddr.channels=2", "--set", "vtcm.size=32KiB")
    expected = vnpu.report("run", EXAMPLE, "--target", "edge16", *settings)
    (row,) = [each for each in rows if (each["ddr.channels"], each["fits"]) == (2, False)]
    assert (row["cycles"], row["error"]) == (expected["cycles"], None)


def test_commands_take_numpy_scalars_and_keep_the_files_that_are_named(model_file, tmp_path):
    options = {"case_timeout": np.int64(600), "fixed_program": np.False_}
    (row,) = package.sweep(EXAMPLE, {"ddr.channels": [1]}, **options)
    assert row["error"] is None
    model, page = Decoder(layers=1).save(model_file), tmp_path / "page.html"
    report = package.generate(model, [5], max_tokens=1, timeout=np.int64(1), html=page)
    assert page.read_text(encoding="utf-8") == report.html()


def test_generation_gives_the_tokens_of_onnxruntime(model_file):
    prompt = [5, 42, 79]
    model = Decoder().save(model_file)
    report = package.generate(model, np.array(prompt), max_tokens=4, precision="fp32")
    assert report["tokens"] == continue_with_onnxruntime(model, prompt, 4).tokens
    assert "<html" in report.html()


def test_generation_warns_of_an_overflow(tmp_path):
    model = EncoderDecoder("t5", layers=1, encoder_gain=300).save(tmp_path / "export")
    with pytest.warns(package.CheckerWarning) as caught:
        package.generate(model, [5, 42, 79], max_tokens=2)
    assert "'encoder.0.hidden' overflows fp16" in str(caught[0].message)


def test_threads_share_sessions_and_each_sees_its_own_report():
    shared = Session(SCALED, precision="fp32")
    oracle = Oracle(SCALED)

    def work(thread):
        own, rng = Session(EXAMPLE), np.random.default_rng(thread)
        outputs = []
        for step in range(20):
            x = rng.standard_normal((1 + (thread + step) % 3, 50), np.float32)
            np.testing.assert_array_equal(shared.run(None, {"x": x})[0], oracle.run({"x": x})[0])
            outputs.append(own.run(None, {"x": IMAGE * step})[0].tobytes())
            assert shared.report["program"]["inputs"][0]["shape"] == list(x.shape)
        return outputs

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(work, range(2))
    assert shared.compilations == 3
    assert first == second == work(0)


def test_a_thousand_runs_hold_no_memory():
    session, process = Session(SCALED), psutil.Process()
    x = np.ones((64, 64), np.float32)

    def held_after(runs):
        for _ in range(runs):
            session.run(None, {"x": x})
            assert session.report["cycles"] > 0
        # The pages of mapped files are no leak: the kernel drops them and reads them in at will.
        memory = process.memory_info()
        return memory.rss - memory.shared, process.num_fds()

    memory, files = held_after(100)
    later_memory, later_files = held_after(1000)
    assert later_memory - memory < 2**20
    assert later_files == files


# Either would take minutes.
INTERRUPTED = """
import contextlib, sys, vnpu
quick = vnpu.Session(sys.argv[1])
(expected,) = quick.run()
slow = {make}
if slow:  # a run that fails at once must not make the next one look brief
    with contextlib.suppress(vnpu.InputError):
        slow.run(None, {{slow.get_inputs()[0].name: [1.0]}})
try:
    print("ready", flush=True)
    {call}
except KeyboardInterrupt:
    print("interrupted", quick.run()[0].tobytes() == expected.tobytes())
"""


@pytest.mark.parametrize("stage", ["simulating", "compiling"])
def test_ctrl_c_stops_the_work_and_leaves_sessions_usable(model_file, stage):
    g = GraphBuilder()
    if stage == "simulating":
        x = g.input(4096, 4096)
        for _ in range(200):
            x = g.node("MatMul", x, x)
        make, call = "vnpu.Session(sys.argv[2], timeout=1000, threads=1)", "slow.run()"
    else:
        x = g.input(1, 8, 512, 512)
        for _ in range(1500):
            x = g.node("Add", x, g.conv3x3(x, 8))
        make, call = "None", "vnpu.estimate(sys.argv[2], set={'vtcm.size': '128KiB'})"
    g.finish(x).save(model_file)
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED.format(make=make, call=call), EXAMPLE, model_file],
        cwd=build_folder() / "python",
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "interrupted True\n"
        finally:
            process.kill()
    assert process.returncode == 0


@pytest.mark.parametrize("page", ["README.md", "docs/guides/python.md"])
def test_the_python_of_a_page_runs(tmp_path, monkeypatch, page):
    manual.Reader(tmp_path)
    monkeypatch.chdir(tmp_path)
    blocks = [
        each.text for each in manual.blocks((ROOT / page).read_text()) if each.kind == "python"
    ]
    assert blocks
    exec("\n".join(blocks), {"image": IMAGE})


def test_the_stub_of_the_extension_matches_it():
    stub = (ROOT / "python/vnpu/_core.pyi").read_text()
    stated = re.findall(r"^(?:class |def )?([A-Za-z]\w*)[(:]", stub, re.MULTILINE)
    assert sorted(stated) == [name for name in dir(package._core) if not name.startswith("_")]
