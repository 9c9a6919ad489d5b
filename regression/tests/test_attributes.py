"""Walks the schemas of every supported operator, in each opset, for attributes that are mishandled.

Written at its default, an attribute must change nothing. And it must be read, or be refused, or be
listed in the manual as having no effect. An attribute is read if a value of the wrong type draws a
complaint. The nodes come from the standard's own cases, and are made here for onnxruntime's.
"""

import collections
import functools
import re

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime.capi import _pybind_state as onnxruntime_state

from regression import current_cases
from regression.case import Case
from regression.runner import ROOT
from regression.single_node import Given, normal, single_node

MANUAL = (ROOT / "docs/reference/operators.md").read_text(encoding="utf-8")
OPERATORS = re.findall(r"^\| ([\w.]+) \|", MANUAL.split("\n## ")[0], re.MULTILINE)[1:]
WITHOUT_EFFECT = {
    (operator, attribute)
    for row in re.findall(r"^\| (.+?) \| (.+?) \|", MANUAL.split("cannot change a result")[1], re.M)
    for operator in row[0].split(", ")
    for attribute in row[1].split(", ")
}
OLDEST_OPSET = 6


def own_nodes():
    """For operators that the standard has no case of, or none that reaches some attribute."""
    x, image = Given(normal(1, 4, 8)), Given(normal(1, 2, 4, 4))
    codes = Given(np.arange(32).reshape(1, 2, 4, 4), np.uint8)
    steps = np.float32(0.1), np.uint8(3)
    gains, matrix, table = normal(8), Given(normal(8, 8)), normal(9, 2)
    tokens = Given([[1, 0, 3, 2]], np.int32)
    lengths = np.int32([3]), np.int32(4)
    weights = np.ones((1, 8, 8), np.int8), np.ones((1, 2, 8), np.int8), None, None, None, None, None
    for name, operands, attributes in [
        ("Attention", (x, normal(8, 24), normal(24), tokens), {"num_heads": 2}),
        ("MultiHeadAttention", (x, x, x, None, tokens), {"num_heads": 2}),
        (
            "GroupQueryAttention",
            (x, x, x, None, None, *lengths, table, table),
            {"num_heads": 2, "kv_num_heads": 2, "do_rotary": 1},
        ),
        ("RotaryEmbedding", (x, [0], table, table), {}),
        ("EmbedLayerNormalization", (tokens, None, matrix, matrix, None, gains, gains), {}),
        ("SkipLayerNormalization", (x, x, gains), {}),
        ("SkipSimplifiedLayerNormalization", (x, x, gains), {}),
        ("QuickGelu", (x,), {}),
        ("GridSample", (image, normal(1, 3, 3, 2)), {}),
        ("FusedConv", (image, normal(2, 2, 3, 3)), {}),
        ("FusedGemm", (matrix, matrix, gains), {}),
        ("FusedMatMul", (x, matrix), {}),
        ("QuantizeLinear", (x, *steps), {}),
        ("DequantizeLinear", (codes, *steps), {}),
        ("QLinearLeakyRelu", (codes, *steps, *steps), {}),
        ("QLinearSoftmax", (codes, *steps, *steps), {"opset": 11}),
        ("QLinearAveragePool", (codes, *steps, *steps), {"kernel_shape": [2, 2]}),
        ("QLinearGlobalAveragePool", (codes, *steps, *steps), {}),
        ("QLinearConcat", (*steps, codes, *steps), {"axis": 1}),
        ("QGemm", (Given(np.eye(4), np.uint8), *steps, np.eye(4, dtype=np.uint8), *steps), {}),
        (
            "DynamicQuantizeLSTM",
            (x, *weights, *(np.float32([0.1]), np.int8([0])) * 2),
            {"activations": ["HardSigmoid"] * 3},
        ),
        (
            "MatMulNBits",
            (Given(normal(2, 16)), np.ones((3, 1, 8), np.uint8), normal(3)),
            {"K": 16, "N": 3, "block_size": 16},
        ),
        ("GatherBlockQuantized", (np.ones((4, 64), np.uint8), tokens, normal(4, 1)), {}),
        ("MoE", (x, Given(normal(4, 2)), normal(2, 6, 8), None, normal(2, 8, 6)), {}),
        (
            "MoE",
            (x, Given(normal(4, 2)), normal(2, 16, 8), None, normal(2, 8, 8)),
            {"activation_type": "swiglu", "swiglu_fusion": 1},
        ),
    ]:
        yield single_node(f"com.microsoft.{name}", *operands, **attributes)
    yield single_node("SimplifiedLayerNormalization", x, gains)
    yield single_node("GlobalLpPool", image)
    yield single_node("GroupNormalization", x, normal(2), normal(2), num_groups=2, opset=18)
    yield single_node("Resize", image, np.float32([1, 1, 2, 2]), opset=10)
    yield single_node("Pad", x, pads=[0, 0, 1, 0, 0, 2], opset=10)
    yield single_node("Slice", x, starts=[0], ends=[1], opset=9)
    yield single_node("TopK", x, k=2, opset=9)
    yield single_node("Squeeze", x, opset=11)
    yield single_node("Unsqueeze", x, axes=[0], opset=11)
    yield from (single_node(name, x) for name in OPERATORS if name.startswith("Reduce"))
    yield single_node("Upsample", image, height_scale=2.0, width_scale=2.0)
    for name, gates, count in (("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)):
        operands = x, normal(1, 2 * gates, 8), normal(1, 2 * gates, 2)
        yield single_node(name, *operands, activations=["HardSigmoid"] * count)
    for name, attributes in (("ConcatFromSequence", {"axis": 0}), ("SequenceMap", {})):
        case = single_node("SplitToSequence", x)
        case.model.graph.node.append(helper.make_node(name, ["y0"], ["z"], **attributes))
        case.model.graph.output[0].name = "z"
        yield case


def full_name(domain, name):
    return f"{domain}.{name}" if domain else name


@functools.cache
def samples():
    """For each operator: models whose first such node is to be varied, with their input options."""
    found = collections.defaultdict(list)
    for case in own_nodes():
        for node in case.model.graph.node:
            found[full_name(node.domain, node.op_type)].append((case, []))
    for path in sorted(current_cases.folder().glob("node/*/model.onnx")):
        model = onnx.load(path)
        inputs = [
            f"--input={each.name}={path.parent}/test_data_set_0/input_{index}.pb"
            for index, each in enumerate(model.graph.input)
        ]
        for name in {full_name(node.domain, node.op_type) for node in model.graph.node}:
            found[name].append((Case(model, {}), inputs))
    for each in found.values():
        each.sort(key=lambda sample: len(sample[0].model.graph.node))
    return found


def schemas():
    """For each operator and opset at which its attributes change: their defaults, if any."""
    found = collections.defaultdict(dict)
    for schema in onnx.defs.get_all_schemas_with_history():
        defaults = {name: each.default_value for name, each in schema.attributes.items()}
        found[full_name(schema.domain, schema.name)][schema.since_version] = defaults
    standard = set(found)
    for schema in onnxruntime_state.get_all_operator_schema():
        if (name := full_name(schema.domain, schema.name)) not in standard:
            found[name][OLDEST_OPSET] = {
                key: onnx.AttributeProto.FromString(each._default_value)
                for key, each in schema.attributes.items()
            }
    result = {}
    for name in OPERATORS:
        versions = {max(since, OLDEST_OPSET): each for since, each in sorted(found[name].items())}
        kept = [None, *versions.values()]
        result[name] = {
            since: each
            for (since, each), earlier in zip(versions.items(), kept, strict=False)
            if each and each != earlier
        }
    return {name: versions for name, versions in result.items() if versions}


SCHEMAS = schemas()


class Variation:
    """Runs a sample with some attributes of the operator's node replaced or removed."""

    def __init__(self, vnpu, operator, sample):
        self._vnpu, self._operator, (self._case, self._inputs) = vnpu, operator, sample

    def run(self, attributes, opset=None):
        """Returns the error message and the outputs."""
        model = onnx.ModelProto()
        model.CopyFrom(self._case.model)
        node = next(n for n in model.graph.node if full_name(n.domain, n.op_type) == self._operator)
        chosen = {each.name: each for each in node.attribute} | attributes
        del node.attribute[:]
        node.attribute.extend(each for each in chosen.values() if each is not None)
        for each in model.opset_import:
            each.version = opset if opset and not each.domain else each.version
        folder = self._vnpu.folder
        onnx.save(model, folder / "model.onnx")
        options = "--mode", "functional", "--precision", "fp32", "--output-dir", folder
        done = self._vnpu.call("run", folder / "model.onnx", *self._inputs, *options)
        if done.returncode != 0:
            return done.stderr, None
        return "", [
            (folder / f"output_{n}.npy").read_bytes() for n in range(len(model.graph.output))
        ]


def variations(vnpu, operator):
    return (Variation(vnpu, operator, sample) for sample in samples()[operator])


def is_read_or_refused(vnpu, operator, name):
    # No attribute is a list of graphs.
    nonsense = helper.make_attribute(name, [onnx.GraphProto()])
    complaints = (each.run({name: nonsense})[0] for each in variations(vnpu, operator))
    return any(f"attribute '{name}'" in complaint for complaint in complaints)


@pytest.mark.parametrize("operator", SCHEMAS)
def test_an_attribute_at_its_default_changes_nothing(vnpu, operator):
    for opset, attributes in SCHEMAS[operator].items():
        defaults = {name: value for name, value in attributes.items() if value.name}
        if not defaults:
            continue
        plain = ("there is none", None)
        for variation in variations(vnpu, operator):
            if (plain := variation.run(dict.fromkeys(defaults), opset))[1]:
                assert variation.run(defaults, opset) == plain, f"in opset {opset}"
                break
        else:
            pytest.fail(f"no sample runs in opset {opset}: {plain[0]}")


# Constant's attributes exclude one another, and ConstantOfShape's may be of any type.
@pytest.mark.parametrize("operator", [name for name in SCHEMAS if not name.startswith("Constant")])
def test_no_attribute_is_ignored(vnpu, operator):
    names = {name for attributes in SCHEMAS[operator].values() for name in attributes}
    unread = [
        name
        for name in sorted(names)
        if (operator, name) not in WITHOUT_EFFECT and not is_read_or_refused(vnpu, operator, name)
    ]
    assert unread == []


def test_an_attribute_that_is_not_read_is_noticed(vnpu):
    assert ("TopK", "sorted") in WITHOUT_EFFECT
    assert not is_read_or_refused(vnpu, "TopK", "sorted")
