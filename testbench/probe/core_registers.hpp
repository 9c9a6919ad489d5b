#pragma once

#include <cstdint>

#include "testbench/probe/probe.hpp"

// Reads the registers of one core, without side effects.

namespace vnpu::testbench {

/// 0 if the device has no such register.
inline std::uint32_t peek_core(const Probe& probe, int core, std::uint32_t offset) {
  return probe.peek(VNPU_CORE_WINDOW(core) + offset).value_or(0);
}

/// An address, from its low register and the high one after it.
inline std::uint64_t peek_address(const Probe& probe, int core, std::uint32_t low) {
  return peek_core(probe, core, low) | (std::uint64_t{peek_core(probe, core, low + 4)} << 32);
}

inline bool core_has_power(const Probe& probe, int core) {
  const std::uint32_t status = peek_core(probe, core, VNPU_SYSTEM_POWER_STATUS);
  return (status & VNPU_SYSTEM_POWER_STATUS_CORE_MASK) != 0;
}

/// Whether the core runs a job, has one waiting, or is lent to another core's. The events of jobs
/// and resets name no core, so this tells which cores they have left at work.
inline bool core_has_job(const Probe& probe, int core) {
  return core_has_power(probe, core) &&
         (peek_core(probe, core, VNPU_JOB_STATUS) & VNPU_JOB_STATUS_BUSY_MASK) != 0;
}

}  // namespace vnpu::testbench
