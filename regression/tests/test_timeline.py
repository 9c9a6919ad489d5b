"""What --trace and --html record, against the device's own counters and known programs."""

import itertools
import json
import re
from collections import Counter, defaultdict

import pytest

from regression.graph_builder import GraphBuilder
from regression.language.synthetic import Decoder
from regression.runner import EXAMPLE, ROOT
from regression.tests.helpers import assemble

# Each turn loads a line, and hands a counter from DMA to a vector unit and back.
LONG_LOOP = """
.input name=x type=i8 shape=[128]
.memory peak_vtcm_bytes=128
  load.argument result=r1 index=2
again:
  scalar operation=add result=r2 a=r2 b=1
  dma.copy channel=0 source=r1 destination_space=vtcm bytes=128 rows=1 planes=1
  signal engine=dma unit=0 counter=0 value=r2
  wait engine=vector unit=0 counter=0 value=r2
  signal engine=vector unit=0 counter=1 value=r2
  wait engine=dma unit=0 counter=1 value=r2
  branch condition=less a=r2 b=200000 distance=again
  end
"""


class Trace:
    def __init__(self, path):
        self.file = json.loads(path.read_text())
        self.events = defaultdict(list)
        for event in self.file["traceEvents"]:
            self.events[event["ph"]].append(event)
        self.names = {}
        for event in self.events["M"]:
            if event["name"] == "thread_name":
                core = f"core {event['pid'] - 2} " if event["pid"] > 2 else ""
                self.names[event["tid"]] = core + event["args"]["name"]
        self.slices = {name: [] for name in self.names.values()}
        for event in self.events["X"]:
            self.slices[self.names[event["tid"]]].append(event)

    def work_cycles(self, track):
        return sum(
            each["args"].get("work_cycles", 0 if each["cat"] == "wait" else each["args"]["cycles"])
            for each in self.slices[track]
        )

    def ddr_bytes(self, kind):
        samples = [each for each in self.events["C"] if each["name"] == f"DDR {kind}"]
        return sum(
            sample["args"]["GB/s"] * (after["ts"] - sample["ts"]) * 1000
            for sample, after in itertools.pairwise(samples)
        )


def page_timeline(path):
    return json.loads(re.search('id="data">(.*?)</script>', path.read_text())[1])["timeline"]


def record(vnpu, model, *options, command="run"):
    trace, page = vnpu.folder / "trace.json", vnpu.folder / "page.html"
    report = vnpu.report(
        command, model, "--mode=timing", "--trace", trace, "--html", page, *options
    )
    return report, Trace(trace), page_timeline(page)


def test_the_trace_agrees_with_the_counters(vnpu, network, model_file):
    options = (network.save(model_file), "--set", "vtcm.size=64KiB", "--disable", "depth-first")
    report, trace, timeline = record(vnpu, *options)
    assert report["cycles"] == vnpu.report("run", *options, "--mode=timing")["cycles"]
    assert list(trace.slices) == ["layers", *(engine["name"] for engine in report["engines"])]
    for slices in trace.slices.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in itertools.pairwise(slices))
    for engine in report["engines"]:
        if re.search("matrix|vector", engine["name"]):
            running = engine["busy_cycles"] + engine["stalls"]["bank_conflict"]
            assert trace.work_cycles(engine["name"]) == running
    charged = Counter()
    for each in trace.slices["layers"]:
        charged[each["name"]] += each["args"]["cycles"]
    for layer in report["layers"]:
        charged[layer["name"]] -= layer["cycles"]
    assert not any(charged.values())

    memory, ddr = report["memory"], report["ddr"]
    assert memory["spill_bytes"] > 0
    for kinds, moved in [
        (["spills"], memory["spill_bytes"]),
        (["fills"], memory["fill_bytes"]),
        (["weights", "inputs", "fills"], ddr["read_bytes"]),
        (["outputs", "spills"], ddr["write_bytes"]),
    ]:
        assert sum(map(trace.ddr_bytes, kinds)) == pytest.approx(moved, rel=0.01)
    chip = report["resolved_target"]
    bytes_per_s = chip["ddr.channels"] * chip["ddr.width_bits"] / 8 * chip["ddr.data_rate"]
    fullest = max(map(sum, zip(*timeline["traffic"].values(), strict=True)))
    assert fullest / timeline["bin_cycles"] * chip["core.clock"] <= bytes_per_s * 1.0001
    peak = timeline["jobs"][0]["peak_cycles"]
    assert sum(peak.values()) == pytest.approx(report["cycles"])
    assert peak["useful"] / report["cycles"] == pytest.approx(report["matrix_utilisation"])


def test_each_core_is_recorded(vnpu, network, model_file):
    four = ("--target", "quad", "--disable", "fewer-cores")
    report, trace, timeline = record(vnpu, network.save(model_file), *four)
    matrices = [engine for engine in report["engines"] if engine["name"].endswith("matrix")]
    assert len(matrices) == len(timeline["vtcm"]) == 4
    for engine in matrices:
        running = engine["busy_cycles"] + engine["stalls"]["bank_conflict"]
        assert trace.work_cycles(engine["name"].removeprefix("core 0 ")) == running > 0
    peak = timeline["jobs"][0]["peak_cycles"]
    assert sum(peak.values()) == pytest.approx(4 * report["cycles"])
    assert peak["useful"] / (4 * report["cycles"]) == pytest.approx(report["matrix_utilisation"])
    arrows = zip(trace.events["s"], trace.events["f"], strict=True)
    assert any(start["pid"] != finish["pid"] for start, finish in arrows)


def test_a_generation_is_recorded_by_phase(vnpu, model_file):
    options = ("--prompt-length=8", "--chunk=4", "--max-tokens=4", "--context=64")
    report, trace, timeline = record(vnpu, Decoder().save(model_file), *options, command="generate")
    phases = [job["name"] for job in trace.slices["jobs"]]
    assert phases == 2 * ["prompt"] + 3 * ["tokens"] + 3 * ["longer contexts"]
    for phase, key in [("prompt", "prefill"), ("tokens", "decode")]:
        layers = [layer for layer in timeline["layers"] if layer["phase"] == phase]
        assert sum(layer["cycles"] for layer in layers) == report[key]["cycles"]
    jobs = [report["prefill"], report["decode"], *report["by_context"][2:]]
    cache = sum(job["tokens"] * job["bytes_per_token"]["cache"] for job in jobs)
    assert trace.ddr_bytes("cache") == pytest.approx(cache, rel=0.01)


def test_arrows_follow_the_waits_of_a_known_program(vnpu):
    _, trace, _ = record(vnpu, assemble(vnpu, (ROOT / "examples/assembly/product.s").read_text()))
    arrows = set()
    for start, finish in zip(trace.events["s"], trace.events["f"], strict=True):
        assert start["id"] == finish["id"]
        ends = [trace.names[end["tid"]] for end in (start, finish)]
        cause, effect = (
            next(each for each in trace.slices[name] if 0 < end["ts"] - each["ts"] < each["dur"])
            for name, end in zip(ends, (start, finish), strict=True)
        )
        assert cause["ts"] + cause["dur"] <= effect["ts"] + 1e-6
        arrows.add(tuple(ends))
    certain = {("dma 0", "vector 0"), ("vector 0", "matrix"), ("matrix", "dma 1")}
    possible = {("dma 0", "matrix"), ("matrix", "dma 0"), ("dma 1", "matrix")}
    assert certain <= arrows <= certain | possible


def chain(g, channels):
    x = g.input(1, channels, 32, 32)
    for _ in range(6):
        x = g.conv(x, channels, (5, 5), pads=(2, 2, 2, 2))
    return x


@pytest.mark.parametrize(
    ("use", "build"),
    [
        ("useful", lambda g: chain(g, 64)),
        ("padding", lambda g: chain(g, 33)),
        ("data", lambda g: g.gemm(g.input(1, 1024), 1024)),
        ("vector", lambda g: g.node("Erf", g.node("Softmax", g.matmul(g.input(256, 32), 1024)))),
    ],
)
def test_the_peak_goes_where_the_model_sends_it(vnpu, model_file, use, build):
    g = GraphBuilder()
    peak = record(vnpu, g.finish(build(g)).save(model_file))[2]["jobs"][0]["peak_cycles"]
    assert max(peak, key=peak.get) == use


def test_over_a_million_commands_give_files_of_bounded_size(vnpu):
    report, trace, timeline = record(vnpu, assemble(vnpu, LONG_LOOP))
    assert trace.file["otherData"]["resolution_cycles"] > 0
    assert len(trace.events["X"]) <= 200_000
    assert (vnpu.folder / "page.html").stat().st_size < 10e6
    assert trace.ddr_bytes("inputs") == pytest.approx(200_000 * 128, rel=1e-3)
    waits = next(track for track in timeline["tracks"] if track["name"] == "vector 0")["slices"]
    vector = next(engine for engine in report["engines"] if engine["name"] == "vector 0")
    assert sum(each[3] for each in waits) == vector["stalls"]["dependency"]


def test_a_deadlock_leaves_its_trace(vnpu, tmp_path):
    program = assemble(vnpu, LONG_LOOP.replace("counter=1 value=r2", "counter=2 value=r2", 1))
    assert vnpu.call("run", program, "--trace", tmp_path / "trace.json").returncode == 3
    slices = Trace(tmp_path / "trace.json").slices["dma 0"]
    assert [each["cat"] for each in slices] == ["dma.copy", "wait"]


def test_functional_mode_has_no_trace(vnpu, tmp_path):
    done = vnpu.call("run", EXAMPLE, "--mode", "functional", "--trace", tmp_path / "trace.json")
    assert (done.returncode, "--mode timing" in done.stderr) == (2, True)
