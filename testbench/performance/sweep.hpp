#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbench/performance/batch.hpp"

// The axes, points and outputs of `vnpu sweep`.

namespace vnpu::testbench {

/// A key of the target, or an option of `vnpu run`, and the values that it takes.
struct SweepAxis {
  std::string key;
  std::vector<std::string> values;
  bool is_target_key = false;
};

/// Parses "KEY=A,B,C". For a key of the target, an item may be FROM..TO, which doubles at each
/// step, or FROM..TO:STEP. Any other key must be one of `option_names`. A value that comes twice
/// counts once. Throws InputError.
SweepAxis parse_sweep_axis(const std::string& text, const std::vector<std::string>& option_names);

/// The figures from one point's report that the sweep's outputs use.
struct SweepFigures {
  int64_t cycles = 0;
  double latency_us = 0;
  std::optional<double> energy_uj;
  std::optional<int64_t> lower_cycles;
  std::optional<int64_t> expected_cycles;
  std::optional<int64_t> upper_cycles;
  double effective_tops = 0;
  double matrix_utilisation = 0;
  int64_t read_bytes = 0;
  int64_t write_bytes = 0;
  bool fits = false;
  int64_t spill_bytes = 0;
  int64_t fill_bytes = 0;
  int64_t peak_vtcm_bytes = 0;
  std::optional<int64_t> spill_free_vtcm_bytes;
  std::string bound_by;
  std::optional<double> position;  // the main axis's value, if it is a key of the target
};

struct SweepPoint {
  std::vector<std::string> values;  // by axis
  std::optional<SweepFigures> figures;
  std::string error;
};

/// Two neighbouring points on the main axis, of which only one spills.
struct SpillCliff {
  const SweepPoint* spilling = nullptr;
  const SweepPoint* fitting = nullptr;
};

class Sweep {
 public:
  /// Makes a point for each combination, with the last axis changing fastest. Throws InputError.
  explicit Sweep(std::vector<SweepAxis> swept);

  void take(const std::vector<CaseOutcome>& outcomes);

  /// "vtcm.size=1MiB ddr.channels=2".
  [[nodiscard]] std::string name_of(const SweepPoint& point, bool with_main_axis = true) const;
  /// Groups the points that differ only on the main axis. Each group is in the order of that axis.
  [[nodiscard]] std::vector<std::vector<const SweepPoint*>> lines() const;
  [[nodiscard]] std::vector<SpillCliff> spill_cliffs() const;
  /// The points that no other beats in latency or energy without losing in the other; fastest
  /// first.
  [[nodiscard]] std::vector<const SweepPoint*> pareto_front() const;

  std::vector<SweepAxis> axes;
  size_t main_axis = 0;  // the size of VTCM if that is varied, or else the first
  std::vector<SweepPoint> points;
};

std::string to_text(const Sweep& sweep);
std::string to_csv(const Sweep& sweep);
std::string to_html(const Sweep& sweep, const std::string& title);

}  // namespace vnpu::testbench
