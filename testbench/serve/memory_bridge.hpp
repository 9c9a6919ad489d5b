// Puts the guest's memory behind the DDR model: the bytes are the guest's, and the time is the
// DDR's.
#pragma once

#include <tlm_utils/passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <cstdint>
#include <systemc>
#include <tlm>

#include "testbench/serve/guest_memory.hpp"
#include "testbench/serve/pci_config.hpp"

namespace vnpu::testbench {

/// Stands between the interconnect and a DDR at address 0. It grants no DMI, so every access is
/// checked against what the guest has mapped at that moment.
class GuestMemoryBridge : public sc_core::sc_module {
 public:
  tlm_utils::passthrough_target_socket<GuestMemoryBridge> socket{"socket"};
  tlm_utils::simple_initiator_socket<GuestMemoryBridge> ddr{"ddr"};

  GuestMemoryBridge(const sc_core::sc_module_name& name, const GuestMemory& memory,
                    const PciConfig& config, std::uint64_t ddr_bytes);

 private:
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay);
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) {
    return socket->nb_transport_bw(payload, phase, delay);
  }
  unsigned transport_dbg(tlm::tlm_generic_payload& payload);

  const GuestMemory& memory_;
  const PciConfig& config_;
  std::uint64_t ddr_bytes_;
};

}  // namespace vnpu::testbench
