#include "hw_models/vector/product_sweep.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "hw_models/vector/product_kernels.hpp"
#include "hw_models/vector/strip_cursor.hpp"

namespace vnpu::hw {
namespace {

constexpr std::int64_t kFactorBytes = sizeof(float);

/// The steps of the reduction and the two loads, if the program's sweeps hold nothing else but
/// their product and constants.
std::optional<ProductSweep> match_product_steps(std::span<const command::VectorStep> steps,
                                                const Dataflow& dataflow) {
  constexpr int kWorkingSteps = 5;  // with end_sweep
  const auto is = [&](int index, Primitive primitive) {
    return index != StepFlow::kNone && steps[index].primitive == primitive &&
           steps[index].type == DataType::f32;
  };
  const auto is_swept = [&](int index, Primitive primitive) {
    return is(index, primitive) && dataflow.steps[index].in_sweep;
  };
  ProductSweep sweep{.reduction = StepFlow::kNone};
  int working_steps = 0;
  for (int index = 0; index < std::ssize(steps); ++index) {
    working_steps += dataflow.steps[index].in_sweep && !is(index, Primitive::constant) ? 1 : 0;
    sweep.reduction = is(index, Primitive::reduce_add) ? index : sweep.reduction;
  }
  if (working_steps != kWorkingSteps || sweep.reduction == StepFlow::kNone) {
    return std::nullopt;
  }
  const int product = dataflow.steps[sweep.reduction].inputs[0];
  if (!is_swept(product, Primitive::multiply)) {
    return std::nullopt;
  }
  for (int operand = 0; operand < 2; ++operand) {
    const int load = dataflow.steps[product].inputs[operand];
    if (!is_swept(load, Primitive::load) ||
        (guards_of(steps[load]) != 0 && !is(dataflow.steps[load].inputs[1], Primitive::constant))) {
      return std::nullopt;
    }
    sweep.factors[operand].load = load;
  }
  return sweep.factors[0].load != sweep.factors[1].load ? std::optional(sweep) : std::nullopt;
}

/// Calls `visit` with the number of each guard in a bit set.
template <typename Visit>
void each_guard(std::int64_t guards, Visit visit) {
  for (auto left = static_cast<std::uint64_t>(guards); left != 0; left &= left - 1) {
    visit(std::countr_zero(left));
  }
}

/// Sums with outer lanes. A *tap* is a run of terms along inner axis 0 over which no guard changes.
class RowSums {
 public:
  RowSums(const StripProgram& program, const StripCursor& cursor,
          std::span<const std::uint8_t> vtcm, const std::array<const std::uint8_t*, 2>& fallbacks)
      : program_(program),
        sweep_(*program.product),
        cursor_(cursor),
        vtcm_(vtcm),
        fallbacks_(fallbacks),
        padded_width_(round_up(cursor.width(), kProductBlock)),
        terms_(sweep_.extents[kOuterAxes]) {
    each_guard(sweep_.factors[0].guards | sweep_.factors[1].guards, [&](int guard) {
      terms_ = program.functions[program.guards[guard].function].step[kOuterAxes] != 0 ? 1 : terms_;
    });
    std::fill_n(sums_.begin(), cursor.rows() * padded_width_, 0.0F);
    survey_rows();
  }

  void sum_into(float* result) {
    do {
      add_tap();
    } while (next_tap());
    for (int row = 0; row < cursor_.rows(); ++row) {
      std::copy_n(&sums_[row * padded_width_], cursor_.width(), result + (row * cursor_.width()));
    }
  }

 private:
  bool next_tap() {
    for (int axis = kOuterAxes; axis < kNestAxes; ++axis) {
      const std::int64_t step = axis == kOuterAxes ? terms_ : 1;
      const bool wraps = tap_[axis] + step == sweep_.extents[axis];
      const std::int64_t distance = wraps ? -tap_[axis] : step;
      tap_[axis] += distance;
      for (std::size_t function = 0; distance != 0 && function < program_.functions.size();
           ++function) {
        tap_values_[function] += distance * program_.functions[function].step[axis];
      }
      if (!wraps) {
        return true;
      }
    }
    return false;
  }

  /// The least and the greatest that the taps add to a function.
  std::pair<std::int64_t, std::int64_t> reach_of(int function) const {
    std::pair<std::int64_t, std::int64_t> reach;
    for (int axis = kOuterAxes; axis < kNestAxes; ++axis) {
      const std::int64_t span =
          (sweep_.extents[axis] - 1) * program_.functions[function].step[axis];
      (span < 0 ? reach.first : reach.second) += span;
    }
    return reach;
  }

  void survey_rows() {
    for (int operand = 0; operand < 2; ++operand) {
      const ProductSweep::Factor& factor = sweep_.factors[operand];
      const std::int64_t reach = reach_of(factor.function).second + (padded_width_ * kFactorBytes);
      for (int row = 0; row < cursor_.rows(); ++row) {
        starts_[row][operand] = cursor_.value(factor.function, row);
        nears_end_ = nears_end_ || starts_[row][operand] + reach > std::ssize(vtcm_);
      }
      each_guard(factor.guards, [&](int number) {
        const StripGuard& guard = program_.guards[number];
        const auto [least, greatest] = reach_of(guard.function);
        for (int row = 0; row < cursor_.rows(); ++row) {
          const std::int64_t position = cursor_.value(guard.function, row);
          if (position + least < 0 || position + greatest >= guard.limit) {
            doubtful_guards_[row][operand] |= std::int64_t{1} << number;
          }
        }
      });
    }
  }

  bool hold(std::int64_t guards, int row) const {
    bool holds = true;
    each_guard(guards, [&](int number) {
      const StripGuard& guard = program_.guards[number];
      const std::int64_t position =
          cursor_.value(guard.function, row) + tap_values_[guard.function];
      holds = holds && position >= 0 && position < guard.limit;
    });
    return holds;
  }

  [[gnu::flatten]] void add_tap() {
    std::array<std::int64_t, 2> offsets{};
    std::array<std::int64_t, 2> steps{};
    for (int operand = 0; operand < 2; ++operand) {
      const int function = sweep_.factors[operand].function;
      offsets[operand] = tap_values_[function];
      steps[operand] = program_.functions[function].step[kOuterAxes] / kFactorBytes;
    }
    // Rows of padding go to the back, so that the others stay together.
    int front = 0;
    int back = cursor_.rows();
    for (int row = 0; row < cursor_.rows(); ++row) {
      bool is_padding = false;
      const auto terms_of = [&](int operand) -> FactorTerms {
        if (!hold(doubtful_guards_[row][operand], row)) {
          is_padding = true;
          return {reinterpret_cast<const float*>(fallbacks_[operand]), 0};
        }
        const std::int64_t first = starts_[row][operand] + offsets[operand];
        return {reinterpret_cast<const float*>(vtcm_.data() + first), steps[operand]};
      };
      const FactorTerms a = terms_of(0);
      const FactorTerms b = terms_of(1);
      rows_[is_padding ? --back : front++] = {a, b, &sums_[row * padded_width_]};
    }
    const auto rows = std::span(rows_).first(cursor_.rows());
    if (nears_end_) {
      add_lane_by_lane(rows);
    } else {
      (sweep_.factors[0].varies_by_lane ? kernels_.add_rows : kernels_.add_scaled_rows)(
          rows, cursor_.width(), terms_);
    }
  }

  /// Where the kernels would read past the end of VTCM.
  void add_lane_by_lane(std::span<const ProductRow> rows) const {
    const int a_lane_step = sweep_.factors[0].varies_by_lane ? 1 : 0;
    for (const auto& [a, b, sums] : rows) {
      for (std::int64_t term = 0; term < terms_; ++term) {
        for (int lane = 0; lane < cursor_.width(); ++lane) {
          sums[lane] +=
              a.first[(term * a.step) + (lane * a_lane_step)] * b.first[(term * b.step) + lane];
        }
      }
    }
  }

  const StripProgram& program_;
  const ProductSweep& sweep_;
  const StripCursor& cursor_;
  std::span<const std::uint8_t> vtcm_;
  std::array<const std::uint8_t*, 2> fallbacks_;
  ProductKernels kernels_ = product_kernels();
  std::int64_t padded_width_;
  std::int64_t terms_;  // of a tap
  NestVector tap_{};
  StripCursor::Values tap_values_{};  // what the tap adds to each function
  bool nears_end_ = false;
  // By row and factor: the address at the first tap, and the guards that fail at some tap.
  std::array<std::array<std::int64_t, 2>, StripCursor::kMaxRows> starts_;
  std::array<std::array<std::int64_t, 2>, StripCursor::kMaxRows> doubtful_guards_{};
  std::array<ProductRow, StripCursor::kMaxRows> rows_;
  alignas(64) std::array<float, kStripPoints + (StripCursor::kMaxRows * kProductBlock)> sums_;
};

void fold_products(const ProductSweep& sweep, const StripCursor& cursor, const std::uint8_t* vtcm,
                   float* result) {
  const auto folded_sum = product_kernels().folded_sum;
  for (int row = 0; row < cursor.rows(); ++row) {
    for (int lane = 0; lane < cursor.width(); ++lane) {
      const auto terms_of = [&](const ProductSweep::Factor& factor) {
        return reinterpret_cast<const float*>(vtcm + (cursor.value(factor.function, row) +
                                                      (lane * cursor.lane_step(factor.function))));
      };
      *result++ = folded_sum(terms_of(sweep.factors[0]), terms_of(sweep.factors[1]),
                             sweep.extents[kOuterAxes]);
    }
  }
}

}  // namespace

std::optional<ProductSweep> find_product_sweep(const VectorProgram& program,
                                               const command::VectorRun& run,
                                               const Dataflow& dataflow) {
  std::optional<ProductSweep> sweep = match_product_steps(program.steps, dataflow);
  if (!sweep || has_no_points(run.extent)) {
    return std::nullopt;
  }
  sweep->lanes = run.lanes;
  sweep->extents = run.extent;
  const auto is_long = [](std::int64_t extent) { return extent > 1; };
  const bool has_inner_lanes = run.lanes == Lanes::inner;
  // StripCursor takes the first outer axis that is longer than 1 for the lanes.
  const auto lane_axis =
      has_inner_lanes ? kOuterAxes : std::ranges::find_if(run.extent, is_long) - run.extent.begin();
  bool fits = has_inner_lanes
                  ? std::ranges::none_of(std::span(run.extent).subspan(kOuterAxes + 1), is_long)
                  : lane_axis < kOuterAxes;
  for (ProductSweep::Factor& factor : sweep->factors) {
    if (!fits) {
      return std::nullopt;
    }
    const command::VectorStep& load = program.steps[factor.load];
    const std::int64_t stride = program.streams[load.a].stride[lane_axis];
    factor.varies_by_lane = stride != 0;
    fits = stride == kFactorBytes || (stride == 0 && !has_inner_lanes);
    each_guard(guards_of(load), [&](int guard) {
      fits = fits && !has_inner_lanes && program.guards[guard].step[lane_axis] == 0;
    });
  }
  if (!sweep->factors[1].varies_by_lane) {
    std::swap(sweep->factors[0], sweep->factors[1]);
  }
  return fits && sweep->factors[1].varies_by_lane ? sweep : std::nullopt;
}

void sum_products(const StripProgram& program, const StripCursor& cursor,
                  std::span<const std::uint8_t> vtcm,
                  const std::array<const std::uint8_t*, 2>& fallbacks, std::uint8_t* result) {
  auto* sums = reinterpret_cast<float*>(result);
  if (program.product->lanes == Lanes::inner) {
    fold_products(*program.product, cursor, vtcm.data(), sums);
  } else {
    RowSums(program, cursor, vtcm, fallbacks).sum_into(sums);
  }
}

}  // namespace vnpu::hw
