"""examples/vtcm_sizing, built against an installed vnpu, is held against the command line."""

import re
import shutil
import subprocess

import pytest

from regression.runner import EXAMPLE
from regression.tests.helpers import build_example, configure_example


@pytest.fixture(scope="module")
def vtcm_sizing(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    built = build_example(installed, "vtcm_sizing", folder, "-Wall -Wextra -Werror")

    def run(directory):
        return subprocess.run(
            [built],
            cwd=directory,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run


def test_the_library_gives_the_cycles_of_the_command_line(vnpu, vtcm_sizing, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "model.onnx")
    done = vtcm_sizing(tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    usual, output, *smaller = done.stdout.splitlines()  # so the library has printed nothing
    cycles = vnpu.report("run", EXAMPLE, "--target=edge16")["cycles"]
    assert usual == f"edge16: {cycles} cycles"
    assert re.fullmatch(r"output \S+: 40 bytes", output)
    assert len(smaller) == 4
    for line in smaller:
        setting = line.split(":")[0]
        cycles = vnpu.report("run", EXAMPLE, "--target=edge16", "--set", setting)["cycles"]
        assert line == f"{setting}: {cycles} cycles, the same outputs"


def test_an_error_has_the_message_of_the_command_line(vnpu, vtcm_sizing, tmp_path):
    model = tmp_path / "model.onnx"
    model.write_bytes(EXAMPLE.read_bytes()[:1000])
    done = vtcm_sizing(tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    message = vnpu.call("run", model).stderr.replace(str(model), model.name)
    assert message == f"vnpu: error: {done.stderr}"


def test_only_the_session_needs_the_compilers_libraries(installed, tmp_path):
    without = "-DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON"
    status, log = configure_example(installed, "foreign_platform", tmp_path / "platform", without)
    assert status == 0, log
    status, log = configure_example(installed, "vtcm_sizing", tmp_path / "sizing", without)
    assert status != 0
    assert "libprotobuf-dev" in log
