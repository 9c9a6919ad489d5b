"""What vnpu boot reports of a user's own driver: hazards, timeline, coverage and waveforms."""

import json
import re
from collections import defaultdict

import numpy as np
import pytest

from regression import rv32
from regression.runner import EXAMPLE, ROOT, firmware
from regression.tests.helpers import assemble

# Its store does not wait for its load.
RACE = """
.input name=x type=i8 shape=[128]
.output name=y type=i8 shape=[128]
.memory peak_vtcm_bytes=128
  load.argument result=r1 index=2
  load.argument result=r2 index=3
  dma.copy channel=0 source=r1 destination_space=vtcm bytes=128 rows=1 planes=1
  dma.copy channel=1 source_space=vtcm destination=r2 bytes=128 rows=1 planes=1
  end
"""


def boot(vnpu, *arguments):
    done = vnpu.call("boot", *arguments, "--json", "-")
    return done, json.loads(done.stdout)


def demo_source(name):
    return (ROOT / f"firmware/demos/{name}.c").read_text(encoding="utf-8")


@pytest.fixture
def loads(program, tmp_path):
    image = np.random.default_rng(1).normal(size=(1, 3, 32, 32)).astype(np.float32)
    image.tofile(tmp_path / "input.raw")
    return f"--load={program}@0x90000000", f"--load={tmp_path}/input.raw@0x81000000"


@pytest.mark.parametrize("demo", ["first_model", "model_by_registers"])
def test_a_model_gives_the_bytes_of_vnpu_run_under_any_jitter(vnpu, tmp_path, program, loads, demo):
    image = np.fromfile(tmp_path / "input.raw", np.float32).reshape(1, 3, 32, 32)
    (expected,) = vnpu.run(program, {"x": image}).output_bytes
    cycles = set()
    for jitter in ((), ("--jitter", "1"), ("--jitter", "2")):
        dump = f"--dump={tmp_path}/output.raw@0x82000000+{len(expected)}"
        done, report = boot(vnpu, firmware(demo), *loads, dump, "--check", "--fatal=all", *jitter)
        assert report["hazards"] == {"passed": True, "errors": [], "undecided": []}
        assert (done.returncode, report["passed"], report["findings"]) == (0, True, [])
        assert (tmp_path / "output.raw").read_bytes() == expected
        (job,) = report["jobs"]
        assert f"ran in {job['cycles']} cycles" in done.stderr
        cycles.add(job["cycles"])
    assert len(cycles) == 3


@pytest.mark.parametrize("demo", ["first_model", "model_by_registers"])
def test_a_race_in_a_program_file_is_found(vnpu, loads, demo):
    options = (firmware(demo), f"--load={assemble(vnpu, RACE)}@0x90000000", loads[1])
    assert vnpu.call("boot", *options).returncode == 0
    done, report = boot(vnpu, *options, "--check")
    assert (done.returncode, report["passed"], report["exit_code"]) == (1, False, 0)
    assert "read-after-write" in {error["kind"] for error in report["hazards"]["errors"]}
    assert "read-after-write" in done.stderr


@pytest.mark.parametrize("core", [0, 2])
def test_a_race_in_a_hand_written_stream_is_found_on_any_core(vnpu, tmp_path, core):
    # All of the demo's accesses go to the window of that core.
    source = demo_source("bring_up") + demo_source("move_compute_write_back")
    names = ("expect", "stop_watchdog", "power_on", "listen_for", "await_interrupt")
    prelude = "".join(f"#define {name} own_{name}\n" for name in names)
    prelude += f"#define npu_read(at) npu_read(VNPU_CORE_WINDOW({core}) + (at))\n"
    prelude += f"#define npu_write(at, value) npu_write(VNPU_CORE_WINDOW({core}) + (at), value)\n"
    wait = ".engine = VNPU_ENGINE_DMA, .counter = SQUARED, .value = 1"
    assert wait in source
    for text, kinds in [
        (source, set()),
        (source.replace(wait, wait[:-1] + "0"), {"read-after-write"}),
    ]:
        elf = rv32.build_demo(prelude + text, tmp_path / "firmware.elf")
        _, report = boot(vnpu, elf, "--check", "--target", "quad", "--trace", tmp_path / "trace")
        assert [job["core"] for job in report["jobs"]] == [core]
        assert {error["kind"] for error in report["hazards"]["errors"]} == kinds


def test_a_hang_is_reported_with_its_finding(vnpu):
    done, report = boot(vnpu, firmware("mistake_interrupt_storm"))
    assert (done.returncode, report["passed"], report["exit_code"]) == (3, False, None)
    (finding,) = report["findings"]
    assert (finding["check"], finding["severity"]) == ("interrupt-storm", "fatal")
    assert finding["fix"] in done.stderr


def slices_by_track(path):
    events = json.loads(path.read_text())["traceEvents"]
    names = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    slices = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            slices[names[event["tid"]]].append(event)
    return slices


def test_the_trace_has_the_layers_of_a_job_at_its_true_time(vnpu, tmp_path, program, loads):
    trace, registers = tmp_path / "trace.json", tmp_path / "registers.txt"
    vnpu.succeed(
        "boot", firmware("first_model"), *loads, "--trace", trace, "--register-trace", registers
    )
    slices = slices_by_track(trace)
    (job,) = slices["jobs"]
    doorbell_us = float(re.search(r"([\d.]+) us  write job.doorbell", registers.read_text())[1])
    assert job["ts"] == pytest.approx(doorbell_us, abs=0.005)
    layers = {layer["name"] for layer in vnpu.report("run", program)["layers"] if layer["cycles"]}
    assert {each["name"] for each in slices["layers"]} == layers
    assert sum(each["args"]["cycles"] for each in slices["layers"]) == job["args"]["cycles"]
    assert slices["interrupt"][0]["ts"] == pytest.approx(job["ts"] + job["dur"], abs=0.005)
    sleep = slices["CPU asleep"][0]
    assert sleep["ts"] + sleep["dur"] == pytest.approx(slices["interrupt"][0]["ts"], abs=0.005)


def test_the_trace_has_a_direct_chain(vnpu, tmp_path):
    vnpu.succeed("boot", firmware("dma_copy"), "--trace", tmp_path / "trace.json")
    slices = slices_by_track(tmp_path / "trace.json")
    (chain,), (interrupt,) = slices["dma 0"], slices["interrupt"]
    assert (chain["name"], interrupt["name"]) == ("direct DMA", "dma_done")
    assert chain["ts"] + chain["dur"] == pytest.approx(interrupt["ts"], abs=0.005)


@pytest.mark.parametrize("core", [0, 3])
def test_a_reset_ends_the_traced_work_of_its_own_core_alone(vnpu, tmp_path, core):
    start = "npu_write(VNPU_DMA_CONTROL(0), VNPU_DMA_CONTROL_START_MASK);"
    reset = f"""
        for (int turn = 0; turn < 20; ++turn) npu_read(VNPU_ID_SCRATCH);
        npu_write(VNPU_CORE_WINDOW({core}) + VNPU_SYSTEM_RESET_REQUEST, 1);"""
    elf = rv32.build_demo(demo_source("dma_copy").replace(start, start + reset), tmp_path / "a.elf")
    trace, registers = tmp_path / "trace.json", tmp_path / "registers.txt"
    slow = ("--target=quad", "--set=dma.bytes_per_cycle=1")
    vnpu.call("boot", elf, *slow, "--trace", trace, "--register-trace", registers)
    slices = slices_by_track(trace)
    (chain,) = (each for name in slices if name.endswith("dma 0") for each in slices[name])
    reset_us = float(re.search(r"([\d.]+) us .*system.reset_request", registers.read_text())[1])
    end_us = reset_us if core == 0 else slices["interrupt"][0]["ts"]
    assert chain["ts"] < reset_us
    assert chain["ts"] + chain["dur"] == pytest.approx(end_us, abs=0.005)


def test_coverage_counts_what_reached_the_device(vnpu, tmp_path):
    source = """
    int main(void) {
      npu_write(VNPU_DMA_PRIORITY(0), 3);  // lost, for want of power
      stop_watchdog();
      power_on();
      npu_write(VNPU_DMA_PRIORITY(0), 1);
      npu_write(VNPU_DMA_PRIORITY(2), 2);
      npu_write(VNPU_PERF_CONTROL, VNPU_PERF_CONTROL_CLEAR_MASK);
      listen_for(VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK);
      npu_write(VNPU_INTERRUPT_TEST, VNPU_INTERRUPT_TEST_JOB_DONE_MASK);
      await_interrupt();
      return (int)npu_read(VNPU_QUEUE_STATUS(1));
    }"""
    coverage = boot(vnpu, rv32.build_demo(source, tmp_path / "firmware.elf"))[1]["coverage"]
    fields = {field.pop("name"): field for field in coverage["fields"]}
    assert fields["dma.priority.rank"] == {
        **{"reads": 0, "writes": 2, "values_read": [], "values_written": [1, 2]},
        **{"exercised": True, "missing_values": ["0", "3"]},
    }
    assert [fields[f"perf.control.{n}"]["exercised"] for n in ("clear", "snapshot")] == [
        True,
        False,
    ]
    assert fields["queue.status.state"]["missing_values"][:2] == ["busy", "fetch"]
    assert coverage["interrupts"][0] == {
        "name": "job_done",
        "fired": 0,
        "forced": 1,
        "signalled": 1,
        "cleared": 1,
    }
    exercised = sum(field["exercised"] for field in fields.values())
    assert coverage["summary"]["fields"] == {"exercised": exercised, "total": len(fields)}
    copy = boot(vnpu, firmware("dma_copy"))[1]["coverage"]["interrupts"]
    assert [source["name"] for source in copy if source["fired"]] == ["dma_done"]


def test_the_waveform_has_power_clocks_reset_and_doorbells(vnpu, tmp_path, loads):
    waves, registers = tmp_path / "waves.vcd", tmp_path / "registers.txt"
    vnpu.succeed(
        "boot", firmware("first_model"), *loads, "--vcd", waves, "--register-trace", registers
    )
    head, body = waves.read_text().split("$enddefinitions")
    names = dict(re.findall(r"\$var wire \d+ (\w+) (\w+)", head))
    changes, now_us = defaultdict(list), 0.0
    for time, value, signal in re.findall(r"^(?:#(\d+)|b?([01]+) ?([A-Z]\w+))$", body, re.M):
        now_us = int(time) / 1e6 if time else now_us
        if signal and now_us > 0:
            changes[names[signal]].append((int(value, 2), now_us))

    def written_us(register):
        return float(
            re.search(rf"([\d.]+) us  write {register} = 0x0+[1-9a-f]", registers.read_text())[1]
        )

    assert changes["matrix_power"][0] == (
        1,
        pytest.approx(written_us("system.power_request") + 2, abs=0.01),
    )
    assert changes["dma_clock"][0][1] > written_us("system.clock_request")
    assert changes["doorbell"][0] == (1, pytest.approx(written_us("job.doorbell"), abs=0.002))
    assert changes["completed"][0] == (1, changes["job_running"][1][1])
    assert [value for value, _ in changes["resetting"]][:2] == [1, 0]
    assert changes["resets"][0] == changes["resetting"][0]


def test_the_waveform_shows_a_job_running_until_the_last_has_ended(vnpu, tmp_path):
    waves = tmp_path / "waves.vcd"
    vnpu.succeed("run", EXAMPLE, "--target=quad", "--side-by-side=4", "--vcd", waves)
    text = waves.read_text()
    (running,) = re.findall(r"(\w+) job_running", text)
    ends = [f"b1 {signal}\n" for signal in re.findall(r"(\w+) completed", text)]
    moments = text.split("#")
    ending = [moment for moment in moments if any(end in moment for end in ends)]
    assert len(ending) > 1
    assert [moment for moment in moments[2:] if f"\n0{running}\n" in moment] == ending[-1:]
