"""The language models of the long check, and where their files are."""

from pathlib import Path

from regression.zoo import catalogue as zoo

PRETRAINED = {
    "distilgpt2": "distilbert/distilgpt2",
    "smollm2-135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
}

# The long check makes this one itself.
INT4 = ".int4"
QUANTISED = ("smollm2-135m" + INT4,)

# Small models with seeded weights, named FAMILY-ATTENTION-EXPORTER. Those that end in "-bare" have
# no position_ids. Together they cover the forms that exporters give to attention and positions.
SEEDED = (
    "gpt2-eager-traced",
    "gpt2-sdpa-traced-bare",
    "gpt2-sdpa-dynamo-bare",
    "llama-sdpa-traced",
    "llama-eager-traced-bare",
    "llama-sdpa-opset23",
    "qwen2-eager-dynamo",
    "qwen3-sdpa-dynamo",
    "mistral-sdpa-traced",
    "gemma2-eager-traced",
    "gpt_neox-sdpa-traced",
    "opt-eager-traced-bare",
    "phi3-sdpa-traced",
    "mixtral-sdpa-traced",
    "qwen3_moe-sdpa-dynamo",
)

# Optimum exports these. Beside each is reference.json: what Optimum generates on onnxruntime.
OPTIMUM_PRETRAINED = {
    "whisper-tiny": "openai/whisper-tiny",
    "flan-t5-small": "google/flan-t5-small",
    "t5-small": "google-t5/t5-small",
}
OPTIMUM_SEEDED = tuple(
    f"{family}-optimum"
    for family in ("bart", "marian", "m2m_100", "pegasus", "mt5", "gpt2", "llama")
)
OPTIMUM_TOKENS = 40
BEYOND_FP16 = ("flan-t5-small",)

SEEDED_PROMPT = [(37 * index + 5) % 300 for index in range(13)]
PROMPT = "The most important thing to know about the history of the computer is that"


def folder(name: str) -> Path:
    """Holds Optimum's export, or model.onnx and, if pretrained, tokenizer.json and prompt.txt."""
    return zoo.folder() / "language" / name
