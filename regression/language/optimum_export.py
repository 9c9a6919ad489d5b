"""Exports models with Optimum, records what it generates on onnxruntime, and prints the folders."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io.wavfile
import scipy.signal
import torch
import transformers
from optimum import onnxruntime as runners
from optimum.exporters.onnx import main_export, onnx_export_from_model

from regression.language import catalogue
from regression.language.making import make_chosen

_SPEECH = (
    "The quick brown fox jumps over the lazy dog. "
    "Tomorrow morning we will take the train to the city."
)
_SOURCE = "translate English to German: The house is small, but the garden behind it is beautiful."
_SPEECH_RATE_HZ = 16_000

_TOKENS = {"vocab_size": 300, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
_LIKE_BART = _TOKENS | {
    "d_model": 64,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 96,
    "decoder_ffn_dim": 96,
    "max_position_embeddings": 128,
    "init_std": 0.2,
    "decoder_start_token_id": 2,
}
_LIKE_T5 = _TOKENS | {
    "d_model": 64,
    "d_kv": 16,
    "d_ff": 96,
    "num_layers": 2,
    "num_heads": 4,
    "decoder_start_token_id": 0,
}
_DECODER = _TOKENS | {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
_CONFIGS: dict[str, dict[str, Any]] = {
    "bart": _LIKE_BART,
    "marian": _LIKE_BART,
    "m2m_100": _LIKE_BART,
    "pegasus": _LIKE_BART,
    "mt5": _LIKE_T5,
    "gpt2": _DECODER,
    "llama": _DECODER | {"num_key_value_heads": 2},
}
# Each seeded model gets some of the rules that published ones have.
_RULES: dict[str, dict[str, Any]] = {
    "bart": {"forced_bos_token_id": 1, "no_repeat_ngram_size": 2, "min_length": 20},
    "marian": {"bad_words_ids": [[0]], "no_repeat_ngram_size": 3},
    "mt5": {"repetition_penalty": 1.5},
    "llama": {"repetition_penalty": 1.2},
}


def _speech_inputs(folder: Path) -> dict[str, torch.Tensor]:
    """Writes speech.wav. Its features are those of `transformers`, and not of our example.

    The file has the model's own rate, since two resamplers give the model different sounds.
    """
    if not shutil.which("espeak-ng"):
        raise SystemExit("Missing: espeak-ng, which speaks the sample. Install it with apt-get.")
    subprocess.run(
        ["espeak-ng", "-v", "en-us", "-s", "140", "-w", folder / "speech.wav", _SPEECH], check=True
    )
    rate_hz, samples = scipy.io.wavfile.read(folder / "speech.wav")
    signal = scipy.signal.resample_poly(samples / 2**15, _SPEECH_RATE_HZ, rate_hz)
    samples = np.clip(np.round(signal * 2**15), -(2**15), 2**15 - 1).astype(np.int16)
    scipy.io.wavfile.write(folder / "speech.wav", _SPEECH_RATE_HZ, samples)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    return dict(extractor(samples / 2**15, sampling_rate=_SPEECH_RATE_HZ, return_tensors="pt"))


def _export_seeded(family: str, folder: Path) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **_CONFIGS[family])
    if config.is_encoder_decoder:
        model, task = transformers.AutoModelForSeq2SeqLM.from_config(config), "text2text-generation"
    else:
        model, task = transformers.AutoModelForCausalLM.from_config(config), "text-generation"
    model.generation_config.update(**_RULES.get(family, {}))
    onnx_export_from_model(model.eval(), folder, task=f"{task}-with-past", do_validation=False)


def _make(name: str, folder: Path) -> None:
    identifier = catalogue.OPTIMUM_PRETRAINED.get(name)
    if identifier:
        main_export(identifier, folder, do_validation=False)
    else:
        _export_seeded(name.removesuffix("-optimum"), folder)
    config = transformers.AutoConfig.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder) if identifier else None
    prompt: list[int] = []
    if hasattr(config, "num_mel_bins"):
        runner, inputs = runners.ORTModelForSpeechSeq2Seq, _speech_inputs(folder)
    else:
        is_pair = config.is_encoder_decoder
        runner = runners.ORTModelForSeq2SeqLM if is_pair else runners.ORTModelForCausalLM
        prompt = tokenizer.encode(_SOURCE) if tokenizer else catalogue.SEEDED_PROMPT
        tokens = torch.tensor([prompt])
        inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
    # Optimum's runner misjudges the channels of some merged decoders, so it takes the two halves.
    halves = {"use_merged": False} if config.is_encoder_decoder else {}
    result = runner.from_pretrained(folder, **halves).generate(
        **inputs,
        max_new_tokens=catalogue.OPTIMUM_TOKENS,
        num_beams=1,
        do_sample=False,
        return_dict_in_generate=True,
    )
    given = 1 if config.is_encoder_decoder else len(prompt)
    generated = np.asarray(result.sequences[0, given:]).tolist()
    text = tokenizer.decode(generated, skip_special_tokens=True).strip() if tokenizer else ""
    reference = {"prompt": prompt, "tokens": generated, "text": text}
    (folder / "reference.json").write_text(json.dumps(reference), encoding="utf-8")


def main() -> None:
    known = [*catalogue.OPTIMUM_PRETRAINED, *catalogue.OPTIMUM_SEEDED]
    parser = argparse.ArgumentParser(prog="scripts/zoo --optimum", description=__doc__)
    make_chosen(parser, known, _make)


if __name__ == "__main__":
    main()
