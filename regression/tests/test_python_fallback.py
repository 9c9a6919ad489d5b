"""host_fallback against onnxruntime, and where each node runs."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle
from regression.runner import EXAMPLE
from vnpu import CheckerWarning, InputError, Session

WEIGHTS = np.random.default_rng(1).standard_normal((8, 8), np.float32) / 3
PRODUCT = 8 * 8  # the MACs of a row times w


def model_of(graph):
    """It may use the constants w, zero, one and first."""
    header = '<ir_version: 10, opset_import: ["": 18, "local": 1, "com.microsoft": 1]>'
    model = parser.parse_model(f"{header} {graph}")
    constants = {"w": WEIGHTS, "zero": np.float32(0), "one": np.int64(1), "first": np.array([0])}
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    return model


def rows(count, seed=0):
    return np.random.default_rng(seed).standard_normal((count, 8), np.float32)


def agreeing(model, *feeds):
    """Runs each feed in one session, which is returned."""
    session, oracle = Session(model, host_fallback=True, precision="fp32"), Oracle(model)
    for feed in feeds:
        for actual, expected in zip(session.run(None, feed), oracle.run(feed), strict=True):
            if np.asarray(expected).dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, 1e-4, 1e-5, strict=True)
            else:
                np.testing.assert_array_equal(actual, expected, strict=True)
    return session


def on_host(session):
    return sorted(node["operator"] for node in session.report["fallback"]["host_nodes"])


SELECTION = model_of("""g (float[n, 8] x) => (float[m, 8] y) {
    a = MatMul(x, w)
    sums = ReduceSum<keepdims = 0>(a, axes)
    axes = Constant<value_ints = [1]>()
    chosen = Greater(sums, zero)
    found = NonZero(chosen)
    indices = Squeeze(found, first)
    kept = Gather(a, indices)
    y = MatMul(kept, w)
}""")


def test_the_report_says_what_ran_where_and_what_crossed():
    x = rows(20)
    session = agreeing(SELECTION, {"x": x})
    kept = int(np.sum((x @ WEIGHTS).sum(1) > 0))
    report, fallback = session.report, session.report["fallback"]
    assert on_host(session) == ["NonZero"]
    assert [part["macs"] for part in report.parts] == [20 * PRODUCT, kept * PRODUCT]
    assert (fallback["bytes_to_host"], fallback["bytes_to_npu"]) == (20, 8 * kept)
    assert report["cycles"] == sum(part["cycles"] for part in fallback["parts"])
    assert report["cycles"] == sum(layer["cycles"] for layer in report.layers)
    assert fallback["host_time_simulated"] is False
    assert fallback["host_nodes"][0]["reason"].endswith("values computed at run time")
    for text in (report["notes"][0], report.text(), report.html()):
        assert "time is not simulated" in text


def test_only_the_parts_whose_shapes_change_are_compiled_again():
    positive = np.abs(rows(6)) @ np.linalg.inv(WEIGHTS)
    signs = [[1, 1, -1, -1, -1, -1], [1, 1, 1, -1, -1, -1], [-1, -1, -1, -1, 1, 1]]
    feeds = [{"x": positive * np.array(each, np.float32)[:, None]} for each in signs]
    assert agreeing(SELECTION, *feeds).compilations == 3
    assert agreeing(SELECTION, {"x": -positive}).report["macs"] == 6 * PRODUCT


def test_it_is_off_by_default_and_changes_nothing_that_the_npu_can_run():
    with pytest.raises(InputError, match="NonZero"):
        Session(SELECTION).run(None, {"x": rows(4)})
    feed = {"x": np.ones((1, 3, 32, 32), np.float32)}
    plain, allowed = Session(EXAMPLE), Session(EXAMPLE, host_fallback=True)
    assert plain.run(None, feed)[0].tobytes() == allowed.run(None, feed)[0].tobytes()
    assert plain.report["layers"] == allowed.report["layers"]
    assert on_host(allowed) == []


# By name: the graph, the host's operators, and each part's MACs for 4 rows, in units of PRODUCT.
GRAPHS = {
    "independent branches share their parts": (
        """g (float[n, 8] x) => (float[n, 8] y) {
            a = MatMul(x, w)  b = MatMul(a, w)
            c = com.microsoft.MurmurHash3(a)  d = com.microsoft.MurmurHash3(b)
            e = MatMul(b, w)
            same = Equal(c, d)  f = Where(same, a, e)  y = MatMul(f, w)
        }""".replace("(a)", "<positive = 0>(a)").replace("(b)", "<positive = 0>(b)"),
        ["com.microsoft.MurmurHash3"] * 2,
        [12, 4],
    ),
    "a value decides a shape": (
        """g (float[n, 8] x) => (float[m, 8] y) {
            a = MatMul(x, w)  square = Mul(a, a)  flags = GreaterOrEqual(square, zero)
            ones = Cast<to = 7>(flags)  least = ReduceMin<keepdims = 0>(ones)
            end = Add(least, one)  ends = Unsqueeze(end, first)
            kept = Slice(a, first, ends)  y = MatMul(kept, w)
        }""",
        [],
        [4, 2],
    ),
    "shape arithmetic is folded on both sides": (
        """g (float[n, 8] x) => (float[n, 8] y, int64[2] shape) {
            a = MatMul(x, w)  shape = Shape(a)  size = Size(a)  sizes = Unsqueeze(size, first)
            flat = Reshape(a, sizes)  sorted = Unique(flat)
            back = Reshape(sorted, shape)  y = MatMul(back, w)
        }""",
        ["Unique"],
        [4, 4],
    ),
    "doubles": (
        """g (float[n, 8] x) => (double[n, 8] wide, float[n, 8] y) {
            a = MatMul(x, w)  d = Cast<to = 11>(a)  wide = Mul(d, d)
            narrow = Cast<to = 1>(wide)  y = MatMul(narrow, w)
        }""",
        ["Cast", "Cast", "Mul"],
        [4, 4],
    ),
    "a sequence is an output": (
        """g (float[n, 8] x) => (seq(float[1, 8]) y) {
            a = MatMul(x, w)  y = SplitToSequence(a)
        }""",
        ["SplitToSequence"],
        [4],
    ),
    "a branch reads outer tensors": (
        """g (float[n, 8] x) => (float[?] y) {
            a = MatMul(x, w)  top = ReduceMax<keepdims = 0>(a)  c = Greater(top, zero)
            y = If(c) <then_branch = t () => (float[?] u) { u = Unique(a) },
                       else_branch = e () => (float[?] v) { v = Unique(x) }>
        }""",
        ["If"],
        [4],
    ),
    "the products of a branch stay on the NPU": (
        """g (float[n, 8] x) => (float[?] y) {
            turned = Transpose(w)  top = ReduceMax<keepdims = 0>(x)  c = Greater(top, zero)
            y = If(c) <then_branch = t () => (float[?] u) { p = MatMul(x, turned)  u = Unique(p) },
                       else_branch = e () => (float[?] v) { v = Unique(x) }>
        }""",
        ["If", "Unique"],
        [0, 4],
    ),
    "so do those of a loop": (
        """g (float[n, 8] x) => (float[n, 8] y, float[2, ?] z) {
            two = Add(one, one)
            y, z = Loop(two, "", x) <body = b (int64 i, bool c, float[n, 8] h)
                                              => (bool d, float[n, 8] k, float[?] u) {
                d = Identity(c)  k = MatMul(h, w)  u = Unique(k)
            }>
        }""",
        ["Loop", "Unique"],
        [4, 4],
    ),
    "a local function is split": (
        """g (float[n, 8] x) => (float[?] y) { y = local.f(x, w) }
        <domain: "local", opset_import: ["": 18]> f (p, q) => (r) { s = MatMul(p, q) r = Unique(s) }
        """,
        ["Unique"],
        [4],
    ),
    "copies between host nodes make no part": (
        """g (float[n, 8] x) => (float[?] y, float[n, 8] x, float[8, 8] w) {
            a = Unique(x)  b = Concat<axis = 0>(a, a)  y = Unique(b)
        }""",
        ["Concat", "Unique", "Unique"],
        [],
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_is_split_where_it_must_be(name):
    graph, operators, macs = GRAPHS[name]
    model = model_of(graph)
    if "Hash" in graph:  # a hash would magnify the rounding of floats, so they must be exact
        model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.sign(WEIGHTS), "w"))
    feeds = [{"x": np.round(rows(n) * 4) if "Hash" in graph else rows(n)} for n in (3, 4)]
    session = agreeing(model, *feeds)
    assert on_host(session) == operators
    assert [part["macs"] / PRODUCT for part in session.report.parts] == macs


def test_a_quantised_product_after_the_host_stays_in_integers(model_file):
    g = GraphBuilder()
    stem = g.conv3x3(g.input(1, 8, 16, 16), 8)
    case = g.finish(g.conv3x3(stem, 8)).quantised()
    graph = case.model.graph
    last = [node for node in graph.node if node.op_type == "Conv"][-1]
    (dequantise,) = [node for node in graph.node if node.output[0] == last.input[0]]
    whole = Session(case.model)
    expected = whole.run(None, case.feeds)
    # The second product waits for a shape that only the host can give.
    detour = parser.parse_graph(
        """g () => () {
        unique = Unique(q)  count = Size(unique)  none = Sub(count, count)
        given = Shape(q)  shape = Add(given, none)  same = Reshape(q, shape)
    }""".replace("(q", f'("{dequantise.input[0]}"')
    )
    dequantise.input[0] = "same"
    graph.node.extend(detour.node)
    graph.node[-6].input[0] = "real"
    graph.node.append(onnx.helper.make_node("Cast", [detour.node[0].input[0]], ["real"], to=1))
    onnx.save(case.model, model_file, save_as_external_data=True, size_threshold=512)
    session = Session(model_file, host_fallback=True)
    np.testing.assert_array_equal(session.run(None, case.feeds)[0], expected[0])
    products = [each for each in session.report["layers"] if each["macs"]]
    assert [each["part"] for each in products] == [0, 1]
    assert session.report["narrowings"] == whole.report["narrowings"]


@pytest.mark.parametrize(
    ("options", "feed", "message"),
    [
        ({"mode": "timing"}, {"x": rows(2)}, "need values"),
        ({"trace": "trace.json"}, {"x": rows(2)}, "--trace needs one program"),
        ({}, {"x": rows(2).T}, r"must have shape \['n', 8\]"),
        ({"keep_wide": "none"}, {"x": rows(2)}, "matches 'none'"),
        ({}, {}, "not given: x"),
        ({}, {"x": rows(2), "z": rows(2)}, "no input 'z'"),
    ],
)
def test_what_cannot_work_is_refused(options, feed, message):
    with pytest.raises(InputError, match=message):
        Session(SELECTION, host_fallback=True, **options).run(None, feed)


def test_a_split_model_converts_inputs_only_without_loss():
    model = model_of("""g (float[n] x, int32[1] i) => (float[m] y, int32[1] j, float[n] x) {
        y = Unique(x)
        j = Neg(i)
    }""")
    session, x = Session(model, host_fallback=True), np.float32([2, 2])
    _, j, same = session.run(None, {"x": x, "i": [3.0]})
    assert (j.tolist(), j.dtype) == ([-3], np.int32)
    assert not np.shares_memory(same, x)
    for wrong in ({"i": [2**32 + 3]}, {"i": [0.5]}, {"i": [np.nan]}, {"x": [1e300]}):
        with pytest.raises(InputError, match="wrong type"):
            session.run(None, {"x": x, "i": [3]} | wrong)


def test_a_tensor_is_kept_wide_in_the_part_that_has_it():
    feed = {"x": np.abs(rows(4)) @ np.linalg.inv(WEIGHTS) * 1e5}
    with pytest.warns(CheckerWarning, match="overflows f16"):
        Session(SELECTION, host_fallback=True).run(None, feed)
    session = Session(SELECTION, host_fallback=True, keep_wide=["MatMul_0+", "MatMul_7+", "kept"])
    np.testing.assert_allclose(session.run(None, feed)[0], Oracle(SELECTION).run(feed)[0], 1e-3)
    assert on_host(session) == ["NonZero"]


def test_an_operator_that_nobody_has_is_named():
    model = model_of("g (float[n, 8] x) => (float[n, 8] y) { y = com.microsoft.Nothing(x) }")
    with pytest.raises(InputError, match=r"onnxruntime failed.*Nothing"):
        Session(model, host_fallback=True).run(None, {"x": rows(1)})
