"""Functions, branches, sequences, old opsets and the other forms that exporters write."""

import numpy as np
import onnx
import pytest

from regression.tests.helpers import assert_agrees_in_fp32
from regression.text_models import parse

FUNCTIONS = """
    <domain: "local", opset_import: ["": 18, "local": 1]>
    Twice <slope> (a) => (b) { t = local.Leak <alpha: float = @slope> (a)  b = local.Leak (t) }
    <domain: "local", opset_import: ["": 18]>
    Leak <alpha: float = 0.5> (a) => (b) { b = LeakyRelu <alpha: float = @alpha> (a) }
"""
BRANCHES = """y = If (c) <then_branch = t () => (float[2,3] a) { a = Relu (x) },
                          else_branch = e () => (float[2,3] b) { b = Neg (x) }>"""

# By name: the opset, then the graph in ONNX's text form. Integer inputs are 0 to 2.
MODELS = {
    "functions": (
        18,
        "(float[2,3] x) => (float y) { t = local.Twice <slope = 0.1> (x)  y = local.Leak (t) }"
        + FUNCTIONS,
    ),
    "if_on_a_shape": (
        13,
        "(float[2,3] x) => (float y) <int64 five = {5}>"
        f"{{ n = Size (x)  c = Less (n, five)  {BRANCHES} }}",
    ),
    "if_on_a_value": (
        13,
        "(float[2,3] x, float s) => (float y) <float zero = {0}>"
        f"{{ c = Less (s, zero)  {BRANCHES} }}",
    ),
    "sequences": (
        18,
        """(float[2,7] x) => (float y, float z) <int64 three = {3}, int64 last = {-1}> {
            s = SplitToSequence <axis = 1> (x, three)  y = SequenceAt (s, last)
            u = SplitToSequence <keepdims = 0> (x)  r = SequenceAt (u, last)
            v = SequenceInsert (u, r, last)
            z = ConcatFromSequence <axis = 1, new_axis = 1> (v) }""",
    ),
    "empty_past": (
        17,
        """(float[2,past] p, float[2,3] x) => (float y, float s) {
            y = Concat <axis = 1> (p, x)  s = ReduceProd <axes = [1]> (p) }""",
    ),
    "empty_outputs": (
        17,
        """(float[2,3] x) => (float e, float y, float f) <int64[1] end = {3}, int64[1] a = {1}> {
            e = Slice (x, end, end, a)  y = Relu (x)  f = Transpose (e) }""",
    ),
    "only_an_empty_output": (17, "(float[2,none] x) => (float y) { y = Relu (x) }"),
    "slice_assignment": (
        13,
        """(float[4,5,3] x, float[2,2,3] u) => (float y)
            <int64[2,2,2] i = {1,0, 1,-2, 2,0, 2,-2}> { y = ScatterND (x, i, u) }""",
    ),
    "scattered_assignment": (
        13,
        """(float[4,5] x, float[4] u) => (float y)
            <int64[4,2] i = {1,0, 2,3, 2,0, 1,3}> { y = ScatterND (x, i, u) }""",
    ),
    "scatter_maximum": (
        18,
        """(float[3,4] x, int64[5,4] i, float[5,4] u) => (float y) {
            y = ScatterElements <reduction = "max"> (x, i, u) }""",
    ),
    "integer_products": (
        13,
        """(int32[2,3,4] a, int32[4] b, int64[3,4] c) => (int32 y, int64 z) {
            y = MatMul (a, b)  z = Einsum <equation = "ij,kj->ik"> (c, c) }""",
    ),
    "integer_vector": (
        10,
        """(uint8[5] a, uint8[5,4] b, uint8 p, uint8[4] q) => (int32 y) {
            y = MatMulInteger (a, b, p, q) }""",
    ),
    "quantised_choice": (
        13,
        """(float[9] x, uint8[9] a, uint8[9] b) => (uint8 y)
            <float s = {0.3}, float t = {0.07}, uint8 z = {1}, uint8 m = {90}> {
            c = Less (x, s)  y = com.microsoft.QLinearWhere (c, a, s, z, b, t, m, t, m) }""",
    ),
    "integer_power": (15, "(int64[9] a, int64[9] b) => (int64 y) { y = Pow (a, b) }"),
    "volume": (
        11,
        """(float[1,2,5,4,6] x) => (float y) <int64[5] s = {3,2,2,3,2}> {
            one = ConstantOfShape <value = float[1] {0.25}> (s)
            y = Conv <pads = [1,0,1,0,1,1], strides = [2,1,2]> (x, one) }""",
    ),
    "unpooling": (
        11,
        """(float[1,2,4,6] x) => (float y, int64 i) {
            p, i = MaxPool <kernel_shape = [2,2], strides = [2,2]> (x)
            y = MaxUnpool <kernel_shape = [2,2], strides = [2,2]> (p, i) }""",
    ),
    "reverse_sequence": (
        10,
        "(float[4,3,2] x, int64[3] n) => (float y) <int64 one = {1}>"
        "{ m = Add (n, one)  y = ReverseSequence (x, m) }",
    ),
    "cumulative_product": (
        26,
        "(float[3,7] x) => (float y) <int64 a = {1}> { y = CumProd <exclusive = 1> (x, a) }",
    ),
    "attention": (
        23,
        """(float[2,5,24] q, float[2,5,12] k, float[2,5,8] v) => (float y) {
            y = Attention <q_num_heads = 4, kv_num_heads = 2, is_causal = 1> (q, k, v) }""",
    ),
    "rotary": (
        23,
        """(float[2,3,4,8] x, float[9,3] c, float[9,3] s, int64[2,4] p) => (float y) {
            y = RotaryEmbedding <rotary_embedding_dim = 6, interleaved = 1> (x, c, s, p) }""",
    ),
    "attributes_of_opset_7": (
        7,
        """(float[2,3,4,5] x, float[3,4,5] m) => (float y, float z, float v, int64 i) {
            p = Pad <pads = [0,0,1,2,0,0,2,0], mode = "reflect"> (x)
            u = Upsample <scales = [1.0,1.0,2.0,1.5], mode = "linear"> (p)
            s = Slice <starts = [1], ends = [-1], axes = [2]> (u)
            c = Clip <min = -0.5, max = 0.7> (s)  y = Softmax <axis = 2> (c)
            a = Abs (m)  z = BatchNormalization <spatial = 0> (x, m, m, m, a)
            l, r = Split <axis = 3, split = [2,3]> (x)  v, i = TopK <k = 2> (r) }""",
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_onnxruntime(vnpu, name):
    assert_agrees_in_fp32(vnpu, parse(*MODELS[name]))


@pytest.mark.parametrize(
    ("graph", "complaint"),
    [
        ("(float[2] x) => (float y) { s = SplitToSequence (x)  y = Relu (s) }", "is a sequence"),
        ("(float[2] x) => (int64 y) { y = SequenceLength (x) }", "not a sequence"),
        (
            "(float[2] x) => (float y) <int64 i = {2}>"
            "{ s = SplitToSequence (x)  y = SequenceAt (s, i) }",
            "within a sequence of 2",
        ),
        (
            "(float[2] x) => (float y) { y = local.F (x) }"
            '<domain: "local", opset_import: ["local": 1]> F (a) => (b) { b = local.F (a) }',
            "recursive",
        ),
    ],
)
def test_refusals(vnpu, model_file, graph, complaint):
    done = vnpu.call("estimate", parse(18, graph).save(model_file))
    assert done.returncode == 2
    assert complaint in done.stderr


def with_sparse_weights(indices):
    case = parse(17, "(float[2,3] x) => (float y) { y = MatMul (x, w) }")
    values = onnx.numpy_helper.from_array(np.array([1, -2, 3], np.float32), "w")
    positions = onnx.numpy_helper.from_array(np.array(indices))
    sparse = onnx.helper.make_sparse_tensor(values, positions, [3, 4])
    case.model.graph.sparse_initializer.append(sparse)
    return case


@pytest.mark.parametrize("indices", [[1, 6, 11], [[0, 1], [1, 2], [2, 3]]])
def test_sparse_initialisers(assert_agrees, indices):
    assert_agrees(with_sparse_weights(indices), precision="fp32")


@pytest.mark.parametrize("indices", [[1, 6, 12], [[0, 1], [0, 4], [2, 3]], [1, 6]])
def test_sparse_initialisers_with_bad_indices(vnpu, model_file, indices):
    done = vnpu.call("estimate", with_sparse_weights(indices).save(model_file))
    assert done.returncode == 2
    assert "sparse tensor 'w'" in done.stderr


def test_weights_with_a_shape_but_no_data(vnpu, network, model_file):
    cycles = vnpu.run(network.save(model_file), {}, "--mode", "timing").cycles
    model = onnx.load(model_file)
    for tensor in model.graph.initializer:
        if len(tensor.dims) > 1:
            tensor.ClearField("raw_data")
    onnx.save(model, model_file)
    timed = vnpu.run(model_file, {}, "--mode", "timing")
    assert timed.cycles == cycles
    assert "weights are absent" in timed.text
    done = vnpu.call("run", model_file)
    assert done.returncode == 2
    assert "no data; restore it, or use --mode timing" in done.stderr


def test_weights_that_are_inputs_are_pointed_out(vnpu, model_file):
    graph = "(float[1,2,4,4] x, float[3,2,1,1] w) => (float y) { y = Conv (x, w) }"
    text = vnpu.succeed("estimate", parse(17, graph).save(model_file))
    assert "such as 'w', are inputs" in " ".join(text.split())
