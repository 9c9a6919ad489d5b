#pragma once

#include <functional>
#include <optional>

#include "sc_main/subcommand.hpp"
#include "spec/support/files.hpp"
#include "testbench/timeline/recorder.hpp"
#include "testbench/visual/html_report.hpp"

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
  /// Runs a simulation and writes its trace, also if it fails: that shows how far it came.
  void record(const std::function<void()>& simulate);
  /// After `record`, if there is a simulation.
  void write_page(const auto& report) {
    if (arguments_.has(kHtmlOption)) {
      write_file(arguments_.value(kHtmlOption), testbench::to_html(report, std::move(timeline_)));
    }
  }

 private:
  void write_trace();

  const Arguments& arguments_;
  bool is_timed_;
  std::optional<testbench::TimelineRecorder> recorder_;
  std::optional<testbench::Timeline> timeline_;
};

}  // namespace vnpu::cli
