#include "compiler/analysis/reference/word_product.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "compiler/ir/graph/host_simd.hpp"
#include "spec/support/arithmetic.hpp"

#if VNPU_HAS_WIDE_VECTORS
#include <immintrin.h>
#endif

namespace vnpu::compiler::reference {

#if VNPU_HAS_WIDE_VECTORS
namespace {

/// A sum of 256 products of up to 32,768 x 255 fits an i32.
constexpr std::int64_t kPairsInChunk = 128;
constexpr std::int64_t kPairColumns = 32;
constexpr std::int64_t kPackedColumns = 8 * kPairColumns;
constexpr int kPairRows = 6;

using SixteenIntegers = std::int32_t __attribute__((vector_size(64)));

/// Two rows of some columns of the weights, with the two values of a column side by side.
struct alignas(sizeof(SixteenIntegers)) PairedWeights {
  std::array<std::uint32_t, kPairColumns> pairs;
};

/// Adds `Rows` rows of `left` times the first `width` columns of `panel` to `sums`.
template <int Rows>
[[gnu::target("avx512bw")]] void multiply_pairs(const std::int16_t* left, std::int64_t left_stride,
                                                std::span<const PairedWeights> panel,
                                                std::int64_t width, double* sums,
                                                std::int64_t sum_stride) {
  SixteenIntegers low[Rows] = {};
  SixteenIntegers high[Rows] = {};
  for (const PairedWeights& weights : panel) {
    const __m512i low_weights = _mm512_loadu_si512(weights.pairs.data());
    const __m512i high_weights = _mm512_loadu_si512(&weights.pairs[kPairColumns / 2]);
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      std::int32_t pair = 0;
      std::memcpy(&pair, left + (row * left_stride), sizeof pair);
      const auto inputs = reinterpret_cast<__m512i>(SixteenIntegers{} + pair);
      low[row] += reinterpret_cast<SixteenIntegers>(_mm512_madd_epi16(inputs, low_weights));
      high[row] += reinterpret_cast<SixteenIntegers>(_mm512_madd_epi16(inputs, high_weights));
    }
    left += 2;
  }
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
    const SixteenIntegers halves[] = {low[row], high[row]};
    std::array<std::int32_t, kPairColumns> totals{};
    std::memcpy(totals.data(), halves, sizeof halves);
    for (std::int64_t column = 0; column < width; ++column) {
      sums[(row * sum_stride) + column] += totals[column];
    }
  }
}

/// Fills a panel of `pairs` entries for each kPairColumns of `count` columns, from row `k` on.
[[gnu::target("avx512bw")]] void pack_pairs(const WordProduct& product, std::int64_t k,
                                            std::int64_t pairs, std::int64_t first,
                                            std::int64_t count, PairedWeights* panels) {
  for (std::int64_t pair = 0; pair < pairs; ++pair, k += 2) {
    const float* even = product.right + (k * product.columns) + first;
    // The partner of an odd last row meets inputs of 0, so any row will do.
    const float* odd = k + 1 < product.depth ? even + product.columns : even;
    for (std::int64_t column = 0; column < count; column += kPairColumns) {
      std::uint32_t* to = panels[(column / kPairColumns * pairs) + pair].pairs.data();
      const std::int64_t width = std::min(count - column, kPairColumns);
      for (std::int64_t lane = 0; lane < width; ++lane) {
        const auto lower = static_cast<std::int32_t>(even[column + lane]);
        const auto upper = static_cast<std::int32_t>(odd[column + lane]);
        to[lane] = (lower & 0xFFFFU) | (static_cast<std::uint32_t>(upper) << 16);
      }
    }
  }
}

[[gnu::target("avx512bw")]] void multiply_words(const WordProduct& product) {
  const auto [left, right, sums, rows, depth, columns, centre] = product;
  // A further row of ones sums each column of the weights, for what the centre takes off.
  const std::int64_t stride = round_up(depth, std::int64_t{2});
  std::vector<std::int16_t> words((rows + 1) * stride);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t k = 0; k < depth; ++k) {
      const auto value = static_cast<std::int32_t>(left[(row * depth) + k]);
      words[(row * stride) + k] = static_cast<std::int16_t>(value - centre);
    }
  }
  std::fill_n(&words[rows * stride], depth, 1);
  std::vector<double> column_totals(columns);

  std::vector<PairedWeights> panels(std::min(stride / 2, kPairsInChunk) *
                                    ceil_div(std::min(columns, kPackedColumns), kPairColumns));
  for (std::int64_t first = 0; first < columns; first += kPackedColumns) {
    const std::int64_t count = std::min(columns - first, kPackedColumns);
    for (std::int64_t k = 0; k < depth; k += 2 * kPairsInChunk) {
      const std::int64_t pairs = std::min((stride - k) / 2, kPairsInChunk);
      pack_pairs(product, k, pairs, first, count, panels.data());
      for (std::int64_t column = 0; column < count; column += kPairColumns) {
        const auto panel = std::span(panels).subspan(column / kPairColumns * pairs, pairs);
        const std::int64_t width = std::min(count - column, kPairColumns);
        double* to = sums + first + column;
        std::int64_t row = 0;
        for (; row + kPairRows <= rows; row += kPairRows) {
          multiply_pairs<kPairRows>(&words[(row * stride) + k], stride, panel, width,
                                    to + (row * columns), columns);
        }
        for (; row <= rows; ++row) {
          multiply_pairs<1>(&words[(row * stride) + k], stride, panel, width,
                            row < rows ? to + (row * columns) : &column_totals[first + column], 0);
        }
      }
    }
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      sums[(row * columns) + column] += centre * column_totals[column];
    }
  }
}

}  // namespace

WordKernel word_kernel() { return __builtin_cpu_supports("avx512bw") ? multiply_words : nullptr; }
#else
WordKernel word_kernel() { return nullptr; }
#endif

}  // namespace vnpu::compiler::reference
