#include "spec/commands/matrix_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <initializer_list>

#include "spec/commands/weight_coding.hpp"
#include "spec/data_type.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu {
namespace {

using command::MatrixMultiply;

struct StridedAxis {
  const char* stride_name;
  std::int64_t last_position;
  std::int64_t stride;
};

KeptSums shape_of(const MatrixMultiply& command) {
  return {command.output_height, command.output_width, command.columns,
          is_float(command.input_type), has_wide_sums(command.input_type)};
}

std::string describe(const KeptSums& sums) {
  const char* integers = sums.wide ? "64-bit" : "integer";
  return fmt::format("{} x {} x {} {} sums", sums.height, sums.width, sums.columns,
                     sums.floats ? "float" : integers);
}

// Products of 32-bit fields can pass 64 bits. A double is exact as far as any limit reaches.
double product_of(std::initializer_list<std::int64_t> factors) {
  double product = 1;
  for (const std::int64_t factor : factors) {
    product *= static_cast<double>(factor);
  }
  return product;
}

std::string check_zero_point(const char* name, std::int64_t value, DataType type) {
  const IntegerRange range = is_float(type) ? IntegerRange{} : range_of(type);
  if (value < range.lowest || value > range.highest) {
    return fmt::format("{} is {}, but that of {} is from {} to {}", name, value, name_of(type),
                       range.lowest, range.highest);
  }
  return {};
}

std::string check_weight_coding(const MatrixMultiply& command, const MatrixFeatures& unit) {
  const WeightCoding coding = weight_coding(command);
  if (coding.is_sparse() && unit.sparsity == 0) {
    return "weight_format is sparse, but this matrix unit has no sparsity (matrix.sparsity)";
  }
  if (coding.format == WeightFormat::nibbles && is_float(coding.type)) {
    return fmt::format("weight_format is nibbles, which are integers, but weight_type is {}",
                       name_of(coding.type));
  }
  if (command.block_zeros > (coding.block_channels > 0 ? 1 : 0)) {
    return fmt::format("block_zeros is {}, but it must be 0, or 1 with block_channels",
                       command.block_zeros);
  }
  const bool takes_blocks = is_float(command.input_type) && !is_float(coding.type) &&
                            !coding.is_sparse() && !coding.is_grouped();
  if (coding.block_channels > 0 && (!takes_blocks || coding.block_channels % kBlockGranule != 0)) {
    return fmt::format(
        "block_channels is {}, but blocks are a multiple of {} integer weights that are not sparse "
        "or grouped, and meet a float input",
        coding.block_channels, kBlockGranule);
  }
  return {};
}

std::string check_product(const MatrixMultiply& command) {
  const DataType input = command.input_type;
  if (is_8_bit(command.weight_type) ? !is_half(input) && !is_narrow_integer(input)
                                    : !is_half(input) || command.weight_type != input) {
    return fmt::format(
        "the matrix unit cannot multiply {} by {}: use an input of 8 or 16 bits, with weights of "
        "u8, i8 or its own float type",
        name_of(input), name_of(command.weight_type));
  }
  if (command.resume > 1 || command.keep > 1) {
    return fmt::format("resume is {} and keep is {}, but each must be 0 or 1", command.resume,
                       command.keep);
  }
  if (command.kernel_height == 0 || command.kernel_width == 0) {
    return fmt::format("the kernel is {} x {}: a plain product has a kernel of 1 x 1",
                       command.kernel_height, command.kernel_width);
  }
  const double macs =
      product_of({command.output_height, command.output_width, command.kernel_height,
                  command.kernel_width, round_up(command.columns, kPanelColumns),
                  round_up(std::max<std::int64_t>(command.channels, 1), kPanelColumns)});
  if (macs > static_cast<double>(kMaxMatrixMacs)) {
    return fmt::format("the command has {:.0f} multiply-adds, and the limit is {}: split it", macs,
                       kMaxMatrixMacs);
  }
  return check_zero_point("input_zero", command.input_zero, input);
}

std::string check_accumulators(const MatrixMultiply& command, std::int64_t accumulators,
                               const std::optional<KeptSums>& kept) {
  if (command.resume == 0 && command.keep == 0) {
    return {};
  }
  const KeptSums shape = shape_of(command);
  const std::int64_t needed = shape.height * shape.width * round_up(shape.columns, kPanelColumns) *
                              accumulators_per_sum(command.input_type);
  if (needed > accumulators) {
    return fmt::format("to keep or resume {} takes {} accumulators, but there are {}",
                       describe(shape), needed, accumulators);
  }
  if (command.resume != 0 && kept != shape) {
    return fmt::format("the command resumes {}, but the last one kept {}", describe(shape),
                       kept ? describe(*kept) : "none");
  }
  return {};
}

std::string check_operand(const char* name, std::int64_t address, std::int64_t run_bytes,
                          std::initializer_list<StridedAxis> axes, std::int64_t alignment,
                          std::int64_t vtcm_bytes) {
  if (address % alignment != 0) {
    return fmt::format("{} is at {:#x}, which is not aligned to {} bytes", name, address,
                       alignment);
  }
  auto end = static_cast<double>(address + run_bytes);
  for (const StridedAxis& axis : axes) {
    if (axis.last_position > 0 && axis.stride % alignment != 0) {
      return fmt::format("{} is {}, which is not a multiple of {} bytes", axis.stride_name,
                         axis.stride, alignment);
    }
    end += product_of({axis.last_position, axis.stride});
  }
  if (end > static_cast<double>(vtcm_bytes)) {
    return fmt::format("{} reaches from byte {} to byte {:.0f}, but the job has {} bytes of VTCM",
                       name, address, end, vtcm_bytes);
  }
  return {};
}

/// The last input position that the windows reach along an axis; negative if they reach none.
std::int64_t last_covered(std::int64_t window_span, std::int64_t pad, std::int64_t input_extent) {
  return -pad >= input_extent ? -1 : std::min(window_span - pad, input_extent - 1);
}

std::string check_input(const MatrixMultiply& command, std::int64_t vtcm_bytes) {
  const std::int64_t last_row = last_covered(((command.output_height - 1) * command.stride_y) +
                                                 ((command.kernel_height - 1) * command.dilation_y),
                                             command.pad_top, command.input_height);
  const std::int64_t last_pixel =
      last_covered(((command.output_width - 1) * command.stride_x) +
                       ((command.kernel_width - 1) * command.dilation_x),
                   command.pad_left, command.input_width);
  if (command.channels == 0 || last_row < 0 || last_pixel < 0) {
    return {};
  }
  const std::int64_t size = size_of(command.input_type);
  return check_operand("input", command.input, command.channels * size,
                       {{"input_row_stride", last_row, command.input_row_stride},
                        {"input_pixel_stride", last_pixel, command.input_pixel_stride}},
                       size, vtcm_bytes);
}

std::string check_weights(const MatrixMultiply& command, std::int64_t vtcm_bytes) {
  const std::int64_t panels = ceil_div(command.columns, kPanelColumns);
  std::string error = check_operand("parameters", command.parameters, panels * kPanelParameterBytes,
                                    {}, kWeightGroupBytes, vtcm_bytes);
  if (!error.empty() || command.channels == 0) {
    return error;
  }
  return check_operand("weights", command.weights,
                       weight_coding(command).tap_bytes(command.channels),
                       {{"weight_tap_stride", command.kernel_width - 1, command.weight_tap_stride},
                        {"weight_row_stride", command.kernel_height - 1, command.weight_row_stride},
                        {"weight_panel_stride", panels - 1, command.weight_panel_stride}},
                       kWeightGroupBytes, vtcm_bytes);
}

std::string check_conversion(const MatrixMultiply& command) {
  const DataType type = command.output_type;
  if (type == DataType::i32 && is_8_bit(command.input_type)) {
    return {};
  }
  if (!is_float(type) && !is_narrow_integer(type)) {
    return fmt::format(
        "the matrix unit cannot convert sums of {} to {}: use a float or an integer of 8 or 16 "
        "bits, or i32 for an 8-bit input",
        name_of(command.input_type), name_of(type));
  }
  for (const std::int64_t bound : {command.lowest, command.highest}) {
    if (std::isnan(std::bit_cast<float>(static_cast<std::uint32_t>(bound)))) {
      return fmt::format("the clamp's bound {:#x} is a NaN: use an infinity for no bound", bound);
    }
  }
  return is_float(type) ? "" : check_zero_point("output_zero", command.output_zero, type);
}

std::string check_output(const MatrixMultiply& command, std::int64_t vtcm_bytes) {
  if (std::string error = check_conversion(command); !error.empty()) {
    return error;
  }
  const std::int64_t size = size_of(command.output_type);
  const std::int64_t bytes = command.output_height * command.output_width * command.columns * size;
  if (bytes > vtcm_bytes) {
    return fmt::format("output has {} bytes, but the job has {} bytes of VTCM", bytes, vtcm_bytes);
  }
  return check_operand(
      "output", command.output, command.columns * size,
      {{"output_row_stride", command.output_height - 1, command.output_row_stride},
       {"output_pixel_stride", command.output_width - 1, command.output_pixel_stride}},
      size, vtcm_bytes);
}

}  // namespace

std::string check_matrix(const MatrixMultiply& command, std::int64_t vtcm_bytes,
                         const MatrixFeatures& unit, const std::optional<KeptSums>& kept) {
  if (has_no_output(command)) {
    return {};
  }
  // The first check bounds the extents, so that the others cannot overflow.
  std::string error = check_product(command);
  if (error.empty()) {
    error = check_weight_coding(command, unit);
  }
  if (error.empty()) {
    error = check_accumulators(command, unit.accumulators, kept);
  }
  if (error.empty()) {
    error = check_input(command, vtcm_bytes);
  }
  if (error.empty()) {
    error = check_weights(command, vtcm_bytes);
  }
  if (error.empty() && command.keep == 0) {
    error = check_output(command, vtcm_bytes);
  }
  return error;
}

std::optional<KeptSums> kept_after(const MatrixMultiply& command,
                                   const std::optional<KeptSums>& before) {
  if (has_no_output(command)) {
    return before;
  }
  return command.keep != 0 ? std::optional(shape_of(command)) : std::nullopt;
}

}  // namespace vnpu
