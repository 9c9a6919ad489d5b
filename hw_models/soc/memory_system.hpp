#pragma once

#include <systemc>

#include "hw_models/ddr/ddr.hpp"
#include "hw_models/interconnect/interconnect.hpp"
#include "spec/address_map.h"
#include "spec/target/target.hpp"

namespace vnpu::hw {

/// DDR at VNPU_DDR_BASE, behind the interconnect. Bind any number of initiators to
/// `interconnect.socket`.
struct MemorySystem : sc_core::sc_module {
  Interconnect interconnect;
  Ddr ddr;

  MemorySystem(const sc_core::sc_module_name& name, const Target& target)
      : sc_module(name),
        interconnect("interconnect", target.interconnect),
        ddr("ddr", target.ddr, VNPU_DDR_BASE) {
    interconnect.memory_socket.bind(ddr.socket);
  }
};

}  // namespace vnpu::hw
