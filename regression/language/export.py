"""From a causal language model of `transformers` to an ONNX decoder with past keys and values."""

import warnings
from pathlib import Path

import torch
import transformers

_PAST_TOKENS, _NEW_TOKENS = 5, 3  # of the example; 0 and 1 would be taken for fixed sizes


class _Decoder(torch.nn.Module):
    """Flat tensors in and out, as Optimum's exports have them."""

    def __init__(self, model: transformers.PreTrainedModel, with_positions: bool) -> None:
        super().__init__()
        self.model = model
        self._with_positions = with_positions

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens, mask, *past = inputs
        positions = past.pop(0) if self._with_positions else None
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        result = self.model(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=positions,
            past_key_values=cache,
            use_cache=True,
        )
        present = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        return result.logits, *present


def export(
    model: transformers.PreTrainedModel,
    path: Path,
    *,
    dynamo: bool = False,
    with_positions: bool = True,
    opset: int = 18,
) -> None:
    """`dynamo` chooses PyTorch's newer exporter over the one that traces."""
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    channels = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    total = _PAST_TOKENS + _NEW_TOKENS
    inputs = {
        "input_ids": (torch.ones(1, _NEW_TOKENS, dtype=torch.int64), {1: "sequence"}),
        "attention_mask": (torch.ones(1, total, dtype=torch.int64), {1: "total"}),
    }
    if with_positions:
        inputs["position_ids"] = (torch.arange(_PAST_TOKENS, total)[None], {1: "sequence"})
    outputs = {"logits": {1: "sequence"}}
    for layer in range(config.num_hidden_layers):
        for part in ("key", "value"):
            example = torch.zeros(1, heads, _PAST_TOKENS, channels, dtype=model.dtype)
            inputs[f"past_key_values.{layer}.{part}"] = (example, {2: "past"})
            outputs[f"present.{layer}.{part}"] = {2: "total"}
    axes = {name: open_axes for name, (_, open_axes) in inputs.items()}
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Decoder(model, with_positions).eval(),
            tuple(example for example, _ in inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=opset,
            dynamo=dynamo,
            verbose=False,
            dynamic_shapes=(tuple(axes.values()),) if dynamo else None,
            dynamic_axes=None if dynamo else axes | outputs,
        )
