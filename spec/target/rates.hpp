#pragma once

#include "spec/data_type.hpp"
#include "spec/target/target.hpp"

// Computes the data-sheet peak rates of a target.

namespace vnpu {

/// Rows of activations of `type` that pass over the array each clock.
inline int64_t matrix_depth(const MatrixTarget& matrix, DataType type, WeightFormat format) {
  const int64_t skipping = format == WeightFormat::sparse ? 2 : 1;
  if (is_float(type)) {
    return skipping * (type == DataType::bf16 ? matrix.bf16_depth : matrix.fp16_depth);
  }
  if (size_of(type) > 1) {
    return skipping * matrix.int16_depth;
  }
  return format == WeightFormat::nibbles ? matrix.int4_depth : skipping * matrix.int8_depth;
}

/// The matrix unit's peak, for activations of `type`. Multiplications that sparsity skips are
/// counted.
inline double peak_macs_per_s(const Target& target, DataType type,
                              WeightFormat format = WeightFormat::plain) {
  const MatrixTarget& matrix = target.matrix;
  return static_cast<double>(matrix.rows * matrix.columns * matrix_depth(matrix, type, format)) *
         matrix.clock_hz;
}

/// The core cycles that every product spends on filling and draining the matrix unit's pipeline.
inline double matrix_start_up_cycles(const Target& target) {
  return static_cast<double>(target.matrix.fill_cycles + target.matrix.drain_cycles) *
         target.core.clock_hz / target.matrix.clock_hz;
}

/// A multiply-accumulate counts as two operations.
constexpr double to_tops(double macs_per_s) { return 2 * macs_per_s / 1e12; }

inline double peak_ddr_bytes_per_s(const Target& target) {
  const DdrTarget& ddr = target.ddr;
  return static_cast<double>(ddr.channels * ddr.width_bits) / 8 * ddr.transfers_per_s;
}

/// The smallest amount that a DDR channel reads or writes.
inline int64_t ddr_burst_bytes(const DdrTarget& ddr) {
  return ddr.burst_length * ddr.width_bits / 8;
}

}  // namespace vnpu
