// The interface through which a testbench makes the hardware fail.
#pragma once

#include <cstdint>
#include <optional>

#include "hw_models/common/observer.hpp"

namespace vnpu::hw {

/// The NPU asks at each place where a fault can strike; seeds and rates are the caller's. For a
/// spurious interrupt, call NpuCore::raise_interrupt.
class FaultInjector {
 public:
  virtual ~FaultInjector() = default;

  /// True: the transaction gets a bus error, and never reaches memory.
  virtual bool fails(const MemoryAccess& /*access*/) { return false; }
  /// A bit of the transaction's data to invert, below 8 x access.bytes.
  virtual std::optional<std::int64_t> flipped_bit(const MemoryAccess& /*access*/) { return {}; }
  /// True: the engine stops at this matrix, vector or DMA command until it is reset.
  virtual bool hangs(const IssuedCommand& /*command*/) { return false; }
  /// Core cycles before `sources` reach interrupt.state; nothing if they are lost.
  virtual std::optional<std::int64_t> interrupt_delay(std::uint32_t /*sources*/) { return 0; }
};

}  // namespace vnpu::hw
