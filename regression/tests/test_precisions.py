"""16-bit activations, 4-bit weights and weights that meet floats as integers."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper
from onnxruntime.capi import _pybind_state as native

from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle, relative_l2
from regression.precisions import matrix_cycles

INT4, UINT4 = ml_dtypes.int4, ml_dtypes.uint4
SMALL_VTCM = ("--set", "vtcm.size=32KiB")


def integers(g, dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return g.random.integers(limits.min, limits.max + 1, shape)


def run_checked(vnpu, case, *options):
    run = vnpu.run(case.save(vnpu.folder / "model.onnx"), case.feeds, "--check", *options)
    assert run.timing_faults() == []
    return run


def error_of(run, case):
    return relative_l2(run.outputs[0], Oracle(case.model, fused=False).run(case.feeds)[0])


def small_network():
    g = GraphBuilder(opset=21)
    stem = g.relu(g.conv3x3(g.input(1, 3, 20, 20), 40))
    block = g.node("Add", stem, g.conv(g.relu(g.conv3x3(stem, 40, group=40)), 40))
    pooled = g.node("MaxPool", block, kernel_shape=(2, 2), strides=(2, 2))
    return g.finish(g.gemm(g.node("Flatten", g.conv3x3(pooled, 24)), 50))


@pytest.mark.parametrize(
    ("options", "bound"),
    [
        ({"activation_bits": 16}, 2e-4),
        ({"activation_bits": 16, "signed_activations": True, "microsoft_operators": True}, 2e-4),
        ({"activation_bits": 16, "weight_bits": 4}, 2e-4),
        ({"weight_bits": 4}, 1e-2),
        ({"weight_bits": 4, "signed_weights": False, "microsoft_operators": True}, 1e-2),
    ],
)
def test_networks_from_the_quantiser_run_in_integers(vnpu, options, bound):
    case = small_network().quantised(**options)
    run = run_checked(vnpu, case)
    assert error_of(run, case) < bound
    assert run.report["narrowings"] == []
    assert run_checked(vnpu, case, *SMALL_VTCM).output_bytes == run.output_bytes


def integer_product(x_type, weight_type, rows, depth, columns, *, extreme=False):
    """Returns the case, whose scales are 1, and the exact sums."""
    g = GraphBuilder(opset=21)
    x, w = integers(g, x_type, rows, depth), integers(g, weight_type, depth, columns)
    if extreme:
        x[0], w[:, 0] = np.iinfo(x_type).max, ml_dtypes.iinfo(weight_type).max
    one, zero = g.constant(1), np.iinfo(x_type).min + 3
    left = g.input(rows, depth, values=x.astype(x_type))
    product = g.node(
        "MatMul",
        g.node("DequantizeLinear", left, one, g.constant(zero, x_type)),
        g.node("DequantizeLinear", g.constant(w, weight_type), one, g.constant(1, weight_type)),
    )
    return g.finish(product), (x - zero).astype(np.float64) @ (w - 1).astype(np.float64)


@pytest.mark.parametrize("tiling", [(), SMALL_VTCM])
@pytest.mark.parametrize(
    ("x_type", "weight_type"),
    [(np.uint16, np.uint8), (np.int16, np.int8), (np.uint16, UINT4), (np.int8, INT4)],
)
def test_integer_sums_are_exact_beyond_32_bits(vnpu, x_type, weight_type, tiling):
    case, sums = integer_product(x_type, weight_type, 37, 5001, 35, extreme=True)
    assert x_type is np.int8 or sums.max() > 2**31
    run = run_checked(vnpu, case, *tiling)
    np.testing.assert_array_equal(run.outputs[0], sums.astype(np.float32))


def test_each_integer_precision_has_its_rate_and_int4_halves_the_traffic(vnpu, model_file):
    def report(x_type, weight_type, rows):
        integer_product(x_type, weight_type, rows, 2048, 512)[0].save(model_file)
        bare = ("--set", "matrix.fill_cycles=0", "--set", "matrix.drain_cycles=0")
        return vnpu.report("run", model_file, "--mode", "timing", "--target", "edge16", *bare)

    w8a8, w8a16, w4a8 = (
        matrix_cycles(report(*types, 256))
        for types in [(np.uint8, np.int8), (np.uint16, np.int8), (np.uint8, INT4)]
    )
    assert w8a8 == pytest.approx(256 * 2048 * 512 / (32 * 64 * 4), rel=0.1)
    assert (w8a16 / w8a8, w4a8 / w8a8) == pytest.approx((2, 0.5), rel=0.1)
    for weight_type, weight_bytes in [(np.int8, 2048 * 512), (INT4, 2048 * 512 // 2)]:
        read = report(np.uint8, weight_type, 1)["ddr"]["read_bytes"]
        assert weight_bytes < read < weight_bytes + 16384


def dequantised_weights(g, dtype, shape, axis, block, *, with_zeros=True):
    """Blocks of 0 make the scales per axis."""
    blocks = list(shape)
    blocks[axis] = -(-shape[axis] // (block or 1))
    parameters = blocks if block else [shape[axis]]
    return g.node(
        "DequantizeLinear",
        g.constant(integers(g, dtype, *shape), dtype),
        g.constant(g.random.uniform(-0.02, 0.02, parameters)),
        g.constant(integers(g, dtype, *parameters), dtype) if with_zeros else None,
        axis=axis,
        block_size=block,
    )


@pytest.mark.parametrize(
    ("dtype", "transposed", "block", "with_zeros", "bytes_each"),
    [
        (INT4, False, 0, False, 0.5),
        (UINT4, True, 0, True, 0.5),
        (np.int8, False, 0, True, 1),
        (INT4, False, 32, False, 0.5 + 2 / 32),
        (UINT4, True, 64, True, 0.5 + 3 / 64),
        (np.int8, True, 16, True, 1 + 3 / 16),
        (INT4, False, 20, True, 2),  # no whole lines, so they become floats
    ],
)
def test_weights_meet_floats_as_integers(vnpu, dtype, transposed, block, with_zeros, bytes_each):
    g = GraphBuilder(opset=21)
    depth, columns = 1021, 510
    shape = (columns, depth) if transposed else (depth, columns)
    axis = shape.index(depth if block else columns)
    weights = dequantised_weights(g, dtype, shape, axis, block, with_zeros=with_zeros)
    sums = g.node("Gemm", g.input(2, depth), weights, g.weights(columns), transB=int(transposed))
    case = g.finish(g.relu(sums))
    run = run_checked(vnpu, case)
    assert error_of(run, case) < 1e-3
    assert 0 < run.report["ddr"]["read_bytes"] - 1024 * 512 * bytes_each < 20000
    assert run_checked(vnpu, case, *SMALL_VTCM).output_bytes == run.output_bytes


@pytest.mark.parametrize(("group", "axis", "block"), [(1, 0, 0), (48, 0, 0), (4, 0, 0), (1, 1, 16)])
def test_convolutions_of_floats_with_4_bit_weights(vnpu, group, axis, block):
    g = GraphBuilder(opset=21)
    weights = dequantised_weights(g, UINT4, (48, 48 // group, 3, 3), axis, block)
    x = g.input(1, 48, 5, 6)
    case = g.finish(g.node("Conv", x, weights, g.weights(48), group=group, pads=(1, 1, 1, 1)))
    assert error_of(run_checked(vnpu, case), case) < 1e-3


def test_weights_quantised_in_the_graph_keep_4_bits(vnpu):
    """As after quantisation-aware training. The scales are small enough to saturate."""
    g = GraphBuilder(opset=21)
    scales, zeros = g.constant(np.full((16, 256), 0.2)), g.constant(np.ones((16, 256)), INT4)
    steps = g.node("QuantizeLinear", g.weights(512, 256), scales, zeros, axis=0, block_size=32)
    weights = g.node("DequantizeLinear", steps, scales, zeros, axis=0, block_size=32)
    case = g.finish(g.node("MatMul", g.input(1, 512), weights))
    run = run_checked(vnpu, case)
    assert error_of(run, case) < 1e-3
    assert run.report["ddr"]["read_bytes"] < 0.7 * 512 * 256


def low_bit_product(depth, columns, block, *, bits=4, symmetric=False, bias=False, **changes):
    """MatMulNBits, packed by the routine behind onnxruntime's quantiser."""
    g = GraphBuilder(opset=21)
    x, blocks = g.input(2, 3, depth), -(-depth // block)
    real = g.random.standard_normal((depth, columns)).astype(np.float32)
    packed = np.zeros((columns, blocks, block * bits // 8), np.uint8)
    scales = np.zeros((columns, blocks), np.float32)
    zeros = np.zeros((columns, -(-blocks * bits // 8)), np.uint8)
    quantise = getattr(native, f"quantize_matmul_{bits}bits")
    quantise(packed, real, scales, zeros, block, columns, depth, symmetric)
    operands = [
        g.constant(packed, np.uint8),
        g.constant(scales),
        None if symmetric else g.constant(zeros, np.uint8),
        None,
        g.weights(columns) if bias else None,
    ]
    case = g.finish(g.matmul(x, columns))
    graph = case.model.graph
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block} | changes
    names = [x.name, *(each.name if each else "" for each in operands)]
    node = helper.make_node("MatMulNBits", names, graph.node[0].output, "product", **attributes)
    node.domain = "com.microsoft"
    graph.node[0].CopyFrom(node)
    del graph.initializer[-1]
    case.model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return case


@pytest.mark.parametrize(
    ("precision", "bound"), [("fp16", 1e-3), ("bf16", 8e-3), ("fp32", 2e-6)], ids=str
)
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((256, 96, 32), {"symmetric": True}),
        ((300, 33, 128), {"bias": True}),
        ((24, 40, 32), {}),
        ((96, 1, 16), {"bits": 8}),
    ],
)
def test_matmul_nbits(vnpu, shape, options, precision, bound):
    case = low_bit_product(*shape, **options)
    assert error_of(run_checked(vnpu, case, "--precision", precision), case) < bound


def test_matmul_nbits_takes_the_same_cycles_without_its_weights(vnpu, model_file):
    case = low_bit_product(1024, 1024, 128, bias=True)
    case.save(model_file, weights_file="weights")
    full = vnpu.run(model_file, case.feeds)
    (model_file.parent / "weights").unlink()
    absent = vnpu.report("run", model_file, "--mode", "timing")
    assert (absent["cycles"], absent["ddr"]) == (full.cycles, full.report["ddr"])
    assert absent["ddr"]["read_bytes"] < 0.57 * 1024 * 1024


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [({"N": 65}, "65 columns"), ({"K": 0}, "K=0"), ({"block_size": 12}, "multiple of 8")],
)
def test_a_malformed_matmul_nbits_is_refused(vnpu, model_file, changes, complaint):
    done = vnpu.call("run", low_bit_product(64, 64, 32, **changes).save(model_file))
    assert done.returncode == 2
    assert complaint in done.stderr


def test_a_4_bit_input_is_refused(vnpu, model_file):
    g = GraphBuilder(opset=21)
    x = g.input(4, values=np.zeros(4, INT4))
    done = vnpu.call("run", g.finish(g.node("DequantizeLinear", x, g.constant(1))).save(model_file))
    assert done.returncode == 2
    assert "4-bit" in done.stderr


def test_the_angles_of_large_positions_stay_wide(vnpu, model_file):
    g = GraphBuilder()
    positions = g.input(16, 1, values=np.arange(3001, 3017, dtype=np.int64))
    frequencies = 1e4 ** -(np.arange(32) / 32)
    angles = g.node("Mul", g.node("Cast", positions, to=1), g.constant(frequencies))
    case = g.finish(g.node("Sin", angles), g.node("Cos", angles))
    case.save(model_file)
    sines = vnpu.run(model_file, case.feeds).outputs[0]
    assert relative_l2(sines, np.sin(np.arange(3001, 3017)[:, None] * frequencies)) < 1e-3
