#pragma once

#include "hw_models/cpu/instruction_observer.hpp"

// The hook through which a testbench sees the control CPU sleep, wake and take interrupts.

namespace vnpu::hw {

/// What can wake a sleeping CPU.
struct WakeSources {
  bool external = false;  // the NPU's line: mie.MEIE is set
  bool timer = false;     // mie.MTIE is set, and the timer has a deadline
};

/// What a testbench can see of a control CPU. Each event comes at the CPU's own time.
class CpuObserver {
 public:
  virtual ~CpuObserver() = default;

  /// At a wfi that does not return at once.
  virtual void cpu_slept(WakeSources /*sources*/) {}
  /// Also when a reset ends the sleep.
  virtual void cpu_woke() {}
  /// The CPU is about to enter its trap handler for the NPU's interrupt.
  virtual void cpu_interrupted() {}

  /// A CPU that can report its instructions asks once, before the first, whom to tell. Null if
  /// this observer has no use for them.
  virtual InstructionObserver* observe_instructions(CpuTraits /*traits*/) { return nullptr; }
};

}  // namespace vnpu::hw
