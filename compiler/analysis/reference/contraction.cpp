#include "compiler/analysis/reference/contraction.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "compiler/ir/graph/host_simd.hpp"

namespace vnpu::compiler::reference {
namespace {

constexpr int kBlockRows = 6;
constexpr std::int64_t kPanelWidth = 32;
/// So many panels are packed at once, so that a dense matrix is read in long rows.
constexpr std::int64_t kPanelsAtOnce = 8;

using EightReals = float __attribute__((vector_size(32)));
using SixteenReals = float __attribute__((vector_size(64)));

struct alignas(sizeof(SixteenReals)) PanelRow {
  std::array<float, kPanelWidth> values;
};

/// Columns of a panel that lie side by side in the matrix.
struct ColumnRun {
  std::int64_t column = 0;  // among the panels that are packed together
  std::int64_t offset = 0;
  std::int64_t length = 0;
};

[[gnu::always_inline]] inline void pack_panels(const float* values,
                                               std::span<const std::int64_t> depth_offsets,
                                               std::span<const std::int64_t> column_offsets,
                                               std::vector<ColumnRun>& runs, PanelRow* panels) {
  runs.clear();
  for (std::int64_t column = 0; column < std::ssize(column_offsets); ++column) {
    if (column % kPanelWidth == 0 || column_offsets[column] != column_offsets[column - 1] + 1) {
      runs.push_back({column, column_offsets[column]});
    }
    ++runs.back().length;
  }
  const std::int64_t depth = std::ssize(depth_offsets);
  for (std::int64_t k = 0; k < depth; ++k) {
    for (const auto& [column, offset, length] : runs) {
      float* to = &panels[(column / kPanelWidth * depth) + k].values[column % kPanelWidth];
      const float* from = &values[depth_offsets[k] + offset];
      if (length == kPanelWidth) {
        std::memcpy(to, from, sizeof(PanelRow));
      } else if (length == 1) {
        *to = *from;
      } else {
        std::copy_n(from, length, to);
      }
    }
  }
}

/// One panel's share of a product.
struct PanelWork {
  const float* left;
  std::int64_t left_stride;
  std::span<const PanelRow> panel;
  std::int64_t width;
  double* sums;
  std::int64_t sum_stride;
};

/// The sums of `Rows` rows by two vectors stay in the host's registers.
template <typename Reals, int Rows>
[[gnu::always_inline]] inline void multiply_rows(const PanelWork& work, std::int64_t first_row) {
  constexpr std::int64_t kLanes = sizeof(Reals) / sizeof(float);
  const float* left = work.left + (first_row * work.left_stride);
  std::array<PanelRow, Rows> block;  // written before it is read
  for (std::int64_t column = 0; column < work.width; column += 2 * kLanes) {
    Reals low[Rows] = {};
    Reals high[Rows] = {};
    for (std::int64_t k = 0; k < std::ssize(work.panel); ++k) {
      Reals panel_low;
      Reals panel_high;
      std::memcpy(&panel_low, &work.panel[k].values[column], sizeof(Reals));
      std::memcpy(&panel_high, &work.panel[k].values[column + kLanes], sizeof(Reals));
#pragma GCC unroll 6
      for (int row = 0; row < Rows; ++row) {
        low[row] += left[(row * work.left_stride) + k] * panel_low;
        high[row] += left[(row * work.left_stride) + k] * panel_high;
      }
    }
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const Reals pair[] = {low[row], high[row]};
      std::memcpy(&block[row].values[column], pair, sizeof pair);
    }
  }
  for (int row = 0; row < Rows; ++row) {
    double* sums = work.sums + ((first_row + row) * work.sum_stride);
    for (std::int64_t column = 0; column < work.width; ++column) {
      sums[column] += block[row].values[column];
    }
  }
}

template <typename Reals>
[[gnu::always_inline]] inline void contract_with(const float* left, std::int64_t rows,
                                                 const float* right, const Layout& layout,
                                                 double* sums) {
  const std::int64_t depth = std::ssize(layout.depth_offsets);
  const std::int64_t columns = std::ssize(layout.column_offsets);
  const std::int64_t widest = std::min(kPanelsAtOnce * kPanelWidth, columns + kPanelWidth - 1);
  std::vector<PanelRow> panels(std::min(depth, kChunkDepth) * (widest / kPanelWidth));
  std::vector<ColumnRun> runs;
  for (std::int64_t first = 0; first < columns; first += kPanelsAtOnce * kPanelWidth) {
    const std::int64_t count = std::min(columns - first, kPanelsAtOnce * kPanelWidth);
    for (std::int64_t k = 0; k < depth; k += kChunkDepth) {
      const std::int64_t chunk = std::min(depth - k, kChunkDepth);
      pack_panels(right, std::span(layout.depth_offsets).subspan(k, chunk),
                  std::span(layout.column_offsets).subspan(first, count), runs, panels.data());
      for (std::int64_t column = 0; column < count; column += kPanelWidth) {
        const PanelWork work{left + k,
                             depth,
                             std::span(panels).subspan(column / kPanelWidth * chunk, chunk),
                             std::min(count - column, kPanelWidth),
                             sums + first + column,
                             columns};
        std::int64_t row = 0;
        for (; row + kBlockRows <= rows; row += kBlockRows) {
          multiply_rows<Reals, kBlockRows>(work, row);
        }
        for (; row < rows; ++row) {
          multiply_rows<Reals, 1>(work, row);
        }
      }
    }
  }
}

#if VNPU_HAS_WIDE_VECTORS
[[gnu::target("avx512f")]] void contract_with_avx512(const float* left, std::int64_t rows,
                                                     const float* right, const Layout& layout,
                                                     double* sums) {
  contract_with<SixteenReals>(left, rows, right, layout, sums);
}

[[gnu::target("avx2")]] void contract_with_avx2(const float* left, std::int64_t rows,
                                                const float* right, const Layout& layout,
                                                double* sums) {
  contract_with<EightReals>(left, rows, right, layout, sums);
}
#endif

}  // namespace

void contract(const float* left, std::int64_t rows, const float* right, const Layout& layout,
              double* sums) {
#if VNPU_HAS_WIDE_VECTORS
  if (__builtin_cpu_supports("avx512f")) {
    return contract_with_avx512(left, rows, right, layout, sums);
  }
  if (__builtin_cpu_supports("avx2")) {
    return contract_with_avx2(left, rows, right, layout, sums);
  }
#endif
  contract_with<EightReals>(left, rows, right, layout, sums);
}

}  // namespace vnpu::compiler::reference
