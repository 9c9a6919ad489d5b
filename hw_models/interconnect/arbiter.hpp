// The order in which requests enter the interconnect.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "spec/target/target.hpp"

namespace vnpu::hw {

/// Decides which waiting request enters the interconnect next, and when. The highest priority goes
/// first; at equal priority ports take turns, each in the order of its requests.
class Arbiter {
 public:
  struct Request {
    void* payload = nullptr;
    int port = 0;
    int priority = 0;
    int64_t bytes = 0;
    int64_t time_ps = 0;  // of arrival; as returned by grant(), of the grant
  };

  explicit Arbiter(const InterconnectTarget& target)
      : free_slots_(target.outstanding),
        free_bytes_(target.buffer_bytes),
        buffer_bytes_(target.buffer_bytes) {}

  void add(const Request& request);

  [[nodiscard]] bool has_waiting() const { return waiting_ > 0; }
  /// A reference, for a waveform to follow.
  [[nodiscard]] const int64_t& waiting() const { return waiting_; }

  /// Nothing if no request waits, or the next one needs room that has not been released.
  std::optional<Request> grant();

  /// The room of a granted request is free from `time_ps`, which never decreases.
  void release(int64_t bytes, int64_t time_ps) { releases_.push_back({bytes, time_ps}); }

 private:
  struct Queue {
    int priority;
    int port;
    uint64_t last_turn = 0;
    std::deque<Request> requests;
  };
  struct Release {
    int64_t bytes;
    int64_t time_ps;
  };

  Queue* next_queue();

  int64_t free_slots_;
  int64_t free_bytes_;
  int64_t buffer_bytes_;
  int64_t room_since_ps_ = 0;  // when the latest release counted in the free room happened
  int64_t waiting_ = 0;
  uint64_t turn_ = 0;
  std::vector<Queue> queues_;  // by falling priority
  std::deque<Release> releases_;
};

}  // namespace vnpu::hw
