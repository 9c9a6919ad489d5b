"""Decoders like Llama and Qwen of any size, made without PyTorch, with seeded weights or none."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper, numpy_helper

_OPSET = 18
_HIDDEN_SCORE = float(np.finfo(np.float32).min)


@dataclass(frozen=True)
class Decoder:
    vocabulary: int = 200
    width: int = 64
    layers: int = 2
    heads: int = 4
    shared_heads: int = 2
    channels: int = 16
    inner_width: int = 96
    most_positions: int = 256
    # Whence the rotary angles: position_ids, the past's shape, the mask's running sum, or a slice
    # of a table. "alibi" has linear biases instead.
    positions: Literal["input", "shape", "mask", "slice", "alibi"] = "input"
    window: int = 0
    softcap: float = 0
    is_causal: bool = True
    head_norms: bool = False
    experts: int = 0
    chosen_experts: int = 2
    fused: bool = False  # with onnxruntime's own operators, as its model builder writes them
    has_weights: bool = True  # otherwise they are in a file that does not exist

    def save(self, path: Path) -> Path:
        path.write_bytes(_Writer(self).model().SerializeToString())
        return path


# Qwen3-0.6B's proportions, with a wider feed-forward layer and a separate output matrix.
QWEN_SHAPED = Decoder(
    vocabulary=151_936,
    width=1024,
    layers=28,
    heads=16,
    shared_heads=8,
    channels=128,
    inner_width=3584,
    head_norms=True,
    has_weights=False,
)


class GraphWriter:
    def __init__(self, has_weights: bool) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._random = np.random.default_rng(0) if has_weights else None

    def node(
        self, operator: str, *inputs: str, outputs: list[str] | None = None, **rest: Any
    ) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, outputs or [name], name, **rest))
        return str(self.nodes[-1].output[0])

    def constant(self, values: npt.ArrayLike, dtype: npt.DTypeLike = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def integers(self, values: npt.ArrayLike) -> str:
        return self.constant(values, np.int64)

    def weights(self, *shape: int, deviation: float, mean: float = 0) -> str:
        if self._random is not None:
            return self.constant(self._random.normal(mean, deviation, shape))
        absent = TensorProto(
            name=f"constant_{len(self.constants)}",
            data_type=TensorProto.FLOAT,
            dims=shape,
            data_location=TensorProto.EXTERNAL,
        )
        absent.external_data.add(key="location", value="weights.bin")
        self.constants.append(absent)
        return absent.name

    def linear(self, x: str, depth: int, columns: int) -> str:
        return self.node("MatMul", x, self.weights(depth, columns, deviation=depth**-0.5))

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.integers(shape))

    def unsqueeze(self, x: str, *axes: int) -> str:
        return self.node("Unsqueeze", x, self.integers(axes))

    def extent(self, x: str, axis: int) -> str:
        return self.node("Gather", self.node("Shape", x), self.integers(axis))

    def as_float(self, x: str) -> str:
        return self.node("Cast", x, to=TensorProto.FLOAT)


class _Writer:
    def __init__(self, decoder: Decoder) -> None:
        self._d = decoder
        self._g = g = GraphWriter(decoder.has_weights)
        self._past = g.extent("past_key_values.0.key", 2)
        self._total = g.node("Add", self._past, g.extent("input_ids", 1))
        self._queries = g.node("Range", self._past, self._total, g.integers(1))
        self._frequencies = 1e4 ** -(np.arange(0, decoder.channels, 2) / decoder.channels)
        self._angles = np.outer(np.arange(decoder.most_positions), self._frequencies)

    def model(self) -> onnx.ModelProto:
        d, g = self._d, self._g
        x = g.node("Gather", g.weights(d.vocabulary, d.width, deviation=1), "input_ids")
        bias, rotation = ("", []) if d.fused else (self._bias(), self._rotation())
        for layer in range(d.layers):
            normal = self._norm(x, d.width)
            mixed = (
                self._fused_attention(normal, layer)
                if d.fused
                else self._attention(normal, layer, bias, rotation)
            )
            x = g.node("Add", x, g.linear(mixed, d.heads * d.channels, d.width))
            x = g.node("Add", x, self._feed_forward(self._norm(x, d.width)))
        g.node(
            "Identity", g.linear(self._norm(x, d.width), d.width, d.vocabulary), outputs=["logits"]
        )

        def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])

        lengths = {"input_ids": "sequence", "attention_mask": "total"}
        lengths |= {"position_ids": "sequence"} if d.positions == "input" and not d.fused else {}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])
            for name, length in lengths.items()
        ]
        outputs = [floats("logits", "sequence", d.vocabulary)]
        for name in (f"{layer}.{part}" for layer in range(d.layers) for part in ("key", "value")):
            inputs.append(floats(f"past_key_values.{name}", d.shared_heads, "past", d.channels))
            outputs.append(floats(f"present.{name}", d.shared_heads, "total", d.channels))
        return helper.make_model(
            helper.make_graph(g.nodes, "decoder", inputs, outputs, g.constants),
            opset_imports=[
                helper.make_opsetid("", _OPSET),
                helper.make_opsetid("com.microsoft", 1),
            ],
            ir_version=8,
        )

    def _norm(self, x: str, width: int) -> str:
        g = self._g
        gain = g.weights(width, deviation=0.1, mean=1)
        if self._d.fused:
            return g.node("SimplifiedLayerNormalization", x, gain, axis=-1, epsilon=1e-6)
        mean = g.node("ReduceMean", g.node("Pow", x, g.constant(2)), g.integers([-1]))
        root = g.node("Sqrt", g.node("Add", mean, g.constant(1e-6)))
        return g.node("Mul", gain, g.node("Mul", x, g.node("Reciprocal", root)))

    def _bias(self) -> str:
        """What the scores add: the mask, and any linear biases."""
        d, g = self._d, self._g
        keys = g.node("Range", g.integers(0), self._total, g.integers(1))
        age = g.node("Sub", g.unsqueeze(self._queries, 1), keys)
        visible = g.unsqueeze(g.node("Cast", "attention_mask", to=TensorProto.BOOL), 1, 2)
        if d.is_causal:
            visible = g.node("And", visible, g.node("GreaterOrEqual", age, g.integers(0)))
        if d.window:
            visible = g.node("And", visible, g.node("Less", age, g.integers(d.window)))
        bias = g.constant(0)
        if d.positions == "alibi":
            slopes = -(0.5 ** np.arange(1, d.heads + 1)).reshape(-1, 1, 1)
            bias = g.node("Mul", g.as_float(age), g.constant(slopes))
        return g.node("Where", visible, bias, g.constant(_HIDDEN_SCORE))

    def _rotation(self) -> list[str]:
        """The cosines and the sines, which broadcast to the heads."""
        d, g = self._d, self._g
        if d.positions == "alibi":
            return []
        if d.positions == "slice":
            bounds = [g.unsqueeze(self._past, 0), g.unsqueeze(self._total, 0)]
            tables = (g.constant(np.tile(each(self._angles), 2)) for each in (np.cos, np.sin))
            return [g.node("Slice", table, *bounds) for table in tables]
        positions = "position_ids" if d.positions == "input" else g.unsqueeze(self._queries, 0)
        if d.positions == "mask":
            counts = g.node("Sub", g.node("CumSum", "attention_mask", g.integers(1)), g.integers(1))
            positions = g.node("Gather", counts, self._queries, axis=1)
        column = g.as_float(g.unsqueeze(positions, 1, 3))
        half = g.node("MatMul", column, g.constant([self._frequencies]))
        angles = g.node("Concat", half, half, axis=-1)
        return [g.node("Cos", angles), g.node("Sin", angles)]

    def _heads(self, x: str, count: int, rotation: list[str] | None) -> str:
        d, g = self._d, self._g
        x = g.reshape(g.linear(x, d.width, count * d.channels), 0, 0, count, d.channels)
        if d.head_norms and rotation is not None:
            x = self._norm(x, d.channels)
        x = g.node("Transpose", x, perm=(0, 2, 1, 3))
        if not rotation:
            return x
        first = g.node("Split", x, outputs=[f"{x}.0", f"{x}.1"], axis=-1, num_outputs=2)
        turned = g.node("Concat", g.node("Neg", f"{x}.1"), first, axis=-1)
        return g.node("Add", g.node("Mul", x, rotation[0]), g.node("Mul", turned, rotation[1]))

    def _with_past(self, rows: str, name: str) -> str:
        """Repeated for each head of the queries."""
        d, g = self._d, self._g
        present = g.node(
            "Concat", f"past_key_values.{name}", rows, outputs=[f"present.{name}"], axis=2
        )
        copies = g.integers([1, 1, d.heads // d.shared_heads, 1, 1])
        repeated = g.node("Expand", g.unsqueeze(present, 2), copies)
        return g.reshape(repeated, 0, d.heads, -1, d.channels)

    def _attention(self, x: str, layer: int, bias: str, rotation: list[str]) -> str:
        d, g = self._d, self._g
        queries = self._heads(x, d.heads, rotation)
        keys = self._with_past(self._heads(x, d.shared_heads, rotation), f"{layer}.key")
        values = self._with_past(self._heads(x, d.shared_heads, None), f"{layer}.value")
        scores = g.node("MatMul", queries, g.node("Transpose", keys, perm=(0, 1, 3, 2)))
        scores = g.node("Div", scores, g.constant(math.sqrt(d.channels)))
        if d.softcap:
            cap = g.constant(d.softcap)
            scores = g.node("Mul", g.node("Tanh", g.node("Div", scores, cap)), cap)
        mixed = g.node("MatMul", g.node("Softmax", g.node("Add", scores, bias), axis=-1), values)
        return g.reshape(g.node("Transpose", mixed, perm=(0, 2, 1, 3)), 0, 0, -1)

    def _fused_attention(self, x: str, layer: int) -> str:
        d, g = self._d, self._g
        count = g.node("ReduceSum", "attention_mask", g.integers([1]), keepdims=0)
        return g.node(
            "GroupQueryAttention",
            g.linear(x, d.width, (d.heads + 2 * d.shared_heads) * d.channels),
            "",
            "",
            f"past_key_values.{layer}.key",
            f"past_key_values.{layer}.value",
            g.node("Cast", g.node("Sub", count, g.integers(1)), to=TensorProto.INT32),
            g.node("Cast", self._total, to=TensorProto.INT32),
            g.constant(np.cos(self._angles)),
            g.constant(np.sin(self._angles)),
            outputs=[f"mixed.{layer}", f"present.{layer}.key", f"present.{layer}.value"],
            domain="com.microsoft",
            num_heads=d.heads,
            kv_num_heads=d.shared_heads,
            do_rotary=1,
            local_window_size=d.window or -1,
            softcap=float(d.softcap),
        )

    def _gated(self, gate: str, linear: str) -> str:
        g = self._g
        return g.node("Mul", g.node("Mul", gate, g.node("Sigmoid", gate)), linear)

    def _feed_forward(self, x: str) -> str:
        d, g = self._d, self._g
        if d.experts:
            scores = g.linear(x, d.width, d.experts)
            return self._fused_experts(x, scores) if d.fused else self._experts(x, scores)
        hidden = self._gated(*(g.linear(x, d.width, d.inner_width) for _ in range(2)))
        return g.linear(hidden, d.inner_width, d.width)

    def _experts(self, x: str, scores: str) -> str:
        d, g = self._d, self._g
        chosen = f"{scores}.chosen"
        best = g.node(
            "TopK", scores, g.integers([d.chosen_experts]), outputs=[f"{scores}.best", chosen]
        )

        def apply(rows: str, depth: int, columns: int) -> str:
            stack = g.weights(d.experts, depth, columns, deviation=depth**-0.5)
            return g.node("MatMul", rows, g.node("Gather", stack, chosen))

        rows = g.unsqueeze(x, 2, 3)
        hidden = self._gated(*(apply(rows, d.width, d.inner_width) for _ in range(2)))
        shares = g.unsqueeze(g.node("Softmax", best, axis=-1), 3, 4)
        results = g.node("Mul", apply(hidden, d.inner_width, d.width), shares)
        return g.node("ReduceSum", results, g.integers([2, 3]), keepdims=0)

    def _fused_experts(self, x: str, scores: str) -> str:
        d, g = self._d, self._g
        return g.node(
            "MoE",
            x,
            g.reshape(scores, -1, d.experts),
            g.weights(d.experts, 2 * d.inner_width, d.width, deviation=d.width**-0.5),
            g.weights(d.experts, 2 * d.inner_width, deviation=0.1),
            g.weights(d.experts, d.width, d.inner_width, deviation=d.inner_width**-0.5),
            domain="com.microsoft",
            k=d.chosen_experts,
            normalize_routing_weights=1,
            activation_type="swiglu",
            swiglu_fusion=1,
            activation_alpha=1.702,
            activation_beta=1.0,
            swiglu_limit=2.0,
        )
