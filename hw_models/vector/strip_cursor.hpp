// Cuts the nest of a vector command into strips for the host.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "hw_models/vector/strip_program.hpp"

namespace vnpu::hw {

/// Walks a nest strip by strip. A strip is `rows` rows of `width` points; along a row, each of
/// the program's functions changes by a fixed step.
class StripCursor {
 public:
  static constexpr int kMaxRows = kStripPoints / kReductionLanes;

  /// One number for each function.
  using Values = std::array<std::int64_t, kVectorStreams + kVectorGuards + kNestAxes>;

  /// Every outer extent must be at least 1.
  StripCursor(const StripProgram& program, const command::VectorRun& run);

  /// Before the first strip: leaves only one of `parts` consecutive runs of whole strips.
  void keep_part(int part, int parts);

  /// Moves to the next strip of outer points; the first call, to the first. False at the end.
  bool next_strip();

  /// These visit the inner points in nest order. They return false outside the sweep.
  bool enter_sweep();
  bool next_in_sweep();

  int rows() const { return rows_; }
  int width() const { return width_; }
  int points() const { return rows_ * width_; }

  /// With inner lanes: the greatest width within a sweep.
  int sweep_width() const { return inner_.full_width; }

  /// At the row's first point.
  std::int64_t value(int function, int row) const {
    return row_values_[row][function] + inner_.values[function];
  }
  std::int64_t lane_step(int function) const { return (*lane_steps_)[function]; }

  /// The distance from each row to the next, if it is the same for all.
  std::optional<std::int64_t> row_step(int function) const;

  /// The points of a row where all guards in a bit set hold; from 0 to 0 if there are none.
  NestInterval guarded_points(std::int64_t guards, int row) const;

 private:
  struct Axis {
    std::int64_t extent = 1;
    Values steps{};
    std::int64_t position = 0;
  };

  /// Counts through rows. A lane axis longer than `widest` is cut into pieces. They count fastest
  /// if each fills a strip, and otherwise slowest, so that the rows of a strip are of one piece.
  struct Odometer {
    Axis lanes;
    std::vector<Axis> axes;
    Values values{};
    int full_width = 1;
    std::size_t piece_axis = 0;

    void set_lanes(const Axis& axis, int functions, int widest);
    int width() const;
    /// False after the last row, when it is back at the first.
    bool advance(int functions);
  };

  Axis axis_of(int number, const command::VectorRun& run) const;
  void set_outer_axes(const command::VectorRun& run);
  void set_inner_axes(const command::VectorRun& run);
  int rows_per_strip() const;
  void take_lanes_from(const Odometer& odometer);

  const StripProgram& program_;
  int functions_;
  bool has_inner_points_;
  Odometer outer_;
  Odometer inner_;
  std::int64_t next_row_ = 0;
  std::int64_t end_row_ = 1;
  std::int64_t rows_per_piece_ = 1;  // all of them, unless the pieces count slowest
  int rows_ = 0;
  int width_ = 0;
  const Values* lane_steps_ = nullptr;
  std::array<Values, kMaxRows> row_values_;
};

}  // namespace vnpu::hw
