// The links between the initiators and the memory, as a SystemC module.
#pragma once

#include <tlm_utils/multi_passthrough_target_socket.h>

#include <cstdint>
#include <optional>
#include <systemc>
#include <vector>

#include "hw_models/common/module_log.hpp"
#include "hw_models/common/parameters.hpp"
#include "hw_models/interconnect/arbiter.hpp"
#include "hw_models/interconnect/picosecond_scale.hpp"
#include "hw_models/interconnect/response_sender.hpp"
#include "spec/target/target.hpp"

namespace vnpu::hw {

/// Joins any number of initiators to one memory, over a link in each direction. It accepts every
/// request at once, and passes it on when the Arbiter grants it. Addresses are not changed.
class Interconnect : public sc_core::sc_module, private tlm::tlm_bw_transport_if<> {
 public:
  tlm_utils::multi_passthrough_target_socket<Interconnect> socket{"socket"};
  tlm::tlm_initiator_socket<> memory_socket{"memory_socket"};

  Interconnect(const sc_core::sc_module_name& name, const InterconnectTarget& target);

  /// Delays each response by a pseudo-random time, of up to four times the latency.
  void set_jitter(uint64_t seed) { jitter_state_ = seed; }

  /// Adds its state to a waveform.
  void trace(sc_core::sc_trace_file* file) const override;

 private:
  struct InFlight {
    tlm::tlm_generic_payload* payload;
    int port;
  };

  void end_of_elaboration() override;
  void start_of_simulation() override { parameters_.check_unchanged(); }

  tlm::tlm_sync_enum nb_transport_fw(int port, tlm::tlm_generic_payload& payload,
                                     tlm::tlm_phase& phase, sc_core::sc_time& delay);
  void b_transport(int port, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(int port, tlm::tlm_generic_payload& payload);
  bool get_direct_mem_ptr(int port, tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi);
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override;

  void forward_granted();
  void forward(const Arbiter::Request& request);
  void take_response(tlm::tlm_generic_payload& payload, int64_t time_ps);
  void resume();
  [[nodiscard]] int64_t link_time_ps(int64_t bytes) const;
  int64_t next_jitter_ps();

  ModuleLog log_{*this};
  Parameters parameters_;
  int64_t width_bytes_;
  double cycle_ps_;
  int64_t latency_ps_;
  PicosecondScale scale_;
  Arbiter arbiter_;
  std::vector<InFlight> in_flight_;
  std::vector<ResponseSender> responses_;  // by port
  std::optional<uint64_t> jitter_state_;

  int64_t bytes_at_memory_ = 0;  // of the requests that it has not yet answered
  int64_t request_link_free_ps_ = 0;
  int64_t response_link_free_ps_ = 0;
  int64_t memory_free_ps_ = 0;  // when its last END_REQ, sent or implied, takes effect
  tlm::tlm_generic_payload* open_request_ = nullptr;  // whose END_REQ the memory still owes

  // Forward and backward calls may not nest, so what one calls for in the other is left to
  // resume().
  std::vector<std::pair<tlm::tlm_generic_payload*, int64_t>> early_responses_;
  sc_core::sc_event resume_;
};

}  // namespace vnpu::hw
