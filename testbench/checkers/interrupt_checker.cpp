// Interrupts that come without end, and those that never reach the CPU.

#include <fmt/core.h>

#include "testbench/checkers/checker.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// Entries of the handler, with no source cleared between them, that make a storm.
constexpr int kStormEntries = 100;

/// A source may be masked on purpose during a short sleep. This much sleep, added up while the
/// source stays pending and the device has nothing more to do, is suspect. It is no proof, since
/// a polled driver sleeps just so.
constexpr std::int64_t kMaskedSleepPs = 100 * kMicrosecondPs;

class InterruptChecker : public Checker {
 public:
  using Checker::Checker;

  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) override {
    account_for_sleep();
    const bool cleared = (lines_.state & lines_.enable & ~(lines.state & lines.enable)) != 0;
    if (cleared) {
      entries_ = 0;
      state_write_.reset();
    }
    if (lines.state != lines_.state) {
      masked_sleep_ps_ = 0;
    }
    lines_ = lines;
  }

  void activity_changed(hw::QueueId queue, Activity activity, std::int64_t /*cycle*/) override {
    account_for_sleep();
    engines_.change(queue, activity);
  }

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (entries_ > 0 && access.is_write && access.offset == VNPU_INTERRUPT_STATE) {
      state_write_ = {.value = access.value, .culprit = here("wrote interrupt.state")};
    } else if (entries_ > 0) {
      last_access_ = here("last accessed the device");
    }
  }

  void cpu_interrupted() override {
    if (++entries_ == 1) {
      last_access_ = here("was interrupted");
    } else if (entries_ == kStormEntries) {
      report_storm();
    }
  }

  void cpu_slept(hw::WakeSources sources) override {
    sleep_ = sources;
    sleeper_ = here("went to sleep");
    accounted_ps_ = probe().now_ps();
    has_awaited_line_ |= sources.external;
  }

  void cpu_woke() override {
    account_for_sleep();
    sleep_.reset();
  }

  void finish(Ending ending) override {
    account_for_sleep();
    if (ending == Ending::starved && sleeps_through_interrupt() &&
        masked_sleep_ps_ < kMaskedSleepPs) {
      report_masked();
    }
  }

 private:
  struct StateWrite {
    std::uint32_t value = 0;
    Culprit culprit;
  };

  [[nodiscard]] bool sleeps_through_interrupt() const {
    if (!sleep_ || lines_.state == 0 || !engines_.idle()) {
      return false;
    }
    if (sleep_->timer && knowledge().sees_loads() && !knowledge().has_unknown_work()) {
      return false;
    }
    // Firmware that knows how to wait for the line, and now sleeps on the timer alone, is in a
    // delay.
    const bool is_delay = !sleep_->external && sleep_->timer && has_awaited_line_;
    return !is_delay && (!lines_.line || !sleep_->external);
  }

  /// Call before anything changes that sleeps_through_interrupt depends on.
  void account_for_sleep() {
    if (!sleep_) {
      return;
    }
    const std::int64_t now_ps = probe().now_ps();
    if (sleeps_through_interrupt() && masked_sleep_ps_ < kMaskedSleepPs) {
      masked_since_ps_ = masked_sleep_ps_ == 0 ? accounted_ps_ : masked_since_ps_;
      masked_sleep_ps_ += now_ps - accounted_ps_;
      if (masked_sleep_ps_ >= kMaskedSleepPs) {
        report_masked();
      }
    }
    accounted_ps_ = now_ps;
  }

  void report_masked() {
    const std::string pending = source_names(lines_.state);
    std::string fix = lines_.line ? "" : fmt::format("set {} in interrupt.enable", pending);
    if (!sleep_->external) {
      fix += fix.empty() ? "set MEIE in the CPU's mie" : ", and MEIE in the CPU's mie,";
    }
    suspect(
        Check::masked_interrupt,
        {fmt::format("interrupt.{} ({})", lines_.line ? "state" : "enable", pending),
         fmt::format("the CPU sleeps while {} is pending in interrupt.state, but {}", pending,
                     lines_.line ? "the CPU has the NPU's line masked"
                                 : fmt::format("masked: interrupt.enable is {:#x}", lines_.enable)),
         fix + " before sleeping", masked_since_ps_, core_with_source(lines_.state)},
        sleeper_);
  }

  void report_storm() {
    const std::uint32_t stuck = lines_.state & lines_.enable;
    const std::string handler =
        state_write_ ? fmt::format("it writes {:#x} to interrupt.state, which leaves that set",
                                   state_write_->value)
                     : "it never writes interrupt.state";
    report(Check::interrupt_storm,
           {fmt::format("interrupt.state ({})", source_names(stuck)),
            fmt::format("the handler was entered {} times in a row for {}: {}", kStormEntries,
                        source_names(stuck), handler),
            fmt::format("write {:#x} to interrupt.state in the handler: a 1 clears a source, and "
                        "a 0 or a read does not",
                        stuck),
            std::nullopt, core_with_source(stuck)},
           state_write_ ? state_write_->culprit : last_access_);
  }

  hw::InterruptLines lines_;
  EngineActivity engines_;

  std::int64_t entries_ = 0;
  std::optional<StateWrite> state_write_;
  Culprit last_access_;

  std::optional<hw::WakeSources> sleep_;
  Culprit sleeper_;
  bool has_awaited_line_ = false;
  std::int64_t accounted_ps_ = 0;
  std::int64_t masked_since_ps_ = 0;
  std::int64_t masked_sleep_ps_ = 0;
};

}  // namespace

std::unique_ptr<Checker> make_interrupt_checker(Checkers& owner) {
  return std::make_unique<InterruptChecker>(owner);
}

}  // namespace vnpu::testbench
