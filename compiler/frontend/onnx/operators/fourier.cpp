// Fourier transforms, as products with constant matrices. A long transform is split into two
// shorter ones, as Cooley and Tukey did. A signal is [rows, samples, parts], with a real part and
// perhaps an imaginary one.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <vector>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Beyond this length, fetching the matrix costs more than the copies that splitting needs.
constexpr std::int64_t kLongestWholeTransform = 1024;
constexpr std::int64_t kLongestPrimeTransform = 4096;

struct FourierTransform {
  std::int64_t length = 1;
  std::int64_t bins = 1;   // the first so many are computed
  std::int64_t parts = 2;  // of each bin
  bool is_inverse = false;

  /// The powers of the root of unity, exact at each quarter turn.
  [[nodiscard]] std::vector<std::complex<float>> roots() const {
    std::vector<std::complex<float>> powers;
    for (std::int64_t power = 0; power < length; ++power) {
      const double turns = static_cast<double>(power) / static_cast<double>(length);
      const std::complex<double> root =
          std::polar(1.0, (is_inverse ? 2 : -2) * std::numbers::pi * turns);
      powers.emplace_back(4 * power % length != 0
                              ? root
                              : std::complex(std::round(root.real()), std::round(root.imag())));
    }
    return powers;
  }
};

/// The inverse's factor is in the matrix, since the sums would overflow fp16 without it.
TensorId transform_by_matrix(GraphBuilder& build, TensorId signal, const FourierTransform& wanted) {
  const Shape shape = build.shape(signal);
  const std::vector<std::complex<float>> roots = wanted.roots();
  const float scale = wanted.is_inverse ? 1 / static_cast<float>(wanted.length) : 1;
  std::vector<float> matrix;
  for (std::int64_t row = 0; row < shape[1] * shape[2]; ++row) {
    for (std::int64_t bin = 0; bin < wanted.bins; ++bin) {
      std::complex<float> factor = roots[row / shape[2] * bin % wanted.length] * scale;
      factor = row % shape[2] == 0 ? factor : std::complex(-factor.imag(), factor.real());
      matrix.push_back(factor.real());
      matrix.insert(matrix.end(), wanted.parts - 1, factor.imag());
    }
  }
  const Shape size{shape[1] * shape[2], wanted.bins * wanted.parts};
  return build.reshape(
      multiply_matrices(build, build.reshape(signal, {shape[0], size[0]}),
                        build.add(constant_from_reals(build.type(signal), size, matrix))),
      {shape[0], wanted.bins, wanted.parts});
}

/// Multiplies element [i, j] of `values` [rows, i, j, 2] by the root of unity to the power i x j.
TensorId apply_twiddles(GraphBuilder& build, TensorId values, const FourierTransform& whole) {
  const Shape shape = build.shape(values);
  const std::vector<std::complex<float>> roots = whole.roots();
  std::vector<float> by_real;
  std::vector<float> by_imaginary;
  for (std::int64_t at = 0; at < whole.length; ++at) {
    const std::complex<float> root = roots[(at / shape[2]) * (at % shape[2])];
    by_real.insert(by_real.end(), {root.real(), root.imag()});
    by_imaginary.insert(by_imaginary.end(), {-root.imag(), root.real()});
  }
  const Shape size(shape.begin() + 1, shape.end());
  return build.map({build.slice(values, 3, 0, 1), build.slice(values, 3, 1, 1),
                    build.add(constant_from_reals(DataType::f32, size, by_real)),
                    build.add(constant_from_reals(DataType::f32, size, by_imaginary))},
                   [](const Formulas& in) { return (in[0] * in[2]) + (in[1] * in[3]); });
}

/// Samples that the signal lacks are 0.
TensorId transform_signal(const OnnxNode& node, TensorId signal, const FourierTransform& wanted) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(signal);
  auto inner = static_cast<std::int64_t>(std::sqrt(static_cast<double>(wanted.length)));
  while (wanted.length % inner != 0) {
    --inner;
  }
  if (wanted.length <= kLongestWholeTransform || inner == 1) {
    node.require_support(wanted.length <= kLongestPrimeTransform,
                         fmt::format("a length with the factor {}", wanted.length));
    return transform_by_matrix(build, build.slice(signal, 1, 0, std::min(shape[1], wanted.length)),
                               wanted);
  }
  const std::int64_t rows = shape[0];
  const std::int64_t outer = wanted.length / inner;
  // Transforms the first of the two middle axes, which then comes second.
  const auto across = [&](TensorId grid, std::int64_t bins, std::int64_t parts) {
    const Shape own = build.shape(grid);
    const TensorId lines =
        build.reshape(build.transpose(grid, {0, 2, 1, 3}), {rows * own[2], own[1], own[3]});
    return build.reshape(transform_signal(node, lines, {own[1], bins, parts, wanted.is_inverse}),
                         {rows, own[2], bins, parts});
  };
  const TensorId grid =
      build.reshape(build.slice(signal, 1, 0, wanted.length), {rows, outer, inner, shape[2]});
  const std::int64_t runs = ceil_div(wanted.bins, outer);
  const TensorId bins =
      across(apply_twiddles(build, across(grid, outer, 2), wanted), runs, wanted.parts);
  return build.slice(
      build.reshape(build.transpose(bins, {0, 2, 1, 3}), {rows, runs * outer, wanted.parts}), 1, 0,
      wanted.bins);
}

std::int64_t signal_size(const OnnxNode& node, std::size_t index, std::int64_t fallback) {
  const Shape given = node.has_input(index) ? node.integers_from(index) : Shape{fallback};
  require_valid(given.size() == 1 && given[0] > 0 && given[0] <= kShapeValueLimit,
                fmt::format("a length or step is {}, but must be one number from 1 to {}",
                            format_shape(given), kShapeValueLimit));
  return given[0];
}

/// Half of a real signal's spectrum, with each bin counted for its mirror image too.
TensorId with_mirror_images(GraphBuilder& build, TensorId spectrum, std::int64_t length) {
  const std::int64_t bins = std::min(build.shape(spectrum)[1], (length / 2) + 1);
  std::vector<float> counts;
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    counts.push_back(2 * bin % length == 0 ? 1 : 2);
  }
  return build.binary(Function::multiply, build.slice(spectrum, 1, 0, bins),
                      build.add(constant_from_reals(build.type(spectrum), {bins, 1}, counts)));
}

void import_dft(OnnxNode& node) {
  GraphBuilder& build = node.build;
  Shape shape = build.shape(node.float_input(0));
  const std::int64_t rank = std::ssize(shape);
  require_valid(rank >= 2 && (shape.back() == 1 || shape.back() == 2),
                "its input needs a last axis of 1 or 2, for real or complex values");
  const Shape axes =
      normalise_axes(node.has_input(2) ? node.integers_from(2)
                                       : Shape{node.integer("axis", node.opset < 20 ? 1 : -2)},
                     rank);
  require_valid(axes.size() == 1 && axes[0] < rank - 1, "it takes one axis, which is not the last");
  const bool is_inverse = node.integer("inverse", 0) != 0;
  const bool is_one_sided = node.integer("onesided", 0) != 0;
  require_valid(!is_one_sided || shape.back() == (is_inverse ? 2 : 1),
                "with onesided, its input must be real, or complex for the inverse");
  const bool gives_real = is_inverse && is_one_sided;
  const std::int64_t samples = shape[axes[0]];
  const std::int64_t length = signal_size(node, 1, gives_real ? 2 * (samples - 1) : samples);
  const FourierTransform wanted{length, is_one_sided && !is_inverse ? (length / 2) + 1 : length,
                                gives_real ? 1 : 2, is_inverse};
  Shape order = axes_from(0, rank);
  std::swap(order[axes[0]], order[rank - 2]);
  shape = permuted(shape, order);
  TensorId signal =
      build.reshape(build.transpose(node.input(0), order),
                    {element_count({shape.begin(), shape.end() - 2}), samples, shape.back()});
  signal = gives_real ? with_mirror_images(build, signal, length) : signal;
  signal = transform_signal(node, signal, wanted);
  shape[rank - 2] = wanted.bins;
  shape.back() = wanted.parts;
  node.give(build.transpose(build.reshape(signal, shape), order));
}

/// [batch, frames, length, parts]. The signal is cut into steps, and a frame is a few of those.
TensorId signal_frames(GraphBuilder& build, TensorId signal, std::int64_t frames,
                       std::int64_t length, std::int64_t step) {
  constexpr std::int64_t kMostJoinedSteps = 16;
  const Shape shape = build.shape(signal);
  const std::int64_t steps = ceil_div(length, step);
  if (steps > kMostJoinedSteps) {
    const TensorId indices =
        build.map({positions_along(build, frames, 0, 2), positions_along(build, length, 1, 2)},
                  [&](const Formulas& in) { return (in[0] * static_cast<double>(step)) + in[1]; });
    return gather_slices(build, signal, indices, 1);
  }
  const std::int64_t rows = frames + steps - 1;
  const TensorId cut =
      build.reshape(build.slice(signal, 1, 0, rows * step), {shape[0], rows, step, shape[2]});
  std::vector<TensorId> parts;
  for (std::int64_t part = 0; part < steps; ++part) {
    parts.push_back(build.slice(build.slice(cut, 1, part, frames), 2, 0,
                                std::min(step, length - (part * step))));
  }
  return build.concat(parts, 2);
}

void import_stft(OnnxNode& node) {
  GraphBuilder& build = node.build;
  Shape shape = build.shape(node.float_input(0));
  shape.insert(shape.end(), shape.size() == 2 ? 1 : 0, 1);
  require_valid(shape.size() == 3 && (shape[2] == 1 || shape[2] == 2),
                "its signal must be [batch, samples, 1 or 2]");
  const bool is_one_sided = node.integer("onesided", 1) != 0;
  require_valid(node.has_input(1), "its frame_step is missing");
  const std::int64_t step = signal_size(node, 1, 0);
  const std::int64_t length = signal_size(
      node, 3, node.has_input(2) ? element_count(build.shape(node.input(2))) : shape[1]);
  require_valid(length <= shape[1],
                fmt::format("its frames of {} are longer than its signal of {}", length, shape[1]));
  const std::int64_t count = ((shape[1] - length) / step) + 1;
  TensorId frames = signal_frames(build, build.reshape(node.input(0), shape), count, length, step);
  if (node.has_input(2)) {
    frames = build.binary(Function::multiply, frames, build.reshape(node.input(2), {length, 1}));
  }
  const FourierTransform wanted{length, is_one_sided ? (length / 2) + 1 : length};
  node.give(build.reshape(
      transform_signal(node, build.reshape(frames, {shape[0] * count, length, shape[2]}), wanted),
      {shape[0], count, wanted.bins, 2}));
}

}  // namespace

OnnxOperators fourier_operators() {
  return {
      {"DFT", 1, 3, "axis inverse onesided",
       "It runs as matrix products, at their precision. No prime factor of the length is over "
       "4,096.",
       import_dft},
      {"STFT", 2, 4, "onesided", "As DFT.", import_stft},
  };
}

}  // namespace vnpu::compiler
