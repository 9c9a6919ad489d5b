#include "testbench/session/recording.hpp"

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "testbench/visual/perfetto_trace.hpp"

namespace vnpu::testbench {

Recording::Recording(const SessionOptions& given, hw::Mode mode)
    : trace_path_(given.trace),
      is_wanted_(mode != hw::Mode::functional && (given.timeline || given.trace)) {
  if (given.trace && mode == hw::Mode::functional) {
    throw InputError("--trace needs cycles, and functional mode has none; use --mode timing");
  }
}

TimelineRecorder* Recording::start(const Target& target, int64_t vtcm_bytes) {
  return is_wanted_ ? &recorder_.emplace(target, vtcm_bytes) : nullptr;
}

void Recording::record(const std::function<void()>& simulate) {
  try {
    simulate();
  } catch (const InputError&) {
    throw;  // nothing has run
  } catch (const std::exception&) {
    conclude();
    throw;
  }
  conclude();
}

void Recording::conclude() {
  if (!recorder_) {
    return;
  }
  timeline_ = recorder_->finish();
  recorder_.reset();
  write_trace(*timeline_);
}

void Recording::write_trace(const Timeline& timeline) const {
  if (trace_path_) {
    write_file(*trace_path_, to_perfetto_trace(timeline));
  }
}

}  // namespace vnpu::testbench
