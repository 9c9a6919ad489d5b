"""vnpu regress and vnpu diff."""

import json
import os
import re
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from regression.graph_builder import GraphBuilder
from regression.runner import EXAMPLE, executable
from regression.tests.helpers import assemble

HOSTILE_NAMES = ["</script><b>", "=1+1", "a|b `c` [d](e) ]]> \x1b[2J\uffff"]


class Suite:
    def __init__(self, vnpu):
        self.vnpu = vnpu
        self.path = vnpu.folder / "suite.toml"
        self.results = vnpu.folder / "results"
        self.baselines = vnpu.folder / "suite.baselines"
        self.arguments = ["regress", self.path, "--output-dir", self.results]
        shutil.copy(EXAMPLE, vnpu.folder / "cnn.onnx")

    def run(self, *options, text=None):
        if text is not None:
            self.path.write_text(text, encoding="utf-8")
        return self.vnpu.call(*self.arguments, *options)

    def problems(self):
        """From the JUnit file: each case's failure or error, or None."""
        cases = ElementTree.parse(self.results / "junit.xml").iter("testcase")
        return {case.get("name"): case.find("*[@message]") for case in cases}

    def kinds(self):
        return {
            name: None if problem is None else problem.get("type")
            for name, problem in self.problems().items()
        }

    def read(self, name):
        return (self.results / name).read_text(encoding="utf-8")


@pytest.fixture
def suite(vnpu):
    return Suite(vnpu)


def save_report(vnpu, name, *arguments):
    path = vnpu.folder / name
    vnpu.succeed(*arguments, "--json", path)
    return path


def write_program(vnpu, names, loads):
    """Layer by layer, one vector command of 24 + `loads` cycles on edge16."""
    lines = []
    for name in names:
        quoted = "".join(f"\\x{byte:02x}" for byte in name.encode())
        lines.append(f'.layer name="{quoted}"')
    for index, count in enumerate(loads):
        lines += [
            f".span layer={index}",
            "vector.begin\nvector.stream stride=[1,128]\nvector.step primitive=load",
            f"vector.run extent=[128,{count},1,1,1,1]",
        ]
    assemble(vnpu, "\n".join([*lines, "end"]), "--target", "edge16")


def test_models_by_targets_by_options_give_the_same_figures_every_time(suite, vnpu):
    text = """
        models = ["cnn.onnx", { path = "cnn.onnx", name = "a/b", options = "--disable prefetch" }]
        targets = ["sm8650", "edge16"]
        options = { plain = "", slow = ["--set", "ddr.data_rate=800 MT/s"] }
    """
    assert suite.run(text=text).returncode == 1
    assert list(suite.kinds().values()) == ["no baseline"] * 8
    assert suite.run("--update").returncode == 0
    baselines = {path.name: path.read_text() for path in suite.baselines.iterdir()}
    alone = vnpu.report(
        *("run", EXAMPLE, "--target", "edge16", "--disable", "prefetch"),
        *("--set", "ddr.data_rate=800MT/s"),
    )
    assert json.loads(baselines["a%2Fb@edge16@slow.json"])["cycles"] == alone["cycles"]

    outputs = []
    for options in (["--jobs", "1"], ["--jobs", "4", "--update"]):
        done = suite.run(*options)
        assert done.returncode == 0
        outputs.append((done.stdout, suite.read("junit.xml"), suite.read("summary.md")))
    assert outputs[0] == outputs[1]
    assert "8 cases: 8 passed." in outputs[0][0]
    assert {path.name: path.read_text() for path in suite.baselines.iterdir()} == baselines


@pytest.mark.parametrize("slowed", range(len(HOSTILE_NAMES)))
def test_a_slowdown_of_three_percent_fails_and_its_layer_is_named_as_text(suite, vnpu, slowed):
    name = HOSTILE_NAMES[slowed]
    loads = [10_000] * len(HOSTILE_NAMES)
    write_program(vnpu, HOSTILE_NAMES, loads)
    assert suite.run("--update", text='models = "program.vnpu"\ntargets = "edge16"').returncode == 0
    loads[slowed] += 920
    write_program(vnpu, HOSTILE_NAMES, loads)
    done = suite.run()
    assert done.returncode == 1
    assert "\x1b" not in done.stdout

    (failure,) = suite.problems().values()
    assert re.fullmatch(r"cycles \d+ -> \d+ \(\+3\.0\d%, tolerance 1%\)", failure.get("message"))
    shown = name.replace("\x1b", "\\x1b").replace("\uffff", "\ufffd")
    assert f"+920  {shown}" in failure.text
    row = suite.read("summary.md").splitlines()[-1]
    assert len(re.findall(r"(?<!\\)\|", row)) == 5
    assert not re.search(r"<|(?<!\\)[`\[]", row)

    case = "program@edge16@default.json"
    (moved,) = vnpu.report("diff", suite.baselines / case, suite.results / "reports" / case)[
        "layers"
    ]
    assert (moved["name"], moved["cycles"]) == (name, 920)
    assert [reason["cause"] for reason in moved["reasons"]] == ["vector"]


def test_tolerances_decide_and_an_improvement_passes(suite, vnpu):
    def result(loads, tolerance):
        write_program(vnpu, ["only"], [loads])
        text = f'models = "program.vnpu"\ntargets = "edge16"\ntolerances.cycles = "{tolerance}"'
        done = suite.run(*([] if suite.baselines.exists() else ["--update"]), text=text)
        return done.returncode, done.stdout.splitlines()[1].split()[1]

    assert result(10_000, "0%") == (0, "updated")
    assert result(10_001, "0%") == (1, "regressed")
    assert result(10_200, "2.5 %") == (0, "passed")
    assert result(10_300, "2.5%") == (1, "regressed")
    assert result(8_000, "2.5%") == (0, "improved")


def test_failing_cases_lose_no_other(suite, vnpu):
    (vnpu.folder / "broken.onnx").write_bytes(b"\xff" * 100)
    os.mkfifo(vnpu.folder / "stuck.onnx")
    text = """
        [[group]]
        models = ["missing.onnx", "broken.onnx", "stuck.onnx", "cnn.onnx"]
        [[group]]
        models = "cnn.onnx"
        options = { damaged = "", untimed = "--mode functional", wrong = "--set no.such=1" }
    """
    assert suite.run("--update", "--case-timeout", "3s", "-j4", text=text).returncode == 1
    messages = {k: v.get("message") for k, v in suite.problems().items() if v is not None}
    for name, cause in {
        "missing@sm8650@default": "No such file",
        "broken@sm8650@default": "broken.onnx",
        "stuck@sm8650@default": "did not end within 3 s",
        "cnn@sm8650@untimed": "it has no cycles",
        "cnn@sm8650@wrong": "no.such",
    }.items():
        assert cause in messages.pop(name)
    assert messages == {}

    (vnpu.folder / "stuck.onnx").unlink()
    damaged = suite.baselines / "cnn@sm8650@damaged.json"
    damaged.write_text(damaged.read_text().replace('"baseline_format": 1', '"baseline_format": 2'))
    assert suite.run().returncode == 1
    assert suite.kinds()["cnn@sm8650@default"] is None
    assert "baseline_format 2" in suite.problems()["cnn@sm8650@damaged"].get("message")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_with_what_has_not_changed(suite, vnpu, stop):
    shutil.copy(EXAMPLE, edited := vnpu.folder / "edited.onnx")
    os.mkfifo(last := vnpu.folder / "last.onnx")
    suite.path.write_text('models = ["cnn.onnx", "edited.onnx", "last.onnx"]')
    with subprocess.Popen(
        [executable(), *suite.arguments, "--jobs", "1"],
        stderr=subprocess.PIPE,
        text=True,
    ) as first:
        with last.open("wb"):  # returns once the third case reads it
            assert "another run is using" in suite.run().stderr
            first.send_signal(stop)
            assert first.wait() == -stop
        assert stop == signal.SIGKILL or "2 of 3 cases are done" in first.stderr.read()

    last.unlink()
    shutil.copy(EXAMPLE, last)
    os.utime(edited, (0, 0))
    left = json.loads(suite.run("--plan").stdout)["cases"]
    assert [case["name"] for case in left] == ["edited@sm8650@default", "last@sm8650@default"]
    done = suite.run("--update")
    assert "1 of 3 cases are already done" in done.stderr
    assert "3 cases: 3 updated." in done.stdout
    assert suite.run().stderr == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is nothing to run"),
        ("models = [", "this is not TOML"),
        ('format = 2\nmodels = "cnn.onnx"', "suite.toml:1: this vnpu reads suites with format = 1"),
        ('\nmodel = "cnn.onnx"', "suite.toml:2: unknown key 'model'"),
        ("models = [3]", "a model must be some text"),
        ('models = ["cnn.onnx", "other/CNN.onnx"]', "two cases are named"),
        ('models = "cnn.onnx"\ntolerances.cycles = 0.02', "a tolerance is a percentage"),
        ('models = "cnn.onnx"\ntolerances.cycle = "2%"', "did you mean 'cycles'"),
        (f"models = {['m'] * 101}\ntargets = {['t'] * 100}", "at most 10000 cases"),
    ],
    ids=range(9),
)
def test_a_bad_suite_is_refused(suite, text, message):
    done = suite.run(text=text)
    assert done.returncode == 2
    assert message in done.stderr


def test_diff_follows_onnx_nodes_when_fusion_changes(vnpu, model_file):
    g = GraphBuilder()
    stem = g.conv3x3(g.input(1, 32, 32, 32), 32)
    g.finish(g.conv(g.node("Tanh", g.node("Mul", g.node("Sigmoid", stem), stem)), 32)).save(
        model_file
    )
    run = ("run", model_file, "--mode", "timing")
    fused = save_report(vnpu, "fused.json", *run)
    apart = save_report(vnpu, "apart.json", *run, "--disable", "fuse-elementwise")
    difference = vnpu.report("diff", fused, apart)
    assert sum(layer["cycles"] for layer in difference["layers"]) == difference["cycles"] > 0
    first = difference["layers"][0]
    assert len(first["after"]["names"]) == len(first["before"]["names"]) + 2
    assert first["reasons"][0]["cause"] == "fusion"
    assert difference["settings"] == {"--disable": {"before": None, "after": "fuse-elementwise"}}
    assert "No layer changed" in vnpu.succeed("diff", fused, fused)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("vtcm.size=128KiB", "spills"), ("matrix.rows=256", "padding"), ("ddr.channels=1", "stalls")],
)
def test_diff_says_why(vnpu, model_file, setting, cause):
    g = GraphBuilder()
    stem = g.conv3x3(g.input(1, 32, 64, 64), 32)
    g.finish(g.node("Add", stem, g.node("Softmax", g.conv3x3(stem, 32), axis=2))).save(model_file)
    run = ("run", model_file, "--mode", "timing")
    before = save_report(vnpu, "before.json", *run)
    after = save_report(vnpu, "after.json", *run, "--set", setting)
    difference = vnpu.report("diff", before, after)
    assert setting.split("=")[0] in difference["settings"]
    causes = {reason["cause"] for layer in difference["layers"] for reason in layer["reasons"]}
    assert cause in causes
    assert ("spills" in causes) == (cause == "spills")


def test_diff_takes_estimates_and_refuses_what_has_no_cycles(vnpu):
    estimate = save_report(vnpu, "estimate.json", "estimate", EXAMPLE)
    run = save_report(vnpu, "run.json", "run", EXAMPLE)
    assert "cycles: estimated -> simulated" in vnpu.succeed("diff", estimate, run)
    compiled = save_report(vnpu, "compiled.json", "compile", EXAMPLE, "-o", vnpu.folder / "p.vnpu")
    for text, message in [
        (compiled.read_text(), "it has no cycles"),
        (run.read_text()[:-20], "is not JSON"),
        (run.read_text().replace('"macs": ', '"macs": -'), "which is not a count"),
        (run.read_text().replace('"onnx_nodes"', '"nodes"'), "is not a whole report"),
        (run.read_text().replace('"total_uj": ', '"total_uj": null, "x": '), "'total_uj' is null"),
        ('{"schema": 2}', "has schema 2"),
        ("[1]", "is not a report"),
        ("[" * 100_000, "nested more deeply"),
    ]:
        (bad := vnpu.folder / "bad.json").write_text(text)
        done = vnpu.call("diff", run, bad)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
