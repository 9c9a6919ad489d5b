"""One quantised Conv or Gemm gives the bytes of onnxruntime's integer kernels."""

import math

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle
from regression.runner import TARGETS

# name: (operator, input shape, weight shape, attributes)
LAYERS = {
    "conv": ("Conv", (1, 67, 15, 13), (33, 67, 3, 3), {"pads": (1, 1, 1, 1)}),
    "stem": ("Conv", (1, 3, 45, 47), (64, 3, 7, 7), {"pads": (3, 3, 3, 3), "strides": (2, 2)}),
    "depthwise": ("Conv", (1, 40, 17, 19), (40, 1, 3, 3), {"pads": (1, 1, 1, 1), "group": 40}),
    "gemm": ("Gemm", (37, 2051), (65, 2051), {"transB": 1}),
}

# name: (weight type, per channel)
SCHEMES = {
    "s8_per_channel": (np.int8, True),
    "s8_per_tensor": (np.int8, False),
    "u8_per_tensor": (np.uint8, False),
}


def quantised_layer(layer, scheme, activation_type=np.uint8):
    """Integers in and out, with operands over their whole range and zero points off centre."""
    operator, input_shape, weight_shape, attributes = LAYERS[layer]
    weight_type, per_channel = SCHEMES[scheme]
    g = GraphBuilder()
    columns, depth = weight_shape[0], math.prod(weight_shape[1:])
    lowest = np.iinfo(activation_type).min

    def dequantise(values, scale, zero):
        return g.node("DequantizeLinear", values, g.constant(scale), zero, axis=0)

    input_scale = np.float32(0.02)
    weight_scale = g.random.uniform(0.005, 0.01, columns if per_channel else ()).astype(np.float32)
    limits = np.iinfo(weight_type)
    weights = g.constant(g.random.integers(limits.min, limits.max + 1, weight_shape), weight_type)
    weight_zero = np.full(weight_scale.shape, 121 if weight_type is np.uint8 else 0)
    bias = g.constant(g.random.integers(-9999, 9999, columns), np.int32)
    x = g.input(*input_shape, dtype=activation_type)
    sums = g.node(
        operator,
        dequantise(x, input_scale, g.constant(lowest + 119, activation_type)),
        dequantise(weights, weight_scale, g.constant(weight_zero, weight_type)),
        dequantise(bias, input_scale * weight_scale, g.constant(0 * weight_zero, np.int32)),
        **attributes,
    )
    # About 60 steps to a standard deviation, so that both ends saturate.
    output_scale = g.constant(0.014 * math.sqrt(depth))
    output_zero = g.constant(lowest + 131, activation_type)
    return g.finish(g.node("QuantizeLinear", sums, output_scale, output_zero))


def assert_exact(vnpu, case, *options, expected=None):
    if expected is None:
        (expected,) = Oracle(case.model).run(case.feeds)
    assert len(np.unique(expected)) > 200
    run = vnpu.run(case.save(vnpu.folder / "model.onnx"), case.feeds, "--check", *options)
    np.testing.assert_array_equal(run.outputs[0], expected, strict=True)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("layer", LAYERS)
def test_every_scheme(vnpu, layer, scheme):
    assert_exact(vnpu, quantised_layer(layer, scheme))


@pytest.mark.parametrize("layer", LAYERS)
def test_signed_activations(vnpu, layer):
    """onnxruntime runs these in floats on x86, so its answer comes from the unsigned twin."""
    twin = quantised_layer(layer, "s8_per_channel")
    (unsigned,) = Oracle(twin.model).run(twin.feeds)
    expected = (unsigned.astype(np.int16) - 128).astype(np.int8)
    assert_exact(vnpu, quantised_layer(layer, "s8_per_channel", np.int8), expected=expected)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("layer", LAYERS)
def test_every_target_when_tiled(vnpu, layer, target):
    case = quantised_layer(layer, "s8_per_channel")
    assert_exact(vnpu, case, "--target", target, "--set", "vtcm.size=32KiB")


@pytest.mark.parametrize("operator", ["Conv", "Gemm"])
def test_a_bias_near_32_bits_stays_in_the_product(vnpu, operator):
    """onnxruntime's quantiser gives a dead channel such a bias, and weights of about 0."""
    g = GraphBuilder()
    shape = (1, 1) if operator == "Conv" else ()
    weights = g.random.integers(-127, 128, (40, 64, *shape))
    bias = g.random.integers(-9999, 9999, 40)
    weights[3], bias[3] = -1, -(2**31) + 64 * 255
    weights[7], bias[7] = -127, 2**31 - 1  # its sum is never positive
    weights[9, :], bias[9] = 0, -(2**31) + 205
    weights[9, 0] = -1  # its sum could pass 32 bits, by less than a sixteenth of a step

    def dequantise(values, dtype):
        return g.node("DequantizeLinear", values, g.constant(1), g.constant(0, dtype))

    sums = g.node(
        operator,
        dequantise(g.input(99, 64, *shape, dtype=np.uint8), np.uint8),
        dequantise(g.constant(weights, np.int8), np.int8),
        dequantise(g.constant(bias, np.int32), np.int32),
        **({} if shape else {"transB": 1}),
    )
    case = g.finish(g.node("QuantizeLinear", sums, g.constant(1024), g.constant(128, np.uint8)))
    (expected,) = Oracle(case.model).run(case.feeds)
    expected[:, 9] = 0  # onnxruntime wraps there
    assert_exact(vnpu, case, expected=expected)


def test_ties_round_to_even(vnpu):
    """Every odd sum is a tie, as the scales multiply it by exactly a half."""
    g = GraphBuilder()
    one, zero = g.constant(1), g.constant(0, np.int8)
    x = g.node("DequantizeLinear", g.input(1, 2, 64, 64, dtype=np.int8), one, zero)
    w = g.node("DequantizeLinear", g.constant(np.ones((3, 2, 1, 1)), np.int8), one, zero)
    y = g.node("QuantizeLinear", g.node("Conv", x, w), g.constant(2), g.constant(1, np.int8))
    assert_exact(vnpu, g.finish(y))
