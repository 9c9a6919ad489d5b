#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "hw_models/common/peripheral.hpp"
#include "hw_models/ddr/sparse_memory.hpp"
#include "hw_models/vtcm/bank_sharing.hpp"

// The core's on-chip memory.

namespace vnpu::hw {

/// A socket takes the accesses of VtcmAccess, which are timed by BankSharing, and grants DMI to all
/// of the memory. Plain reads and writes go through transport_dbg. It loses its contents with any
/// reset but the software's.
class Vtcm final : public Peripheral {
 public:
  /// It gets a socket for each of `initiators`, under that name.
  Vtcm(const sc_core::sc_module_name& name, const BlockSetup& given,
       const std::vector<std::string>& initiators);

  [[nodiscard]] Responder& socket(std::size_t initiator) { return ports_.at(initiator).socket; }

  /// All of it, to read and write until the simulation goes on.
  [[nodiscard]] std::span<std::uint8_t> bytes() const;

  void trace_state(const Tracer& tracer) const override;

 private:
  struct Port {
    Port(const char* name, Vtcm& vtcm);

    Responder socket;
    BankSharing::Access access;
    tlm::tlm_generic_payload* payload = nullptr;  // of the access that is using the banks
    bool is_answered = false;
  };

  void take_request(Port& port, tlm::tlm_generic_payload& payload);
  void release_banks(Port& port);
  void wake_for_next_end();
  void step() override;
  void answer(Port& port);
  unsigned int debug_access(tlm::tlm_generic_payload& payload) const;
  bool grant_direct_access(const tlm::tlm_generic_payload& payload, tlm::tlm_dmi& region) const;

  [[nodiscard]] std::uint32_t live_bits(const RegisterInfo& info) const override;
  void on_reset(ResetCause cause) override;
  void lose_contents();

  SparseMemory storage_;
  BankSharing banks_;
  std::deque<Port> ports_;
  std::vector<Port*> unanswered_;
  std::uint64_t losses_ = 0;  // each leaves other garbage
  std::int64_t lines_read_ = 0;
  std::int64_t lines_written_ = 0;
  std::int64_t conflicts_ = 0;
  std::int64_t conflict_cycles_ = 0;
};

}  // namespace vnpu::hw
