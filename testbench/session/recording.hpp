#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "hw_models/npu/options.hpp"
#include "testbench/session/options.hpp"
#include "testbench/timeline/recorder.hpp"

// The timeline of a simulation, for the HTML report and for --trace.
namespace vnpu::testbench {

class Recording {
 public:
  /// Refuses --trace in a mode that has no timing.
  Recording(const SessionOptions& given, hw::Mode mode);

  /// Null unless an option needs one. `target` must outlive this.
  TimelineRecorder* start(const Target& target, int64_t vtcm_bytes);
  /// Runs a simulation and writes its trace, also if it fails: that shows how far it came.
  void record(const std::function<void()>& simulate);
  /// After `record`.
  std::optional<Timeline> take_timeline() { return std::move(timeline_); }

  // For a timeline that is recorded elsewhere.
  [[nodiscard]] bool is_wanted() const { return is_wanted_; }
  void write_trace(const Timeline& timeline) const;

 private:
  void conclude();

  std::optional<std::string> trace_path_;
  bool is_wanted_;
  std::optional<TimelineRecorder> recorder_;
  std::optional<Timeline> timeline_;
};

}  // namespace vnpu::testbench
