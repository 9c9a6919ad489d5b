// Deadlocks of a job or of the whole platform.

#include <fmt/core.h>

#include <utility>

#include "testbench/checkers/checker.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// Far longer than a signal takes to reach the engine that waits for it.
constexpr std::int64_t kStuckPs = 100 * kMicrosecondPs;

class HangChecker : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    last_change_ps_ = probe().now_ps();
    if (!is_effective_write(access)) {
      return;
    }
    const Register id = access.info->id;
    if (id == Register::job_doorbell || id == Register::dma_control) {
      last_core_ = access.core;
      starter_ = here("last started work");
      started_work_ = true;
    }
  }

  void was_reset(hw::ResetCause cause, std::int64_t /*cycle*/) override {
    if (cause != hw::ResetCause::watchdog || peek(VNPU_WATCHDOG_CONTROL) != 0) {
      started_work_ = false;
    } else if (is_asleep_for_good_ && !engines_.working() &&
               probe().now_ps() - last_change_ps_ > kStuckPs) {
      report_deadlock();  // another core's watchdog would keep the simulation going for ever
    }
  }

  void activity_changed(hw::QueueId queue, Activity activity, std::int64_t /*cycle*/) override {
    engines_.change(queue, activity);
    ++events_;
    last_change_ps_ = probe().now_ps();
    watch_if_stuck();
  }
  void command_completed(const hw::IssuedCommand& /*command*/, std::int64_t /*cycle*/) override {
    ++events_;
  }
  void memory_accessed(const hw::MemoryAccess& /*access*/, std::int64_t /*cycle*/) override {
    ++events_;
  }

  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) override {
    lines_ = lines;
  }
  void cpu_slept(hw::WakeSources sources) override {
    is_asleep_for_good_ = !sources.timer;
    last_change_ps_ = probe().now_ps();
  }
  void cpu_woke() override { is_asleep_for_good_ = false; }

  void finish(Ending ending) override {
    const FirmwareView* firmware = probe().firmware();
    if (ending == Ending::starved) {
      report_deadlock();
    } else if (ending == Ending::given_up ||
               (firmware != nullptr && firmware->has_reported_failure())) {
      confirm_suspicions();
    }
  }

 private:
  void report_deadlock() {
    Mistake mistake = explain_deadlock();
    mistake.time_ps = last_change_ps_;
    mistake.core = stuck_core();
    report(Check::deadlock, std::move(mistake));
  }

  [[nodiscard]] int stuck_core() const {
    for (const hw::EngineStatus& engine : probe().engines()) {
      if (engine.activity != Activity::idle) {
        return engine.queue.core;
      }
    }
    return lines_.state != 0 ? core_with_source(lines_.state) : last_core_;
  }

  void watch_if_stuck() {
    if (!engines_.stuck() || std::exchange(watching_, true)) {
      return;
    }
    probe().call_after(kStuckPs, [this, events = events_, since_ps = probe().now_ps()] {
      watching_ = false;
      if (events != events_) {
        return watch_if_stuck();
      }
      report(Check::job_deadlock,
             {"queue.status (state, awaited)",
              "every engine with work waits, and none can signal:" + engines_phrase(),
              "give each wait a signal that is not queued behind it; the driver should time out "
              "and reset the core",
              since_ps, stuck_core()},
             starter_);
    });
  }

  [[nodiscard]] std::string engines_phrase() const { return busy_engines_phrase(probe(), "    "); }

  [[nodiscard]] Mistake explain_deadlock() const {
    const std::string opening = "the firmware waits with no timer set, and ";
    if (const std::string engines = engines_phrase(); !engines.empty()) {
      return {"queue.status (state)", opening + "the device's work will never end:" + engines,
              "set a timer before sleeping, and reset the core when it expires"};
    }
    if (lines_.state != 0) {
      const std::string pending = source_names(lines_.state);
      return {fmt::format("interrupt.enable ({})", pending),
              opening + pending + " is pending but cannot wake it",
              "enable the source in interrupt.enable, and MEIE in the CPU's mie"};
    }
    return {"interrupt.state (nothing pending)", opening + "the device is idle",
            started_work_ ? "the work has ended, and its interrupt was lost or already handled: "
                            "test for the end with interrupts off (mstatus.MIE), then wfi"
                          : "start the work before waiting for it: no write to job.doorbell or "
                            "dma.control has taken effect since reset"};
  }

  EngineActivity engines_;
  hw::InterruptLines lines_;
  std::int64_t events_ = 0;
  std::int64_t last_change_ps_ = 0;  // the checkers' own timers run on after it
  bool watching_ = false;
  bool is_asleep_for_good_ = false;
  bool started_work_ = false;
  Culprit starter_;
  int last_core_ = 0;  // that was given work
};

}  // namespace

std::unique_ptr<Checker> make_hang_checker(Checkers& owner) {
  return std::make_unique<HangChecker>(owner);
}

}  // namespace vnpu::testbench
