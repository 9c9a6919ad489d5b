"""Each layer's roofline, its gap, and the findings. See docs/internals/roofline.md."""

import copy

import pytest

from regression.graph_builder import GraphBuilder
from regression.language.synthetic import Decoder
from regression.packed_graphs import unpacked
from regression.rooflines import accounting_faults
from regression.runner import EXAMPLE, ROOT
from regression.silicon.measurements import GRAPHS

ON_EDGE16 = ("--target", "edge16", "--mode", "timing")


@pytest.fixture
def timed(vnpu, model_file):
    """Times the model that `build(g)` makes, or a silicon graph by name, and checks its account."""

    def run(build, *options):
        if isinstance(build, str):
            unpacked(GRAPHS / f"{build}.onnx.xz", vnpu.folder).replace(model_file)
        else:
            g = GraphBuilder()
            g.finish(build(g)).save(model_file)
        report = vnpu.report("run", model_file, *ON_EDGE16, *options)
        assert accounting_faults(report) == []
        return report

    return run


def half_input(g, *shape):
    return g.input(*shape, dtype="float16")


def half_matmul(g, x, columns):
    weights = g.random.standard_normal((x.shape[-1], columns))
    return g.node("MatMul", x, g.constant(weights, "float16"))


def test_a_products_roofline_is_that_worked_on_paper(timed):
    """docs/internals/roofline.md works this example."""
    report = timed(lambda g: half_matmul(g, half_input(g, 256, 512), 1024))
    (layer,) = report["layers"]
    assert (layer["operator"], layer["inputs"], layer["output"]) == (
        *("MatMul", ["f16[256x512]", "f16[512x1024]"], "f16[256x1024]"),
    )
    assert (layer["macs"], layer["unavoidable_bytes"]) == (134_217_728, 1_835_008)
    roofline = layer["roofline"]
    assert roofline["matrix_cycles"] == 65_536  # at 32 x 64 MACs a cycle
    assert roofline["memory_cycles"] == 75_048  # at 25.6 x (1 - 350 / 7800) bytes a cycle
    assert (roofline["cycles"], roofline["bound_by"]) == (75_048, "ddr")
    # Its tiles are full, but a command's time is divided among the causes in proportion.
    assert roofline["gap"]["padding"] < 0.001 * roofline["matrix_cycles"]
    assert report["roofline"]["cycles"] == 71_680  # the whole model's is at the peak bandwidth


def test_vector_work_has_a_roofline_worked_on_paper(timed):
    report = timed(lambda g: g.node("Softmax", half_input(g, 512, 1024)), "--set=ddr.channels=16")
    (layer,) = report["layers"]
    assert layer["vector_operations"] == 512 * 1024 * 12
    # Operations of 2 bytes, on 4 units that each issue 2 vectors of 128 bytes a cycle.
    assert layer["roofline"]["cycles"] == 512 * 1024 * 12 * 2 // (4 * 2 * 128)
    assert layer["roofline"]["bound_by"] == "vector"


def pooled(g, x):
    return g.node("GlobalAveragePool", x)


def with_a_long_skip(g):
    """Its tensors have 512 KiB, and the pool keeps bands from joining its halves."""
    skip = g.conv(g.input(1, 4, 64, 64), 64)
    gate = pooled(g, g.conv(skip, 64))
    return pooled(g, g.conv(g.node("Mul", skip, gate), 64))


def perceptron(g):
    x = g.input(1, 512)
    for _ in range(4):
        x = g.relu(g.gemm(x, 512))
    return x


def with_outputs(channels):
    return lambda g: pooled(g, g.conv(g.input(1, 32, 32, 32), channels, (7, 7), pads=(3, 3, 3, 3)))


def first_columns_of(columns):
    def build(g):
        x = g.input(4096, columns)
        return g.relu(g.node("Slice", x, g.integers(0), g.integers(2), g.integers(1)))

    return build


def convolutions(g):
    x = g.input(1, 64, 16, 16)
    for _ in range(10):
        x = g.relu(g.conv3x3(x, 64))
    return x


SQUEEZENET = "squeezenet1_1.w8a8"
NARROW = "--set=matrix.columns=32"
# The finding, what its cause must say, the run with the bottleneck, and the run without it.
PLANTED = [
    (
        "spills",
        "256 KiB of VTCM",
        (with_a_long_skip, "--set=vtcm.size=256KiB"),
        (with_a_long_skip,),
    ),
    ("bandwidth", "1 DDR channel ", (perceptron,), (perceptron, "--set=ddr.channels=2")),
    ("padding", "33 output channels", (with_outputs(33), NARROW), (with_outputs(32), NARROW)),
    (
        "short_runs",
        "reads DDR in runs of 8 bytes",
        (first_columns_of(256),),
        (first_columns_of(2),),
    ),
    ("late_weights", "wait for their weights", (SQUEEZENET, "--disable=prefetch"), (SQUEEZENET,)),
]


@pytest.mark.parametrize(("kind", "words", "slow", "mended"), PLANTED, ids=[p[0] for p in PLANTED])
def test_a_planted_bottleneck_is_found_and_its_gain_foretold(timed, kind, words, slow, mended):
    before, after = timed(*slow, "--what-if"), timed(*mended)
    finding = before["diagnosis"][0]
    assert finding["kind"] == kind
    assert words in finding["cause"]
    assert before["cycles"] - after["cycles"] == pytest.approx(finding["gain_cycles"], rel=0.25)
    if finding["change"]:
        assert finding["what_if"]["gain_cycles"] == pytest.approx(finding["gain_cycles"], rel=0.25)


def test_the_gain_of_more_bandwidth_follows_the_slowest_part_of_the_path(vnpu, timed):
    fast_ddr = ("--set=ddr.channels=64", "--what-if")
    for report in (
        timed(perceptron, *fast_ddr, "--set=interconnect.width_bytes=4"),
        vnpu.report("run", EXAMPLE, *ON_EDGE16, *fast_ddr, "--set=dma.bytes_per_cycle=1"),
    ):
        finding = report["diagnosis"][0]
        assert finding["kind"] == "bandwidth"
        assert finding["what_if"]["gain_cycles"] == pytest.approx(finding["gain_cycles"], rel=0.25)


def test_what_if_measures_a_gain_that_the_prediction_misses(timed):
    """Prefetches delay this small model's input, which a run without them cannot show."""
    before = timed(convolutions, "--disable=prefetch", "--what-if")
    finding = before["diagnosis"][0]
    assert finding["kind"] == "late_weights"
    assert finding["what_if"]["cycles"] == timed(convolutions)["cycles"] < before["cycles"]


def test_what_if_gives_the_cycles_of_the_change_made_by_hand(timed):
    finding = timed(perceptron, "--what-if")["diagnosis"][0]
    assert finding["what_if"]["cycles"] == timed(perceptron, *finding["change"].split())["cycles"]

    finding = timed(convolutions, "--precision=fp32", "--what-if")["diagnosis"][0]
    assert (finding["kind"], finding["change"]) == ("vector_products", "--precision fp16")
    assert finding["what_if"]["cycles"] == timed(convolutions)["cycles"]


def test_what_if_tries_channel_last_outputs(timed):
    def head(g):
        return g.conv(g.input(1, 1, 64, 64), 64)

    fast_ddr = ("--set=ddr.channels=8", "--set=vector.units=1")
    findings = timed(head, *fast_ddr, "--what-if")["diagnosis"]
    (finding,) = (each for each in findings if each["change"] == "channel-last outputs")
    by_hand = timed(lambda g: g.node("Transpose", head(g), perm=(0, 2, 3, 1)), *fast_ddr)
    assert finding["what_if"]["gain_cycles"] > 0
    assert finding["what_if"]["cycles"] == pytest.approx(by_hand["cycles"], rel=0.02)


def test_a_program_keeps_its_rooflines_and_says_what_it_cannot_try(vnpu, tmp_path):
    chip = ("--target=edge16", "--set=vtcm.size=32KiB")
    vnpu.succeed("compile", EXAMPLE, "-o", program := tmp_path / "model.vnpu", *chip)
    report = vnpu.report("run", program, *chip, "--what-if")
    assert report["layers"] == vnpu.report("run", EXAMPLE, *chip)["layers"]
    runs = {finding["kind"]: finding.get("what_if") for finding in report["diagnosis"]}
    assert "give the ONNX model" in runs["spills"]["error"]

    vnpu.succeed("compile", EXAMPLE, "-o", program, "--target=edge16")
    slow_ddr = (*ON_EDGE16, "--set=ddr.data_rate=400MT/s")
    finding = vnpu.report("run", program, *slow_ddr, "--what-if")["diagnosis"][0]
    assert finding["what_if"]["gain_cycles"] > 0


def test_what_if_needs_a_timed_run(vnpu):
    done = vnpu.call("run", EXAMPLE, "--what-if", "--mode=functional")
    assert done.returncode == 2
    assert "--what-if needs cycles" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--set=vtcm.size=128KiB"],
        ["--set=dma.channels=1", "--set=sequencer.queue_depth=4"],
        ["--set=cores=4"],
    ],
    ids=["plain", "spilling", "narrow queues", "cores"],
)
def test_the_account_of_a_network_adds_up(vnpu, network, model_file, options):
    report = vnpu.report("run", network.save(model_file), *ON_EDGE16, *options)
    assert accounting_faults(report) == []
    shares = [layer["unavoidable_bytes"] for layer in report["layers"]]
    assert sum(shares) == report["memory"]["unavoidable_bytes"]


def test_a_wrong_account_is_caught(vnpu):
    right = vnpu.report("run", EXAMPLE, *ON_EDGE16)
    assert accounting_faults(right) == []
    lost, unnamed, outside = (copy.deepcopy(right) for _ in range(3))
    lost["layers"][1]["roofline"]["gap"]["padding"] += 1
    unnamed["roofline"]["gap"]["unexplained"] = right["cycles"] // 10
    outside["estimate"]["no_overlap_cycles"] = right["cycles"] - 1
    assert [len(accounting_faults(each)) for each in (lost, unnamed, outside)] == [1, 1, 1]


def test_a_program_without_notes_is_accounted_for(vnpu, tmp_path):
    program = tmp_path / "product.vnpu"
    vnpu.succeed("asm", ROOT / "examples/assembly/product.s", "--target=edge16", "-o", program)
    assert accounting_faults(vnpu.report("run", program, *ON_EDGE16)) == []


def test_start_up_is_not_padding(timed):
    def gap(fill_cycles):
        report = timed(convolutions, f"--set=matrix.fill_cycles={fill_cycles}")
        return report["roofline"]["gap"], report["cycles"]

    (quick, _), (slow, cycles) = gap(0), gap(2000)
    assert slow["start_up"] - quick["start_up"] >= 10 * 2000 * 0.95
    assert slow["padding"] < 0.02 * cycles


def test_spreading_narrow_pixels_is_padding_and_not_start_up(timed):
    def gap(cycles):
        setting = f"--set=matrix.narrow_byte_cycles={cycles}"
        return timed(lambda g: g.conv(g.input(1, 3, 64, 64), 32), setting)["roofline"]["gap"]

    free, slow = gap(0), gap(4)
    assert slow["padding"] - free["padding"] > 10 * slow["start_up"]


def test_the_roofline_needs_no_compiler(vnpu, network, model_file):
    alone = vnpu.report("estimate", network.save(model_file), "--target=edge16", "--roofline")
    compiled = vnpu.report("estimate", model_file, "--target=edge16")
    assert "estimate" not in alone
    assert alone["roofline"] == pytest.approx(compiled["roofline"], rel=0.01)
    products = [
        {each["name"]: each["roofline"] for each in report["layers"] if each["macs"]}
        for report in (alone, compiled)
    ]
    assert products[0] == products[1] != {}

    tiny = ("--target=edge16", "--set=ddr.size=1MiB")
    g = GraphBuilder()
    g.finish(g.gemm(g.input(1, 1024), 1024)).save(model_file)
    assert vnpu.call("estimate", model_file, *tiny).returncode == 2
    assert "Gemm_0" in vnpu.succeed("estimate", model_file, *tiny, "--roofline")


def test_the_text_opens_with_the_diagnosis(vnpu):
    options = ("run", EXAMPLE, *ON_EDGE16, "--set=vtcm.size=32KiB")
    opening = vnpu.succeed(*options).partition("\n\n")[0]
    finding = vnpu.report(*options)["diagnosis"][0]
    assert opening.startswith("diagnosis")
    for words in (finding["cause"], finding["layers"][0]["name"], finding["change"]):
        assert words in opening


def test_a_language_models_token_is_bound_by_bandwidth(vnpu, model_file):
    decoder = Decoder(width=256, inner_width=1024, channels=64, has_weights=False)
    options = ("--prompt-length=8", "--max-tokens=2", "--context=64")
    report = vnpu.report("generate", decoder.save(model_file), *options, *ON_EDGE16)
    token = report["decode"]["first_job"]
    roofline = token["roofline"]
    assert roofline["layer_cycles"] + sum(roofline["gap"].values()) == report["decode"]["cycles"]
    assert token["diagnosis"][0]["kind"] == "bandwidth"


def test_no_suggestion_is_beyond_the_range_of_its_key(vnpu, model_file):
    g = GraphBuilder()
    x = g.input(1, 65536)
    for _ in range(8):
        x = g.node("Tanh", g.node("Exp", x))
    model = g.finish(x).save(model_file)
    options = ("--target=edge16", "--mode=timing", "--set=vector.clock=20MHz")
    assert "vector.units=16" in vnpu.succeed("run", model, *options, "--set=vector.units=8")
    assert "vector.units=24" not in vnpu.succeed("run", model, *options, "--set=vector.units=12")


def test_no_change_is_suggested_that_a_target_cannot_have(vnpu):
    def change_at(clock):
        chip = (f"--set=matrix.clock={clock}", "--set=matrix.rows=2", "--set=matrix.columns=2")
        findings = vnpu.report("run", EXAMPLE, *ON_EDGE16, *chip)["diagnosis"]
        return {finding["kind"]: finding["change"] for finding in findings}["matrix_rate"]

    assert change_at("10GHz") == "--set matrix.clock=20000MHz"
    assert change_at("12GHz") is None
