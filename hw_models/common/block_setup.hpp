#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hw_models/common/fault_injector.hpp"
#include "hw_models/common/mode.hpp"
#include "hw_models/common/observer.hpp"
#include "spec/target/target.hpp"

// What a block is given when it is built: its configuration, and the simulation's own facilities.
// None of it leads to another block.

namespace vnpu::hw {

class BackgroundArithmetic;

/// What the testbench has attached to one core.
struct Instrumentation {
  std::vector<Observer*> observers;
  FaultInjector* injector = nullptr;
};

/// Seeded delays, from none to thousands of cycles. Without a seed they are all 0.
class Jitter {
 public:
  explicit Jitter(std::optional<std::uint64_t> seed = {}) : state_(seed) {}

  [[nodiscard]] bool is_on() const { return state_.has_value(); }

  std::int64_t next_cycles() {
    if (!state_) {
      return 0;
    }
    // Knuth's MMIX generator, whose high bits are the good ones.
    *state_ = *state_ * 6364136223846793005U + 1442695040888963407U;
    // Every order of magnitude is as likely, so that both close and distant races are tried.
    constexpr std::uint64_t kMagnitudes = 13;
    const std::uint64_t magnitude = (*state_ >> 48) % kMagnitudes;
    return static_cast<std::int64_t>((*state_ >> 32) % (std::uint64_t{1} << magnitude));
  }

 private:
  std::optional<std::uint64_t> state_;
};

/// What it refers to must outlive the block.
struct BlockSetup {
  const Target& target;
  Mode mode;
  int core;
  Instrumentation& instrumentation;
  Jitter& jitter;
  BackgroundArithmetic& arithmetic;
  std::optional<std::uint64_t> garbage_seed{};  // of memory that nothing has written

  [[nodiscard]] bool moves_data() const { return mode != Mode::timing; }

  /// Calls `event` of each of the core's observers.
  template <typename Event, typename... Arguments>
  void tell_observers(Event event, const Arguments&... arguments) const {
    for (Observer* observer : instrumentation.observers) {
      (observer->*event)(arguments...);
    }
  }
};

}  // namespace vnpu::hw
