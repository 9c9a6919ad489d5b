// The bus between a CPU and the devices that it addresses.
#pragma once

#include <tlm_utils/multi_passthrough_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstdint>
#include <systemc>
#include <vector>

#include "hw_models/common/module_log.hpp"

namespace vnpu::hw {

/// An address decoder for one initiator. It takes no time. An address that no device has is an
/// address error.
class SystemBus : public sc_core::sc_module {
 public:
  using DeviceSocket = tlm::tlm_base_target_socket_b<>;

  tlm_utils::simple_target_socket_optional<SystemBus> socket{"socket"};

  explicit SystemBus(const sc_core::sc_module_name& name);

  /// During elaboration. The device sees offsets from `base`.
  void map_device(uint64_t base, uint64_t size_bytes, DeviceSocket& device);

  /// As map_device, for a further bus, which sees addresses unchanged.
  void map_bridge(uint64_t base, uint64_t size_bytes, DeviceSocket& bridge);

 private:
  struct Region {
    uint64_t base;
    uint64_t size_bytes;
    uint64_t origin;  // what the device sees as address 0

    /// The last address, as the device sees it.
    [[nodiscard]] uint64_t last() const { return base - origin + size_bytes - 1; }
  };

  void add(const Region& region, DeviceSocket& device);
  template <typename Call>
  bool route(tlm::tlm_generic_payload& payload, Call call);

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(tlm::tlm_generic_payload& payload);
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi);
  void invalidate_direct_mem_ptr(int port, sc_dt::uint64 first, sc_dt::uint64 last);

  ModuleLog log_{*this};
  tlm_utils::multi_passthrough_initiator_socket<SystemBus> devices_{"devices"};
  std::vector<Region> regions_;  // by port
};

}  // namespace vnpu::hw
