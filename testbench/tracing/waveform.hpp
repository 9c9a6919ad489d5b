#pragma once

#include <array>
#include <string>
#include <vector>

#include "testbench/probe/probe.hpp"

// The waveforms behind --vcd.

namespace vnpu::testbench {

/// A value change dump (IEEE 1364) of the interrupts, each engine's state, each core's power,
/// clocks, reset and doorbell, and whether a job runs and the CPU sleeps. Not sc_trace, which would
/// need a signal for each and sample every one at every time step.
class Waveform : public Instrument {
 public:
  explicit Waveform(TextSink sink);

  void start() override;
  void finish(Ending ending) override;

  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t cycle) override;
  void activity_changed(hw::QueueId queue, Activity activity, std::int64_t cycle) override;
  void job_started(std::int64_t cycle) override;
  void job_finished(const vnpu_completion& record, std::int64_t cycle) override;
  void was_reset(hw::ResetCause cause, std::int64_t cycle) override;
  void system_changed(const hw::SystemStatus& status, std::int64_t cycle) override;
  void register_accessed(const hw::RegisterAccess& access, std::int64_t cycle) override;
  void cpu_slept(hw::WakeSources sources) override;
  void cpu_woke() override;

 private:
  using Signal = std::size_t;  // into wires_

  struct Wire {
    int bits = 1;
    std::uint32_t value = 0;
  };

  struct Source {
    std::uint32_t mask = 0;
    Signal state = 0;
    Signal enable = 0;
  };

  struct EngineSignals {
    Signal state = 0;
    Signal busy = 0;
  };

  struct Bit {
    std::uint32_t mask = 0;
    Signal signal = 0;
  };

  struct CoreSignals {
    std::vector<Bit> power;
    std::vector<Bit> clocks;
    Signal resetting = 0;
    Signal doorbell = 0;
    Signal completed = 0;
  };

  void declare_core(int core);
  void recount_jobs();
  void sample_rings();
  Signal declare(const std::string& name, int bits = 1);
  void declare_signals();
  void set(Signal signal, std::uint32_t value);
  void write_value(Signal signal);
  void write_time();

  TextSink sink_;
  std::vector<Wire> wires_;
  std::int64_t written_ps_ = 0;
  int running_jobs_ = 0;
  Signal job_ = 0;
  Signal asleep_ = 0;
  Signal line_ = 0;
  Signal resets_ = 0;
  std::vector<CoreSignals> cores_;
  std::vector<Source> sources_;
  std::array<EngineSignals, hw::kDeviceQueues> engines_{};
};

}  // namespace vnpu::testbench
