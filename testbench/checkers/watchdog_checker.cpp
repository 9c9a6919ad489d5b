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
        kicked_through_ = access.info->offset;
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
    const Culprit victim = here(asleep_ ? "was asleep" : "was running");
    const Culprit kicker{kick_ps_ ? setting(core(), kicked_through_).writer.cpu : std::nullopt,
                         "last kicked the watchdog"};
    const Culprit starter{setting(core(), VNPU_SYSTEM_POWER_REQUEST).writer.cpu,
                          "powered the core but left its watchdog running"};
    // Firmware that does kick is to blame where it has stopped kicking.
    const bool has_forgotten = is_used_ && !kick_ps_;
    report(is_loop ? Check::watchdog_loop : Check::watchdog_reset,
           {.subject = "watchdog.control (enabled)",
            .problem = is_loop ? fmt::format("the watchdog has reset {} {} times; this time it {}",
                                             device, resets_, last_kick)
                               : fmt::format("the watchdog reset {}: it runs from boot, and {}",
                                             device, last_kick),
            .fix = "write 0 to watchdog.control first thing, or write watchdog.kick within each "
                   "watchdog.timeout_us",
            .also = has_forgotten ? victim : kicker},
           has_forgotten ? starter : victim);
    is_used_ = false;
  }

  std::optional<std::int64_t> kick_ps_;
  std::uint32_t kicked_through_ = 0;  // the register
  int resets_ = 0;
  bool is_used_ = false;  // its power was switched since its last expiry
  bool asleep_ = false;
};

}  // namespace

std::unique_ptr<Checker> make_watchdog_checker(Checkers& owner, int core) {
  return std::make_unique<WatchdogChecker>(owner, core);
}

}  // namespace vnpu::testbench
