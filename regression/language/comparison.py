"""Greedy generation by onnxruntime and by vnpu, and how well the two agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.capi import _pybind_state as native

from regression.oracle import Array, Feeds, Oracle
from regression.runner import Argument, Report, Vnpu

LEAST_SAME_TOKENS = 0.95
LEAST_COSINE = 0.999
_INT4_BLOCK = 32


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


def translate_with_onnxruntime(
    folder: Path, source: Feeds, count: int, forced: Sequence[int] = (1,)
) -> Continuation:
    """Of an encoder-decoder. Its decoder takes the `forced` tokens and then its own choices.

    Each step runs the decoder without a past on all the tokens, so no cache takes part.
    """
    states = Oracle(folder / "encoder_model.onnx").run_by_name(source)["last_hidden_state"]
    merged = folder / "decoder_model_merged.onnx"
    oracle = Oracle(merged if merged.is_file() else folder / "decoder_model.onnx", fused=False)
    inputs = oracle.input_shapes()
    feeds = {
        name: np.zeros([n if isinstance(n, int) else 1 for n in shape], np.float32)
        for name, shape in inputs.items()
    }
    feeds |= {
        "encoder_hidden_states": states,
        "encoder_attention_mask": np.ones(states.shape[:2], np.int64),
        "use_cache_branch": np.array([False]),
    }
    rows, tokens = [], list(forced)
    for _ in range(count):
        feeds["input_ids"] = np.array([tokens])
        rows.append(oracle.run_by_name({name: feeds[name] for name in inputs})["logits"][0, -1])
        tokens.append(int(rows[-1].argmax()))
    prompt = source["input_ids"][0].tolist() if "input_ids" in source else list(forced)
    return Continuation(prompt, np.array(rows))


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


def with_int4_weights(source: Path, destination: Path) -> Path:
    """Each MatMul by a constant matrix as MatMulNBits, packed by onnxruntime's quantiser."""
    model = onnx.load(source)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        weights = constants.get(node.input[1]) if node.op_type == "MatMul" else None
        if weights is None or len(weights.dims) != 2 or weights.dims[0] % _INT4_BLOCK != 0:
            continue
        depth, columns = weights.dims
        packed = np.zeros((columns, depth // _INT4_BLOCK, _INT4_BLOCK // 2), np.uint8)
        scales, zeros = np.zeros(packed.shape[:2], np.float32), np.zeros(packed.shape[:2], np.uint8)
        real = numpy_helper.to_array(weights)
        native.quantize_matmul_4bits(packed, real, scales, zeros, _INT4_BLOCK, columns, depth, True)
        names = [f"{node.output[0]}.{part}" for part in ("packed", "scales")]
        graph.initializer.extend(map(numpy_helper.from_array, (packed, scales), names))
        node.op_type, node.domain, node.input[1:] = "MatMulNBits", "com.microsoft", names
        attributes = {"K": depth, "N": columns, "bits": 4, "block_size": _INT4_BLOCK}
        node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
    used = {name for node in graph.node for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]
    if all(opset.domain != "com.microsoft" for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, destination)
    return destination
