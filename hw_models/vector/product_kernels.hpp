// The SIMD routines for sweeps that sum products of f32. They round each product and each sum, in
// the specified order, so they give the same bits as the strip kernels.
#pragma once

#include <cstdint>
#include <span>

namespace vnpu::hw {

/// The kernels work on whole blocks of this many lanes, so they read and write past a row's end.
inline constexpr int kProductBlock = 32;

/// One factor of a row: where its first term is, and the distance to the next.
struct FactorTerms {
  const float* first = nullptr;
  std::int64_t step = 0;

  bool operator==(const FactorTerms&) const = default;
};

/// The lanes of `b` and of `sums` are consecutive.
struct ProductRow {
  FactorTerms a;
  FactorTerms b;
  float* sums = nullptr;
};

struct ProductKernels {
  using AddRows = void (*)(std::span<const ProductRow> rows, int width, std::int64_t terms);

  /// All lanes of a row share its `a`. Neighbouring rows with the same `b` are quickest.
  AddRows add_scaled_rows;
  /// The lanes of `a` are consecutive too.
  AddRows add_rows;
  /// The sum of a reduction with inner lanes. It reads nothing past the terms.
  float (*folded_sum)(const float* a, const float* b, std::int64_t terms);
};

/// The fastest that this host has.
ProductKernels product_kernels();

}  // namespace vnpu::hw
