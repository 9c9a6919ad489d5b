#include "testbench/serve/memory_bridge.hpp"

#include <algorithm>
#include <utility>

#include "hw_models/interconnect/bus_attributes.hpp"

namespace vnpu::testbench {

GuestMemoryBridge::GuestMemoryBridge(const sc_core::sc_module_name& name, const GuestMemory& memory,
                                     const PciConfig& config, std::uint64_t ddr_bytes)
    : sc_module(name), memory_(memory), config_(config), ddr_bytes_(ddr_bytes) {
  socket.register_nb_transport_fw(this, &GuestMemoryBridge::nb_transport_fw);
  socket.register_transport_dbg(this, &GuestMemoryBridge::transport_dbg);
  ddr.register_nb_transport_bw(this, &GuestMemoryBridge::nb_transport_bw);
}

tlm::tlm_sync_enum GuestMemoryBridge::nb_transport_fw(tlm::tlm_generic_payload& payload,
                                                      tlm::tlm_phase& phase,
                                                      sc_core::sc_time& delay) {
  if (phase != tlm::BEGIN_REQ) {
    return ddr->nb_transport_fw(payload, phase, delay);
  }
  // The NPU gives every request its attributes.
  hw::BusAttributes& attributes = *payload.get_extension<hw::BusAttributes>();
  const std::uint64_t address = payload.get_address();
  const unsigned bytes = payload.get_data_length();
  const bool succeeds =
      config_.is_bus_master() &&
      (attributes.timing_only
           ? memory_.allows(address, bytes, payload.is_write())
           : memory_.transfer(address, {payload.get_data_ptr(), bytes}, payload.is_write()));

  // The DDR reads a request at once. It times one within its range, and refuses one past its end.
  const bool timing_only = std::exchange(attributes.timing_only, true);
  payload.set_address(succeeds ? std::min(address % ddr_bytes_, ddr_bytes_ - bytes) : ddr_bytes_);
  const tlm::tlm_sync_enum status = ddr->nb_transport_fw(payload, phase, delay);
  payload.set_address(address);
  payload.set_dmi_allowed(false);
  attributes.timing_only = attributes.bytes_skipped = timing_only;
  return status;
}

unsigned GuestMemoryBridge::transport_dbg(tlm::tlm_generic_payload& payload) {
  const unsigned bytes = payload.get_data_length();
  return memory_.transfer(payload.get_address(), {payload.get_data_ptr(), bytes},
                          payload.is_write())
             ? bytes
             : 0;
}

}  // namespace vnpu::testbench
