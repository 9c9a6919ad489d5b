"""`vnpu generate` on Optimum's folders: encoder-decoders, and the rules of their settings."""

import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest

from regression.language.comparison import (
    LEAST_COSINE,
    continue_with_onnxruntime,
    continue_with_vnpu,
    listed,
    translate_with_onnxruntime,
)
from regression.language.encoder_decoder import EncoderDecoder
from regression.language.synthetic import Decoder
from regression.oracle import Oracle, quantise, relative_l2

PROMPT = [(37 * index + 5) % 200 for index in range(11)]
T5 = EncoderDecoder("t5")
BART = EncoderDecoder("bart", "split")
WHISPER = EncoderDecoder("whisper")
ONE_LAYER = replace(T5, layers=1)


def text_source(prompt=PROMPT):
    return {"input_ids": np.array([prompt]), "attention_mask": np.ones((1, len(prompt)), np.int64)}


@pytest.fixture
def folder(vnpu):
    return vnpu.folder / "export"


@pytest.fixture
def agrees(vnpu, folder):
    """Checks both precisions of a model, and returns fp16's report."""

    def check(model, *options, forced=(1,), count=20):
        source = text_source()
        if model.family == "whisper":
            shape = (1, model.bands, model.frames)
            source = {"input_features": np.random.default_rng(0).normal(size=shape).astype("f4")}
            np.savez(vnpu.folder / "speech.npz", **source)
            options += ("--input", vnpu.folder / "speech.npz")
        expected = translate_with_onnxruntime(model.save(folder), source, count, forced)
        options += ("--check",)
        exact, report = continue_with_vnpu(vnpu, folder, expected, "--precision", "fp32", *options)
        assert report["tokens"] == expected.tokens
        assert relative_l2(exact.logits, expected.logits) < 1e-4
        narrow, report = continue_with_vnpu(vnpu, folder, expected, *options, forced=True)
        assert narrow.least_cosine(expected) > LEAST_COSINE
        for job in [report["encoder"], report["cross_attention"], *report["by_context"]]:
            assert job["estimate"]["within_range"]
        return report

    return check


@pytest.mark.parametrize(
    "model",
    [T5, BART, WHISPER, replace(BART, form="recomputed")],
    ids=lambda model: f"{model.family}-{model.form}",
)
def test_the_cross_attention_cache_is_written_once_and_read_by_each_token(agrees, model):
    report = agrees(model)
    positions = model.frames // 2 if model.family == "whisper" else len(PROMPT)
    cache_bytes = model.layers * 2 * positions * model.width * 2
    assert report["cross_cache_bytes"] == cache_bytes
    assert report["cross_attention"]["bytes"]["cross_cache"] == cache_bytes
    decode = report["decode"]
    assert decode["bytes_per_token"]["cross_cache"] == cache_bytes
    # A layer has 2 matrices for cross-attention, 4 for its own, and 3 more; 2 are left behind.
    matrices = model.layers * 9 * model.width**2 + model.width * model.vocabulary
    assert decode["bytes_per_token"]["weights"] < 2 * (matrices + model.layers * 2 * model.width**2)
    assert 0 < decode["cross_attention_cycles"] < decode["cycles"] / 2
    phases = ("encoder", "cross_attention", "prefill")
    assert report["time_to_first_token_us"] == pytest.approx(
        sum(report[phase]["latency_us"] for phase in phases)
    )


def test_relative_biases_follow_a_chunked_prompt_and_padding_is_hidden(agrees):
    start = PROMPT[:7]
    options = ("--decoder-prompt", listed(start), "--chunk", "4", "--encoder-context", "16")
    assert agrees(T5, *options, forced=start, count=12)["prefill"]["jobs"] == 2


def test_several_cores_share_an_encoder_decoder(agrees):
    agrees(ONE_LAYER, "--target", "quad", "--disable", "fewer-cores", count=3)


def test_a_cross_attention_cache_larger_than_vtcm_is_read_in_blocks(agrees):
    report = agrees(replace(WHISPER, layers=1, frames=400), "--set", "vtcm.size=32KiB", count=3)
    assert report["cross_cache_bytes"] > 32 * 1024


def test_quantised_cross_attention_keeps_a_cache_of_bytes(vnpu, folder):
    model = replace(ONE_LAYER, form="split")
    source = text_source()
    feeds = {
        "input_ids": source["input_ids"],
        "encoder_attention_mask": source["attention_mask"],
        "encoder_hidden_states": Oracle(model.save(folder) / "encoder_model.onnx").run(source)[0],
    }
    # With an empty past, both decoders see the same values and get the same scales.
    for name, value in Oracle(folder / "decoder_model.onnx").run_by_name(feeds).items():
        past = value[:, :, :0] if ".decoder." in name else value
        feeds[name.replace("present", "past_key_values")] = past
    for path in folder.glob("decoder*.onnx"):
        decoder = onnx.load(path)
        weights = {each.name for each in decoder.graph.initializer}
        others = [node.name for node in decoder.graph.node if weights & set(node.input)]
        sample = {each.name: feeds[each.name] for each in decoder.graph.input}
        onnx.save(quantise(decoder, [sample], operators=["MatMul"], float_nodes=others), path)
    expected = translate_with_onnxruntime(folder, source, 8)
    actual, report = continue_with_vnpu(vnpu, folder, expected, "--precision=fp32", forced=True)
    assert relative_l2(actual.logits, expected.logits) < 1e-3
    assert report["cross_cache_bytes"] == 2 * len(PROMPT) * model.width


def test_timing_mode_needs_no_weights_or_biases(vnpu, folder):
    for path in replace(T5, form="split").save(folder).glob("*.onnx"):
        options = {"location": f"{path.stem}.data", "size_threshold": 128}
        onnx.save(onnx.load(path), path, save_as_external_data=True, **options)
    command = ("generate", folder, "--prompt-length", "9", "--max-tokens", "24")
    full = vnpu.report(*command)
    for path in folder.glob("*.data"):
        path.unlink()
    timing = vnpu.report(*command, "--mode", "timing")
    assert timing["decode"]["bytes_per_token"] == full["decode"]["bytes_per_token"]
    for phase in ("encoder", "cross_attention", "decode"):
        assert timing[phase]["cycles"] == pytest.approx(full[phase]["cycles"], rel=0.05)


def test_an_overflow_in_the_encoder_is_named_and_its_advice_cures_it(vnpu, folder):
    model = replace(ONE_LAYER, encoder_gain=300).save(folder)
    expected = translate_with_onnxruntime(model, text_source(), 4)
    done = vnpu.call("generate", model, "--prompt", listed(PROMPT), "--max-tokens", "4")
    warning = done.stderr.splitlines()[0]
    assert warning.startswith("warning: tensor 'encoder.0.hidden' overflows fp16"), done.stderr
    advice = shlex.split(warning.partition("; compile with ")[2])
    cured, report = continue_with_vnpu(vnpu, model, expected, *advice, forced=True)
    assert report["warnings"] == []
    assert cured.least_cosine(expected) > LEAST_COSINE


def test_saved_programs_serve_shorter_prompts_and_keep_the_rules(vnpu, folder):
    expected = translate_with_onnxruntime(T5.save(folder), text_source(PROMPT[:5]), 8).tokens
    saved = vnpu.folder / "saved"
    T5.save(folder, eos_token_id=expected[3])
    vnpu.succeed(
        "generate", folder, "--prompt", listed(PROMPT), "--precision=fp32", "--save", saved
    )
    shutil.rmtree(folder)
    np.savez(vnpu.folder / "source.npz", input_ids=[PROMPT[:5]])
    report = vnpu.report("generate", saved, "--input", vnpu.folder / "source.npz")
    assert report["tokens"] == expected[: expected.index(expected[3]) + 1]
    assert "compiled for 11" in vnpu.call("generate", saved, "--prompt-length", "12").stderr
    shutil.copy(saved / "encoder.vnpu", saved / "cross_attention.vnpu")
    assert "do not belong together" in vnpu.call("generate", saved, "--prompt", "1").stderr


def test_the_files_may_be_variants_in_a_subfolder(vnpu, folder):
    expected = translate_with_onnxruntime(ONE_LAYER.save(folder), text_source(), 4)
    (folder / "onnx").mkdir()
    for model in list(folder.glob("*.onnx")):
        model.rename(folder / "onnx" / f"{model.stem}_own.onnx")
    for path in (folder, folder / "onnx/decoder_model_merged_own.onnx"):
        assert (
            continue_with_vnpu(vnpu, path, expected, "--precision=fp32")[0].tokens
            == expected.tokens
        )


@pytest.mark.parametrize("nested", [None, "text_config"])
def test_the_folder_of_a_decoder_alone_gives_its_end_token(vnpu, folder, nested):
    folder.mkdir()
    model = Decoder(layers=1).save(folder / "model.onnx")
    expected = continue_with_onnxruntime(model, PROMPT, 6).tokens
    end = expected[2]
    settings = {"eos_token_id": [999, end]}
    config = json.dumps({nested: settings} if nested else settings)
    (folder / "config.json").write_text(config, encoding="utf-8")
    options = ("--prompt", listed(PROMPT), "--max-tokens", "6", "--precision", "fp32")
    assert (
        vnpu.report("generate", folder, *options)["tokens"] == expected[: expected.index(end) + 1]
    )
    assert vnpu.report("generate", folder, *options, "--ignore-config")["tokens"] == expected
    assert vnpu.report("generate", model, *options)["tokens"] == expected


@pytest.fixture
def generated(vnpu, folder):
    """The report and the logits of 12 tokens under some settings."""

    def generate(**settings):
        options = ("--prompt", listed(PROMPT), "--max-tokens", "12", "--mode", "functional")
        logits = vnpu.folder / "logits.npy"
        report = vnpu.report(
            "generate", ONE_LAYER.save(folder, **settings), *options, "--logits", logits
        )
        return report, np.load(logits)

    return generate


def test_a_speech_model_chooses_its_language_and_is_given_its_task(generated):
    settings = {
        "lang_to_id": {"<|de|>": 20, "<|en|>": 21, "<|fr|>": 22},
        "forced_decoder_ids": [[1, None], [2, 30]],
        "no_timestamps_token_id": 31,
    }
    report, logits = generated(**settings)
    assert report["tokens"] == [20 + logits[0, 20:23].argmax(), 30, 31, *logits[3:].argmax(axis=1)]

    best, second, third = np.argsort(-logits[3])[:3].tolist()
    report, _ = generated(**settings, begin_suppress_tokens=[best], suppress_tokens=[second, 30])
    assert report["tokens"][1:4] == [30, 31, third]
    assert second not in report["tokens"]

    report, _ = generated(**settings, language="fr", task="x", task_to_id={"x": 40}, num_beams=4)
    assert report["tokens"][:3] == [22, 40, 31]
    assert any("does not apply the model's num_beams" in note for note in report["notes"])


def test_lengths_and_repeats_are_limited(generated):
    free = generated()[0]["tokens"]
    assert generated(eos_token_id=free[0])[0]["tokens"] == free[:1]
    assert free[0] not in generated(eos_token_id=free[0], min_length=5)[0]["tokens"][:4]
    assert generated(bad_words_ids=[free[:2]])[0]["tokens"][:2] != free[:2]
    tokens = generated(forced_bos_token_id=7, forced_eos_token_id=9)[0]["tokens"]
    assert (tokens[0], tokens[-1]) == (7, 9)
    cut_short, _ = generated(eos_token_id=9, forced_eos_token_id=9, suppress_tokens=[9])
    assert any("had not ended after 12 tokens" in note for note in cut_short["notes"])
    few = {"suppress_tokens": list(range(13, 200))}
    assert len(set(generated(**few)[0]["tokens"])) < 12
    assert sorted(generated(**few, no_repeat_ngram_size=1)[0]["tokens"]) == [0, *range(2, 13)]


@pytest.mark.parametrize(
    ("model", "options", "complaint"),
    [
        (T5, "", "either --prompt"),
        (T5, "--prompt 1,200", "token 200 is outside the model's vocabulary"),
        (T5, "--prompt 1,2,3 --encoder-context 2", "--encoder-context"),
        (BART, "--prompt-length 65", "index 66 is outside an axis of 66"),
        (BART, "--prompt 1 --context 66", "index 67 is outside an axis of 66"),
        (T5, "--prompt 1 --keep-wide nothing", "no tensor or node matches"),
        (WHISPER, "--encoder-context 8", "whose encoder takes tokens"),
        (WHISPER, "--prompt 1 --decoder-prompt 1", "leave out --prompt"),
        (replace(T5, bias_by_position=True), "--prompt 1", "does not follow from the distance"),
    ],
)
def test_what_cannot_be_done_is_refused(vnpu, folder, model, options, complaint):
    done = vnpu.call("generate", replace(model, layers=1).save(folder), *options.split())
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("name", "contents", "complaint"),
    [
        ("encoder_model.onnx", None, "encoder_model.onnx' is missing"),
        ("decoder_model.onnx", None, "decoder_model.onnx' is missing"),
        ("decoder_with_past_model.onnx", None, "no inputs for past keys and values"),
        ("config.json", None, "give that token with --decoder-prompt"),
        ("config.json", "{", "is not a JSON object"),
        ("generation_config.json", '{"suppress_tokens": "all"}', "'suppress_tokens' cannot be"),
        ("config.json", '{\n"a": 1,}', "at line 2"),
        ("generation_config.json", '{"eos_token_id": [2, 1.5]}', "'eos_token_id' cannot be"),
        ("generation_config.json", '{"forced_decoder_ids": [[4294967297, 7]]}', "cannot be"),
        ("generation_config.json", '{"forced_bos_token_id": 200}', "settings force a token"),
    ],
)
def test_a_broken_folder_is_explained(vnpu, folder, name, contents, complaint):
    path = replace(BART, layers=1).save(folder) / name
    if contents is None:
        path.unlink()
    else:
        path.write_text(contents, encoding="utf-8")
    done = vnpu.call("generate", folder, "--prompt", "1")
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
