"""What several test files share, beside the fixtures of conftest.py."""

import re
import subprocess

import numpy as np

from regression import rv32
from regression.oracle import Oracle
from regression.runner import ROOT, build_folder

RELEASE = ROOT / "regression/released/60b9d2b"

# Pieces of RV32 assembly for `link_rv32`.
NO_WATCHDOG = "store VNPU_NPU_BASE + VNPU_WATCHDOG_CONTROL, 0\n"
EXIT_WITH_A0 = "\nli t5, VNPU_EXIT_BASE; sw a0, 0(t5)\n"


def link_rv32(folder, assembly, *sources_and_flags):
    """As `rv32.build`, for assembly that names the NPU's registers."""
    header = '#include "spec/registers/vnpu_registers.h"\n'
    generated = f"-I{build_folder() / 'generated'}"
    return rv32.build(header + assembly, folder / "firmware.elf", generated, *sources_and_flags)


def assemble(vnpu, text, *options):
    """Makes program.vnpu in the test's folder."""
    (source := vnpu.folder / "program.s").write_text(text)
    vnpu.succeed("asm", source, "-o", program := vnpu.folder / "program.vnpu", *options)
    return program


def findings(done):
    """The check and the text of each finding that a command printed."""
    pattern = r"^((?:warning|fatal) \[([\w-]+)\] .*\n(?:  .*\n)+)"
    return [(check, text) for text, check in re.findall(pattern, done.stderr, re.M)]


def effect_of(optimisation, report):
    """What the report says that it did, such as "3 layers overlapped in bands or slices"."""
    listed = report["compiler"]["optimisations"]
    (effect,) = (each["effect"] for each in listed if each["name"] == optimisation)
    return effect


def indices(g, extent, *shape):
    """An input that indexes an axis, with negative values, and with repeats if there are many."""
    return g.input(*shape, values=g.random.integers(-extent, extent, shape))


def assert_agrees_in_fp32(vnpu, case):
    """Holds a case against onnxruntime with a fixed tolerance; `assert_agrees` measures one."""
    model = case.save(vnpu.folder / "model.onnx")
    run = vnpu.run(model, case.feeds, "--check", "--precision", "fp32")
    expected = Oracle(case.model, fused=False).run(case.feeds)
    for actual, wanted in zip(run.outputs, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-5, strict=True)


def cmake(*arguments):
    """Returns its status and all that it printed."""
    done = subprocess.run(
        ["cmake", *arguments], capture_output=True, text=True, timeout=600, check=False
    )
    return done.returncode, done.stdout + done.stderr


def configure_example(prefix, example, folder, *options):
    source = prefix / "share/vnpu/examples" / example
    return cmake("-S", source, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", *options)


def build_example(prefix, example, folder, flags=""):
    """Builds an installed example against that installation, and returns its executable."""
    if "VNPU_SANITIZE:BOOL=TRUE" in (build_folder() / "CMakeCache.txt").read_text():
        flags += " -fsanitize=address,undefined"
    status, log = configure_example(prefix, example, folder, f"-DCMAKE_CXX_FLAGS={flags}")
    assert status == 0, log
    status, log = cmake("--build", folder)
    assert status == 0, log
    return folder / example
