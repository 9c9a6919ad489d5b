"""The driver in real guests. Each boot takes seconds, so one serves as many tests as it can."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder
from regression.linux import building, cache, packages, scenarios
from regression.linux.scenarios import PRELUDE, idle_state, linux
from regression.runner import EXAMPLE, ROOT, Vnpu

PATIENCE_S = 300
CASES = (
    "arguments",
    "isolation",
    "order",
    "closed-buffer",
    "reused-address",
    "fence-export",
    "full-queue",
    "killed",
)
RUNS = 20
# Copies as many bytes into its cache as its length says.
LENGTH_PROGRAM = """
.output name=cache type=u8 shape=[8]
.cache tensors=1 most_length=8
.data hex=0101010101010101
  load.argument result=r1 index=0
  load.argument result=r2 index=2
  load.argument result=r3 index=3
  dma.copy source=r1 destination=r2 bytes=r3 rows=1 planes=1
  end
"""


def test_the_example_gives_the_bytes_of_vnpu_run(tmp_path):
    image = np.random.default_rng(0).standard_normal((1, 3, 32, 32), np.float32)
    np.save(tmp_path / "x.npy", image)
    boot = linux(
        *("run", EXAMPLE, "--input", f"x={tmp_path}/x.npy", "--output-dir", tmp_path / "guest"),
        *("--check", "--json", tmp_path / "report.json", "--register-trace", tmp_path / "trace"),
        *("--html", tmp_path / "page.html", "--trace", tmp_path / "perfetto.json"),
        *("--vcd", tmp_path / "waves.vcd"),
    )
    assert boot.is_clean, boot
    direct = Vnpu(tmp_path).run(EXAMPLE, {"x": image}, "--iommu")
    output = np.load(tmp_path / "guest/output_0.npy")
    assert (output.shape, output.tobytes()) == ((1, 10), direct.output_bytes[0])

    # The pages differ from those of `vnpu run`, and so do the DRAM's rows.
    cycles = int(re.search(r"(\d+) cycles", boot.console)[1])
    assert 0.9 < cycles / direct.cycles < 1.1
    jobs = json.loads((tmp_path / "report.json").read_text())["jobs"]
    assert [job["status"] for job in jobs] == ["done"]
    doorbell = r"write job.doorbell.*from <vnpu_ring_submit\S+, <vnpu_hw_run"
    assert re.search(doorbell, (tmp_path / "trace").read_text())
    assert "job_running" in (tmp_path / "waves.vcd").read_text()
    assert all((tmp_path / name).stat().st_size > 1000 for name in ("page.html", "perfetto.json"))


def test_a_model_with_several_tensors_that_spills_on_four_cores(tmp_path):
    g = GraphBuilder()
    x, y = g.input(1, 32, 96, 96), g.input(1, 32, 96, 96)
    turned = g.node("Transpose", g.conv3x3(x, 32), perm=[0, 1, 3, 2])
    case = g.finish(g.node("Softmax", g.conv3x3(turned, 32), axis=2), g.node("Greater", x, y))
    model, inputs = case.save(tmp_path / "a model.onnx"), tmp_path / "its inputs.npz"
    np.savez(inputs, **case.feeds)
    options = ("--target", "quad", "--set", "vtcm.size=128KiB", "--input", inputs, model)
    boot = linux("run", *options, "--output-dir", tmp_path / "a guest")
    assert boot.is_clean, boot
    report = Vnpu(tmp_path).report("run", *options, "--output-dir", tmp_path / "direct")
    assert report["memory"]["spill_bytes"] > 0
    for name in ("output_0.npy", "output_1.npy"):
        assert (tmp_path / "a guest" / name).read_bytes() == (
            tmp_path / "direct" / name
        ).read_bytes()


def test_bad_arguments_are_refused_before_a_boot(tmp_path):
    Vnpu(tmp_path).succeed("compile", EXAMPLE, "-o", tmp_path / "p")
    (tmp_path / "junk.onnx").write_text("junk")
    for arguments, complaint in [
        (["run", tmp_path / "junk.onnx"], "not an ONNX model"),
        (["run", tmp_path / "p", "--precision", "fp32"], "--precision is for the compiler"),
        (["run", EXAMPLE, "--mode", "timing", "--output-dir", tmp_path], "computes no values"),
        (["run", EXAMPLE, "--target"], "expected one argument"),
        (["shell", "--seed", "1"], "unrecognized arguments: --seed"),
        (["shell", "--copy", tmp_path / "absent.c"], "does not exist"),
    ]:
        boot = linux(*arguments)
        assert boot.status == 2
        assert complaint in boot.errors


class Tour:
    """One guest that goes through many steps. `steps` has what each printed."""

    def __init__(self, folder):
        self.folder = folder
        self.expected = {}
        g = GraphBuilder()
        case = g.finish(g.node("Softmax", g.gemm(g.relu(g.gemm(g.input(4, 96), 64)), 24)))
        image = np.random.default_rng(1).standard_normal((1, 3, 32, 32), np.float32)
        options = [
            *self._model("cnn", EXAMPLE, {"x": image}),
            *self._model("mlp", case.save(folder / "mlp.onnx"), case.feeds),
            *scenarios.driver_test_options(folder),
            *("--copy", folder / "length"),
        ]
        (folder / "length.s").write_text(LENGTH_PROGRAM)
        Vnpu(folder).succeed("asm", folder / "length.s", "-o", folder / "length")
        steps = {
            "together": f"run cnn cnn -n {RUNS} & run mlp mlp -n {RUNS}; wait",
            **{name: f"driver-test {name}" for name in CASES},
            "endless-job": "driver-test endless-job",
            "unloaded": "driver-test killed; rmmod vnpu && load-driver msi=0 && run cnn intx\n"
            "grep vnpu /proc/interrupts",
            "removed": "driver-test removed; rmmod vnpu && load-driver && run cnn msi\n"
            "grep vnpu /proc/interrupts",
            "length": "mkdir /out/most /out/3; vnpu-run -o /out/most length\n"
            "vnpu-run -l 3 -o /out/3 length; vnpu-run -l 9 length",
            "bad-files": "head -c 999 cnn/p >short; vnpu-run short; vnpu-run -i mlp cnn/p",
        }
        script = PRELUDE + (
            "run() { mkdir $2.out; vnpu-run -i $1 -o $2.out $3 $4 $1/p &&"
            " cp $2.out/output_0.raw /out/$2; }\n"
        )
        for name, commands in steps.items():
            script += f"echo '== {name}'\n{commands}\nstate\n"
        self.boot = linux(
            *("shell", "-c", script, "--output-dir", folder / "out", *options),
            *("--module-option", "timeout_ms=200"),
            # Freed memory is poisoned, so that a use of it shows.
            *("--kernel-option", "slab_debug=FZP,kmalloc-*,drm_sched_fence"),
        )
        parts = re.split(r"^== (\S+)\n", self.boot.console, flags=re.MULTILINE)
        self.steps = dict(zip(parts[1::2], parts[2::2], strict=True))

    def _model(self, name, model, feeds):
        vnpu, place = Vnpu(self.folder), self.folder / name
        place.mkdir()
        vnpu.succeed("compile", model, "-o", place / "p")
        feeds["x"].tofile(place / "input_0.raw")
        self.expected[name] = vnpu.run(place / "p", feeds).output_bytes[0]
        return ["--copy", place]

    def output(self, name):
        return (self.folder / "out" / name).read_bytes()


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    made = Tour(tmp_path_factory.mktemp("tour"))
    assert made.boot.status == 0, made.boot
    return made


def test_two_processes_run_different_models_at_once(tour):
    assert {name: tour.output(name) for name in tour.expected} == tour.expected
    cycles = [int(each) for each in re.findall(r"(\d+) cycles", tour.steps["together"])]
    is_cnn = [2 * each > min(cycles) + max(cycles) for each in cycles]
    assert (len(cycles), sum(is_cnn)) == (2 * RUNS, RUNS)
    assert np.count_nonzero(np.diff(is_cnn)) > RUNS
    assert idle_state() in tour.steps["together"]


@pytest.mark.parametrize("case", CASES)
def test_a_case_of_driver_test_passes_and_leaks_nothing(tour, case):
    assert tour.steps[case] == f"{case} passed\n{idle_state()}\n"


def test_an_endless_job_is_reset_and_the_next_runs(tour):
    assert tour.steps["endless-job"] == f"endless-job passed\n{idle_state(resets=1)}\n"


@pytest.mark.parametrize(
    ("step", "output", "controller"),
    [("unloaded", "intx", "IO-APIC"), ("removed", "msi", "PCI-MSI")],
)
def test_the_driver_can_go_in_mid_job_and_come_back(tour, step, output, controller):
    assert " passed\n" in tour.steps[step]
    assert tour.output(output) == tour.expected["cnn"]
    assert re.search(rf": +1 +{controller}.*vnpu", tour.steps[step])
    assert idle_state() in tour.steps[step]


def test_a_cache_has_the_length_that_is_given_or_else_its_most(tour):
    assert tour.output("most/output_0.raw") == b"\1" * 8
    assert tour.output("3/output_0.raw") == b"\1" * 3 + bytes(5)
    assert "at most 8, not 9" in tour.steps["length"]


def test_the_program_names_a_bad_file(tour):
    assert re.search(r"short: .* is 999, and must be at least", tour.steps["bad-files"])
    assert "mlp/input_0.raw must have 12288 bytes" in tour.steps["bad-files"]


def test_the_tour_raises_only_the_alarms_that_it_means_to(tour):
    assert set(tour.boot.findings) == {"iommu-fault"}
    assert len(tour.boot.kernel_warnings) == 1
    assert "a job ran for over 200 ms" in tour.boot.kernel_warnings[0]


def test_a_hung_engine_and_a_lost_interrupt_leave_the_device_usable(tmp_path):
    vnpu = Vnpu(tmp_path)
    vnpu.succeed("compile", EXAMPLE, "-o", tmp_path / "p")
    runs = "vnpu-run p; echo status $?; state\n" + "vnpu-run -o /out p; state\n" * 2
    boot = linux(
        *("shell", "--copy", tmp_path / "p", "-c", PRELUDE + runs, "--output-dir", tmp_path),
        *("--inject", "engine-hang,at=3", "--inject", "lost-interrupt"),
        *("--module-option", "timeout_ms=100"),
    )
    assert "did not end within the driver's timeout\nstatus 3" in boot.console, boot
    states = re.findall("^state.*", boot.console, re.MULTILINE)
    assert states == [idle_state(1), idle_state(1, 1), idle_state(1, 1)]
    waits_ms = [float(each) / 1000 for each in re.findall(r"([\d.]+) us from", boot.console)]
    assert waits_ms[1] < 1 < 100 < waits_ms[0] < 120  # in the guest's time
    zeros = {"x": np.zeros((1, 3, 32, 32), np.float32)}
    assert (tmp_path / "output_0.raw").read_bytes() == vnpu.run(EXAMPLE, zeros).output_bytes[0]


def test_bugs_planted_in_the_driver_are_named(tmp_path):
    source = Path(shutil.copytree(building.DRIVER, tmp_path / "driver")) / "vnpu_hw.c"
    text = source.read_text()
    for right, wrong in [
        ("\treturn vnpu_hw_stop(vdev);", "\treturn readl(vdev->registers + VNPU_JOB_STATUS) & 0;"),
        ("vnpu_enable_interrupts(&vdev->hw, VNPU_IRQ_SOURCES);", ""),
        ("vnpu_invalidate_iommu(&vdev->hw);", ""),
    ]:
        assert text.count(right) == 1
        text = text.replace(right, wrong)
    source.write_text(text)
    boot = linux(
        *("shell", "-c", "driver-test reused-address; true"),
        *scenarios.driver_test_options(tmp_path),
        *("--module", source.parent, "--fatal", "masked-interrupt"),
    )
    assert boot.status == 1, boot
    assert set(boot.findings) >= {"no-power", "masked-interrupt", "stale-translation"}, boot
    assert re.search(r"<vnpu_hw_probe\+0x\w+>, called from <vnpu_pci_probe", boot.errors)


def test_a_driver_of_another_kind_is_checked_too():
    boot = linux("shell", "-c", "true", "--module", building.LINUX / "tests/storm")
    assert (boot.status, boot.findings) == (3, ["interrupt-storm"]), boot
    assert "vnpu serve has stopped the guest" in boot.errors
    assert re.search(r"pc 0xffffffff\w+, called from <storm_handler", boot.errors), boot


def test_a_module_for_another_kernel_is_refused(tmp_path):
    kernel = packages.kernel()
    image = building.driver(building.DRIVER, kernel).path.read_bytes()
    (tmp_path / "old.ko").write_bytes(image.replace(b"vermagic=6.12", b"vermagic=5.10"))
    for module, complaint in [
        (tmp_path / "old.ko", "built for Linux 5.10"),
        (EXAMPLE, "not a ker"),
    ]:
        boot = linux("shell", "--module", module)
        assert boot.status == 2
        assert complaint in boot.errors


def test_a_module_builds_from_a_checkout_with_a_space(tmp_path, monkeypatch):
    kernel = packages.kernel()
    (checkout := tmp_path / "a checkout").symlink_to(ROOT)
    (build := tmp_path / "a build").symlink_to(building.build_folder())
    monkeypatch.setattr(building, "ROOT", checkout)
    monkeypatch.setattr(building, "build_folder", lambda: build)
    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")
    assert building.driver(building.LINUX / "tests/storm", kernel).name == "storm"


def start(*arguments, until):
    """A guest that has printed that line."""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    script = subprocess.Popen([scenarios.COMMAND, *arguments], text=True, **streams)
    assert any(until in line for line in script.stdout), script.stderr.read()
    return script


def children_of(process):
    """By name."""
    pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return {Path(f"/proc/{pid}/comm").read_text()[:4]: int(pid) for pid in pids}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("victim", "complaints"),
    [
        ("qemu", ["QEMU was killed by SIGKILL", "QEMU ended while the NPU was at work"]),
        ("vnpu", ["vnpu serve was killed by SIGKILL, so the guest was stopped"]),
    ],
)
def test_when_one_side_dies_in_mid_job_the_other_ends(tmp_path, victim, complaints):
    command = "driver-test endless-job & sleep 0.1; echo started; wait"
    options = ("--module-option", "timeout_ms=0", *scenarios.driver_test_options(tmp_path))
    script = start("shell", "-c", command, *options, until="started")
    children = children_of(script)
    os.kill(children[victim], signal.SIGKILL)
    errors = script.communicate(timeout=PATIENCE_S)[1]
    assert script.returncode == 3
    assert all(complaint in errors for complaint in complaints), errors
    assert not any(map(is_running, children.values()))


def test_gdb_stops_in_the_driver_under_a_prompt(tmp_path):
    Vnpu(tmp_path).succeed("compile", EXAMPLE, "-o", tmp_path / "p")
    script = start("shell", "--copy", tmp_path / "p", "--gdb", tmp_path / "attach", until="Try:")
    children = children_of(script)
    socket = re.search("target remote (.*)", (tmp_path / "attach").read_text())[1]
    try:
        commands = ("break vnpu_hw_run", "continue", "print job->entry.argument_count", "detach")
        gdb = subprocess.Popen(
            ["gdb", "-batch", "-x", tmp_path / "attach", *(f"-ex={each}" for each in commands)],
            stdout=subprocess.PIPE,
            text=True,
        )
        assert any(line.startswith("Breakpoint 1 at") for line in gdb.stdout)
        script.stdin.write("vnpu-run p\n")
        script.stdin.flush()
        assert "$1 = 4" in gdb.communicate(timeout=PATIENCE_S)[0]
        assert any("cycles" in line for line in script.stdout)
    finally:
        script.kill()
    # Nothing outlives even a script that is killed.
    deadline = time.monotonic() + PATIENCE_S
    while any(map(is_running, children.values())):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    shutil.rmtree(Path(socket).parent)


def test_all_that_goes_into_the_module_has_a_gpl_compatible_licence():
    built = building.driver(building.DRIVER, packages.kernel()).path.parent
    words = {word for record in built.glob(".*.o.cmd") for word in record.read_text().split()}
    included = [Path(word) for word in words if word.endswith((".c", ".h")) and "=" not in word]
    # The links of a cached module may lead to another checkout of the same sources.
    ours = [
        root / path.relative_to(link)
        for link, root in building.include_links(built).items()
        for path in included
        if path.is_relative_to(link)
    ]
    assert ROOT / "firmware/driver/ring.c" in ours
    for path in [*ours, *building.DRIVER.rglob("*.[ch]")]:
        assert "Apache-2.0 OR GPL-2.0-only" in path.read_text().partition("\n")[0], path
