#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <cstring>
#include <deque>
#include <optional>
#include <systemc>
#include <utility>
#include <vector>

#include "hw_models/interconnect/bus_attributes.hpp"

namespace vnpu::hw {

/// An initiator for tests, which keeps the base protocol and notes when each response comes.
class BusMaster : public sc_core::sc_module, private tlm::tlm_mm_interface {
 public:
  struct Transfer {
    tlm::tlm_generic_payload payload;
    std::vector<uint8_t> data;
    double done_ns = -1;
  };

  tlm_utils::simple_initiator_socket<BusMaster> socket{"socket"};
  std::deque<Transfer> transfers;
  /// If not zero, each response is ended by a call of its own, so much later.
  sc_core::sc_time response_time;
  /// Or by returning at once, with that time annotated.
  bool annotates_response_time = false;
  /// Annotated on each request.
  sc_core::sc_time local_time;
  int overlapping_responses = 0;

  explicit BusMaster(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_nb_transport_bw(this, &BusMaster::take_response);
    sc_core::sc_spawn([this] { send_all(); });
    sc_core::sc_spawn([this] { end_responses(); });
  }

  /// Transfers that are added before the simulation are sent at time 0, in order.
  Transfer& add(tlm::tlm_command command, uint64_t address, unsigned bytes,
                const BusAttributes& attributes = {}) {
    Transfer& transfer = transfers.emplace_back();
    transfer.data.resize(bytes);
    transfer.payload.set_mm(this);
    transfer.payload.acquire();
    transfer.payload.set_command(command);
    transfer.payload.set_address(address);
    transfer.payload.set_data_ptr(transfer.data.data());
    transfer.payload.set_data_length(bytes);
    transfer.payload.set_streaming_width(bytes);
    transfer.payload.set_extension(new BusAttributes(attributes));
    return transfer;
  }

  /// A register, by b_transport. Nothing after a bus error.
  std::optional<uint32_t> load(uint64_t address) { return word(tlm::TLM_READ_COMMAND, address, 0); }
  void store(uint64_t address, uint32_t value) { word(tlm::TLM_WRITE_COMMAND, address, value); }

 private:
  void free(tlm::tlm_generic_payload* /*payload*/) override {}

  std::optional<uint32_t> word(tlm::tlm_command command, uint64_t address, uint32_t value) {
    Transfer& transfer = add(command, address, sizeof value);
    std::memcpy(transfer.data.data(), &value, sizeof value);
    sc_core::sc_time delay = local_time;
    socket->b_transport(transfer.payload, delay);
    std::memcpy(&value, transfer.data.data(), sizeof value);
    const bool ok = transfer.payload.is_response_ok();
    transfers.pop_back();
    return ok ? std::optional(value) : std::nullopt;
  }

  void send_all() {
    for (Transfer& transfer : transfers) {
      tlm::tlm_phase phase = tlm::BEGIN_REQ;
      sc_core::sc_time delay = local_time;
      socket->nb_transport_fw(transfer.payload, phase, delay);
    }
  }

  tlm::tlm_sync_enum take_response(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                   sc_core::sc_time& delay) {
    for (Transfer& transfer : transfers) {
      if (&transfer.payload == &payload) {
        transfer.done_ns = (sc_core::sc_time_stamp() + delay).to_seconds() * 1e9;
      }
    }
    if (response_time == sc_core::SC_ZERO_TIME || annotates_response_time) {
      delay += response_time;
      return tlm::TLM_COMPLETED;
    }
    overlapping_responses += open_ != nullptr ? 1 : 0;
    open_ = &payload;
    end_response_.notify(delay + response_time);
    return tlm::TLM_ACCEPTED;
  }

  void end_responses() {
    while (true) {
      wait(end_response_);
      tlm::tlm_phase phase = tlm::END_RESP;
      sc_core::sc_time delay;
      socket->nb_transport_fw(*std::exchange(open_, nullptr), phase, delay);
    }
  }

  tlm::tlm_generic_payload* open_ = nullptr;
  sc_core::sc_event end_response_;
};

}  // namespace vnpu::hw
