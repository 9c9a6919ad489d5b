#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "testbench/probe/probe.hpp"

namespace vnpu::testbench {

enum class FaultKind : std::uint8_t {
  bus_error,           // a chance: each transaction with device memory
  bit_flip,            // likewise
  engine_hang,         // each matrix, vector or DMA command
  lost_interrupt,      // each time that a source fires
  late_interrupt,      // likewise
  spurious_interrupt,  // each register access while a source is enabled
};

/// "bus-error".
const char* name_of(FaultKind kind);

/// "data", "commands", ...
const char* name_of(hw::Purpose purpose);

/// One kind of fault, and at which of its chances it strikes.
struct FaultRule {
  FaultKind kind = FaultKind::bus_error;
  std::optional<double> rate;  // the probability at each chance, from the first that `at` allows
  std::int64_t at = 1;         // without a rate, the one chance that it takes; they count from 1
  std::optional<hw::Purpose> purpose;            // of a bus error or bit flip; any if absent
  std::int64_t delay_ps = 100 * kMicrosecondPs;  // of a late interrupt
};

/// "KIND[,rate=P][,at=N][,in=PURPOSE][,delay=TIME]". A bit flip is in data unless `in` says
/// otherwise. Throws InputError.
FaultRule parse_fault_rule(std::string_view text);

}  // namespace vnpu::testbench
