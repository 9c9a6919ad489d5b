#pragma once

#include <optional>

#include "sc_main/subcommand.hpp"
#include "testbench/report/report.hpp"
#include "testbench/timeline/recorder.hpp"

namespace vnpu::cli {

inline constexpr Option kHtmlOption{.names = "--html",
                                    .value = "FILE",
                                    .help = "write the report as one page, with plots",
                                    .is_output_file = true};

inline constexpr Option kTraceOption{.names = "--trace",
                                     .value = "FILE",
                                     .help = "write a trace of the engines for Perfetto",
                                     .is_output_file = true};

/// Writes --html and --trace, and records the timeline that they show.
class VisualOutputs {
 public:
  /// `arguments` must outlive it. Refuses --trace in a mode that has no timing.
  explicit VisualOutputs(const Arguments& arguments, hw::Mode mode = hw::Mode::full);

  /// Null unless an output needs one. `target` must outlive this.
  testbench::TimelineRecorder* start_recording(const Target& target, int64_t vtcm_bytes);
  /// Also after a run that failed, whose trace shows how far it came.
  void write_trace();
  /// After write_trace, if anything was recorded.
  void write_page(const testbench::Report& report);

 private:
  const Arguments& arguments_;
  bool is_timed_;
  std::optional<testbench::TimelineRecorder> recorder_;
  std::optional<testbench::Timeline> timeline_;
};

}  // namespace vnpu::cli
