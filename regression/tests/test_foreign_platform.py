"""examples/foreign_platform: the NPU, the driver and the checkers on another platform."""

import re
import subprocess

import numpy as np

from regression.runner import executable


def foreign_platform(*arguments):
    command = [executable().with_name("foreign_platform"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_two_npus_survive_a_bus_error_and_give_the_bytes_of_vnpu_run(vnpu, program, tmp_path):
    given = tmp_path / "input.raw"
    image = np.random.default_rng(2).normal(size=(1, 3, 32, 32)).astype(np.float32)
    given.write_bytes(image.tobytes())
    done = foreign_platform("model", program, given, tmp_path / "output")
    assert done.returncode == 0, done.stdout + done.stderr
    (expected,) = vnpu.run(program, {"x": image}).output_bytes
    for index in range(2):
        assert f"npu{index}: with bad memory" in done.stdout
        assert (tmp_path / f"output{index}.raw").read_bytes() == expected
    assert re.search(r"[1-9]\d* errors, [1-9]\d* DMI revocations", done.stdout), done.stdout


def test_the_checkers_catch_the_bug_of_a_driver_on_the_host():
    done = foreign_platform("my-driver")
    assert done.returncode == 1
    assert "[dma-no-address]" in done.stdout
