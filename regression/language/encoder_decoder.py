"""Small encoder-decoders in the folders that Optimum writes, made without PyTorch."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from regression.language.synthetic import GraphWriter

_OPSET = 18
_HIDDEN_SCORE = float(np.finfo(np.float32).min)
_BUCKETS, _EXACT_DISTANCES = 8, 4
Shape = list[int | str]


@dataclass(frozen=True)
class EncoderDecoder:
    # T5 has relative position biases and RMS norms. BART has learned positions, and merges the
    # batch with the heads. Whisper takes a spectrogram, and gives its attention weights as outputs.
    family: Literal["t5", "bart", "whisper"] = "t5"
    # "split" has a file for the first step and one for the later ones. "recomputed" has no inputs
    # for the cross-attention's keys and values.
    form: Literal["merged", "split", "recomputed"] = "merged"
    vocabulary: int = 200
    layers: int = 2
    heads: int = 4
    channels: int = 16
    most_positions: int = 64
    bands: int = 8
    frames: int = 40
    bias_by_position: bool = False  # T5's bias follows the key's position, and not its distance
    encoder_gain: float = 1  # of the first feed-forward layer's hidden values

    @property
    def width(self) -> int:
        return self.heads * self.channels

    def save(self, folder: Path, **settings: Any) -> Path:
        """`settings` go into generation_config.json."""
        folder.mkdir(parents=True, exist_ok=True)
        first, later = (_PairWriter(self).decoder(has_past) for has_past in (False, True))
        graphs = {"encoder_model": _PairWriter(self).encoder()}
        if self.form == "merged":
            graphs["decoder_model_merged"] = _merged(first, later)
        else:
            graphs |= {"decoder_model": first, "decoder_with_past_model": later}
        for name, graph in graphs.items():
            opsets = [helper.make_opsetid("", _OPSET)]
            model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
            onnx.save(model, folder / f"{name}.onnx")
        (folder / "config.json").write_text('{"decoder_start_token_id": 1}', encoding="utf-8")
        (folder / "generation_config.json").write_text(json.dumps(settings), encoding="utf-8")
        return folder


def _merged(first: onnx.GraphProto, later: onnx.GraphProto) -> onnx.GraphProto:
    """The later steps give empty tensors for the outputs that only the first has."""
    inputs = {each.name: each for each in (*first.input, *later.input)}
    inputs["use_cache_branch"] = helper.make_tensor_value_info(
        "use_cache_branch", TensorProto.BOOL, [1]
    )
    given = {output.name for output in later.output}
    empty = numpy_helper.from_array(np.zeros((0, 1, 1, 1), np.float32))
    later.node.extend(
        helper.make_node("Constant", [], [output.name], value=empty)
        for output in first.output
        if output.name not in given
    )
    names = [output.name for output in first.output]
    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
    branches = {
        key: helper.make_graph(graph.node, key, [], results, graph.initializer)
        for key, graph in (("then_branch", later), ("else_branch", first))
    }
    choice = helper.make_node("If", ["use_cache_branch"], names, "optimum::if", **branches)
    return helper.make_graph([choice], "merged", list(inputs.values()), results)


class _PairWriter:
    """Writes one graph. Weights follow from their names, so all graphs of a model agree."""

    def __init__(self, model: EncoderDecoder) -> None:
        self._m = model
        self._g = GraphWriter(has_weights=True)
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def encoder(self) -> onnx.GraphProto:
        m, g = self._m, self._g
        if m.family == "whisper":
            features = self._input("input_features", [m.bands, m.frames])
            kernel = self._weights("conv", m.width, m.bands, 3, deviation=0.4)
            x = g.node("Conv", features, kernel, strides=[2], pads=[1, 1])
            table = self._weights("frames", m.frames // 2, m.width)
            x, bias = g.node("Add", g.node("Transpose", x, perm=(0, 2, 1)), table), ""
        else:
            tokens = self._input("input_ids", ["source"], TensorProto.INT64)
            x, positions = self._embed("encoder", tokens, g.integers(0))
            bias = self._padding("attention_mask")
            if m.family == "t5":
                bias = g.node("Add", bias, self._relative_bias("encoder", positions, positions))
        for name in (f"encoder.{layer}" for layer in range(m.layers)):
            normal = self._norm(f"{name}.self", x)
            keys, values = (self._heads(f"{name}.{part}", normal) for part in ("key", "value"))
            x = g.node("Add", x, self._attend(name, normal, keys, values, bias))
            x = self._feed_forward(name, x, m.encoder_gain if name == "encoder.0" else 1)
        self._output("last_hidden_state", self._norm("encoder", x))
        return self._graph()

    def decoder(self, has_past: bool) -> onnx.GraphProto:
        m, g = self._m, self._g
        tokens = self._input("input_ids", ["sequence"], TensorProto.INT64)
        past = g.extent("past_key_values.0.decoder.key", 2) if has_past else g.integers(0)
        x, queries = self._embed("decoder", tokens, past)
        keys = g.node(
            "Range", g.integers(0), g.node("Add", past, g.extent(tokens, 1)), g.integers(1)
        )
        is_later = g.node("Greater", keys, g.unsqueeze(queries, 1))
        bias = g.node("Where", is_later, g.constant(_HIDDEN_SCORE), g.constant(0))
        if m.family == "t5":
            bias = g.node("Add", bias, self._relative_bias("decoder", queries, keys))
        padding = "" if m.family == "whisper" else self._padding("encoder_attention_mask")
        projects = not has_past or m.form == "recomputed"
        if projects:
            self._input("encoder_hidden_states", ["source", m.width])
        for layer in range(m.layers):
            name = f"{layer}.decoder"
            normal = self._norm(name, x)
            own = [self._own_rows(f"{name}.{part}", normal, has_past) for part in ("key", "value")]
            x = g.node("Add", x, self._attend(name, normal, own[0], own[1], bias))
            name = f"{layer}.encoder"
            cross = [self._cross_rows(f"{name}.{part}", projects) for part in ("key", "value")]
            x = g.node(
                "Add", x, self._attend(name, self._norm(name, x), cross[0], cross[1], padding)
            )
            x = self._feed_forward(name, x, 1)
        self._output("logits", self._linear("head", self._norm("decoder", x), m.vocabulary))
        return self._graph()

    def _graph(self) -> onnx.GraphProto:
        g = self._g
        return helper.make_graph(g.nodes, "part", self._inputs, self._outputs, g.constants)

    def _input(self, name: str, shape: Shape, kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["batch", *shape]))
        return name

    def _output(self, name: str, x: str) -> None:
        self._g.node("Identity", x, outputs=[name])
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def _weights(self, name: str, *shape: int, deviation: float = 1, mean: float = 0) -> str:
        random = np.random.default_rng(zlib.crc32(name.encode()))
        return self._g.constant(random.normal(mean, deviation, shape))

    def _linear(self, name: str, x: str, columns: int, gain: float = 1) -> str:
        m, g = self._m, self._g
        y = g.node(
            "MatMul", x, self._weights(name, m.width, columns, deviation=gain / m.width**0.5)
        )
        if m.family == "t5":
            return y
        return g.node("Add", y, self._weights(f"{name}.bias", columns, deviation=0.1))

    def _norm(self, name: str, x: str) -> str:
        m, g = self._m, self._g
        gain = self._weights(f"{name}.norm", m.width, deviation=0.1, mean=1)
        if m.family != "t5":
            return g.node("LayerNormalization", x, gain)
        mean = g.node("ReduceMean", g.node("Pow", x, g.constant(2)), g.integers([-1]))
        root = g.node("Sqrt", g.node("Add", mean, g.constant(1e-6)))
        return g.node("Mul", gain, g.node("Mul", x, g.node("Div", g.constant(1), root)))

    def _embed(self, name: str, tokens: str, first: str) -> tuple[str, str]:
        """The embeddings and the positions."""
        m, g = self._m, self._g
        x = g.node("Gather", self._weights("tokens", m.vocabulary, m.width), tokens)
        end = g.node("Add", first, g.extent(tokens, 1))
        positions = g.node("Range", first, end, g.integers(1))
        if m.family == "bart":
            table = self._weights(f"{name}.positions", m.most_positions + 2, m.width)
            x = g.node("Add", x, g.node("Gather", table, g.node("Add", positions, g.integers(2))))
        elif m.family == "whisper":
            table = self._weights(f"{name}.positions", m.most_positions, m.width)
            x = g.node("Add", x, g.node("Slice", table, g.unsqueeze(first, 0), g.unsqueeze(end, 0)))
        return x, positions

    def _padding(self, name: str) -> str:
        g = self._g
        mask = g.as_float(g.unsqueeze(self._input(name, ["source"], TensorProto.INT64), 1, 2))
        return g.node("Mul", g.node("Sub", g.constant(1), mask), g.constant(_HIDDEN_SCORE))

    def _relative_bias(self, name: str, queries: str, keys: str) -> str:
        """Near keys have a bucket each, and far ones share."""
        m, g = self._m, self._g
        distance = g.node("Abs", g.node("Sub", g.unsqueeze(queries, 1), keys))
        if m.bias_by_position:
            distance = g.unsqueeze(keys, 0)
        far = g.node("Add", g.node("Div", distance, g.integers(3)), g.integers(3))
        is_near = g.node("Less", distance, g.integers(_EXACT_DISTANCES))
        bucket = g.node("Min", g.node("Where", is_near, distance, far), g.integers(_BUCKETS - 1))
        bias = g.node("Gather", self._weights(f"{name}.buckets", _BUCKETS, m.heads), bucket)
        return g.node("Transpose", bias, perm=(2, 0, 1))

    def _heads(self, name: str, x: str) -> str:
        m, g = self._m, self._g
        rows = g.reshape(self._linear(name, x, m.width), 0, 0, m.heads, m.channels)
        return g.node("Transpose", rows, perm=(0, 2, 1, 3))

    def _own_rows(self, name: str, x: str, has_past: bool) -> str:
        m = self._m
        rows = self._heads(name, x)
        if has_past:
            past = self._input(f"past_key_values.{name}", [m.heads, "past", m.channels])
            rows = self._g.node("Concat", past, rows, axis=2)
        self._output(f"present.{name}", rows)
        return rows

    def _cross_rows(self, name: str, projects: bool) -> str:
        m = self._m
        if not projects:
            return self._input(f"past_key_values.{name}", [m.heads, "source", m.channels])
        rows = self._heads(name, "encoder_hidden_states")
        if m.form != "recomputed":
            self._output(f"present.{name}", rows)
        return rows

    def _attend(self, name: str, x: str, keys: str, values: str, bias: str) -> str:
        m, g = self._m, self._g

        def multiply(left: str, right: str) -> str:
            if m.family != "bart":
                return g.node("MatMul", left, right)
            flat = (g.node("Squeeze", each, g.integers([0])) for each in (left, right))
            return g.unsqueeze(g.node("MatMul", *flat), 0)

        queries = g.node("Mul", self._heads(f"{name}.query", x), g.constant(m.channels**-0.5))
        scores = multiply(queries, g.node("Transpose", keys, perm=(0, 1, 3, 2)))
        weights = g.node("Softmax", g.node("Add", scores, bias) if bias else scores, axis=-1)
        if m.family == "whisper":
            self._output(f"attentions.{name}", weights)
        mixed = g.node("Transpose", multiply(weights, values), perm=(0, 2, 1, 3))
        return self._linear(f"{name}.out", g.reshape(mixed, 0, 0, -1), m.width)

    def _feed_forward(self, name: str, x: str, gain: float) -> str:
        m, g = self._m, self._g
        normal = self._norm(f"{name}.inner", x)
        gate, linear = (self._linear(f"{name}.{part}", normal, m.width, gain) for part in "ab")
        hidden = g.node("Mul", g.node("Relu", gate), linear, outputs=[f"{name}.hidden"])
        return g.node("Add", x, self._linear(f"{name}.down", hidden, m.width, gain**-2))
