// A core's watchdog that expires.

#include <fmt/core.h>

#include <utility>

#include "testbench/checkers/checker.hpp"

namespace vnpu::testbench {
namespace {

constexpr int kWatchdogLoopResets = 3;

class WatchdogChecker : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (is_effective_write(access)) {
      is_used_ = is_used_ || access.info->id == Register::system_power_request;
      if (access.info->id == Register::watchdog_kick ||
          access.info->id == Register::watchdog_control) {
        kick_ps_ = probe().now_ps();
      }
    }
  }

  void cpu_slept(hw::WakeSources /*sources*/) override { asleep_ = true; }
  void cpu_woke() override { asleep_ = false; }

  void was_reset(hw::ResetCause cause, std::int64_t /*cycle*/) override {
    if (cause != hw::ResetCause::watchdog) {
      return;
    }
    ++resets_;
    // Only the first core's watchdog resets the CPU too.
    if (is_used_ || core() == 0) {
      report_reset();
    } else if (resets_ == 1) {
      report(Check::idle_watchdog,
             {"watchdog.control (enabled)",
              fmt::format(
                  "the watchdog of core {} has reset that core, which the firmware does not use",
                  core()),
              "that does no harm; to stop it, write 0 to watchdog.control on every core"},
             {});
    }
    kick_ps_.reset();
  }

 private:
  void report_reset() {
    const std::string device = core() == 0 ? "the device" : fmt::format("core {}", core());
    const std::string last_kick =
        kick_ps_ ? "was last kicked at " + time_phrase(*kick_ps_) : "was never kicked";
    const bool is_loop = resets_ >= kWatchdogLoopResets;
    report(is_loop ? Check::watchdog_loop : Check::watchdog_reset,
           {"watchdog.control (enabled)",
            is_loop ? fmt::format("the watchdog has reset {} {} times; this time it {}", device,
                                  resets_, last_kick)
                    : fmt::format("the watchdog reset {}: it runs from boot, and {}", device,
                                  last_kick),
            "write 0 to watchdog.control first thing, or write watchdog.kick within each "
            "watchdog.timeout_us"},
           here(asleep_ ? "was asleep" : "was running"));
    is_used_ = false;
  }

  std::optional<std::int64_t> kick_ps_;
  int resets_ = 0;
  bool is_used_ = false;  // its power was switched since its last expiry
  bool asleep_ = false;
};

}  // namespace

std::unique_ptr<Checker> make_watchdog_checker(Checkers& owner, int core) {
  return std::make_unique<WatchdogChecker>(owner, core);
}

}  // namespace vnpu::testbench
