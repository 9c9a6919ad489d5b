#include "testbench/tensor_io/conform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"

namespace vnpu::testbench {
namespace {

using compiler::Shape;
using compiler::Tensor;

/// Past this a float64 that was rounded to f32 may no longer be the integer that it was.
constexpr float kLargestExactInteger = 0x1p24F - 1;

void require_same_shape(const Shape& given, const Shape& wanted) {
  const size_t rank = std::max(given.size(), wanted.size());
  const Shape padded = compiler::with_rank(given, rank);
  const Shape padded_wanted = compiler::with_rank(wanted, rank);
  if (padded == padded_wanted) {
    return;
  }
  const char* advice = "";
  if (rank == 4 && compiler::permuted(padded, {0, 3, 1, 2}) == padded_wanted) {
    advice = "; the file looks like NHWC and the model like NCHW, so transpose the array";
  } else if (rank == 4 && compiler::permuted(padded, {0, 2, 3, 1}) == padded_wanted) {
    advice = "; the file looks like NCHW and the model like NHWC, so transpose the array";
  }
  throw InputError(fmt::format("its shape is {}, but the model takes {}{}",
                               compiler::format_shape(given), compiler::format_shape(wanted),
                               advice));
}

template <typename Number>
[[noreturn]] void refuse_element(size_t index, Number value, DataType type) {
  throw InputError(fmt::format("element {} is {}, which the input's type {} cannot hold", index,
                               value, name_of(type)));
}

Tensor convert_to_floats(const Tensor& given, DataType type) {
  const std::vector<float> values = compiler::reals_of(given);
  Tensor converted = compiler::constant_from_reals(type, given.shape, values);
  const std::vector<float> rounded = compiler::reals_of(converted);
  for (size_t index = 0; index < values.size(); ++index) {
    if (std::isinf(rounded[index]) && !std::isinf(values[index])) {
      refuse_element(index, values[index], type);
    }
  }
  return converted;
}

std::vector<int64_t> whole_numbers_of(const Tensor& given, DataType type) {
  if (!is_float(given.type)) {
    return compiler::integers_of(given);
  }
  std::vector<int64_t> values;
  for (const float value : compiler::reals_of(given)) {
    if (value != std::trunc(value) || std::abs(value) > kLargestExactInteger) {
      throw InputError(fmt::format("element {} is the float {}, but the input is {}; save integers",
                                   values.size(), value, name_of(type)));
    }
    values.push_back(static_cast<int64_t>(value));
  }
  return values;
}

Tensor convert_to_integers(const Tensor& given, DataType type) {
  const std::vector<int64_t> values = whole_numbers_of(given, type);
  const IntegerRange range = range_of(type);
  for (size_t index = 0; index < values.size(); ++index) {
    if (given.type == DataType::u64 && values[index] < 0) {
      refuse_element(index, static_cast<uint64_t>(values[index]), type);
    }
    if (values[index] < range.lowest || values[index] > range.highest) {
      refuse_element(index, values[index], type);
    }
  }
  return compiler::constant_from_integers(type, given.shape, values);
}

}  // namespace

std::string describe(const TensorInfo& tensor) {
  return fmt::format("{}[{}]", name_of(tensor.type), compiler::format_shape(tensor.shape));
}

compiler::Bytes conform(const Tensor& given, const TensorInfo& wanted) {
  require_same_shape(given.shape, wanted.shape);
  if (given.type == wanted.type || holds_bits_of(given.type, wanted.type)) {
    return *given.data;
  }
  const auto convert = is_float(wanted.type) ? convert_to_floats : convert_to_integers;
  return *convert(given, wanted.type).data;
}

}  // namespace vnpu::testbench
