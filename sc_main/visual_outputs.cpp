#include "sc_main/visual_outputs.hpp"

#include "spec/support/error.hpp"
#include "testbench/visual/perfetto_trace.hpp"

namespace vnpu::cli {

VisualOutputs::VisualOutputs(const Arguments& arguments, hw::Mode mode)
    : arguments_(arguments), is_timed_(mode != hw::Mode::functional) {
  if (arguments.has(kTraceOption) && !is_timed_) {
    throw InputError("--trace needs cycles, and functional mode has none; use --mode timing");
  }
}

testbench::TimelineRecorder* VisualOutputs::start_recording(const Target& target,
                                                            int64_t vtcm_bytes) {
  const bool wanted = is_timed_ && (arguments_.has(kHtmlOption) || arguments_.has(kTraceOption));
  return wanted ? &recorder_.emplace(target, vtcm_bytes) : nullptr;
}

void VisualOutputs::record(const std::function<void()>& simulate) {
  try {
    simulate();
  } catch (const InputError&) {
    throw;  // nothing has run
  } catch (const std::exception&) {
    write_trace();
    throw;
  }
  write_trace();
}

void VisualOutputs::write_trace() {
  if (!recorder_) {
    return;
  }
  timeline_ = recorder_->finish();
  recorder_.reset();
  if (arguments_.has(kTraceOption)) {
    write_file(arguments_.value(kTraceOption), to_perfetto_trace(*timeline_));
  }
}

}  // namespace vnpu::cli
