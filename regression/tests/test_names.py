"""A model's names stay text. test_page.py and test_regress.py have HTML, XML and Markdown."""

import json
import subprocess
import tomllib

import pytest

from regression.graph_builder import GraphBuilder
from regression.runner import executable

NAME = '=1+1"}]\\</script><b>{0}%s ../..\x1b[2J\nend\x9b\u202e\u00e9'
ON_A_TERMINAL = NAME.replace("\x1b", "\\x1b").replace("\n", "\\x0a")
ON_A_TERMINAL = ON_A_TERMINAL.replace("\x9b\u202e", r"\xc2\x9b\xe2\x80\xae")
CONTROLS = set("\x1b\x9b\u202e")


@pytest.fixture
def model(model_file):
    """Its first node, its input and its output all have the name."""
    g = GraphBuilder()
    case = g.finish(g.conv(g.input(1, 8, 8, 8), 8))
    graph = case.model.graph
    graph.node[0].name = NAME
    graph.input[0].name = graph.node[0].input[0] = f"{NAME} in"
    graph.output[0].name = graph.node[0].output[0] = f"{NAME} out"
    return case.save(model_file)


@pytest.mark.parametrize(
    "command",
    [
        "run --check",
        "run --max-commands 5",
        "run --input wrong=/dev/null",
        "run --json -",
        "estimate",
        "accuracy",
        "compile -o /dev/null --dump-after all",
        "debug -e step;step;queues",
    ],
)
def test_on_a_terminal(vnpu, model, command):
    done = vnpu.call(*command.split(), model)
    text = done.stdout + done.stderr
    assert "</script><b>{0}%s" in text
    assert not CONTROLS & set(text)


def test_in_json_and_the_trace(vnpu, model, tmp_path):
    report = vnpu.report("run", model, "--trace", tmp_path / "trace.json")
    assert NAME in [layer["name"] for layer in report["layers"]]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {each["name"] for each in events if each.get("cat") == "matrix.multiply"} == {NAME}


def test_in_a_program_and_its_assembly(vnpu, model, tmp_path):
    program, text, again = (tmp_path / name for name in ("a.vnpu", "a.s", "again.vnpu"))
    vnpu.succeed("compile", model, "-o", program)
    assert ON_A_TERMINAL in vnpu.succeed("inspect", program)
    vnpu.succeed("disasm", program, "-o", text)
    assert not CONTROLS & set(text.read_text())
    vnpu.succeed("asm", text, "-o", again)
    assert again.read_bytes() == program.read_bytes()


def test_in_the_name_of_a_file(vnpu, model, tmp_path):
    vnpu.succeed("run", model, "--dump-tensor", f"{NAME} out", "--output-dir", tmp_path / "a/b")
    assert {path.parent for path in tmp_path.rglob("*.npy")} == {tmp_path / "a/b"}
    assert len(list(tmp_path.rglob("tensor_*.npy"))) == 1


def test_in_a_target_file(vnpu, tmp_path):
    description = "chip \u202b\u0085 \u00e9"
    (given := tmp_path / "given.toml").write_text(
        f'format = 1\nbase = "edge16"\ndescription = {json.dumps(description)}\n'
    )
    assert tomllib.loads(vnpu.succeed("targets", given))["description"] == description


def test_standard_output_as_a_file_holds_only_the_json(model, tmp_path):
    with (path := tmp_path / "report.json").open("w") as file:
        subprocess.run(
            [executable(), "run", model, "--json", "/dev/stdout"], stdout=file, check=True
        )
    assert json.loads(path.read_text())["cycles"] > 0
