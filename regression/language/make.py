"""Exports the language models of the long check, and prints their folders."""

import argparse
from pathlib import Path

import torch
import transformers

from regression.language import catalogue
from regression.language.export import export
from regression.language.making import make_chosen

_SMALL = {
    "vocab_size": 300,
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 256,
    "initializer_range": 0.2,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
_GROUPED = {"intermediate_size": 128, "num_key_value_heads": 2}
_FAMILIES: dict[str, dict[str, float]] = {
    "gpt2": {},
    "gpt_neox": {"intermediate_size": 128},
    "opt": {"ffn_dim": 128, "word_embed_proj_dim": 64, "init_std": 0.2},
    "llama": {**_GROUPED},
    "phi3": {**_GROUPED},
    "qwen2": {**_GROUPED},
    "qwen3": {**_GROUPED, "head_dim": 32},
    "mistral": {**_GROUPED, "sliding_window": 20},
    "mixtral": {**_GROUPED, "num_local_experts": 8},
    "qwen3_moe": {
        **_GROUPED,
        "num_experts": 8,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 32,
    },
    "gemma2": {**_GROUPED, "head_dim": 16, "sliding_window": 20},
}


def _make_pretrained(identifier: str, folder: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(identifier, dtype=torch.float32)
    export(model, folder / "model.onnx")
    tokenizer = transformers.AutoTokenizer.from_pretrained(identifier)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    tokens = ",".join(map(str, tokenizer.encode(catalogue.PROMPT)))
    (folder / "prompt.txt").write_text(tokens, encoding="utf-8")


def _make_seeded(name: str, folder: Path) -> None:
    family, attention, exporter, *bare = name.split("-")
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **_SMALL, **_FAMILIES[family])
    forms = {"attn_implementation": attention}
    if hasattr(config, "num_experts_per_tok"):
        forms["experts_implementation"] = "batched_mm"  # the others have shapes that follow data
    export(
        transformers.AutoModelForCausalLM.from_config(config, **forms),
        folder / "model.onnx",
        dynamo=exporter != "traced",
        with_positions=not bare,
        opset=23 if exporter == "opset23" else 18,
    )


def _make(name: str, folder: Path) -> None:
    if name in catalogue.PRETRAINED:
        _make_pretrained(catalogue.PRETRAINED[name], folder)
    else:
        _make_seeded(name, folder)


def main() -> None:
    known = [*catalogue.PRETRAINED, *catalogue.SEEDED]
    parser = argparse.ArgumentParser(prog="scripts/zoo --language", description=__doc__)
    make_chosen(parser, known, _make)


if __name__ == "__main__":
    main()
