// The windows and filter banks that go with a Fourier transform. They are constants.

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/elements.hpp"

namespace vnpu::compiler {
namespace {

std::int64_t spectral_size(const OnnxNode& node, std::size_t index, std::int64_t most) {
  const Shape given = node.integers_from(index);
  require_valid(given.size() == 1 && given[0] >= 0 && given[0] <= most,
                fmt::format("input {} must be one number from 0 to {}", index, most));
  return given[0];
}

void give_spectral_constant(OnnxNode& node, const Shape& shape, const std::vector<float>& values) {
  const DataType type = data_type_from_onnx(node.integer("output_datatype", 1));
  node.give(node.build.add(constant_from_reals(type, shape, values)));
}

/// mean - first x cos(angle) + second x cos(2 x angle)
void give_cosine_window(OnnxNode& node, double mean, double first, double second) {
  const std::int64_t size = spectral_size(node, 0, kShapeValueLimit);
  const auto period = static_cast<double>(node.integer("periodic", 1) != 0 ? size : size - 1);
  std::vector<float> values;
  for (std::int64_t at = 0; at < size; ++at) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(at) / period;
    values.push_back(
        static_cast<float>(mean - (first * std::cos(angle)) + (second * std::cos(2 * angle))));
  }
  give_spectral_constant(node, {size}, values);
}

void import_hamming_window(OnnxNode& node) {
  const bool is_rounded = node.opset >= 29;
  give_cosine_window(node, node.real("alpha", is_rounded ? 0.54F : 25.0F / 46),
                     node.real("beta", is_rounded ? 0.46F : 21.0F / 46), 0);
}

/// Each band is a triangle whose corners are whole bins, evenly spaced on the mel scale.
void import_mel_weights(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const std::int64_t bins = (spectral_size(node, 1, kShapeValueLimit) / 2) + 1;
  const std::int64_t bands = spectral_size(node, 0, 4 * kShapeValueLimit / bins);
  const double bins_per_hz = static_cast<double>(node.integers_from(1)[0] + 1) /
                             static_cast<double>(spectral_size(node, 2, kExtentLimit));
  const auto pitch = [&](std::size_t index) {
    return std::log1p(reals_of(build.value(build.reshape(node.float_input(index), {})))[0] / 700.0);
  };
  const double lowest = pitch(3);
  const double step = (pitch(4) - lowest) / static_cast<double>(bands + 2);
  Shape corners;
  for (std::int64_t corner = 0; corner < bands + 2; ++corner) {
    const double bin =
        700 * std::expm1(lowest + (step * static_cast<double>(corner))) * bins_per_hz;
    require_valid(step >= 0 && bin >= 0 && bin < static_cast<double>(bins + 1),
                  "its edges must rise, from 0 Hz to half of the sample rate");
    corners.push_back(static_cast<std::int64_t>(bin));
  }
  std::vector<float> weights(bins * bands);
  for (std::int64_t band = 0; band < bands; ++band) {
    const std::int64_t peak = corners[band + 1];
    for (std::int64_t bin = corners[band]; bin <= corners[band + 2] && bin < bins; ++bin) {
      const std::int64_t foot = corners[bin < peak ? band : band + 2];
      weights[(bin * bands) + band] =
          bin == peak ? 1 : static_cast<float>(bin - foot) / static_cast<float>(peak - foot);
    }
  }
  give_spectral_constant(node, {bins, bands}, weights);
}

}  // namespace

OnnxOperators spectral_constant_operators() {
  constexpr const char* kSize = "Its size decides a shape.";
  return {
      {"HannWindow", 1, 1, "output_datatype periodic", kSize,
       [](OnnxNode& node) { give_cosine_window(node, 0.5, 0.5, 0); }},
      {"BlackmanWindow", 1, 1, "output_datatype periodic", kSize,
       [](OnnxNode& node) { give_cosine_window(node, 0.42, 0.5, 0.08); }},
      {"HammingWindow", 1, 1, "alpha beta output_datatype periodic", kSize, import_hamming_window},
      {"MelWeightMatrix", 5, 5, "output_datatype", "Each input decides a shape.",
       import_mel_weights},
  };
}

}  // namespace vnpu::compiler
