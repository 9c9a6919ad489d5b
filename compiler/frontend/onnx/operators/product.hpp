#pragma once

#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/frontend/onnx/operators/window.hpp"

// Builds convolutions and matrix products, for the operators that need them.

namespace vnpu::compiler {

inline constexpr const char* kConvolutionAttributes =
    "auto_pad dilations group kernel_shape pads strides";

inline constexpr const char* kWideIntegerProducts =
    "Floats, or integers of 32 or 64 bits, which are multiplied on the vector units.";

/// An input that must have one of the types in kWideIntegerProducts.
TensorId factor_input(const OnnxNode& node, std::size_t index);

/// The spatial extents of weights of shape `filter`, which the node's kernel_shape must agree with.
Shape kernel_shape_of(const OnnxNode& node, const Shape& filter);

/// The node's number of groups, which the shapes of its input and weights must fit.
std::int64_t convolution_groups(const OnnxNode& node, const Shape& image, const Shape& filter);

/// Adds a value for each channel to `sums` [N, C, ...].
TensorId with_channel_bias(GraphBuilder& build, TensorId sums, TensorId bias);

/// A convolution of floats, or of 8-bit integers to i32, with the node's attributes. The bias may
/// be kOmitted.
TensorId convolve(OnnxNode& node, TensorId input, TensorId weights, TensorId bias);

/// As convolve, with a window and groups that have already been validated.
TensorId convolve_over(OnnxNode& node, const Window& window, std::int64_t groups, TensorId input,
                       TensorId weights, TensorId bias);

/// NumPy's matmul. Two operands of 8 bits give i32.
TensorId multiply_matrices(GraphBuilder& build, TensorId left, TensorId right);

/// `tensor` times `factor`, which for f16 may be outside the type's range.
TensorId scaled_by(GraphBuilder& build, TensorId tensor, float factor);

/// Gemm, with the node's attributes. The addend may be kOmitted.
TensorId general_product(OnnxNode& node, TensorId left, TensorId right, TensorId addend);

}  // namespace vnpu::compiler
