// Keeps the response rules of the base protocol for the interconnect and the DDR.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <systemc>
#include <tlm>
#include <utility>

namespace vnpu::hw {

/// The response phases of one target socket. The base protocol allows one open response at a time;
/// this holds the others back until the initiator ends it.
class ResponseSender {
 public:
  using Backward = std::function<tlm::tlm_sync_enum(tlm::tlm_generic_payload&, tlm::tlm_phase&,
                                                    sc_core::sc_time&)>;

  explicit ResponseSender(Backward backward) : backward_(std::move(backward)) {}

  /// Keeps a pooled payload alive from its request until its response has ended.
  static void hold(tlm::tlm_generic_payload& payload) {
    if (payload.has_mm()) {
      payload.acquire();
    }
  }

  /// Sends BEGIN_RESP for a held payload, to take effect at the absolute time `due` or later.
  void send(tlm::tlm_generic_payload& payload, const sc_core::sc_time& due) {
    if (open_ == nullptr && waiting_.empty()) {
      begin({&payload, due});
    } else {
      waiting_.push_back({&payload, due});
    }
    drain();
  }

  /// The initiator has sent END_RESP. A forward call may not make a backward one, so the owner
  /// must call drain() afterwards, from a process of its own.
  void end(const sc_core::sc_time& delay) {
    if (open_ != nullptr) {
      close(delay);
    }
  }

  void drain() {
    while (open_ == nullptr && !waiting_.empty()) {
      const Response next = waiting_.front();
      waiting_.pop_front();
      begin(next);
    }
  }

 private:
  struct Response {
    tlm::tlm_generic_payload* payload;
    sc_core::sc_time due;
  };

  void begin(const Response& response) {
    const sc_core::sc_time& now = sc_core::sc_time_stamp();
    sc_core::sc_time delay = std::max({response.due, free_at_, now}) - now;
    open_ = response.payload;
    open_is_pooled_ = open_->has_mm();
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    if (backward_(*open_, phase, delay) != tlm::TLM_ACCEPTED) {
      close(delay);
    }
  }

  void close(const sc_core::sc_time& delay) {
    free_at_ = sc_core::sc_time_stamp() + delay;
    if (tlm::tlm_generic_payload* payload = std::exchange(open_, nullptr); open_is_pooled_) {
      payload->release();
    }
  }

  Backward backward_;
  std::deque<Response> waiting_;
  tlm::tlm_generic_payload* open_ = nullptr;
  bool open_is_pooled_ = false;  // one that is not may be gone by the time its response has ended
  sc_core::sc_time free_at_;
};

}  // namespace vnpu::hw
