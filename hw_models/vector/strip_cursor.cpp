#include "hw_models/vector/strip_cursor.hpp"

#include <algorithm>
#include <bit>

namespace vnpu::hw {
namespace {

/// Below this, another outer axis makes better rows than axis 0, even with longer strides.
constexpr std::int64_t kShortestGoodRow = 16;
/// Leaves room in a strip for the eight rows that share the loads of a product.
constexpr int kShortRow = kStripPoints / 8;

}  // namespace

void StripCursor::Odometer::set_lanes(const Axis& axis, int functions, int widest) {
  lanes = axis;
  full_width = static_cast<int>(std::min<std::int64_t>(axis.extent, widest));
  if (axis.extent > widest) {
    Axis pieces{.extent = ceil_div(axis.extent, widest)};
    for (int function = 0; function < functions; ++function) {
      pieces.steps[function] = axis.steps[function] * widest;
    }
    piece_axis = widest == kStripPoints ? 0 : axes.size();
    axes.insert(axes.begin() + static_cast<std::ptrdiff_t>(piece_axis), pieces);
  }
}

int StripCursor::Odometer::width() const {
  const std::int64_t start = lanes.extent > full_width ? axes[piece_axis].position * full_width : 0;
  return static_cast<int>(std::min<std::int64_t>(lanes.extent - start, full_width));
}

bool StripCursor::Odometer::advance(int functions) {
  for (Axis& axis : axes) {
    const bool wraps = axis.position + 1 == axis.extent;
    const std::int64_t distance = wraps ? -axis.position : 1;
    axis.position += distance;
    for (int function = 0; function < functions; ++function) {
      values[function] += distance * axis.steps[function];
    }
    if (!wraps) {
      return true;
    }
  }
  return false;
}

StripCursor::StripCursor(const StripProgram& program, const command::VectorRun& run)
    : program_(program),
      functions_(static_cast<int>(program.functions.size())),
      has_inner_points_(!has_no_points(run.extent)) {
  for (int function = 0; function < functions_; ++function) {
    outer_.values[function] = program.functions[function].origin;
  }
  set_outer_axes(run);
  if (has_inner_points_) {
    set_inner_axes(run);
  }
  for (const Axis& axis : outer_.axes) {
    end_row_ *= axis.extent;
  }
  const bool pieces_count_slowest =
      outer_.lanes.extent > outer_.full_width && outer_.full_width < kStripPoints;
  rows_per_piece_ = pieces_count_slowest ? end_row_ / outer_.axes.back().extent : end_row_;
}

int StripCursor::rows_per_strip() const {
  return std::min(kStripPoints / (outer_.full_width * inner_.full_width), kMaxRows);
}

void StripCursor::keep_part(int part, int parts) {
  const std::int64_t strips_per_piece = ceil_div(rows_per_piece_, rows_per_strip());
  const std::int64_t strips = end_row_ / rows_per_piece_ * strips_per_piece;
  const auto first_row_of = [&](int number) {
    const std::int64_t strip = strips * number / parts;
    return (strip / strips_per_piece * rows_per_piece_) +
           (strip % strips_per_piece * rows_per_strip());
  };
  next_row_ = first_row_of(part);
  end_row_ = first_row_of(part + 1);
  std::int64_t row = next_row_;
  for (Axis& axis : outer_.axes) {
    axis.position = row % axis.extent;
    row /= axis.extent;
    for (int function = 0; function < functions_; ++function) {
      outer_.values[function] += axis.position * axis.steps[function];
    }
  }
}

StripCursor::Axis StripCursor::axis_of(int number, const command::VectorRun& run) const {
  Axis axis{.extent = run.extent[number]};
  for (int function = 0; function < functions_; ++function) {
    axis.steps[function] = program_.functions[function].step[number];
  }
  return axis;
}

// Outer points are independent, so their axes can be joined and taken in any order.
void StripCursor::set_outer_axes(const command::VectorRun& run) {
  std::vector<Axis>& axes = outer_.axes;
  for (int number = 0; number < kOuterAxes; ++number) {
    if (run.extent[number] == 1) {
      continue;
    }
    const Axis axis = axis_of(number, run);
    bool continues_last = !axes.empty();
    for (int function = 0; continues_last && function < functions_; ++function) {
      continues_last = axis.steps[function] == axes.back().steps[function] * axes.back().extent;
    }
    if (continues_last) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  if (program_.lanes == Lanes::outer && !axes.empty()) {
    const auto chosen = axes[0].extent >= kShortestGoodRow ||
                                (program_.product && program_.product->lanes == Lanes::outer)
                            ? axes.begin()
                            : std::ranges::max_element(axes, {}, &Axis::extent);
    const Axis lanes = *chosen;
    axes.erase(chosen);
    const bool wants_short_rows = program_.product && program_.product->wants_short_rows();
    outer_.set_lanes(lanes, functions_, wants_short_rows ? kShortRow : kStripPoints);
  }
}

void StripCursor::set_inner_axes(const command::VectorRun& run) {
  const bool has_lanes = program_.lanes == Lanes::inner;
  for (int number = kOuterAxes + (has_lanes ? 1 : 0); number < kNestAxes; ++number) {
    if (run.extent[number] > 1) {
      inner_.axes.push_back(axis_of(number, run));
    }
  }
  if (has_lanes) {
    inner_.set_lanes(axis_of(kOuterAxes, run), functions_, kStripPoints);
  }
}

void StripCursor::take_lanes_from(const Odometer& odometer) {
  lane_steps_ = &odometer.lanes.steps;
  width_ = odometer.width();
}

bool StripCursor::next_strip() {
  take_lanes_from(outer_);
  const std::int64_t end =
      std::min({next_row_ + rows_per_strip(), round_up(next_row_ + 1, rows_per_piece_), end_row_});
  for (rows_ = 0; next_row_ < end; ++rows_, ++next_row_) {
    std::copy_n(outer_.values.begin(), functions_, row_values_[rows_].begin());
    outer_.advance(functions_);
  }
  return rows_ > 0;
}

bool StripCursor::enter_sweep() {
  if (has_inner_points_ && program_.lanes == Lanes::inner) {
    take_lanes_from(inner_);
  }
  return has_inner_points_;
}

bool StripCursor::next_in_sweep() {
  const bool continues = inner_.advance(functions_);
  if (program_.lanes == Lanes::inner) {
    take_lanes_from(continues ? inner_ : outer_);
  }
  return continues;
}

std::optional<std::int64_t> StripCursor::row_step(int function) const {
  const std::int64_t step = rows_ > 1 ? row_values_[1][function] - row_values_[0][function] : 0;
  for (int row = 2; row < rows_; ++row) {
    if (row_values_[row][function] - row_values_[row - 1][function] != step) {
      return std::nullopt;
    }
  }
  return step;
}

NestInterval StripCursor::guarded_points(std::int64_t guards, int row) const {
  NestInterval points{0, width_};
  for (auto left = static_cast<std::uint64_t>(guards); left != 0; left &= left - 1) {
    const StripGuard& guard = program_.guards[std::countr_zero(left)];
    points = where_guard_holds(points, value(guard.function, row), lane_step(guard.function),
                               guard.limit);
  }
  return points.empty() ? NestInterval{} : points;
}

}  // namespace vnpu::hw
