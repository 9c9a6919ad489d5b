"""What a report says about how far its latency holds for a real chip."""

import pytest

from regression.graph_builder import GraphBuilder
from regression.language.synthetic import Decoder
from regression.packed_graphs import unpacked
from regression.runner import EXAMPLE
from regression.silicon import trust_record
from regression.silicon.measurements import GRAPHS, read_measurements


@pytest.mark.parametrize(
    ("graph", "kind"),
    [("resnet18.w8a8", "cnn"), ("xlsr.float", "dense"), ("minilm_l6.float", "transformer")],
)
def test_a_report_quotes_the_error_of_the_networks_kind(vnpu, graph, kind):
    model_file = unpacked(GRAPHS / f"{graph}.onnx.xz", vnpu.folder)
    errors = trust_record.read()["kinds"][kind]
    assert errors["rows"] == sum(row.kind == kind for row in read_measurements())
    for command in (["estimate"], ["run", "--mode=timing"]):
        trust = vnpu.report(*command, model_file)["trust"]
        assert (trust["validated"], trust["kind"], trust["outside"]) == (True, kind, [])
        assert trust["mean_error"] == errors["mean_error"]
        assert f"{errors['mean_error']:.0%}" in trust["statement"]
        assert trust["statement"] in vnpu.succeed(*command, model_file)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--set=vtcm.size=4MiB"], "other target values (vtcm.size"),
        (["--set=cores=2", "--disable=split-search"], "other target values (cores)"),
        (["--target=quad", "--side-by-side=2"], "jobs side by side"),
        (["--target=sm8350"], "sm8350 is not a chip that was measured"),
        (["--disable=prefetch"], "optimisations turned off"),
        (["--jitter=3"], "the delays of --jitter"),
        (["--iommu"], "the delays of --iommu"),
        (["--inject=bit-flip,at=3"], "the delays of --inject"),
    ],
)
def test_other_hardware_and_options_are_outside(vnpu, options, reason):
    trust = vnpu.report("run", EXAMPLE, "--mode=timing", *options)["trust"]
    assert not trust["validated"]
    assert "mean_error" not in trust
    assert reason in trust["statement"]


@pytest.mark.parametrize(
    ("shape", "options", "reason"),
    [
        ((1, 8, 32, 32), ["--precision=bf16"], "a precision that was not measured on sm8650"),
        ((1, 8, 32, 32), ["--target=qcs6490"], "a precision that was not measured on qcs6490"),
        ((1, 8, 4096, 2048), [], "far larger inputs and outputs"),
        ((4, 8, 32, 32), [], "a batch of several images"),
        ((1, 8, 32), [], "neither a transformer nor a CNN"),
    ],
)
def test_other_models_are_outside(vnpu, model_file, shape, options, reason):
    g = GraphBuilder()
    x = g.input(*shape, dtype="uint8") if shape[-1] > 32 else g.input(*shape)
    g.finish(g.conv(g.node("Cast", x, to=1), 8, (1,) * (len(shape) - 2))).save(model_file)
    (outside,) = vnpu.report("estimate", model_file, *options)["trust"]["outside"]
    assert reason in outside


def test_a_language_model_is_outside(vnpu, model_file):
    options = ("--prompt-length=4", "--max-tokens=2", "--context=32", "--mode=timing")
    command = ("generate", Decoder().save(model_file), *options)
    assert "a language model" in vnpu.report(*command)["trust"]["outside"]
    assert "outside what was validated" in vnpu.succeed(*command)


def test_a_run_without_time_says_nothing(vnpu):
    assert "trust" not in vnpu.report("run", EXAMPLE, "--mode=functional")
