#pragma once

#include "spec/data_type.hpp"
#include "spec/target/target.hpp"

// The data-sheet peaks of a target.
namespace vnpu {

/// Of the matrix unit, with weights of `type`.
inline double peak_macs_per_s(const Target& target, DataType type) {
  const MatrixTarget& matrix = target.matrix;
  const int64_t depth = is_float(type) ? matrix.fp16_depth : matrix.int8_depth;
  return static_cast<double>(matrix.rows * matrix.columns * depth) * matrix.clock_hz;
}

/// A multiply-accumulate counts as two operations.
constexpr double to_tops(double macs_per_s) { return 2 * macs_per_s / 1e12; }

inline double peak_ddr_bytes_per_s(const Target& target) {
  const DdrTarget& ddr = target.ddr;
  return static_cast<double>(ddr.channels * ddr.width_bits) / 8 * ddr.transfers_per_s;
}

/// The least that a DDR channel reads or writes.
inline int64_t ddr_burst_bytes(const DdrTarget& ddr) {
  return ddr.burst_length * ddr.width_bits / 8;
}

}  // namespace vnpu
