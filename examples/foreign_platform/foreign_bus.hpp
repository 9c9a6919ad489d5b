#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstdint>
#include <mutex>
#include <systemc>

#include "examples/foreign_platform/foreign_memory.hpp"

namespace foreign {

/// Not where vnpu's own SoC has it, and beyond 32 bits.
inline constexpr std::uint64_t kMemoryBase = 0x4'0000'0000;

/// A shared bus that carries one transaction at a time. Its sockets turn the NPUs' non-blocking
/// calls into blocking ones.
class Bus : public sc_core::sc_module {
 public:
  sc_core::sc_vector<tlm_utils::simple_target_socket<Bus, kBusBits>> masters;
  tlm_utils::simple_initiator_socket<Bus, kBusBits> memory{"memory"};

  Bus(const sc_core::sc_module_name& name, std::size_t master_count)
      : sc_module(name), masters("masters", master_count) {
    for (auto& socket : masters) {
      socket.register_b_transport(this, &Bus::b_transport);
      socket.register_transport_dbg(this, &Bus::transport_dbg);
      socket.register_get_direct_mem_ptr(this, &Bus::get_direct_mem_ptr);
    }
    memory.register_invalidate_direct_mem_ptr(this, &Bus::invalidate_direct_mem_ptr);
  }

 private:
  static tlm::tlm_generic_payload& decoded(tlm::tlm_generic_payload& payload) {
    payload.set_address(payload.get_address() - kMemoryBase);
    return payload;
  }

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    const std::scoped_lock ownership(busy_);
    memory->b_transport(decoded(payload), delay);
  }

  unsigned transport_dbg(tlm::tlm_generic_payload& payload) {
    return memory->transport_dbg(decoded(payload));
  }

  bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) {
    const bool granted = memory->get_direct_mem_ptr(decoded(payload), dmi);
    dmi.set_start_address(kMemoryBase + dmi.get_start_address());
    dmi.set_end_address(kMemoryBase + dmi.get_end_address());
    return granted;
  }

  void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) {
    for (auto& socket : masters) {
      socket->invalidate_direct_mem_ptr(kMemoryBase + first, kMemoryBase + last);
    }
  }

  sc_core::sc_mutex busy_;
};

}  // namespace foreign
