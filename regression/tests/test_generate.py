"""`vnpu generate` against onnxruntime, on small decoders in the forms that exporters write."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from regression.language.comparison import (
    LEAST_COSINE,
    continue_with_onnxruntime,
    continue_with_vnpu,
    listed,
    with_int4_weights,
)
from regression.language.synthetic import Decoder
from regression.oracle import quantise, relative_l2
from regression.runner import EXAMPLE

PROMPT = [(37 * index + 5) % 200 for index in range(11)]
SMALL = Decoder()

FORMS = {
    "position_ids": SMALL,
    "positions from the shape": replace(SMALL, positions="shape", shared_heads=4),
    "positions from the mask": replace(SMALL, positions="mask", shared_heads=1),
    "a slice of a table": replace(SMALL, positions="slice", head_norms=True),
    "alibi": replace(SMALL, positions="alibi"),
    "window and softcap": replace(SMALL, window=6, softcap=2),
    # With 8 experts, two router scores of one token lie 0.3% apart, and fp16 orders them otherwise.
    "experts": replace(SMALL, experts=6),
    "fused": replace(SMALL, fused=True, window=7, softcap=3, experts=4),
}


@pytest.fixture
def agrees(vnpu):
    """Checks both precisions of a model, and returns fp16's report."""

    def check(model, *options, prompt=PROMPT, count=8):
        expected = continue_with_onnxruntime(model, prompt, count)
        options = ("--check", *options)
        exact, report = continue_with_vnpu(vnpu, model, expected, "--precision", "fp32", *options)
        assert report["tokens"] == expected.tokens
        assert relative_l2(exact.logits, expected.logits) < 1e-4
        narrow, report = continue_with_vnpu(vnpu, model, expected, *options, forced=True)
        assert narrow.least_cosine(expected) > LEAST_COSINE
        for job in [report["prefill"], *report["by_context"]]:
            assert job["estimate"]["within_range"]
        return report

    return check


@pytest.mark.parametrize("form", ["positions from the shape", "fused"])
def test_several_cores_share_a_decoder(agrees, model_file, form):
    split = ("--target", "edge16", "--set", "cores=4", "--disable", "split-search,fewer-cores")
    agrees(FORMS[form].save(model_file), "--chunk", "4", *split, count=3)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_agrees(agrees, model_file, form):
    # The third chunk is padded.
    assert agrees(FORMS[form].save(model_file), "--chunk", "4")["prefill"]["jobs"] == 3


def test_int4_weights_agree_and_are_read_as_such(agrees, vnpu, model_file):
    wide = replace(SMALL, width=128, inner_width=256).save(model_file)
    plain = vnpu.report("generate", wide, "--prompt", "1", "--mode", "timing")
    packed = agrees(with_int4_weights(wide, vnpu.folder / "int4.onnx"))
    weights = [each["decode"]["bytes_per_token"]["weights"] for each in (packed, plain)]
    assert weights[0] < 0.4 * weights[1]


@pytest.mark.parametrize("decoder", [SMALL, replace(SMALL, window=6, positions="alibi")])
def test_quantised_attention_keeps_a_cache_of_bytes(vnpu, model_file, decoder):
    model = onnx.load(decoder.save(model_file))
    past = np.zeros((1, decoder.shared_heads, 0, decoder.channels), np.float32)
    feeds = {
        "input_ids": np.array([PROMPT]),
        "attention_mask": np.ones((1, len(PROMPT)), np.int64),
        "position_ids": np.arange(len(PROMPT))[None],
    }
    sample = {each.name: feeds.get(each.name, past) for each in model.graph.input}
    makers = {node.output[0]: node.op_type for node in model.graph.node}
    # Only the attention's two products take a second operand that is rearranged.
    others = [
        node.name
        for node in model.graph.node
        if node.op_type == "MatMul" and makers.get(node.input[1]) not in ("Transpose", "Reshape")
    ]
    onnx.save(quantise(model, [sample], operators=["MatMul"], float_nodes=others), model_file)
    expected = continue_with_onnxruntime(model_file, PROMPT, 8)
    options = ("--chunk", "4", "--check")
    exact, report = continue_with_vnpu(
        vnpu, model_file, expected, "--precision=fp32", *options, forced=True
    )
    assert relative_l2(exact.logits, expected.logits) < 1e-3
    row_bytes = decoder.layers * 2 * decoder.shared_heads * decoder.channels
    assert report["cache_bytes"] == report["context"] * row_bytes
    narrow, _ = continue_with_vnpu(vnpu, model_file, expected, *options, forced=True)
    assert narrow.least_cosine(expected) > LEAST_COSINE


@pytest.mark.parametrize("decoder", [SMALL, replace(SMALL, window=40, positions="alibi")])
def test_a_cache_larger_than_vtcm_is_read_in_blocks(agrees, model_file, decoder):
    options = ("--set", "vtcm.size=16KiB", "--chunk", "24")
    report = agrees(decoder.save(model_file), *options, prompt=PROMPT * 12, count=3)
    assert report["cache_bytes"] > 2 * 16 * 1024


def test_several_cores_share_the_cache(agrees, model_file):
    agrees(SMALL.save(model_file), "--target", "quad", "--disable", "fewer-cores", count=3)


def test_a_prompt_that_fills_the_context_ends_token_by_token(agrees, model_file):
    report = agrees(SMALL.save(model_file), "--context", "11", "--chunk", "4", count=1)
    assert report["prefill"]["jobs"] == 2 + 3


def test_rotary_angles_stay_exact_far_into_the_context(vnpu, model_file):
    model = replace(SMALL, layers=1).save(model_file)
    expected = continue_with_onnxruntime(model, PROMPT * 200, 2)
    actual, _ = continue_with_vnpu(vnpu, model, expected, "--mode", "functional", forced=True)
    assert relative_l2(actual.logits, expected.logits) < 0.003


def test_the_detectors_list_what_they_find(vnpu, model_file):
    model = replace(SMALL, experts=8, window=6).save(model_file)
    text = vnpu.succeed("generate", model, "--prompt", "1,2", "--context", "64")
    for line in (
        "2 x KV cache: 64 tokens of f16, appended in place; the last 6 are read",
        "5 x RMS norm: over 64 channels",
        "2 x grouped-query attention: 4 heads on 2 of 16 channels",
        "2 x mixture of experts: 2 of 8 experts",
        "4 x rotary embedding: of 16 channels",
    ):
        assert line in text


def test_cost_follows_the_length_and_not_the_context(vnpu, model_file):
    command = ("generate", SMALL.save(model_file), "--prompt", listed(PROMPT), "--mode", "timing")
    short, long = (vnpu.report(*command, "--context", context) for context in ("64", "4096"))
    row_bytes = SMALL.layers * 2 * SMALL.shared_heads * SMALL.channels * 2
    assert [row["context"] for row in long["by_context"]] == [12, 42, 512, 1024, 2048, 4096]
    for row in long["by_context"]:  # every row is read, and the new one written
        assert row["bytes_per_token"]["cache"] == (row["context"] + 1) * row_bytes
    cycles = [row["cycles"] for row in long["by_context"]]
    assert cycles == sorted(cycles)
    # The start-up of its vector commands is most of so small a model's token, whatever the length.
    # The cache therefore doubles the time only where a command starts quickly.
    assert cycles[-1] > 1.2 * cycles[0]
    quick = vnpu.report(*command, "--context", "4096", "--set", "vector.startup_cycles=24")
    assert quick["by_context"][-1]["cycles"] > 2 * quick["by_context"][0]["cycles"]
    assert cycles[0] == pytest.approx(short["by_context"][0]["cycles"], rel=0.1)


def test_a_token_reads_only_its_experts(vnpu, model_file):
    def weight_bytes(**changes):
        model = replace(SMALL, inner_width=256, **changes).save(model_file)
        report = vnpu.report("generate", model, "--prompt", "1", "--max-tokens", "2")
        return report["decode"]["bytes_per_token"]["weights"]

    expert_bytes = SMALL.layers * 3 * SMALL.width * 256 * 2
    assert weight_bytes(experts=16) - weight_bytes() == pytest.approx(expert_bytes, rel=0.15)


def test_timing_mode_needs_no_weights(vnpu, model_file):
    model = SMALL.save(model_file)
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights")
    command = ("generate", model, "--prompt-length", "9", "--max-tokens", "3")
    full = vnpu.report(*command)
    (model.parent / "weights").unlink()
    timing = vnpu.report(*command, "--mode", "timing")
    assert timing["tokens"] is None
    for phase in ("prefill", "decode"):
        assert timing[phase]["bytes_per_token"] == full[phase]["bytes_per_token"]
        assert timing[phase]["cycles"] == pytest.approx(full[phase]["cycles"], rel=0.05)


def test_saved_programs_serve_other_prompts(vnpu, model_file):
    model, folder = SMALL.save(model_file), vnpu.folder / "saved"
    options = ("--precision", "fp32", "--context", "32", "--save", folder)
    vnpu.succeed("generate", model, "--prompt", "1,2,3,4", "--max-tokens", "1", *options)
    expected = continue_with_onnxruntime(model, PROMPT, 6)
    assert continue_with_vnpu(vnpu, folder, expected)[0].tokens == expected.tokens
    assert vnpu.run(folder / "decode.vnpu", {}, "--check").timing_faults() == []

    stop = expected.tokens[3]
    command = ("generate", folder, "--prompt", listed(PROMPT), "--max-tokens", "6")
    stopped = vnpu.report(*command, "--stop", str(stop), "--trace", folder / "trace.json")
    assert stopped["tokens"] == expected.tokens[: expected.tokens.index(stop) + 1]
    assert json.loads((folder / "trace.json").read_text(encoding="utf-8"))

    (folder / "prefill.vnpu").replace(folder / "decode.vnpu")
    assert "do not belong together" in vnpu.call(*command).stderr


def test_a_prompt_may_be_in_a_file(vnpu, model_file):
    np.save(vnpu.folder / "prompt.npy", [PROMPT])
    (vnpu.folder / "prompt.txt").write_text(f"\ufeff{PROMPT}\r\n", encoding="utf-8")
    np.savetxt(vnpu.folder / "exponents.txt", PROMPT)
    (vnpu.folder / "quoted.csv").write_text(",".join(f'"{token}.0"' for token in PROMPT))
    for name in ("prompt.npy", "prompt.txt", "exponents.txt", "quoted.csv"):
        options = ("--prompt", vnpu.folder / name, "--max-tokens", "1", "--mode", "functional")
        assert vnpu.report("generate", SMALL.save(model_file), *options)["prompt"] == PROMPT
    (vnpu.folder / "bad.txt").write_text("1 2.5")
    done = vnpu.call("generate", model_file, "--prompt", vnpu.folder / "bad.txt")
    assert "bad.txt: '2.5' is not a token number" in done.stderr


@pytest.mark.parametrize(
    ("decoder", "options", "complaint"),
    [
        (SMALL, "", "either --prompt"),
        (SMALL, "--prompt hello", "neither a token number nor a file"),
        (SMALL, "--prompt 1,200", "token 200 is outside the model's vocabulary"),
        (SMALL, "--prompt 1,2,3 --context 33", "need a context of 34"),
        (SMALL, "--prompt 1 --disable flash-attention", "needs flash-attention"),
        (replace(SMALL, is_causal=False), "--prompt 1,2,3", "neither causal nor a sliding window"),
        (replace(SMALL, fused=True), "--prompt 1 --context 260", "4 tokens longer than the table"),
        (replace(SMALL, has_weights=False), "--prompt 1", "--mode timing"),
        (None, "--prompt 1", "no inputs for past keys and values"),
    ],
)
def test_what_cannot_be_done_is_refused(vnpu, model_file, decoder, options, complaint):
    done = vnpu.call("generate", decoder.save(model_file) if decoder else EXAMPLE, *options.split())
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


def test_a_constant_that_follows_the_length_otherwise_is_refused(vnpu, model_file):
    model = onnx.load(SMALL.save(model_file))
    nodes = model.graph.node
    past, logits = nodes[1].output[0], nodes[-1].input[0]
    nodes[-1].CopyFrom(onnx.helper.make_node("Shape", ["attention_mask"], ["shape"]))
    nodes.extend(
        [
            onnx.helper.make_node("Expand", [past, "shape"], ["lengths"]),
            onnx.helper.make_node("ReduceSum", ["lengths"], ["area"]),
            onnx.helper.make_node("CastLike", ["area", logits], ["divisor"]),
            onnx.helper.make_node("Div", [logits, "divisor"], ["logits"]),
        ]
    )
    onnx.save(model, model_file)
    done = vnpu.call("generate", model_file, "--prompt", "1")
    assert (done.returncode, "changes with the length" in done.stderr) == (2, True), done.stderr
