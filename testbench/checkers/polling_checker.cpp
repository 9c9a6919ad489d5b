// Firmware that keeps looking for something that will not happen.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "spec/support/quantity.hpp"
#include "testbench/checkers/checker.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// Polling is endless after this many equal reads of a register and this long without a change in
/// the device. An engine at work gets longer, since one command can take that long.
constexpr std::int64_t kPollReads = 1000;
constexpr std::int64_t kPollIdlePs = 50 * kMillisecondPs;
constexpr std::int64_t kPollWorkingPs = 500 * kMillisecondPs;

/// A loop that sleeps between its reads may be an RTOS with nothing to do, so it gets far longer.
constexpr std::int64_t kNapsPs = 60'000 * kMillisecondPs;

/// A loop on memory is seen by sampling the CPU. It keeps coming back to a few states, while code
/// that gets anywhere, if only by counting, has a new one each time.
constexpr std::int64_t kSamplePeriodPs = kMillisecondPs;
constexpr std::size_t kSpinStates = 16;

/// Writes that a waiting loop makes, which bring it no nearer to its end.
bool is_housekeeping(Register id) {
  return id == Register::watchdog_kick || id == Register::interrupt_state ||
         id == Register::perf_control;
}

class PollingChecker : public Checker {
 public:
  using Checker::Checker;

  void start() override { keep_sampling(); }

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (access.info == nullptr || access.info->id == Register::watchdog_remaining_us) {
      return;
    }
    if (!access.is_write) {
      count_read(access);
    } else if (!is_housekeeping(access.info->id)) {
      progress();
    }
  }

  void activity_changed(hw::QueueId queue, Activity activity, std::int64_t /*cycle*/) override {
    engines_.change(queue, activity);
    progress();
  }
  void command_completed(const hw::IssuedCommand& /*command*/, std::int64_t /*cycle*/) override {
    progress();
  }
  void memory_accessed(const hw::MemoryAccess& /*access*/, std::int64_t /*cycle*/) override {
    progress();
  }
  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) override {
    lines_ = lines;
    progress();
  }
  void was_reset(hw::ResetCause cause, std::int64_t /*cycle*/) override {
    // The watchdog of a core that is not in use expires again and again.
    if (cause != hw::ResetCause::watchdog || peek(VNPU_WATCHDOG_CONTROL) != 0) {
      progress();
    }
  }
  void cpu_interrupted() override { progress(); }
  void cpu_slept(hw::WakeSources /*sources*/) override { asleep_ = true; }
  void cpu_woke() override {
    asleep_ = false;
    count_nap();
    keep_sampling();
  }

 private:
  struct Reads {
    std::uint32_t value = 0;
    std::int64_t count = 0;
    bool is_idle_check = false;
  };

  /// What has been seen since the last progress.
  struct Wait {
    std::int64_t since_ps = 0;
    std::map<const RegisterInfo*, Reads> reads;
    std::int64_t spinning_since_ps = 0;
    std::vector<CpuState> states;
    bool reported = false;
  };

  /// A register that has had one value before each of `count` sleeps, since the last progress.
  struct Naps {
    std::int64_t since_ps = 0;
    std::uint32_t value = 0;
    std::int64_t count = 0;
  };

  void progress() {
    wait_.reset();
    naps_.clear();
  }

  /// Sleeps count only on an idle device: a driver may give its work any timeout.
  void count_nap() {
    if (!engines_.idle()) {
      return progress();
    }
    for (const auto& [info, reads] : wait().reads) {
      if (!reads.is_idle_check) {
        ++naps_.try_emplace(info, Naps{probe().now_ps(), reads.value}).first->second.count;
      }
    }
    wait_.reset();
  }

  /// Reads by which a driver with no work learns, each time it wakes, that all is well.
  [[nodiscard]] bool is_idle_check(const hw::RegisterAccess& read) const {
    const Register id = read.info->id;
    return id == Register::system_reset_cause ||
           (id == Register::interrupt_state && read.value == 0) ||
           (id == Register::job_completed &&
            read.value == peek(VNPU_CORE_WINDOW(read.core) + VNPU_JOB_DOORBELL));
  }

  Wait& wait() {
    if (!wait_) {
      wait_ = Wait{.since_ps = probe().now_ps(), .spinning_since_ps = probe().now_ps()};
    }
    return *wait_;
  }

  /// True once for each wait.
  bool has_become_endless(std::int64_t since_ps) {
    const std::int64_t limit_ps = engines_.working() ? kPollWorkingPs : kPollIdlePs;
    return probe().now_ps() - since_ps >= limit_ps && !std::exchange(wait().reported, true);
  }

  void count_read(const hw::RegisterAccess& access) {
    Reads& reads = wait().reads[access.info];
    const auto naps = naps_.find(access.info);
    const bool napped = naps != naps_.end();
    if ((reads.count > 0 && reads.value != access.value) ||
        (napped && naps->second.value != access.value)) {
      return progress();
    }
    reads.value = access.value;
    reads.is_idle_check = reads.count == 0 ? is_idle_check(access) : reads.is_idle_check;
    if (++reads.count >= kPollReads && has_become_endless(wait().since_ps)) {
      report_polling(access, format_count(reads.count) + " times", wait().since_ps);
    } else if (napped && naps->second.count >= kPollReads &&
               probe().now_ps() - naps->second.since_ps >= kNapsPs &&
               has_become_endless(naps->second.since_ps)) {
      report_polling(
          access, fmt::format("at least {} times, with sleeps between,", format_count(kPollReads)),
          naps->second.since_ps);
    }
  }

  void report_polling(const hw::RegisterAccess& access, const std::string& times,
                      std::int64_t since_ps) {
    const std::string fields = fields_phrase(*access.info, access.value, true);
    report(Check::endless_polling,
           {.subject = access.info->name + (fields.empty() ? "" : " (" + fields + ")"),
            .problem = fmt::format("{} has read {:#x} {} since {}, and {}", access.info->name,
                                   access.value, times, time_phrase(since_ps), device_phrase()),
            .fix = fix_for(access) + "; give every wait a timeout",
            .core = access.core});
  }

  [[nodiscard]] const char* device_phrase() const {
    if (engines_.idle()) {
      return "the device is idle";
    }
    return engines_.stuck() ? "the job is deadlocked" : "the engines have got no further";
  }

  [[nodiscard]] std::string fix_for(const hw::RegisterAccess& access) const {
    if (!took_effect(access)) {
      return "turn the block's power and clock on first";
    }
    if (!engines_.idle()) {
      return "reset the core when work does not end";
    }
    if ((lines_.state & VNPU_INTERRUPT_STATE_ERROR_MASK) != 0) {
      return "the work ended with an error: look at interrupt.state.error too";
    }
    const std::uint32_t window = VNPU_CORE_WINDOW(access.core);
    switch (access.info->id) {
      case Register::system_power_status:
        return fmt::format("it follows system.power_request, which is {:#x}",
                           peek(window + VNPU_SYSTEM_POWER_REQUEST));
      case Register::system_clock_status:
        return fmt::format(
            "a clock needs its bit in system.clock_request, which is {:#x}, and in "
            "system.power_status, which is {:#x}",
            peek(window + VNPU_SYSTEM_CLOCK_REQUEST), peek(window + VNPU_SYSTEM_POWER_STATUS));
      case Register::job_completed:
        return fmt::format("job.doorbell is {}: write it the count of all jobs submitted",
                           peek(window + VNPU_JOB_DOORBELL));
      default:
        return "check the bit and the sense of the test, and that the work was started";
    }
  }

  void keep_sampling() {
    if (probe().firmware() == nullptr || asleep_ || std::exchange(sampling_, true)) {
      return;
    }
    probe().call_after(kSamplePeriodPs, [this] {
      sampling_ = false;
      if (!asleep_) {
        sample(probe().firmware()->state());
        keep_sampling();
      }
    });
  }

  void sample(const CpuState& state) {
    if (std::ranges::any_of(wait().reads,
                            [](const auto& entry) { return entry.second.count >= kPollReads; })) {
      return;  // count_read will name the register
    }
    std::vector<CpuState>& states = wait().states;
    if (std::ranges::find(states, state) == states.end()) {
      states.push_back(state);
    }
    if (states.size() > kSpinStates || state.timer_armed) {
      states.clear();
      wait().spinning_since_ps = probe().now_ps();
    } else if (has_become_endless(wait().spinning_since_ps)) {
      report_spin();
    }
  }

  void report_spin() {
    const std::string pending = source_names(lines_.state);
    std::string fix =
        "start the work that it waits for, and make a flag in memory volatile; to end the run, "
        "write the exit register";
    if (lines_.line) {
      fix = "the NPU's line is high: set MEIE in mie and MIE in mstatus, so that the handler runs";
    } else if (!pending.empty()) {
      fix = fmt::format("if it waits for its handler, set {} in interrupt.enable", pending);
    }
    report(Check::endless_polling,
           {fmt::format("interrupt.state ({})", pending.empty() ? "nothing pending" : pending),
            fmt::format("the CPU has gone round the same loop since {} without reading a "
                        "register, and {}",
                        time_phrase(wait().spinning_since_ps), device_phrase()),
            fix, std::nullopt, core_with_source(lines_.state)});
  }

  EngineActivity engines_;
  hw::InterruptLines lines_;
  std::optional<Wait> wait_;  // a sleep ends it too
  std::map<const RegisterInfo*, Naps> naps_;
  bool asleep_ = false;
  bool sampling_ = false;
};

}  // namespace

std::unique_ptr<Checker> make_polling_checker(Checkers& owner) {
  return std::make_unique<PollingChecker>(owner);
}

}  // namespace vnpu::testbench
