#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "compiler/analysis/reference/contraction.hpp"
#include "compiler/analysis/reference/operations.hpp"
#include "compiler/analysis/reference/word_product.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/host_simd.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/commands/weight_coding.hpp"

// Integer and float products share one f32 kernel. Two differences of 8-bit values multiply to at
// most 255 x 255, so a sum of kChunkDepth such products is below 2^24 and f32 holds it exactly.
// A 16-bit input is summed a byte at a time, unless word_kernel takes it whole.

namespace vnpu::compiler::reference {
namespace {

/// Calls `visit(index, column)` for each element. `run` consecutive ones share a column. The inner
/// loop is the long one, so that it can be vectorised.
template <typename Visit>
void for_each_element(std::int64_t elements, std::int64_t run, std::int64_t columns, Visit visit) {
  for (std::int64_t first = 0; first < elements; first += run * columns) {
    for (std::int64_t column = 0; run == 1 && column < columns; ++column) {
      visit(first + column, column);
    }
    for (std::int64_t column = 0; run > 1 && column < columns; ++column) {
      for (std::int64_t index = column * run; index < (column + 1) * run; ++index) {
        visit(first + index, column);
      }
    }
  }
}

VNPU_FOR_WIDE_VECTORS void subtract_zero_points(std::span<float> values,
                                                std::span<const std::int32_t> zeros,
                                                std::int64_t run) {
  for_each_element(std::ssize(values), run, std::ssize(zeros),
                   [=](std::int64_t index, std::int64_t column) {
                     values[index] -= static_cast<float>(zeros[column]);
                   });
}

std::vector<float> without_zero_points(const Tensor& tensor, const std::vector<std::int32_t>& zeros,
                                       std::int64_t run) {
  std::vector<float> values = reals_of(tensor);
  if (std::ranges::any_of(zeros, [](std::int32_t zero) { return zero != 0; })) {
    subtract_zero_points(values, zeros, run);
  }
  return values;
}

/// Calls `add_products(activations, sums)`, and returns the sums.
template <typename AddProducts>
std::vector<double> sum_products(const Tensor& input, const ProductStage& stage,
                                 const Tensor& output, bool by_bytes, AddProducts add_products) {
  std::vector<float> values =
      without_zero_points(input, {stage.input_zero}, element_count(input.shape));
  std::vector<double> sums(element_count(output.shape));
  if (by_bytes) {
    std::vector<float> high = values;
    for (std::size_t index = 0; index < values.size(); ++index) {
      high[index] = std::floor(values[index] / 256);
      values[index] -= 256 * high[index];
    }
    add_products(high, sums);
    std::ranges::for_each(sums, [](double& sum) { sum *= 256; });
  }
  add_products(values, sums);
  return sums;
}

/// The weights [K, N] of a product in blocks.
std::vector<float> scaled_by_block(const Inputs& inputs, const ProductStage& stage) {
  std::vector<float> weights = without_zero_points(inputs[1], stage.weight_zero, 1);
  const std::vector<float> scales = reals_of(inputs[2]);
  const std::vector<float> zeros =
      inputs.size() > 3 ? reals_of(inputs[3]) : std::vector<float>(scales.size());
  const std::int64_t columns = std::ssize(stage.scale);
  for (std::int64_t row = 0; row < std::ssize(weights) / columns; ++row) {
    const std::int64_t block = row / stage.block_channels * columns;
    for (std::int64_t column = 0; column < columns; ++column) {
      float& weight = weights[(row * columns) + column];
      weight = (weight - zeros[block + column]) * scales[block + column];
    }
  }
  return reals_of(constant_from_reals(inputs[0].type, inputs[1].shape, weights));
}

VNPU_FOR_WIDE_VECTORS void round_and_clamp(const ProductStage& stage, bool to_integer,
                                           std::span<float> values) {
  const float lowest = stage.lowest;
  const float highest = stage.highest;
  const auto zero = static_cast<float>(stage.output_zero);
  for (float& value : values) {
    const float integer = std::isnan(value) ? lowest : std::rint(value) + zero;
    const float unclamped = to_integer ? integer : value;
    value = unclamped < lowest ? lowest : unclamped > highest ? highest : unclamped;
  }
}

/// The sums of a 16-bit input have 64 bits, and others wrap around in 32.
std::int64_t with_integer_bias(double sum, std::int32_t bias, bool is_wide) {
  const std::int64_t total = static_cast<std::int64_t>(sum) + bias;
  return is_wide ? total : static_cast<std::int32_t>(total);
}

VNPU_FOR_WIDE_VECTORS void scale_sums(std::span<const double> sums, const ProductStage& stage,
                                      std::int64_t run, bool is_wide, std::span<float> values) {
  const std::span scales(stage.scale);
  const auto scale_each = [&](auto biased) {
    for_each_element(std::ssize(sums), run, std::ssize(scales),
                     [=](std::int64_t index, std::int64_t column) {
                       values[index] = biased(sums[index], column) * scales[column];
                     });
  };
  if (stage.integer_bias.empty()) {
    scale_each([biases = stage.float_bias.data()](double sum, std::int64_t column) {
      return static_cast<float>(sum) + biases[column];
    });
  } else {
    scale_each([biases = stage.integer_bias.data(), is_wide](double sum, std::int64_t column) {
      return static_cast<float>(with_integer_bias(sum, biases[column], is_wide));
    });
  }
}

/// The conversion of matrix.multiply. `run` consecutive sums share a column.
Bytes convert_sums(const std::vector<double>& sums, const ProductStage& stage, std::int64_t run,
                   DataType input_type, DataType type) {
  Bytes result(sums.size() * size_of(type));
  if (type == DataType::i32) {
    std::vector<std::int64_t> raw(sums.size());
    for_each_element(std::ssize(sums), run, std::ssize(stage.scale),
                     [&](std::int64_t index, std::int64_t column) {
                       raw[index] =
                           with_integer_bias(sums[index], stage.integer_bias[column], false);
                     });
    store_integers(type, raw, result.data());
    return result;
  }
  std::vector<float> values(sums.size());
  scale_sums(sums, stage, run, has_wide_sums(input_type), values);
  round_and_clamp(stage, !is_float(type), values);
  store_reals(type, values, result.data());
  return result;
}

/// One group of an image with zeros around it, cut or extended to what the windows reach. The
/// groups take turns in one buffer, since the zeros can be many times the image.
class PaddedGroup {
 public:
  /// The shapes are those of one group of one image.
  PaddedGroup(const Shape& shape, const Convolution& convolution, const Shape& padded) {
    const Shape strides = dense_strides(padded);
    Shape kept = shape;
    for (std::size_t axis = 2; axis < shape.size(); ++axis) {
      const std::int64_t before = convolution.window[axis - 2].pad_before;
      kept[axis] = std::min(shape[axis], padded[axis] - before);
      start_ += before * strides[axis];
    }
    if (padded == shape && start_ == 0) {
      return;
    }
    buffer_.resize(element_count(padded));
    if (std::ranges::min(kept) > 0) {
      width_ = std::exchange(kept.back(), 1);
      sources_ = offsets_of(kept, dense_strides(shape));
      destinations_ = offsets_of(kept, strides);
    }
  }

  /// Valid until the next call.
  const float* of(const float* group) {
    for (std::size_t row = 0; row < sources_.size(); ++row) {
      std::copy_n(group + sources_[row], width_, &buffer_[start_ + destinations_[row]]);
    }
    return buffer_.empty() ? group : buffer_.data();
  }

 private:
  std::vector<float> buffer_;  // empty if the group needs no padding
  Shape sources_;              // of its rows
  Shape destinations_;
  std::int64_t start_ = 0;
  std::int64_t width_ = 0;
};

/// Where the taps and the positions of a convolution's windows lie in one group of a padded image.
Layout window_layout(const Convolution& convolution, std::int64_t channels, const Shape& padded,
                     const Shape& output) {
  const Shape strides = dense_strides(padded);
  Shape taps{channels};
  Shape tap_strides{strides[1]};
  Shape position_strides;
  for (std::size_t axis = 2; axis < padded.size(); ++axis) {
    const WindowAxis& window = convolution.window[axis - 2];
    taps.push_back(window.size);
    tap_strides.push_back(window.dilation * strides[axis]);
    position_strides.push_back(window.stride * strides[axis]);
  }
  return {offsets_of(taps, tap_strides),
          offsets_of({output.begin() + 2, output.end()}, position_strides)};
}

}  // namespace

Bytes run(const Convolution& convolution, const Inputs& inputs, const Tensor& output) {
  const std::int64_t channels = inputs[1].shape[1];
  Shape shape = inputs[0].shape;
  const std::int64_t groups = std::exchange(shape[0], 1) * convolution.groups;
  shape[1] = channels;
  Shape padded = shape;
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    const WindowAxis& window = convolution.window[axis - 2];
    padded[axis] =
        ((output.shape[axis] - 1) * window.stride) + ((window.size - 1) * window.dilation) + 1;
  }
  PaddedGroup image(shape, convolution, padded);
  const Layout windows = window_layout(convolution, channels, padded, output.shape);
  const std::int64_t depth = std::ssize(windows.depth_offsets);
  const std::int64_t positions = std::ssize(windows.column_offsets);
  const std::int64_t filters = output.shape[1] / convolution.groups;

  const ProductStage& stage = convolution.stage;
  const std::vector<float> weights = without_zero_points(inputs[1], stage.weight_zero, depth);
  const auto add_products = [&](const std::vector<float>& input, std::vector<double>& sums) {
    for (std::int64_t group = 0; group < groups; ++group) {
      contract(&weights[group % convolution.groups * filters * depth], filters,
               image.of(input.data() + (group * element_count(shape))), windows,
               &sums[group * filters * positions]);
    }
  };
  const bool by_bytes = is_16_bit_integer(inputs[0].type);
  return convert_sums(sum_products(inputs[0], stage, output, by_bytes, add_products), stage,
                      positions, inputs[0].type, output.type);
}

Bytes run(const MatrixProduct& product, const Inputs& inputs, const Tensor& output) {
  const std::size_t rank = output.shape.size();
  const std::int64_t rows = output.shape[rank - 2];
  const std::int64_t columns = output.shape[rank - 1];
  const Layout dense{offsets_of({inputs[0].shape.back()}, {columns}), offsets_of({columns}, {1})};
  const auto matrix_offsets = [&](const Tensor& operand) {
    Shape strides = broadcast_strides(operand.shape, output.shape);
    strides.resize(rank - 2);
    return offsets_of({output.shape.begin(), output.shape.end() - 2}, strides);
  };
  const Shape left_offsets = matrix_offsets(inputs[0]);
  const Shape right_offsets = matrix_offsets(inputs[1]);

  const ProductStage& stage = product.stage;
  const std::vector<float> right = stage.block_channels > 0
                                       ? scaled_by_block(inputs, stage)
                                       : without_zero_points(inputs[1], stage.weight_zero, 1);
  const bool has_words = is_16_bit_integer(inputs[0].type);
  const WordKernel whole = has_words && is_8_bit(inputs[1].type) ? word_kernel() : nullptr;
  const auto multiply = [&](const float* left, std::int64_t count, const float* weights,
                            double* sums) {
    if (whole == nullptr) {
      return contract(left, count, weights, dense, sums);
    }
    const std::int32_t middle = inputs[0].type == DataType::u16 ? 0x8000 : 0;
    whole({left, weights, sums, count, inputs[0].shape.back(), columns, middle - stage.input_zero});
  };
  const auto add_products = [&](const std::vector<float>& left, std::vector<double>& sums) {
    if (right_offsets.back() == 0) {  // all batches share one matrix, so their rows join
      multiply(left.data(), rows * std::ssize(left_offsets), right.data(), sums.data());
      return;
    }
    for (std::size_t batch = 0; batch < left_offsets.size(); ++batch) {
      multiply(&left[left_offsets[batch]], rows, &right[right_offsets[batch]],
               &sums[batch * rows * columns]);
    }
  };
  const bool by_bytes = has_words && whole == nullptr;
  return convert_sums(sum_products(inputs[0], stage, output, by_bytes, add_products), stage, 1,
                      inputs[0].type, output.type);
}

}  // namespace vnpu::compiler::reference
