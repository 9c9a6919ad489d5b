"""The fixtures that all the tests share."""

import signal
import subprocess
import sys

import pytest

from regression.graph_builder import GraphBuilder
from regression.runner import EXAMPLE, Vnpu, build_folder
from regression.tolerance import Expectation

pytest.register_assert_rewrite("regression.tests.helpers")

# The Python package, as scripts/test builds it.
sys.path.insert(0, str(build_folder() / "python"))
# A shell's background job ignores SIGINT, which the programs that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def vnpu(tmp_path):
    return Vnpu(tmp_path)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix of an installation of the build."""
    prefix = tmp_path_factory.mktemp("installed") / "prefix"
    command = ["cmake", "--install", build_folder(), "--prefix", prefix]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return prefix


@pytest.fixture
def model_file(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def program(vnpu, tmp_path):
    """The example, compiled for the default target."""
    vnpu.succeed("compile", EXAMPLE, "-o", path := tmp_path / "example.vnpu")
    return path


@pytest.fixture
def assert_agrees(vnpu, model_file):
    """Runs a case with --check, compares it with onnxruntime, and returns the run."""

    def check(case, *options, precision="fp16"):
        case.save(model_file)
        run = vnpu.run(model_file, case.feeds, "--check", "--precision", precision, *options)
        assert Expectation(case, precision).faults(run.outputs) == []
        assert run.timing_faults() == []
        return run

    return check


@pytest.fixture(scope="session", params=["float", "int8"])
def network(request):
    """A residual network whose largest tensors, of 128 Ki elements, overflow a small VTCM."""
    g = GraphBuilder()
    stem = g.relu(g.conv3x3(g.input(1, 3, 64, 64), 32))
    inner = g.relu(g.conv3x3(stem, 32, group=32))
    block = g.relu(g.node("Add", stem, g.conv(inner, 32)))
    pooled = g.node("MaxPool", block, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1))
    reduced = g.relu(g.conv3x3(pooled, 48, strides=(4, 4)))
    case = g.finish(g.gemm(g.node("Flatten", reduced), 10))
    return case.quantised() if request.param == "int8" else case
