"""Branches and loops, which the compiler resolves or unrolls, against onnxruntime."""

import numpy as np
import pytest

from regression.oracle import Oracle
from regression.runner import CommandFailed
from regression.tests.helpers import assert_agrees_in_fp32
from regression.text_models import parse

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 three = {3},
    int64 forever = {9223372036854775807}, bool yes = {1}, bool no = {0}, float bound = {3}>"""
SUMS = """body = b (float[] s, float[] e) => (float[] t, float[] o) {
    t = Add (s, e)  o = Mul (t, e) }"""
COUNTING = """body = b (int64 i, bool c, float[2,3] s) => (bool d, float[2,3] t, float[2,3] o) {
    d = Identity (c)  f = Cast <to = 1> (i)  t = Add (s, f)  o = Mul (t, x) }"""
DOUBLING = """body = b (int64 i, bool c, float[2,3] s) => (bool d, float[2,3] t) {
    t = Add (s, s)  m = ReduceMax <keepdims = 0> (t)  d = Less (m, bound) }"""

# By name: the opset, the signature and the nodes.
MODELS = {
    "scan_outputs": (
        17,
        "(float[2,3] x) => (float y, float z)",
        f"y, z = Loop (three, yes, x) <{COUNTING}>",
    ),
    "no_condition": (
        17,
        "(float[2,3] x) => (float y, float z)",
        f"y, z = Loop (two, , x) <{COUNTING}>",
    ),
    "no_trips": (
        17,
        "(float[2,3] x) => (float y, float z)",
        f"y, z = Loop (zero, yes, x) <{COUNTING}>",
    ),
    "false_at_the_start": (
        17,
        "(float[2,3] x) => (float y, float z)",
        f"y, z = Loop (three, no, x) <{COUNTING}>",
    ),
    "while_a_counter_is_small": (
        17,
        "(float[2,3] x) => (float y, int64 n)",
        """y, n = Loop (forever, yes, x, zero) <body = b (int64 i, bool c, float[] s, int64 k)
            => (bool d, float[] t, int64 m) {
                t = Tanh (s)  m = Add (k, two)  d = Less (i, three) }>""",
    ),
    "early_exit_on_the_data": (
        17,
        "(float[2,3] x) => (float y)",
        f"n = Mul (three, three)  a = Sigmoid (x)  y = Loop (n, yes, a) <{DOUBLING}>",
    ),
    "growing_state": (
        17,
        "(float[2,3] x) => (float y)",
        """y = Loop (three, yes, x) <body = b (int64 i, bool c, float[a,3] s)
            => (bool d, float[b,3] t) {
                d = Identity (c)  n = Neg (s)  t = Concat <axis = 0> (s, n) }>""",
    ),
    "counter_as_a_list": (
        17,
        "(float[2,3] x) => (float y, int64 z)",
        """y, z = Loop (three, yes, x) <body = b (int64[1] i, bool c, float[] s)
            => (bool d, float[] t, int64[] o) {
            d = Identity (c)  t = Neg (s)  o = Concat <axis = 0> (i, i) }>""",
    ),
    "swapped_states": (
        17,
        "(float[2,3] x, float[2,3] w) => (float y, float z)",
        """y, z = Loop (three, yes, x, w) <body = b (int64 i, bool c, float[2,3] p, float[2,3] q)
            => (bool d, float[2,3] r, float[2,3] s) {
            d = Identity (c)  r = Identity (q)  s = Sub (p, q) }>""",
    ),
    "nested_with_the_outer_counter": (
        17,
        "(float[3,4] x) => (float y, float z)",
        """y, z = Loop (three, yes, x) <body = b (int64 i, bool c, float[3,4] s)
            => (bool d, float[3,4] t, float[4] row) {
            d = Identity (c)  n = Add (i, one)  row = Gather (s, i)
            t = Loop (n, yes, s) <body = e (int64 j, bool f, float[3,4] u)
                => (bool g, float[3,4] v) {
                g = Identity (f)  r = Gather (x, j)  h = Mul (u, r)  v = Add (h, row) }> }>""",
    ),
    "branch_on_the_counter": (
        17,
        "(float[2,3] x) => (float y)",
        """y = Loop (three, yes, x) <body = b (int64 i, bool c, float[2,3] s)
            => (bool d, float[2,3] t) {
            d = Identity (c)  k = Equal (i, one)
            t = If (k) <then_branch = p ()
                => (float[2,3] u) <float[3] w = {1,2,3}> { u = Mul (s, w) },
                        else_branch = q () => (float[2,3] v) {
                            w = Constant <value = float[3] {4,5,6}> ()  v = Add (s, w) }> }>""",
    ),
    "sequence_in_a_loop": (
        17,
        "(float[3,4] x) => (float y)",
        """e = SequenceEmpty ()
        l = Loop (three, yes, e) <body = b (int64 i, bool c, seq(float[4]) s)
            => (bool d, seq(float[4]) t) {
            d = Identity (c)  r = Gather (x, i)  t = SequenceInsert (s, r, zero) }>
        m = SequenceErase (l, one)
        n = SequenceMap (m, x) <body = f (float[4] p, float[3,4] q)
            => (float[3,4] u) { u = Mul (p, q) }>
        y = ConcatFromSequence <axis = 1> (n)""",
    ),
    "scan": (
        16,
        "(float[3] a, float[5,3] x) => (float y, float z)",
        f"y, z = Scan (a, x) <num_scan_inputs = 1, {SUMS}>",
    ),
    "scan_with_axes_and_directions": (
        16,
        "(float[2,3] a, float[2,5,3] x) => (float y, float z)",
        f"""y, z = Scan (a, x) <num_scan_inputs = 1, scan_input_axes = [-2],
            scan_output_axes = [-1], scan_input_directions = [1],
            scan_output_directions = [1], {SUMS}>""",
    ),
    "scan_both_ways_without_state": (
        16,
        "(float[4,4] x) => (float y, float z)",
        f"""y, z = Scan (x, x) <num_scan_inputs = 2, scan_input_axes = [0,1],
            scan_input_directions = [0,1], scan_output_axes = [1,0], {SUMS}>""",
    ),
    "scan_of_several_groups": (
        16,
        "(float[3] a, float[257,3] x) => (float y, float z)",
        f"""y, z = Scan (a, x) <num_scan_inputs = 1, scan_output_axes = [1],
            scan_output_directions = [1], {SUMS}>""",
    ),
    "scan_of_opset_8": (
        8,
        "(float[2,3] a, float[2,4,3] x) => (float y, float z)",
        f'y, z = Scan ("", a, x) <num_scan_inputs = 1, directions = [1], {SUMS}>',
    ),
    "branch_on_the_data": (
        17,
        "(float[2,3] x) => (float y)",
        """m = ReduceMax <keepdims = 0> (x)  c = Less (m, bound)
        s = If (c) <then_branch = p ()
            => (seq(float[3]) u) { u = SplitToSequence <keepdims = 0> (x) },
                    else_branch = q () => (seq(float[3]) v) {
                        n = Neg (x)  v = SplitToSequence <keepdims = 0> (n) }>
        y = SequenceAt (s, one)""",
    ),
    "optionals": (
        18,
        "(float[2,3] x) => (float y, bool p, bool q)",
        """o = Optional (x)  y = OptionalGetElement (o)  p = OptionalHasElement (o)
        q = OptionalHasElement ()""",
    ),
}


def model(opset, signature, nodes):
    return parse(opset, f"{signature} {CONSTANTS} {{ {nodes} }}")


@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_onnxruntime(vnpu, name):
    assert_agrees_in_fp32(vnpu, model(*MODELS[name]))


def test_a_condition_on_the_data_is_read_at_run_time(vnpu, model_file, tmp_path):
    case = model(*MODELS["early_exit_on_the_data"])
    np.savez(tmp_path / "x.npz", **case.feeds)
    program = tmp_path / "loop.vnpu"
    vnpu.succeed("compile", case.save(model_file), "--input", tmp_path / "x.npz", "-o", program)
    for level in (3, -1, -3, -9):  # for 2, 4, 6 and all 9 trips
        feeds = {"x": np.full((2, 3), level, np.float32)}
        (expected,) = Oracle(case.model).run(feeds)
        np.testing.assert_allclose(vnpu.run(program, feeds).outputs[0], expected, rtol=5e-3)


def switch(other):
    nodes = f"""c = Equal (rate, two)
        y = If (c) <then_branch = p () => (float[] u) {{ [wanted] u = Relu (x) }},
                    else_branch = q () => (float[] v) {{ [other] v = {other} }}>"""
    return model(17, "(float[2,3] x, int64 rate) => (float y)", nodes)


@pytest.mark.parametrize("other", ["Neg (x)", "MatMul (x, x)", "local.Unknown (x)"])
def test_a_given_input_selects_its_branch_alone(vnpu, model_file, other):
    case = switch(other)
    run = vnpu.run(case.save(model_file), case.feeds | {"rate": np.array(2)})
    np.testing.assert_array_equal(run.outputs[0], np.maximum(case.feeds["x"], 0))
    assert [layer["onnx_nodes"] for layer in run.report["layers"]] == [["wanted"]]
    assert "'rate' decides" in run.text


def test_a_condition_that_is_not_given_is_read_at_run_time_or_asked_for(vnpu, model_file, tmp_path):
    case, program = switch("Neg (x)"), tmp_path / "both.vnpu"
    vnpu.succeed("compile", case.save(model_file), "-o", program)
    for rate in (2, 3):
        feeds = case.feeds | {"rate": np.array(rate)}
        (expected,) = Oracle(case.model).run(feeds)
        np.testing.assert_allclose(vnpu.run(program, feeds).outputs[0], expected, rtol=1e-3)
    done = vnpu.call("estimate", switch("MatMul (x, x)").save(model_file))
    assert done.returncode == 2
    assert "--input rate=FILE" in done.stderr
    assert "'other' in else_branch of" in done.stderr


def test_a_saved_program_keeps_a_given_condition_if_it_can(vnpu, model_file, tmp_path):
    np.save(rate := tmp_path / "rate.npy", np.array(2))
    program = tmp_path / "switch.vnpu"
    options = "--input", f"rate={rate}", "-o", program
    case = switch("Neg (x)")
    vnpu.succeed("compile", case.save(model_file), *options)
    feeds = case.feeds | {"rate": np.array(3)}
    np.testing.assert_allclose(vnpu.run(program, feeds).outputs[0], -feeds["x"], rtol=1e-3)
    assert "'rate' decides" in vnpu.succeed(
        "compile", switch("MatMul (x, x)").save(model_file), *options
    )
    with pytest.raises(CommandFailed, match="no input 'rate'"):
        vnpu.run(program, feeds)


def test_a_given_condition_that_must_be_rounded_is_read_at_run_time(vnpu, model_file):
    nodes = """f = Cast <to = 1> (level)  c = Less (f, bound)
        y = If (c) <then_branch = p () => (float[] u) { u = Relu (x) },
                    else_branch = q () => (float[] v) { v = Neg (x) }>"""
    case = model(17, "(float[2,3] x, float16 level) => (float y)", nodes)
    run = vnpu.run(case.save(model_file), case.feeds | {"level": np.float32(3.3)})
    np.testing.assert_allclose(run.outputs[0], -case.feeds["x"], rtol=1e-3)


def test_the_trips_of_a_loop_share_its_weights(vnpu, model_file, tmp_path):
    def program_bytes(trips):
        nodes = f"""n = Constant <value = int64 {{{trips}}}> ()
            y = Loop (n, yes, x) <body = b (int64 i, bool c, float[1,256] s)
                => (bool d, float[] t) {{
                d = Identity (c)  e = Constant <value = int64[2] {{256,256}}> ()
                w = ConstantOfShape <value = float[1] {{0.01}}> (e)
                p = MatMul (s, w)  t = Tanh (p) }}>"""
        model(17, "(float[1,256] x) => (float y)", nodes).save(model_file)
        vnpu.succeed("compile", model_file, "-o", tmp_path / "loop.vnpu")
        return (tmp_path / "loop.vnpu").stat().st_size

    assert program_bytes(8) - program_bytes(1) < 256 * 256 * 2


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        (f"y, z = Loop (forever, yes, x) <{COUNTING}>", "never ends"),
        (
            f"n = Div (forever, two)  y, z = Loop (n, yes, x) <{COUNTING}>",
            "limit of 100,000 repeated nodes",
        ),
        (
            """y = Loop (forever, yes, x) <body = b (int64 i, bool c, float[] s)
                => (bool d, float[] t) {
                t = Neg (s)  d = Less (i, forever) }>""",
            "limit of 100,000 repeated nodes",
        ),
        (f"y = Loop (forever, yes, x) <{DOUBLING}>", "depends on the value of input 'x'"),
        (f"y = Loop (two, yes, x, x) <{DOUBLING}>", "must have 4 inputs, not 3"),
        (
            f"m = ReduceMax (x)  c = Less (m, bound)  z, y = Loop (two, c, x) <{COUNTING}>",
            "there are no scan outputs",
        ),
        (
            f"z, y = Scan (x, x) <num_scan_inputs = 2, scan_input_axes = [0,1], {SUMS}>",
            "lengths 2 and 3",
        ),
    ],
)
def test_refusals(vnpu, model_file, nodes, complaint):
    done = vnpu.call("estimate", model(17, "(float[2,3] x) => (float y)", nodes).save(model_file))
    assert done.returncode == 2
    assert complaint in done.stderr


@pytest.mark.parametrize("rate", [np.int32(2), np.float64(2), np.array([2], np.uint8)])
def test_a_deciding_input_may_be_given_in_another_type(vnpu, model_file, rate):
    case = switch("MatMul (x, x)")
    run = vnpu.run(case.save(model_file), case.feeds | {"rate": rate})
    np.testing.assert_array_equal(run.outputs[0], np.maximum(case.feeds["x"], 0))


def test_a_deciding_input_is_not_rounded(vnpu, model_file):
    case = switch("Neg (x)")
    with pytest.raises(CommandFailed, match="save integers"):
        vnpu.run(case.save(model_file), case.feeds | {"rate": np.float32(2.5)})
