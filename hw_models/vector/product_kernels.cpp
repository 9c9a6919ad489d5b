#include "hw_models/vector/product_kernels.hpp"

#include <algorithm>
#include <array>

#include "spec/commands/encoding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hw_models/vector/product_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "hw_models/datapath/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {
namespace {

static_assert(kProductBlock % (2 * kHostLanes) == 0);

/// A tile of sums is this many rows by two vectors, and stays in the host's registers.
constexpr int kTileRows = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 4;

HWY_INLINE Floats load_floats(const float* values) { return hn::LoadU(FloatTag(), values); }

template <int Rows>
HWY_INLINE void add_tile(const ProductRow* rows, int lane, std::int64_t terms) {
  constexpr std::int64_t kTermsAhead = 12;
  // The constructor of a std::array is compiled without the instruction set that NEON vectors need.
  Floats sums[2 * Rows];
  std::array<const float*, Rows> a{};
  HWY_UNROLL(16)
  for (int i = 0; i < 2 * Rows; ++i) {
    a[i / 2] = rows[i / 2].a.first;
    sums[i] = load_floats(rows[i / 2].sums + lane + (i % 2 * kHostLanes));
  }
  const std::int64_t a_step = rows[0].a.step;
  const std::int64_t b_step = rows[0].b.step;
  for (std::int64_t term = 0; term < terms; ++term) {
    const float* b = rows[0].b.first + lane + (term * b_step);
    const auto upcoming = reinterpret_cast<std::uintptr_t>(b) + (kTermsAhead * b_step * sizeof *b);
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming));
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming + sizeof(Floats)));
    const Floats low = load_floats(b);
    const Floats high = load_floats(b + kHostLanes);
    HWY_UNROLL(8)
    for (int row = 0; row < Rows; ++row) {
      const Floats scale = hn::Set(FloatTag(), a[row][term * a_step]);
      sums[2 * row] = hn::Add(sums[2 * row], hn::Mul(scale, low));
      sums[(2 * row) + 1] = hn::Add(sums[(2 * row) + 1], hn::Mul(scale, high));
    }
  }
  HWY_UNROLL(16)
  for (int i = 0; i < 2 * Rows; ++i) {
    hn::StoreU(sums[i], FloatTag(), rows[i / 2].sums + lane + (i % 2 * kHostLanes));
  }
}

/// The rows differ only in where `a` and the sums start.
template <int Rows = kTileRows>
HWY_NOINLINE void add_tiles(std::span<const ProductRow> rows, int width, std::int64_t terms) {
  if constexpr (Rows > 1) {
    if (std::ssize(rows) < Rows) {
      return add_tiles<Rows - 1>(rows, width, terms);
    }
  }
  for (int lane = 0; lane < width; lane += 2 * kHostLanes) {
    add_tile<Rows>(rows.data(), lane, terms);
  }
}

void add_scaled_rows(std::span<const ProductRow> rows, int width, std::int64_t terms) {
  while (!rows.empty()) {
    std::size_t alike = 1;
    while (alike < std::min<std::size_t>(rows.size(), kTileRows) && rows[alike].b == rows[0].b &&
           rows[alike].a.step == rows[0].a.step) {
      ++alike;
    }
    add_tiles(rows.first(alike), width, terms);
    rows = rows.subspan(alike);
  }
}

void add_rows(std::span<const ProductRow> rows, int width, std::int64_t terms) {
  for (const ProductRow row : rows) {
    for (std::int64_t term = 0; term < terms; ++term) {
      const float* a = row.a.first + (term * row.a.step);
      const float* b = row.b.first + (term * row.b.step);
      for (int lane = 0; lane < width; lane += kHostLanes) {
        const Floats products = hn::Mul(load_floats(a + lane), load_floats(b + lane));
        hn::StoreU(hn::Add(load_floats(row.sums + lane), products), FloatTag(), row.sums + lane);
      }
    }
  }
}

template <typename Tag>
HWY_INLINE float fold_halves([[maybe_unused]] Tag tag, hn::Vec<Tag> values) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    const hn::Half<Tag> half;
    return fold_halves(half, hn::Add(hn::LowerHalf(half, values), hn::UpperHalf(half, values)));
  }
#endif
  return hn::GetLane(values);
}

float folded_sum(const float* a, const float* b, std::int64_t terms) {
  constexpr int kVectors = kReductionLanes / kHostLanes;
  Floats partials[kVectors];
  HWY_UNROLL(8)
  for (Floats& partial : partials) {
    partial = hn::Zero(FloatTag());
  }
  for (; terms >= kReductionLanes;
       terms -= kReductionLanes, a += kReductionLanes, b += kReductionLanes) {
    HWY_UNROLL(8)
    for (int i = 0; i < kVectors; ++i) {
      const int lane = i * kHostLanes;
      partials[i] = hn::Add(partials[i], hn::Mul(load_floats(a + lane), load_floats(b + lane)));
    }
  }
  if (terms > 0) {
    std::array<float, kReductionLanes> last{};
    for (std::int64_t term = 0; term < terms; ++term) {
      last[term] = a[term] * b[term];
    }
    HWY_UNROLL(8)
    for (int i = 0; i < kVectors; ++i) {
      partials[i] = hn::Add(partials[i], load_floats(&last[i * kHostLanes]));
    }
  }
  HWY_UNROLL(5)
  for (int distance = kVectors / 2; distance > 0; distance /= 2) {
    HWY_UNROLL(4)
    for (int i = 0; i < distance; ++i) {
      partials[i] = hn::Add(partials[i], partials[i + distance]);
    }
  }
  return fold_halves(FloatTag(), partials[0]);
}

ProductKernels choose_product_kernels() { return {add_scaled_rows, add_rows, folded_sum}; }

}  // namespace
}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vnpu::hw {

HWY_EXPORT(choose_product_kernels);

ProductKernels product_kernels() { return HWY_DYNAMIC_DISPATCH(choose_product_kernels)(); }

}  // namespace vnpu::hw
#endif
