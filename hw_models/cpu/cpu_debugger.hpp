#pragma once

// The hook through which a debugger stops the control CPU.

namespace vnpu::hw {

/// While it is called, simulated time stands still and it may change the hart.
class CpuDebugger {
 public:
  virtual ~CpuDebugger() = default;

  /// Returns false to detach.
  virtual bool before_instruction() = 0;
};

}  // namespace vnpu::hw
