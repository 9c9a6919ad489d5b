"""Operators that change a feature map's resolution, against onnxruntime."""

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder

IMAGE = (2, 6, 5, 7)


def transposed(shape, channels, kernel, *, group=1, bias=True, **attributes):
    def build(g):
        weights = g.weights(shape[1], channels // group, *kernel, fan_in=shape[1])
        biases = g.weights(channels, fan_in=4) if bias else None
        return g.node("ConvTranspose", g.input(*shape), weights, biases, group=group, **attributes)

    return build


def resize(*, scales=None, sizes=None, roi=None, shape=IMAGE, rule="half_pixel", **attributes):
    return lambda g: g.node(
        "Resize",
        g.input(*shape),
        roi and g.constant(roi),
        scales and g.constant(scales),
        sizes and g.integers(*sizes),
        coordinate_transformation_mode=rule,
        **attributes,
    )


TRANSPOSED = {
    "2x2": transposed(IMAGE, 9, (2, 2), strides=(2, 2)),
    "4x4": transposed(IMAGE, 35, (4, 4), strides=(2, 2), pads=(1, 1, 1, 1)),
    "3x3": transposed(IMAGE, 5, (3, 3), strides=(2, 2), pads=(1,) * 4, output_padding=(1, 1)),
    "unstrided": transposed(IMAGE, 4, (3, 2), dilations=(2, 3), bias=False),
    "stride_over_kernel": transposed(IMAGE, 3, (1, 2), strides=(3, 5), output_padding=(2, 0)),
    "dilated": transposed(IMAGE, 3, (3, 3), strides=(2, 3), dilations=(3, 6), pads=(0, 4, 2, 1)),
    "padding_over_kernel": transposed(IMAGE, 3, (2, 2), strides=(2, 3), pads=(4, 7, 1, 0)),
    "output_shape": transposed(IMAGE, 3, (3, 4), strides=(3, 2), output_shape=(14, 13)),
    "same_upper": transposed(IMAGE, 3, (3, 5), strides=(2, 2), auto_pad="SAME_UPPER"),
    "same_lower": transposed(IMAGE, 3, (3, 5), strides=(2, 2), auto_pad="SAME_LOWER"),
    "grouped": transposed(IMAGE, 9, (3, 2), strides=(2, 2), group=3),
    "depthwise": transposed(IMAGE, 6, (4, 4), strides=(2, 2), pads=(1,) * 4, group=6),
    "1d": transposed((2, 7, 19), 5, (16,), strides=(8,), pads=(4, 4)),
    "3d": transposed((1, 3, 3, 4, 2), 2, (2, 3, 2), strides=(2, 2, 1)),
    "3d_doubled": transposed((1, 8, 4, 5, 6), 4, (2, 2, 2), strides=(2, 2, 2)),
}
RULES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric", "align_corners")
CROP = {"rule": "tf_crop_and_resize", "roi": (0, 0, 0.3, -0.2, 1, 1, 1.3, 0.7)}
RESIZES = {
    **{
        f"{mode}_{rule}_{label}": resize(sizes=(2, 6, *size), mode=mode, rule=rule)
        for mode in ("nearest", "linear", "cubic")
        for rule in RULES
        for label, size in (("whole", (10, 21)), ("uneven", (13, 4)))
    },
    **{
        rounding: resize(scales=(1, 1, 2, 1.5), rule="asymmetric", nearest_mode=rounding)
        for rounding in ("floor", "ceil", "round_prefer_ceil")
    },
    "fractional": resize(scales=(1, 1, 1.7, 0.6), mode="linear", rule="half_pixel_symmetric"),
    "halved": resize(scales=(1, 1, 0.5, 0.5), shape=(1, 3, 8, 12), mode="linear"),
    "to_one": resize(sizes=(2, 6, 1, 1), mode="linear", rule="pytorch_half_pixel"),
    "from_one": resize(sizes=(1, 9, 6, 5), shape=(1, 9, 1, 1), mode="linear"),
    "channel_last": resize(scales=(1, 2, 2, 1), mode="linear"),
    "volume": resize(scales=(1, 1, 2, 2, 2), shape=(1, 2, 3, 4, 5), mode="linear"),
    "excluding": resize(scales=(1, 1, 2, 2), mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5),
    "antialiased": resize(sizes=(2, 6, 3, 3), mode="linear", antialias=1),
    "cropped": resize(sizes=(2, 6, 4, 9), mode="linear", extrapolation_value=2.0, **CROP),
    "aspect": resize(sizes=(9, 9), axes=(3, 2), keep_aspect_ratio_policy="not_smaller"),
}
OPERATORS = {
    **{f"transposed_{name}": build for name, build in TRANSPOSED.items()},
    **{f"resize_{name}": build for name, build in RESIZES.items()},
    **{
        f"depth_to_space_{mode}": lambda g, mode=mode: g.node(
            "DepthToSpace", g.input(2, 45, 3, 4), blocksize=3, mode=mode
        )
        for mode in ("DCR", "CRD")
    },
    "space_to_depth": lambda g: g.node("SpaceToDepth", g.input(2, 5, 6, 4), blocksize=2),
}
QUANTISED = [
    *(f"transposed_{name}" for name in TRANSPOSED),
    *(f"resize_{name}" for name in ("floor", "halved", "fractional", "linear_half_pixel_whole")),
]


def case_of(name):
    g = GraphBuilder(opset=19)
    return g.finish(OPERATORS[name](g))


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("name", OPERATORS)
def test_float(assert_agrees, name, precision):
    assert_agrees(case_of(name), precision=precision)


@pytest.mark.parametrize("name", QUANTISED)
def test_quantised(assert_agrees, name):
    # onnxruntime's quantiser cannot scale the bias of a grouped ConvTranspose by channel.
    per_channel = name not in ("transposed_grouped", "transposed_depthwise")
    assert_agrees(case_of(name).quantised(per_channel=per_channel))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("operator", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_old_opsets(assert_agrees, operator, opset, mode):
    g = GraphBuilder(opset=opset)
    scales = g.constant((1, 1, 2, 1.5 if operator == "Upsample" else 0.6))
    assert_agrees(g.finish(g.node(operator, g.input(*IMAGE), scales, mode=mode)))


def test_quantised_transposed_convolution_is_one_integer_product(vnpu, model_file):
    """With a kernel equal to the stride, each input meets each weight once and nothing else."""
    g = GraphBuilder()
    case = g.finish(transposed((1, 32, 12, 12), 16, (2, 2), strides=(2, 2))(g)).quantised()
    with_weights = vnpu.run(case.save(model_file), case.feeds, "--mode", "timing")
    assert with_weights.report["macs"] == np.prod((12, 12, 32, 16, 2, 2))

    case.save(model_file, weights_file="weights.bin")
    model_file.with_name("weights.bin").unlink()
    assert vnpu.run(model_file, case.feeds, "--mode", "timing").cycles == with_weights.cycles
