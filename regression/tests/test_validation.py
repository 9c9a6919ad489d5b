"""The tools for the authors of compilers: asm, disasm, verify and the hazard detector."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from regression.mutation import EQUIVALENT, MISSED, Subject
from regression.runner import EXAMPLE, ROOT, TARGETS
from regression.tests.helpers import assemble

PRODUCT = ROOT / "examples/assembly/product.s"
WAITS = re.findall(r"^  wait .*$", PRODUCT.read_text(), re.MULTILINE)


def test_the_reference_and_the_exported_encodings_are_current(tmp_path):
    command = [sys.executable, "-B", "-m", "spec.commands.reference", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    for name in ("reference/command-reference.md", "commands.json"):
        assert (tmp_path / name).read_text() == (ROOT / "docs" / name).read_text()


@pytest.mark.parametrize("target", TARGETS)
def test_the_product_in_assembly_is_exact_under_jitter(vnpu, target):
    program = assemble(vnpu, PRODUCT.read_text(), "--target", target)
    assert vnpu.succeed("verify", program).endswith("no errors\n")
    random = np.random.default_rng(0)
    x, w = (random.integers(-128, 128, shape, np.int8) for shape in ((1024, 64), (64, 32)))
    cycles = set()
    for jitter in ((), ("--jitter", "1"), ("--jitter", "2")):
        run = vnpu.run(program, {"x": x, "w": w}, "--check", "--target", target, *jitter)
        np.testing.assert_array_equal(run.outputs[0], x.astype(np.int32) @ w)
        cycles.add(run.cycles)
    assert len(cycles) == 3


@pytest.mark.parametrize("wait", WAITS)
def test_both_checkers_notice_when_any_of_its_waits_is_gone(vnpu, wait):
    program = assemble(vnpu, PRODUCT.read_text().replace(wait, ""))
    verified = vnpu.call("verify", program, "--json", "-")
    detected = vnpu.call("run", program, "--check", "--json", "-")
    assert (verified.returncode, detected.returncode) == (1, 1)
    for report in (json.loads(verified.stdout), json.loads(detected.stdout)["hazards"]):
        assert any("no wait orders them" in error["message"] for error in report["errors"])


def test_the_python_emitter_makes_a_program_that_runs(vnpu):
    program = vnpu.folder / "relu.vnpu"
    subprocess.run([sys.executable, ROOT / "examples/assembly/emit_relu.py", program], check=True)
    vnpu.succeed("verify", program)
    x = np.random.default_rng(0).standard_normal((4, 250), np.float32)
    np.testing.assert_array_equal(vnpu.run(program, {"x": x}, "--check").outputs[0], x.clip(0))


def test_a_compiled_program_comes_back_from_its_text(vnpu, network, model_file):
    compiled = vnpu.folder / "compiled.vnpu"
    vnpu.succeed("compile", network.save(model_file), "-o", compiled, "--set", "vtcm.size=64KiB")
    text = vnpu.succeed("disasm", compiled)
    assert re.search(r"^\.span .*nodes .*Conv", text, re.MULTILINE)
    assert assemble(vnpu, text).read_bytes() == compiled.read_bytes()


def test_assembly_that_makes_no_valid_file_is_refused(vnpu):
    (source := vnpu.folder / "bad.s").write_text(".input name=x shape=[-1]\nend\n")
    assert vnpu.call("asm", source, "-o", output := vnpu.folder / "bad.vnpu").returncode == 2
    assert not output.exists()


def test_no_mutant_loses_an_ordering_unseen(vnpu):
    subject = Subject(vnpu, EXAMPLE, ["--set", "vtcm.size=16KiB"])
    verdicts = [(each.loses_order, subject.judge(each)) for each in subject.sample(60, seed=0)]
    assert (True, "verifier and detector") in verdicts
    assert (True, MISSED) not in verdicts
    assert (True, EQUIVALENT) not in verdicts  # the compiler leaves only waits that are needed


def test_a_mutant_of_an_implied_wait_survives(vnpu):
    subject = Subject(vnpu, EXAMPLE, ["--set", "vtcm.size=16KiB"], ["--disable", "fewest-waits"])
    mutations = (each for each in subject.sample(60, seed=0) if each.loses_order)
    assert any(subject.judge(each) == EQUIVALENT for each in mutations)
