#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "testbench/checkers/checkers.hpp"
#include "testbench/checkers/driver_state.hpp"
#include "testbench/probe/core_registers.hpp"
#include "testbench/probe/phrases.hpp"

// The base class and helpers that the checkers share. Not for users of the library.

namespace vnpu::testbench {

inline bool is_effective_write(const hw::RegisterAccess& access) {
  return access.is_write && took_effect(access);
}

/// `write` must be one that took effect.
inline bool starts_channel(const hw::RegisterAccess& write) {
  return write.info->id == Register::dma_control &&
         (write.value & VNPU_DMA_CONTROL_START_MASK) != 0;
}

/// The bits of interrupt.state. `write` must be one that took effect.
inline std::uint32_t sources_cleared_by(const hw::RegisterAccess& write) {
  if (write.info->id == Register::interrupt_test) {
    return write.value >> VNPU_INTERRUPT_TEST_CLEAR_JOB_DONE_SHIFT;
  }
  return write.info->id == Register::interrupt_state ? write.value & write.info->writable_mask()
                                                     : 0;
}

class Checker : public Instrument {
 public:
  explicit Checker(Checkers& owner, std::optional<int> core = {}) : owner_(owner), core_(core) {}

  [[nodiscard]] std::optional<int> watched_core() const override { return core_; }

 protected:
  struct Mistake {
    std::string subject;
    std::string problem;
    std::string fix;
    std::optional<std::int64_t> time_ps;  // when it began, if that was before it became certain
    std::optional<int> core{};            // if the checker watches all cores
    Culprit also{};
    bool is_in_memory = false;
  };

  [[nodiscard]] Culprit here(const char* deed = nullptr) const;
  /// Without a FirmwareView it is empty.
  [[nodiscard]] Culprit culprit_at(hw::CodeSite site, const char* deed) const;
  /// Returns false if the check is waived. With an empty `culprit`, `also` is blamed.
  bool report(Check check, Mistake mistake, const Culprit& culprit);
  bool report(Check check, Mistake mistake) { return report(check, std::move(mistake), here()); }
  /// For what correct firmware may do too. It is reported only if the run then goes wrong.
  void suspect(Check check, Mistake mistake, const Culprit& culprit);
  void confirm_suspicions();
  [[nodiscard]] bool is_waived(Check check) const {
    return owner_.policy_.of(check) == Severity::waived;
  }

  [[nodiscard]] DriverState& driver() const { return *owner_.driver_; }
  [[nodiscard]] Knowledge& knowledge() const { return driver().knowledge; }
  [[nodiscard]] int core() const { return core_.value_or(0); }
  [[nodiscard]] int cores() const { return static_cast<int>(peek(VNPU_ID_CORES)); }
  /// For a checker of all cores: the first that has one of these set in interrupt.state, or 0.
  [[nodiscard]] int core_with_source(std::uint32_t sources) const;

  /// Reads a register of a block that is always on, without side effects.
  [[nodiscard]] std::uint32_t peek(std::uint32_t offset) const {
    return peek_core(probe(), core(), offset);
  }
  /// An address, from its low register and the high one after it.
  [[nodiscard]] std::uint64_t peek_pair(std::uint32_t low) const {
    return peek_address(probe(), core(), low);
  }

  /// Empty if the firmware has not written the register, or setting_follower.cpp leaves it out.
  [[nodiscard]] Setting setting(int core, std::uint32_t offset) const;
  /// What gave the register its value: the last write, or the reset that has undone that.
  [[nodiscard]] Culprit setter_of(int core, std::uint32_t offset) const;

  /// Whether the ring has a valid size, but is too small for this value of job.doorbell.
  [[nodiscard]] bool overfills_ring(std::uint32_t doorbell) const;
  /// The register through which a DMA chain was started.
  static std::string start_register(hw::QueueId queue, bool direct);

 private:
  [[nodiscard]] std::pair<Checkers::Place, Finding> word(Check check, Mistake mistake,
                                                         const Culprit& cause) const;

  Checkers& owner_;
  std::optional<int> core_;
};

/// A checker of all cores, which hears of events together with the work that they belong to.
class WorkChecker : public Checker, public WorkListener {
 public:
  explicit WorkChecker(Checkers& owner) : Checker(owner) { knowledge().listeners.push_back(this); }
};

/// Tracks which engines have work, from the calls to activity_changed.
class EngineActivity {
 public:
  void change(hw::QueueId queue, Activity activity) {
    const bool waits = activity == Activity::dependency || activity == Activity::queue_full ||
                       activity == Activity::drain;
    waiting_[queue.device_index()] = waits;
    working_[queue.device_index()] = !waits && activity != Activity::idle;
  }

  [[nodiscard]] bool idle() const { return working_.none() && waiting_.none(); }
  [[nodiscard]] bool working() const { return working_.any(); }
  /// Whether some engines are waiting for one another while none is working.
  [[nodiscard]] bool stuck() const { return working_.none() && waiting_.any(); }

 private:
  std::bitset<hw::kDeviceQueues> working_;
  std::bitset<hw::kDeviceQueues> waiting_;
};

std::unique_ptr<Checker> make_work_follower(Checkers& owner, int core);
std::unique_ptr<Checker> make_setting_follower(Checkers& owner, int core);
std::unique_ptr<Checker> make_acknowledge_checker(Checkers& owner, int core);
std::unique_ptr<Checker> make_watchdog_checker(Checkers& owner, int core);
std::unique_ptr<Checker> make_access_checker(Checkers& owner, int core);
std::unique_ptr<Checker> make_submission_checker(Checkers& owner, int core);
std::unique_ptr<Checker> make_error_checker(Checkers& owner, int core);
std::vector<std::unique_ptr<Checker>> make_memory_checkers(Checkers& owner);
std::unique_ptr<Checker> make_bounds_checker(Checkers& owner);
std::unique_ptr<Checker> make_chain_checker(Checkers& owner);
std::unique_ptr<Checker> make_staleness_checker(Checkers& owner);
std::unique_ptr<Checker> make_stream_checker(Checkers& owner);
std::unique_ptr<Checker> make_supply_checker(Checkers& owner);
std::unique_ptr<Checker> make_vtcm_checker(Checkers& owner);
std::unique_ptr<Checker> make_interrupt_checker(Checkers& owner);
std::unique_ptr<Checker> make_polling_checker(Checkers& owner);
std::unique_ptr<Checker> make_hang_checker(Checkers& owner);

}  // namespace vnpu::testbench
