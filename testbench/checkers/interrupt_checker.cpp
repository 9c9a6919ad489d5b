// Interrupts that come without end, and those that never reach the CPU.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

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

/// A driver that polls between sleeps is taken to sleep for no longer than this.
constexpr std::int64_t kLongestNapPs = 2 * kMillisecondPs;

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
    if (took_effect(access)) {
      const Register id = access.info->id;
      if (id == Register::job_completed || id == Register::job_status ||
          id == Register::dma_status) {
        has_polled_ = true;
      } else if (access.is_write && (id == Register::job_doorbell || starts_channel(access))) {
        has_polled_ = false;
        used_sources_ |= id == Register::job_doorbell ? VNPU_INTERRUPT_STATE_JOB_DONE_MASK
                                                      : VNPU_INTERRUPT_STATE_DMA_DONE_MASK;
      }
    }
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
    overslept_ps_ = 0;
    has_awaited_line_ |= sources.external;
  }

  void cpu_woke() override {
    account_for_sleep();
    if (sleep_ && sleep_->external && has_missed_interrupt()) {
      report_masked(true);
    }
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
    overslept_ps_ += sleeps_through_interrupt() ? now_ps - accounted_ps_ : 0;
    if (sleeps_through_interrupt() && masked_sleep_ps_ < kMaskedSleepPs) {
      masked_since_ps_ = masked_sleep_ps_ == 0 ? accounted_ps_ : masked_since_ps_;
      masked_sleep_ps_ += now_ps - accounted_ps_;
      if (masked_sleep_ps_ >= kMaskedSleepPs) {
        report_masked();
      }
    }
    accounted_ps_ = now_ps;
  }

  /// Whether the source of work that the firmware awaits was enabled, and then masked in passing:
  /// by a reset, or by a write that enabled another.
  [[nodiscard]] bool has_lost_enable() const {
    const int core = core_with_source(lines_.state);
    const Setting last = setting(core, VNPU_INTERRUPT_ENABLE);
    const bool enabled_another = (last.value & ~last.before) != 0;
    const std::uint32_t lost = (last.value | (enabled_another ? last.before : 0)) &
                               ~peek(VNPU_CORE_WINDOW(core) + VNPU_INTERRUPT_ENABLE);
    return std::ranges::any_of(knowledge().live(), [&](const auto& work) {
      return work->core == core && (work->sources & work->done_source() & lost) != 0 &&
             knowledge().is_in_flight(*work);
    });
  }

  /// Whether the timer has ended a sleep that the NPU's interrupt was evidently meant to end.
  [[nodiscard]] bool has_missed_interrupt() const {
    constexpr std::uint32_t kEnds =
        VNPU_INTERRUPT_STATE_JOB_DONE_MASK | VNPU_INTERRUPT_STATE_DMA_DONE_MASK;
    const bool is_long = overslept_ps_ > kLongestNapPs;
    const bool is_blind = overslept_ps_ > kMaskedSleepPs && !has_polled_;
    const bool enables_wrong_end = (lines_.enable & kEnds & ~used_sources_) != 0 &&
                                   (lines_.enable & used_sources_) == 0 && knowledge().sees_loads();
    return ((is_long || is_blind) && has_lost_enable()) ||
           (is_long && is_blind && enables_wrong_end);
  }

  void report_masked(bool is_certain = false) {
    const std::string pending = source_names(lines_.state);
    std::string fix = lines_.line ? "" : fmt::format("set {} in interrupt.enable", pending);
    if (!sleep_->external) {
      fix += fix.empty() ? "set MEIE in the CPU's mie" : ", and MEIE in the CPU's mie,";
    }
    const int core = core_with_source(lines_.state);
    const Culprit masker = lines_.line ? Culprit{} : setter_of(core, VNPU_INTERRUPT_ENABLE);
    const bool blames_mask = has_lost_enable();
    Mistake mistake{
        fmt::format("interrupt.{} ({})", lines_.line ? "state" : "enable", pending),
        fmt::format("the CPU sleeps while {} is pending in interrupt.state, but {}", pending,
                    lines_.line ? "the CPU has the NPU's line masked"
                                : fmt::format("masked: interrupt.enable is {:#x}", lines_.enable)),
        fix + " before sleeping",
        masked_since_ps_,
        core,
        blames_mask ? sleeper_ : masker};
    const Culprit& culprit = blames_mask ? masker : sleeper_;
    if (is_certain) {
      report(Check::masked_interrupt, std::move(mistake), culprit);
    } else {
      suspect(Check::masked_interrupt, std::move(mistake), culprit);
    }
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
  std::uint32_t used_sources_ = 0;  // of the kinds of work that it has ever started
  bool has_polled_ = false;         // since it last started work
  std::int64_t overslept_ps_ = 0;   // in this sleep
  std::int64_t accounted_ps_ = 0;
  std::int64_t masked_since_ps_ = 0;
  std::int64_t masked_sleep_ps_ = 0;
};

}  // namespace

std::unique_ptr<Checker> make_interrupt_checker(Checkers& owner) {
  return std::make_unique<InterruptChecker>(owner);
}

}  // namespace vnpu::testbench
