// The DDR controller, its channels and its memory, as a SystemC module.
#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <cstdint>
#include <memory>
#include <span>
#include <systemc>

#include "hw_models/common/module_log.hpp"
#include "hw_models/common/parameters.hpp"
#include "hw_models/ddr/ddr_channel.hpp"
#include "hw_models/ddr/dram.hpp"
#include "hw_models/ddr/sparse_memory.hpp"
#include "hw_models/interconnect/picosecond_scale.hpp"
#include "hw_models/interconnect/response_sender.hpp"
#include "hw_models/interconnect/system_bus.hpp"
#include "hw_models/tlm/protocol_checker.hpp"
#include "spec/target/target.hpp"

namespace vnpu::hw {

/// The DDR controller and its memory. nb_transport is timed by the DRAM model and may respond out
/// of order; b_transport adds a row miss and the time at peak rate. Either way bytes move when the
/// request is accepted, so accesses to one address take effect in the order of their requests.
class Ddr : public sc_core::sc_module {
 public:
  tlm_utils::passthrough_target_socket<Ddr> socket{"socket"};
  /// The registers of vnpu_ddr.rdl, from offset 0. It may stay unbound.
  tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>
      registers{"registers"};

  /// `socket` answers at addresses from `base`. With `check_protocol`, a ProtocolChecker stands
  /// before each register block.
  Ddr(const sc_core::sc_module_name& name, const DdrTarget& target, uint64_t base,
      bool check_protocol = false);

  /// A back door that takes no simulated time. Empty unless the whole range is in the memory.
  [[nodiscard]] std::span<uint8_t> bytes(uint64_t address, uint64_t length) const;

  /// As bytes(), for a range that the caller is about to fill, which this makes quicker.
  [[nodiscard]] std::span<uint8_t> bytes_to_fill(uint64_t address, uint64_t length) const;

  /// Makes a range that lies within the memory hold `contents`, without copying them: faulting in
  /// fresh host pages for a model's weights can take as long as simulating it. Plain reads are
  /// served from `contents`, which must outlive this; any other access to the range copies them in.
  void lend(uint64_t address, std::span<const uint8_t> contents);

  /// Before anything is put in the memory.
  void fill_with_garbage(uint64_t seed) { memory_.fill_with_garbage(seed); }

  /// Of nb_transport.
  [[nodiscard]] DramStatistics statistics() const { return dram_.statistics(); }

  /// Adds its state and that of its channels to a waveform.
  void trace(sc_core::sc_trace_file* file) const override;

 private:
  void start_of_simulation() override { parameters_.check_unchanged(); }
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay);
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(tlm::tlm_generic_payload& payload);
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi);

  /// Moves the bytes and sets the response. False if there was nothing for the DRAM to do.
  bool access(tlm::tlm_generic_payload& payload);
  bool read_from_loan(tlm::tlm_generic_payload& payload) const;
  /// Copies the lent bytes in if the range touches them.
  void settle_loan(uint64_t offset, uint64_t length) const;
  void respond_when_due();
  void schedule_wake();

  ModuleLog log_{*this};
  Parameters parameters_;
  ProtocolCheckers checkers_;
  SystemBus register_bus_{"register_bus"};
  std::unique_ptr<RegisterDevice> id_;
  sc_core::sc_vector<DdrChannel> channels_;
  uint64_t base_;
  SparseMemory memory_;
  uint64_t loan_offset_ = 0;
  mutable std::span<const uint8_t> loan_;  // settling it does not change what the memory holds
  Dram dram_;
  PicosecondScale scale_;
  ResponseSender responses_;
  int64_t open_requests_ = 0;  // of nb_transport, until the DRAM is done
  sc_core::sc_event wake_;
};

}  // namespace vnpu::hw
