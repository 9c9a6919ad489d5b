"""Operators against onnxruntime at their edges: rare attributes and optional inputs, large
integers, infinities and empty tensors."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from regression.oracle import Oracle
from regression.single_node import Given, assert_same_outputs, normal, single_node

MS = "com.microsoft."


def x(*shape, **options):
    return Given(normal(*shape, **options))


def f32(*values):
    return np.array(values, np.float32)


def i32(*values):
    return np.array(values, np.int32)


def with_infinity(*shape, at):
    values = normal(*shape)
    values[at] = np.inf
    return Given(values)


def grid_samples():
    modes, paddings = ("nearest", "linear", "cubic"), ("zeros", "border", "reflection")
    for mode, padding, corners in itertools.product(modes, paddings, (0, 1)):
        rules = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        name = f"{mode}_{padding}_{corners}"
        yield name, single_node("GridSample", x(2, 3, 5, 7), x(2, 4, 9, 2, scale=2), **rules)
        if mode != "cubic" and corners:
            volume, grid = x(2, 2, 3, 4, 5), x(2, 3, 2, 4, 3)
            yield f"{name}_3d", single_node("GridSample", volume, grid, **rules)
    image, grid = x(1, 40, 30, 33), x(1, 20, 21, 2)
    yield "opset_16", single_node("GridSample", image, grid, opset=16, mode="bicubic")
    yield "constant_grid", single_node("GridSample", image, grid.values)
    yield "microsoft", single_node(MS + "GridSample", image, grid)
    yield "one_pixel", single_node("GridSample", x(9, 1, 1, 1), x(9, 3, 3, 2))
    corner = with_infinity(1, 1, 4, 4, at=(0, 0, 0, 0))
    yield "infinity", single_node("GridSample", corner, x(1, 9, 9, 2, scale=1.5))
    for corners in (0, 1):
        for theta, size in ((x(2, 2, 3), [2, 1, 4, 5]), (x(2, 3, 4), [2, 1, 3, 4, 5])):
            case = single_node("AffineGrid", theta, size, align_corners=corners)
            yield f"affine_{len(size)}_{corners}", case
    operands = x(2, 4, 7, 6), normal(6, 2, 3, 2), x(2, 24, 4, 4), normal(6), x(2, 12, 4, 4)
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 0]}
    yield "deformable", single_node("DeformConv", *operands, group=2, offset_group=2, **window)


def region_poolings():
    # Inside, over the edges, far larger than the image, thinner than a pixel, and outside.
    boxes = f32(
        (2.1, 3.2, 19.3, 14.1),
        (-7.1, -5.3, 12.2, 40.1),
        (-90.3, -70.1, 120.2, 95.3),
        (5.1, 5.2, 5.6, 5.4),
        (40.1, 50.2, 60.3, 70.4),
    )
    operands = x(2, 3, 11, 13), Given(boxes), Given([0, 1, 1, 0, 1])
    sizes = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
    rules = ("half_pixel", "output_half_pixel")
    for mode, ratio, rule in itertools.product(("avg", "max"), (0, 1, 3), rules):
        chosen = {"mode": mode, "sampling_ratio": ratio, "coordinate_transformation_mode": rule}
        yield f"{mode}_{ratio}_{rule}", single_node("RoiAlign", *operands, **sizes, **chosen)
    yield "opset_10", single_node("RoiAlign", *operands, opset=10, **sizes)
    negative = Given(-np.abs(operands[0].values))
    yield "negative", single_node("RoiAlign", negative, *operands[1:], mode="max", **sizes)


def overlaps():
    def columns(image, block, strides, dilations, pads):
        spans = zip(image, block, strides, dilations, pads, pads[len(image) :], strict=False)
        count = math.prod((n + a + b - d * (k - 1) - 1) // s + 1 for n, k, s, d, a, b in spans)
        window = {"strides": strides, "dilations": dilations, "pads": pads}
        return single_node("Col2Im", x(2, 3 * math.prod(block), count), image, block, **window)

    yield "few_blocks", columns([15, 40], [5, 12], [2, 1], [3, 3], [1, 2, 2, 0])
    yield "tiles", columns([8, 9], [2, 3], [2, 3], [1, 1], [0] * 4)
    yield "overlapping", columns([9, 8], [3, 5], [1, 2], [1, 1], [1, 2, 0, 1])
    yield "dilated", columns([13, 17], [3, 4], [2, 5], [3, 2], [2, 0, 1, 3])
    yield "gaps", columns([11, 7], [2, 1], [4, 3], [1, 1], [0] * 4)
    yield "signal", columns([1, 700], [1, 64], [1, 24], [1, 1], [0] * 4)
    yield "volume", columns([4, 5, 6], [2, 3, 2], [1, 2, 2], [1, 1, 1], [0] * 6)


def transforms():
    yield "real", single_node("DFT", x(3, 20, 1))
    yield "onesided", single_node("DFT", x(3, 21, 1), onesided=1)
    yield "inverse", single_node("DFT", x(2, 9, 4, 2), None, 1, inverse=1)
    yield "opset_17", single_node("DFT", x(2, 9, 4, 2), opset=17)
    yield "padded", single_node("DFT", x(2, 9, 2), 16)
    yield "cut", single_node("DFT", x(2, 9, 2), 4)
    yield "long", single_node("DFT", x(2, 4096, 1), onesided=1)
    yield "long_padded_inverse", single_node("DFT", x(1, 1500, 2), 2048, inverse=1)
    yield "real_inverse", single_node("DFT", x(2, 9, 2), inverse=1, onesided=1)
    yield "real_inverse_odd", single_node("DFT", x(2, 8, 2), 15, inverse=1, onesided=1)
    yield "frames", single_node("STFT", x(2, 300, 1), 24, normal(64), 64)
    yield "frames_apart", single_node("STFT", x(2, 300, 1), 50, None, 16)
    yield "frames_close", single_node("STFT", x(1, 90, 1), 1, x(32), onesided=0)
    yield "frames_complex", single_node("STFT", x(1, 90, 2), 8, None, 16, onesided=0)
    for name in ("Hann", "Hamming", "Blackman"):
        yield name, single_node(f"{name}Window", Given(12), periodic=int(name == "Hann"))
    edges = np.float32(20), np.float32(8000)
    yield "mel", single_node("MelWeightMatrix", Given(40), 400, 16000, *edges)


def fused_products():
    image, weights = x(1, 4, 6, 7), normal(6, 2, 3, 3)
    for name, values in {
        "Relu": None,
        "Tanh": None,
        "LeakyRelu": [0.3],
        "Clip": [-1.0, 2.0],
        "HardSigmoid": [0.1, 0.4],
    }.items():
        operands = image, weights, normal(6), x(1, 6, 4, 5)
        activation = {"activation": name, "activation_params": values}
        yield name, single_node(MS + "FusedConv", *operands, group=2, **activation)
    gemm = {"transA": 1, "alpha": 0.5, "beta": 2.0, "activation": "LeakyRelu"}
    operands = x(5, 3), normal(5, 4), normal(4)
    yield "gemm", single_node(MS + "FusedGemm", *operands, activation_alpha=0.2, **gemm)
    for flags in itertools.product((0, 1), repeat=4):
        chosen = dict(zip(("transA", "transB", "transBatchA", "transBatchB"), flags, strict=True))
        operands = x(3, 3, 3, 3), x(3, 3, 3, 3, seed=1)
        case = single_node(MS + "FusedMatMul", *operands, alpha=0.3, **chosen)
        yield "matmul_" + "".join(map(str, flags)), case
    codes = (normal(8, 5) * 20).astype(np.int8)
    operands = x(2, 3, 8), codes, np.abs(normal(5)), None, normal(5)
    yield "dynamic", single_node(MS + "DynamicQuantizeMatMul", *operands)
    left = Given(np.arange(24).reshape(3, 8), np.uint8)
    operands = left, codes, f32(0.5), np.abs(normal(5)), np.uint8([3]), None, normal(5)
    yield "to_float", single_node(MS + "MatMulIntegerToFloat", *operands)
    yield "quick_gelu", single_node(MS + "QuickGelu", x(3, 9))


def attentions():
    def heads(queries, keys, *more, **options):
        operands = x(2, queries, 8), x(2, keys, 8, seed=1), x(2, keys, 8, seed=2), *more
        return single_node(MS + "MultiHeadAttention", *operands, num_heads=2, **options)

    flags = Given(i32((1, 1, 0, 1, 0), (0, 1, 1, 1, 1)))
    past = x(2, 2, 3, 4), x(2, 2, 3, 4, seed=1)
    for queries, keys in ((1, 5), (3, 5), (5, 3), (4, 4)):
        yield f"causal_{queries}_{keys}", heads(queries, keys, unidirectional=1)
    yield "causal_past", heads(2, 4, None, None, None, *past, unidirectional=1, outputs=3)
    yield "bias", heads(3, 5, normal(24), scale=0.7)
    yield "bias_past", heads(2, 2, normal(24), None, None, *past, outputs=3)
    yield "flags", heads(3, 5, None, flags, x(1, 2, 3, 5), mask_filter_value=-2.0)
    yield "lengths", heads(3, 5, None, Given(i32(2, 4)))
    yield "flags_by_query", heads(3, 5, None, Given(normal(2, 3, 5) > -1, np.int32))
    operands = x(2, 5, 8), *past, normal(24)
    yield "by_head", single_node(MS + "MultiHeadAttention", *operands, num_heads=2)

    def projecting(columns, *more, **options):
        operands = x(2, 5, 6), normal(6, columns, scale=0.4), normal(columns), *more
        return single_node(MS + "Attention", *operands, num_heads=2, **options)

    yield "projecting", projecting(24, flags)
    yield "projecting_one_flag", projecting(24, Given(i32((0,), (1,))))
    yield "projecting_ends", projecting(24, Given(i32(5, 4, 1, 0)))
    yield "projecting_widths", projecting(28, qkv_hidden_sizes=[8, 8, 12], unidirectional=1)
    yield "projecting_past", projecting(24, None, x(2, 2, 2, 3, 4), unidirectional=1, outputs=2)
    tokens, segments = Given(i32((3, 0, 8, 2, 2), (1, 7, 4, 5, 6))), flags
    tables = normal(9, 8), normal(7, 8), normal(2, 8), normal(8), normal(8, seed=1)
    operands = tokens, segments, *tables, Given(i32((1, 1, 1, 0, 0), (1, 1, 1, 1, 1)))
    yield "embedding", single_node(MS + "EmbedLayerNormalization", *operands, outputs=3)
    operands = x(1, 4, 32), x(1, 4, 16), x(1, 4, 16, seed=1), None, None, i32(3), np.int32(4)
    grouped = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
    yield "not_causal", single_node(MS + "GroupQueryAttention", *operands, causal=0, **grouped)


def resizes():
    for size in (12, 11):  # views, and gathered taps
        operands = with_infinity(1, 2, 6, 6, at=(0, 1, 3, 2)), None, None, [1, 2, 12, size]
        yield f"infinity_{size}", single_node("Resize", *operands, mode="linear")
    corners = {"coordinate_transformation_mode": "align_corners"}
    for mode in ("nearest", "linear", "cubic"):
        scales = f32(1, 1, 0.6, 1.7)
        yield mode, single_node("Resize", x(1, 2, 9, 11), None, scales, mode=mode, **corners)
    operands = x(1, 96, 5, 23), None, None, [1, 96, 33, 70]
    yield "runs", single_node("Resize", *operands, mode="cubic", **corners)
    yield "long", single_node("Resize", x(1, 1, 9001), None, None, [1, 1, 9973], mode="linear")
    shrunk = x(1, 3, 50, 61), None, None, [1, 3, 7, 9]
    yield "antialias", single_node("Resize", *shrunk, mode="cubic", antialias=1)
    pixels = Given(np.random.default_rng(0).integers(0, 256, (1, 2, 5, 6)), np.uint8)
    yield "bytes", single_node("Resize", pixels, None, f32(1, 1, 2, 2), mode="linear")


def integers():
    large = Given(i32((2**24 + 1, 2**24 + 1, 2**24 + 2), (2**31 - 1, 2**31 - 3, 7), (-7, 2, 0)))
    yield "mean", single_node("ReduceMean", large, [1])
    yield (
        "mean_64",
        single_node("ReduceMean", Given([[2**40 + 1, 8, 2], [-9, 1, 1], [7, -1, -1]]), [1]),
    )
    yield "norm", single_node("ReduceL2", Given(i32((2**24 + 1, 0), (3, 4), (2**28, 99999))), [1])
    yield "root", single_node("Pow", Given([9, 8, (2**25 + 1) ** 2, 0, 1]), f32(0.5))
    yield "power", single_node("Pow", Given(i32(3, 2**24 + 1)), Given(f32(19, 1)))
    bases = np.array([*np.arange(1, 40) ** 2, 2, 10, 125, 1000, 81])[:, None]
    yield "fractions", single_node("Pow", Given(bases), Given(f32(0.25, 1 / 3, 0.5, 1.5, -0.5)))
    yield "long_fractions", single_node("Pow", Given([10**12 + 2 * 10**6, 999**2]), f32(0.5, 2.5))
    yield "constant_fraction", single_node("Pow", Given(i32(4, 9, 10, 289)), f32(1.5))
    values = Given(f32(1000.6, 2049.4, 257.4, -0.3))
    for precision in (0, 1, 10):
        operands = values, np.float32(0.7), np.int16(3)
        case = single_node("QuantizeLinear", *operands, opset=23, precision=precision)
        yield f"precision_{precision}", case
    for opset in (21, 23):
        operands = Given(normal(999, scale=10), np.float16), np.float16(0.2371), np.int8(0)
        yield f"half_scale_{opset}", single_node("QuantizeLinear", *operands, opset=opset)


def others():
    specials = Given(f32(np.nan, -np.inf, np.inf, 0, -2))
    yield "sign", single_node("Sign", specials)
    bases, exponents = f32(-np.inf, -2, -0.0, 0, np.inf), f32(-3, -2, -0.5, 0, 0.5, 3, np.inf)
    yield "special_powers", single_node("Pow", Given(bases[:, None]), Given(exponents))
    for name in ("Asinh", "Acosh"):
        yield name, single_node(name, Given(f32(3e38, -3e38, 2e7, 9)))
    for name, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        weights = normal(1, 3 * gates, 5), normal(1, 3 * gates, 3), None
        operands = x(4, 2, 5), *weights, Given(i32(0, 3)), *[x(1, 2, 3)] * (1 + gates // 4)
        case = single_node(name, *operands, hidden_size=3, outputs=2 + gates // 4)
        yield f"{name}_of_no_steps", case
    codes = Given(np.arange(0, 250, 5).reshape(1, 2, 5, 5), np.uint8)
    operands = codes, np.float32(0.1), np.uint8(9), np.float32(0.1317), np.uint8(3)
    window = {"kernel_shape": [2, 3], "strides": [2, 3], "ceil_mode": 1, "count_include_pad": 1}
    yield "beyond_the_padding", single_node(MS + "QLinearAveragePool", *operands, **window)
    yield "clip_opset_6", single_node("Clip", specials, opset=7, min=-1.0)
    yield "non_zero", single_node("NonZero", Given(normal(3, 4, 2) > 0))
    yield "compress", single_node("Compress", x(3, 5), [True, False, False, True], axis=-1)
    yield "crop_or_pad", single_node("CenterCropPad", x(7, 4, 3), [4, 7], axes=[0, 1])
    indices = Given(np.array([6, 8, 16, 24, 25, 33, 41, 49]).reshape(1, 2, 2, 2))
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield "unpool", single_node("MaxUnpool", x(1, 2, 2, 2), indices, [1, 2, 5, 5], **window)
    operands = x(2, 3, 4), *(np.abs(normal(3, seed=seed)) for seed in range(4))
    training = {"training_mode": 1, "momentum": 0.7, "outputs": 3}
    yield "training", single_node("BatchNormalization", *operands, **training)
    yield "long_kernel", single_node("ConvTranspose", x(1, 6, 5), normal(6, 1, 2048), strides=[512])
    order = [7, 2, 5, 0, 8, 3, 6, 1, 4]
    yield "transpose", single_node("Transpose", x(2, 3, 2, 2, 3, 2, 2, 3, 2), perm=order)
    yield "no_depth", single_node("Gemm", x(3, 0), x(0, 4), x(4))
    yield "pad_nothing", single_node("Pad", x(2, 0), [0, 1, 0, 2], Given(np.float32(2)))
    yield "top_of_nothing", single_node("TopK", x(0, 5), [2], outputs=2)
    yield "no_channels", single_node("DepthToSpace", x(1, 0, 2, 2), blocksize=2, mode="CRD")
    yield "no_regions", single_node("RoiAlign", x(1, 2, 3, 3), x(0, 4), Given([], np.int64))
    yield "sum_of_nothing", single_node("ReduceSum", x(2, 0), [1])


GROUPS = (grid_samples, region_poolings, overlaps, transforms, fused_products, attentions, resizes)
FLOAT_CASES = {f"{group.__name__}-{name}": case for group in GROUPS for name, case in group()}
CASES = FLOAT_CASES | dict(integers()) | dict(others())


def outputs_of(vnpu, model_file, case, *options):
    return vnpu.run(case.save(model_file), case.feeds, "--check", *options).outputs


@pytest.mark.parametrize("name", CASES)
def test_fp32(vnpu, model_file, name):
    case = CASES[name]
    expected = Oracle(case.model, fused=False).run(case.feeds)
    assert_same_outputs(outputs_of(vnpu, model_file, case, "--precision", "fp32"), expected)


@pytest.mark.parametrize("name", list(FLOAT_CASES)[::3])
def test_fp16(vnpu, model_file, name):
    """A few roundings to fp16, of 2^-11 each, lie between an input and an output."""
    case = CASES[name]
    expected = Oracle(case.model, fused=False).run(case.feeds)
    outputs = outputs_of(vnpu, model_file, case, "--target", "edge16")
    assert_same_outputs(outputs, expected, error=8 * 2.0**-11)


def test_wide_integers_may_be_resized_onto_their_own_positions(vnpu, model_file):
    values = i32(2**24 + 1, 5, -7, 9, 2**31 - 1)
    rules = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    case = single_node("Resize", Given(values), None, None, [3], **rules)
    assert_same_outputs(outputs_of(vnpu, model_file, case), [values[::2]])


def test_an_inverse_transform_does_not_overflow_on_the_way(vnpu, model_file):
    case = single_node("DFT", Given(np.full((1, 1024, 2), 100), np.float32), inverse=1)
    expected = Oracle(case.model).run(case.feeds)
    assert_same_outputs(outputs_of(vnpu, model_file, case), expected, error=8 * 2.0**-11)


@pytest.mark.parametrize("operator", ["Gemm", MS + "FusedMatMul"])
@pytest.mark.parametrize(("alpha", "scale"), [(1e5, 0.01), (-1e-8, 1000)])
def test_alpha_may_be_outside_the_range_of_f16(vnpu, model_file, operator, alpha, scale):
    left, right = (normal(*shape, scale=scale).astype(np.float16) for shape in ((3, 8), (8, 5)))
    expected = (alpha * (left.astype(float) @ right.astype(float))).astype(np.float16)
    case = single_node(operator, Given(left), right, alpha=alpha)
    assert_same_outputs(outputs_of(vnpu, model_file, case), [expected], error=4 * 2.0**-11)


def test_a_division_in_f64_is_narrowed_and_reported(vnpu, model_file):
    operands = Given(f32(0.26, -1.04)), np.float32(0.1), np.int8(0)
    case = single_node("QuantizeLinear", *operands, opset=23, precision=11)
    run = vnpu.run(case.save(model_file), case.feeds)
    assert run.outputs[0].tolist() == [3, -10]
    assert "precision=11, but that step is computed in f32" in run.text


def test_the_mean_of_64_bit_integers_is_exact(vnpu, model_file):
    """onnxruntime takes it in f64, so Python's integers are the reference."""
    rows = [[2**62 + 1, 2**62 + 3, 2**62 + 7], [-(2**63), -(2**63), 5], [2**55 + 1, -1, -1]]
    expected = [abs(sum(row)) // 3 * (1 if sum(row) > 0 else -1) for row in rows]
    case = single_node("ReduceMean", Given(rows), [1], keepdims=0)
    assert outputs_of(vnpu, model_file, case)[0].tolist() == expected


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, np.uint64])
def test_the_norm_of_large_integers_does_not_wrap(vnpu, model_file, dtype):
    """It is exact below 2^32. The larger norms here are exact in f32."""
    rows = [[3, 4], [2**32 - 1, 1], [3 * 10**9 + 1, 10**9]]
    if dtype is not np.uint32:
        rows += [[2**32, 0], [3 * 2**40, 4 * 2**40], [0, 2**62]]
    values = np.array(rows, dtype) * dtype(-1 if dtype is np.int64 else 1)
    case = single_node("ReduceL2", Given(values), [1], keepdims=0)
    expected = [math.isqrt(a * a + b * b) for a, b in rows]
    assert outputs_of(vnpu, model_file, case)[0].tolist() == expected


def test_a_u32_below_its_zero_point_is_negative(vnpu, model_file):
    operands = Given([1, 9], np.uint32), np.float32(0.5), np.uint32(5)
    case = single_node(MS + "DequantizeLinear", *operands)
    assert outputs_of(vnpu, model_file, case)[0].tolist() == [-2, 2]


@pytest.mark.parametrize(
    ("operator", "attributes", "expected"),
    [("Identity", {}, [-9, 3, 6]), ("Cast", {"to": TensorProto.INT8}, [-100, 3, 100])],
)
def test_a_4_bit_zero_point_has_4_bits_until_it_is_cast(
    vnpu, model_file, operator, attributes, expected
):
    operands = Given(f32(-100, 3, 100)), np.float32(1), np.array(1, ml_dtypes.int4)
    case = single_node("QuantizeLinear", *operands)
    nodes = case.model.graph.node
    nodes[0].input[2], nodes[0].output[0] = "zero", "codes"
    nodes.insert(0, helper.make_node(operator, ["x2"], ["zero"], **attributes))
    nodes.append(helper.make_node("DequantizeLinear", ["codes", "x1", "zero"], ["y0"]))
    assert outputs_of(vnpu, model_file, case)[0].tolist() == expected


def test_constant_indices_may_outnumber_the_values_that_decide_a_shape(vnpu, model_file):
    indices = np.arange(2**22 + 1, dtype=np.int32) % 7
    done = vnpu.call("estimate", single_node("Gather", x(7), indices).save(model_file))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("size", [3, 8, 9, 12, 17, 48])
def test_an_infinity_reaches_only_the_outputs_that_weigh_it(vnpu, model_file, mode, size):
    """Row i has its infinity at i, and the same rows with a 1 there give the weights."""
    ones = np.eye(12, dtype=np.float32)[None, :, None]
    rules = {"mode": mode, "coordinate_transformation_mode": "asymmetric"}
    finite, infinite = (
        single_node("Resize", Given(rows), None, None, [1, 12, 1, size], **rules)
        for rows in (ones, np.where(ones == 1, np.inf, ones))
    )
    (weights,) = Oracle(finite.model).run(finite.feeds)
    expected = np.where(np.abs(weights) > 1e-6, np.copysign(np.inf, weights), 0)
    assert_same_outputs(outputs_of(vnpu, model_file, infinite), [expected.astype(np.float32)])


@pytest.mark.parametrize(
    ("case", "complaint"),
    [
        (single_node("NonZero", x(4)), "depends on values computed at run time"),
        (single_node("DFT", x(1, 4099, 1)), "the factor 4099"),
        (
            single_node(
                MS + "MultiHeadAttention", *[x(1, 3, 4)] * 3, None, i32((1, 1)), num_heads=2
            ),
            "does not fit 3 keys",
        ),
        (
            single_node(
                MS + "MultiHeadAttention", *[x(1, 3, 4)] * 3, None, None, x(1, 2, 3, 1), num_heads=2
            ),
            "a value for each of 3 keys",
        ),
        (single_node("Split", x(6), outputs=2, num_outputs=3), "num_outputs"),
        (single_node("ArgMax", normal(2, 0), axis=1), "axis 1 has no elements"),
        (single_node("CastLike", x(2), np.array(1, ml_dtypes.int4)), "a cast to 4 bits"),
        (single_node("Gemm", *[Given([[3]], np.uint32)] * 3, beta=-1.0), "beta=-1"),
        (
            single_node(
                MS + "GroupQueryAttention",
                x(1, 2, 17),
                *[None] * 4,
                i32(1),
                i32(2),
                num_heads=2,
                kv_num_heads=1,
            ),
            "does not hold 4 heads",
        ),
        (
            single_node("Resize", Given(i32(1, 2)), None, f32(2), mode="linear"),
            "f32 would round them",
        ),
    ],
)
def test_refusals_give_their_reason(vnpu, model_file, case, complaint):
    done = vnpu.call("estimate", case.save(model_file))
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
