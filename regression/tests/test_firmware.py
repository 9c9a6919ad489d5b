"""The firmware as built for the control CPU."""

import re
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest

from regression.runner import EXAMPLE, ROOT, TARGETS, build_folder, firmware

PROGRAM, INPUTS, OUTPUTS = "0x90000000", "0x81000000", "0x82000000"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("name", "last_words"),
    [
        ("watchdog_off", "still running after 20 ms"),
        ("power_and_clocks", "DMA channels:    4"),
        ("address_self_test", "self-test passed"),
        ("dma_copy", "DMA copy passed"),
        ("move_compute_write_back", "write back passed"),
    ],
)
def test_a_demo_passes_without_a_warning(vnpu, name, last_words, target):
    done = vnpu.call("boot", firmware(name), "--target", target, "--fatal", "all")
    assert done.returncode == 0, done.stdout + done.stderr
    assert last_words in done.stdout
    assert "warning" not in done.stderr.lower()


@pytest.mark.parametrize("hardware", [(), ("--target", "edge16", "--set", "vtcm.size=32KiB")])
def test_the_control_cpu_and_the_host_give_the_same_bytes(vnpu, tmp_path, hardware):
    program, given, taken = (tmp_path / name for name in ("model.vnpu", "in.raw", "out.raw"))
    vnpu.succeed("compile", EXAMPLE, "-o", program, *hardware)
    image = np.random.default_rng(1).normal(size=(1, 3, 32, 32)).astype(np.float32)
    (expected,) = vnpu.run(program, {"x": image}, *hardware).output_bytes
    given.write_bytes(image.tobytes())
    vnpu.succeed(
        *("boot", firmware("first_model"), *hardware),
        *("--load", f"{program}@{PROGRAM}", "--load", f"{given}@{INPUTS}"),
        *("--dump", f"{taken}@{OUTPUTS}+{len(expected)}"),
    )
    assert taken.read_bytes() == expected
    assert len(set(expected)) > 1


def test_the_control_cpu_refuses_a_program_for_other_hardware(vnpu, tmp_path):
    program = tmp_path / "model.vnpu"
    vnpu.succeed("compile", EXAMPLE, "-o", program, "--target", "edge16")
    done = vnpu.call("boot", firmware("first_model"), "--load", f"{program}@{PROGRAM}")
    assert done.returncode == 1
    assert "compiled for other hardware" in done.stdout


def test_the_driver_and_runtime_have_no_globals_and_need_no_c_library():
    objects = build_folder() / "firmware/library.objects"
    parts = ("firmware_driver", "firmware_runtime", "spec_program")
    files = [file for part in parts for file in objects.glob(f"{part}_*.o")]
    listing = subprocess.check_output(["riscv64-unknown-elf-nm", *files], encoding="utf-8")
    symbols = re.findall(r" (\w) (\S+)$", listing, re.M)
    assert [name for kind, name in symbols if kind in "bBdDsSC"] == []
    needed = {name for kind, name in symbols if kind == "U"}
    assert {name for name in needed if not name.startswith(("vnpu_", "__"))} == {"memcpy", "memset"}


def test_a_program_file_can_be_checked_with_the_standard_library(program):
    file = program.read_bytes()
    header = struct.unpack_from("<8sIIQ", file)
    assert header == (b"\x89VNPU\r\n\x1a", 1, zlib.adler32(file[16:]), len(file))


def test_the_template_builds_and_boots_out_of_tree(tmp_path):
    folder = shutil.copytree(ROOT / "firmware/template", tmp_path / "my firmware")
    done = subprocess.run(
        ["make", "run", f"VNPU={ROOT}", f"VNPU_BUILD={build_folder()}"],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "bring-up: success" in done.stdout
