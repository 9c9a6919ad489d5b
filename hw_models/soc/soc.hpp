#pragma once

#include <systemc>

#include "hw_models/interconnect/system_bus.hpp"
#include "hw_models/npu/npu.hpp"
#include "hw_models/soc/memory_system.hpp"
#include "spec/address_map.h"
#include "spec/target/target.hpp"

// The system on chip, without a control CPU.

namespace vnpu::hw {

/// The NPU and its memory, at the addresses of spec/address_map.h, for a control CPU to drive: bind
/// that to `bus.socket` and watch `interrupt`.
struct Soc : sc_core::sc_module {
  sc_core::sc_signal<bool> interrupt{"interrupt"};  // the NPU's, a level
  sc_core::sc_signal<bool> reset{"reset"};          // active high; the owner of the SoC drives it
  sc_core::sc_signal<bool> watchdog_reset{"watchdog_reset"};  // a pulse that should reset the CPU

  SystemBus bus{"bus"};
  MemorySystem memory;
  Npu<> npu;
  ProtocolCheckers checkers;  // on with NpuOptions::check_protocol

  Soc(const sc_core::sc_module_name& name, const Target& target, const NpuOptions& options);
};

}  // namespace vnpu::hw
