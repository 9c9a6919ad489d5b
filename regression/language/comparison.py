"""Greedy generation by onnxruntime and by vnpu, and how well the two agree."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from regression.oracle import Array, Oracle
from regression.runner import Argument, Report, Vnpu

LEAST_SAME_TOKENS = 0.95
LEAST_COSINE = 0.999


@dataclass(frozen=True)
class Continuation:
    prompt: list[int]
    logits: Array  # a row for each generated token

    @property
    def tokens(self) -> list[int]:
        return [int(token) for token in self.logits.argmax(axis=1)]

    def same_tokens(self, other: "Continuation") -> float:
        return float(np.mean(np.equal(self.tokens, other.tokens)))

    def least_cosine(self, other: "Continuation") -> float:
        """Of the logits of each token, with their means taken off."""
        a, b = (
            x - x.mean(axis=1, keepdims=True, dtype=np.float64) for x in (self.logits, other.logits)
        )
        return float(np.min((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)))


def continue_with_onnxruntime(model: Path, prompt: Sequence[int], count: int) -> Continuation:
    oracle = Oracle(model, fused=False)
    inputs = oracle.input_shapes()
    past = {
        name: np.zeros([1, *(n if isinstance(n, int) else 0 for n in shape[1:])], np.float32)
        for name, shape in inputs.items()
        if name.startswith("past_key_values")
    }
    rows, tokens, length = [], list(prompt), 0
    for _ in range(count):
        end = length + len(tokens)
        feeds = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(length, end)[None],
        }
        results = oracle.run_by_name({name: (feeds | past)[name] for name in inputs})
        past = {name: results[name.replace("past_key_values", "present")] for name in past}
        rows.append(results["logits"][0, -1])
        tokens, length = [int(rows[-1].argmax())], end
    return Continuation(list(prompt), np.array(rows))


def continue_with_vnpu(
    vnpu: Vnpu, model: Path, expected: Continuation, *options: Argument, forced: bool = False
) -> tuple[Continuation, Report]:
    """As many tokens as `expected` has. If `forced`, those are fed back instead of vnpu's own."""
    logits = vnpu.folder / "logits.npy"
    logits.unlink(missing_ok=True)
    length = (
        ["--force", listed(expected.tokens)]
        if forced
        else ["--max-tokens", str(len(expected.logits))]
    )
    report = vnpu.report(
        "generate",
        model,
        "--prompt",
        listed(expected.prompt),
        *length,
        "--logits",
        logits,
        *options,
    )
    return Continuation(expected.prompt, np.load(logits)), report


def listed(tokens: Sequence[int]) -> str:
    return ",".join(map(str, tokens))


def with_int4_weights(model: Path, destination: Path) -> Path:
    """By onnxruntime's quantiser: MatMulNBits in blocks of 32."""
    logging.disable(logging.INFO)  # it logs every node
    try:
        quantiser = MatMulNBitsQuantizer(onnx.load(model), block_size=32, is_symmetric=True)
        quantiser.process()
    finally:
        logging.disable(logging.NOTSET)
    onnx.save(quantiser.model.model, destination)
    return destination
