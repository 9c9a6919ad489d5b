#pragma once

#include <deque>
#include <tlm>

#include "hw_models/npu/device.hpp"

namespace vnpu::hw {

/// The target behind the NPU's register socket. An access takes effect at the kernel's present
/// time, and its latency is annotated: nothing here waits.
class RegisterPort : public tlm::tlm_fw_transport_if<> {
 public:
  static constexpr double kAccessCycles = 16;

  RegisterPort(DeviceContext& device, std::deque<NpuDevice>& cores)
      : device_(device), cores_(cores) {}

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  /// Reads any run of bytes up to the first that is in no register. Writes are refused, since
  /// they would have side effects.
  unsigned int transport_dbg(tlm::tlm_generic_payload& payload) override;
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& region) override;

 private:
  /// An address past the last core's window stays an offset of the first, where it is unmapped.
  [[nodiscard]] RegisterAccess access_at(std::uint64_t address, std::int64_t bytes) const;

  DeviceContext& device_;
  std::deque<NpuDevice>& cores_;
};

}  // namespace vnpu::hw
