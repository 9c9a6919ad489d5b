#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbench/performance/run_figures.hpp"

namespace vnpu::testbench {

struct ChangeReason {
  std::string cause;  // fusion, added, removed, spills, bytes, macs, matrix, padding, vector,
                      // stalls, overlap or transfers
  std::string text;   // with the numbers
};

/// The layers of two runs that compute the same ONNX nodes: one of each, unless fusion changed.
struct LayerChange {
  std::vector<std::string> names_before;
  std::vector<std::string> names_after;
  WorkFigures before;
  WorkFigures after;
  std::vector<ChangeReason> reasons;

  [[nodiscard]] int64_t cycles() const { return after.cycles - before.cycles; }
  /// The names that it has now, or else those that it had.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string why() const;
};

struct SettingChange {
  std::string key;
  std::optional<std::string> before;
  std::optional<std::string> after;
};

struct RunDifference {
  RunFigures before;  // both without their layers
  RunFigures after;
  std::vector<SettingChange> settings;
  /// All that changed in any way, those that moved most first. Their cycles add up to the whole's.
  std::vector<LayerChange> layers;
};

RunDifference compare_runs(RunFigures before, RunFigures after);

/// "+3.1%", or "new" for a rise from nothing.
std::string format_change(double before, double after);

/// The text has at most `most_layers`; the JSON has all.
std::string to_text(const RunDifference& difference, size_t most_layers);
std::string to_json(const RunDifference& difference);

}  // namespace vnpu::testbench
