"""Modes, determinism, the report, and the commands beside `run`."""

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle, relative_l2
from regression.runner import EXAMPLE

SPILLING = ["--set", "vtcm.size=128KiB"]


@pytest.mark.parametrize("options", [[], SPILLING])
def test_modes_agree(vnpu, network, model_file, options):
    network.save(model_file)
    full, timing, functional = (
        vnpu.run(model_file, network.feeds, "--mode", mode, *options)
        for mode in ("full", "timing", "functional")
    )
    assert timing.cycles == full.cycles > 0
    assert timing.report["ddr"] == full.report["ddr"]
    assert functional.output_bytes == full.output_bytes != []
    assert (timing.report["mode"], functional.report["mode"]) == ("timing", "functional")


def test_only_timing_runs_without_the_weight_file(vnpu, network, model_file):
    network.save(model_file, weights_file="weights.bin")
    expected = vnpu.run(model_file, network.feeds).cycles
    model_file.with_name("weights.bin").unlink()
    assert vnpu.run(model_file, {}, "--mode", "timing").cycles == expected
    refused = vnpu.call("run", model_file)
    assert refused.returncode == 2
    assert "weights.bin" in refused.stderr


def test_running_twice_gives_the_same_results(vnpu, network, model_file):
    network.save(model_file)
    first, second = (vnpu.run(model_file, network.feeds, *SPILLING) for _ in range(2))
    assert first.output_bytes == second.output_bytes
    for key in ("cycles", "layers", "engines", "ddr"):
        assert first.report[key] == second.report[key]


def test_compiling_twice_gives_the_same_bytes(vnpu, network, model_file, tmp_path):
    network.save(model_file)
    programs = [tmp_path / "first.vnpu", tmp_path / "second.vnpu"]
    for program in programs:
        vnpu.succeed("compile", model_file, "-o", program, *SPILLING)
    assert programs[0].read_bytes() == programs[1].read_bytes()


def test_a_program_runs_as_its_model_does(vnpu, network, model_file, tmp_path):
    program = tmp_path / "model.vnpu"
    direct = vnpu.run(network.save(model_file), network.feeds)
    vnpu.succeed("compile", model_file, "-o", program)
    model_file.unlink()
    compiled = vnpu.run(program, network.feeds)
    assert compiled.output_bytes == direct.output_bytes
    assert compiled.cycles == direct.cycles

    slower = vnpu.run(program, network.feeds, "--set", "ddr.channels=1")
    assert slower.output_bytes == direct.output_bytes
    assert slower.cycles > direct.cycles


def test_estimate_gives_the_range_of_run(vnpu, program):
    expected = vnpu.run(EXAMPLE, {}).report["estimate"]
    for source in (EXAMPLE, program):
        estimate = vnpu.report("estimate", source)["estimate"]
        for key in ("lower_cycles", "expected_cycles", "upper_cycles"):
            assert estimate[key] == expected[key]
    assert 0 < expected["lower_cycles"] <= expected["expected_cycles"] <= expected["upper_cycles"]


def test_inspect_names_the_inputs_and_outputs(vnpu, network, model_file, tmp_path):
    program = tmp_path / "model.vnpu"
    vnpu.succeed("compile", network.save(model_file), "-o", program)
    output = network.model.graph.output[0].name
    assert output in vnpu.succeed("inspect", program)
    assert output in str(vnpu.report("inspect", program))


def test_the_report_adds_up(vnpu, model_file):
    g = GraphBuilder()
    features = g.conv3x3(g.conv3x3(g.input(1, 5, 9, 7), 33), 33, group=33)
    case = g.finish(g.gemm(g.node("Flatten", features), 10)).quantised()
    report = vnpu.run(case.save(model_file), case.feeds, "--target", "edge16").report

    assert {"schema", "target", "mode", "estimate", "ddr", "memory", "host"} <= report.keys()
    assert report["macs"] == 9 * 7 * 33 * (5 * 9 + 9 + 10)
    assert report["macs"] == sum(layer["macs"] for layer in report["layers"])
    assert report["cycles"] == sum(layer["cycles"] for layer in report["layers"])
    assert report["latency_us"] > report["cycles"] / 1000  # edge16 runs at 1 GHz
    assert 0 < report["matrix_utilisation"] <= 1
    assert 0 < report["effective_tops"] < 16
    assert report["host"]["compile_s"] > 0
    assert report["host"]["simulate_s"] > 0
    assert report["memory"]["spill_fill_buffer_size"] == 0
    for layer in report["layers"]:
        assert {"name", "onnx_nodes", "estimate", "bound_by", "ddr"} <= layer.keys()
    for key in ("read_bytes", "write_bytes"):
        assert report["ddr"][key] == sum(layer["ddr"][key] for layer in report["layers"])
    assert any(engine["busy_cycles"] > 0 for engine in report["engines"])
    named = {node for layer in report["layers"] for node in layer["onnx_nodes"]}
    assert {"Conv_0", "Conv_1", "Gemm_3"} <= named


def test_the_example_agrees_and_is_summarised(vnpu):
    feeds = {"x": np.random.default_rng(0).standard_normal((1, 3, 32, 32), np.float32)}
    run = vnpu.run(EXAMPLE, feeds, "--check")
    assert relative_l2(run.outputs[0], Oracle(EXAMPLE).run(feeds)[0]) < 0.05
    for topic in ("match", "cycles", "latency", "estimate", "tops", "ddr"):
        assert topic in run.text.lower()


def test_inputs_not_given_are_seeded_and_said_to_be_random(vnpu):
    first, second = vnpu.run(EXAMPLE, {}), vnpu.run(EXAMPLE, {})
    assert first.output_bytes == second.output_bytes
    assert "random" in first.text.lower()
