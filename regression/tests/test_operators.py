"""Each operator alone, on awkward shapes, in every precision."""

import pytest

from regression.graph_builder import GraphBuilder

IMAGE = (2, 35, 9, 13)
SAME = {"pads": (1, 1, 1, 1)}


def conv(shape, channels, kernel=(1, 1), **attributes):
    return lambda g: g.conv(g.input(*shape), channels, kernel, **attributes)


def of_inputs(operator, *shapes, **attributes):
    return lambda g: g.node(operator, *(g.input(*shape) for shape in shapes), **attributes)


def pool(operator, kernel, shape=IMAGE, **attributes):
    return of_inputs(operator, shape, kernel_shape=kernel, **attributes)


def activation(operator, **attributes):
    """Its input is wide enough to reach every piece of the function."""
    return lambda g: g.node(operator, g.node("Mul", g.input(*IMAGE), g.constant(3)), **attributes)


CONVOLUTIONS = {
    "conv_1x1": conv(IMAGE, 33),
    "conv_3x3": conv(IMAGE, 17, (3, 3), **SAME),
    "conv_without_bias": conv(IMAGE, 5, (3, 3), bias=False),
    "conv_stem": conv((1, 3, 37, 41), 64, (7, 7), strides=(2, 2), pads=(3, 3, 3, 3)),
    "conv_patches": conv((1, 3, 32, 48), 40, (16, 16), strides=(16, 16)),
    "conv_uneven": conv(IMAGE, 7, (2, 5), strides=(3, 2), pads=(0, 3, 1, 1)),
    "conv_stride_over_kernel": conv(IMAGE, 40, strides=(2, 3)),
    "conv_dilated": conv(IMAGE, 9, (3, 3), dilations=(2, 3), pads=(2, 3, 2, 3)),
    "conv_padding_over_kernel": conv((1, 5, 4, 3), 6, pads=(2, 1, 0, 3)),
    "conv_kernel_over_image": conv((1, 8, 2, 3), 8, (5, 5), pads=(2, 2, 2, 2)),
    "conv_same_upper": conv(IMAGE, 8, (4, 2), strides=(2, 2), auto_pad="SAME_UPPER"),
    "conv_same_lower": conv(IMAGE, 8, (4, 2), strides=(2, 2), auto_pad="SAME_LOWER"),
    "conv_grouped": conv(IMAGE, 15, (3, 3), group=5, **SAME),
    "conv_wide_groups": conv((1, 80, 6, 5), 66, (3, 3), group=2),
    "conv_depthwise": conv(IMAGE, 35, (3, 3), group=35, **SAME),
    "conv_depthwise_strided": conv(IMAGE, 35, (5, 5), group=35, strides=(2, 2), **SAME),
    "conv_depthwise_multiplier": conv(IMAGE, 70, (3, 3), group=35, dilations=(2, 2)),
    "conv_one_element": conv((1, 1, 1, 1), 1),
    "conv_1d": conv((2, 7, 53), 11, (5,), strides=(2,), pads=(2, 1)),
}

PRODUCTS = {
    "gemm": lambda g: g.gemm(g.input(7, 101), 33),
    "gemm_one_row": lambda g: g.gemm(g.input(1, 515), 67, transposed=False),
    "gemm_without_bias": lambda g: g.node("Gemm", g.input(5, 19), g.weights(19, 3)),
    "gemm_scaled_transposed": lambda g: g.node(
        "Gemm", g.input(19, 5), g.weights(19, 7), g.weights(7), transA=1, alpha=0.5, beta=2.0
    ),
    "gemm_matrix_bias": lambda g: g.node("Gemm", g.input(5, 9), g.weights(9, 7), g.weights(5, 7)),
    "gemm_of_inputs": of_inputs("Gemm", (5, 37), (11, 37), transB=1),
    "matmul": lambda g: g.matmul(g.input(67, 33), 65),
    "matmul_batched": lambda g: g.matmul(g.input(2, 3, 5, 47), 13),
    "matmul_constant_left": lambda g: g.node("MatMul", g.weights(6, 21), g.input(21, 35)),
    "matmul_of_inputs": of_inputs("MatMul", (3, 17, 33), (3, 33, 9)),
    "matmul_broadcast": of_inputs("MatMul", (2, 1, 5, 7), (3, 7, 4)),
    "matmul_vector_left": lambda g: g.matmul(g.input(41), 6),
    "matmul_vector_right": of_inputs("MatMul", (6, 41), (41,)),
}

POOLS = {
    "max_pool": pool("MaxPool", (3, 3), strides=(2, 2), **SAME),
    "max_pool_ceil": pool("MaxPool", (2, 4), strides=(2, 2), ceil_mode=1),
    "max_pool_dilated": pool("MaxPool", (2, 3), dilations=(3, 2)),
    "max_pool_1d": pool("MaxPool", (3,), (1, 5, 31), strides=(2,)),
    "average_pool": pool("AveragePool", (2, 2), strides=(2, 2)),
    "average_pool_padded": pool("AveragePool", (3, 3), pads=(1, 2, 0, 1)),
    "average_pool_counting_padding": pool("AveragePool", (3, 3), count_include_pad=1, **SAME),
    "average_pool_ceil": pool("AveragePool", (2, 4), strides=(2, 2), ceil_mode=1),
    "global_average_pool": of_inputs("GlobalAveragePool", IMAGE),
    "global_max_pool": of_inputs("GlobalMaxPool", IMAGE),
}

ELEMENTWISE = {
    **{name.lower(): of_inputs(name, IMAGE, IMAGE) for name in ("Add", "Sub", "Mul", "Max", "Min")},
    "div": lambda g: g.node(
        "Div", g.input(*IMAGE), g.node("Add", g.node("Abs", g.input(*IMAGE)), g.constant(1))
    ),
    "add_by_channel": lambda g: g.node("Add", g.input(*IMAGE), g.weights(35, 1, 1)),
    "mul_by_gate": of_inputs("Mul", IMAGE, (2, 35, 1, 1)),
    "sub_from_scalar": lambda g: g.node("Sub", g.constant(1), g.input(131)),
    "add_both_broadcast": of_inputs("Add", (3, 1, 5, 1), (7, 1, 11)),
    "sum_of_three": of_inputs("Sum", (5, 7), (7,), (5, 1)),
    "batch_norm": lambda g: g.batch_norm(g.input(*IMAGE)),
    **{
        name.lower(): activation(name)
        for name in ("Relu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Elu", "Softplus")
    },
    "leaky_relu": activation("LeakyRelu", alpha=0.2),
    "prelu": lambda g: g.node("PRelu", g.input(*IMAGE), g.weights(35, 1, 1)),
    "clip": lambda g: g.clip(g.input(*IMAGE), -0.5, 1.25),
    "clip_above_only": lambda g: g.node("Clip", g.input(*IMAGE), None, g.constant(0.5)),
}

REARRANGEMENTS = {
    "concat_channels": of_inputs("Concat", (1, 3, 5, 7), (1, 33, 5, 7), (1, 1, 5, 7), axis=1),
    "concat_batch": of_inputs("Concat", (1, 3, 5, 7), (2, 3, 5, 7), axis=0),
    "concat_last": of_inputs("Concat", (3, 5, 7), (3, 5, 130), axis=-1),
    "reshape": lambda g: g.reshape(g.input(*IMAGE), 0, 7, -1, 3),
    "reshape_between_convs": lambda g: g.conv(
        g.reshape(g.conv(g.input(1, 5, 6, 7), 12), 1, 9, 8, 7), 3
    ),
    "flatten": of_inputs("Flatten", IMAGE, axis=2),
    "flatten_after_conv": lambda g: g.node("Flatten", g.conv(g.input(*IMAGE), 6)),
    "softmax": of_inputs("Softmax", (3, 1001)),
    "softmax_of_channels": of_inputs("Softmax", IMAGE, axis=1),
}

OPERATORS = {**CONVOLUTIONS, **PRODUCTS, **POOLS, **ELEMENTWISE, **REARRANGEMENTS}


def case_of(name, opset=17):
    g = GraphBuilder(opset=opset)
    return g.finish(OPERATORS[name](g))


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("name", OPERATORS)
def test_float(assert_agrees, name, precision):
    assert_agrees(case_of(name), precision=precision)


@pytest.mark.parametrize("name", OPERATORS)
def test_quantised(assert_agrees, name):
    # onnxruntime's quantiser cannot scale a bias matrix by channel.
    assert_agrees(case_of(name).quantised(per_channel=name != "gemm_matrix_bias"))


@pytest.mark.parametrize("opset", [11, 13, 21])
@pytest.mark.parametrize("name", ["softmax_of_channels", "clip", "gemm", "reshape", "batch_norm"])
def test_other_opsets(assert_agrees, name, opset):
    """Before opset 13, Softmax spans all the axes from `axis` on."""
    assert_agrees(case_of(name, opset))


def test_softmax_of_large_values_does_not_overflow(assert_agrees):
    g = GraphBuilder()
    shifted = g.node("Add", g.input(4, 37), g.constant(200))
    assert_agrees(g.finish(g.node("Softmax", shifted)), precision="fp32")
