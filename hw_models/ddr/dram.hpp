// The timing model of the whole DDR.
#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <vector>

#include "hw_models/ddr/dram_channel.hpp"

namespace vnpu::hw {

/// The timing of all DDR channels, without data and without SystemC. The work that it does follows
/// the number of rows touched, not the number of bursts or clocks.
class Dram {
 public:
  struct Request {
    uint64_t offset = 0;
    uint64_t bytes = 0;  // none: it completes as it arrives
    bool is_write = false;
    int64_t arrival_ps = 0;  // taken to be no earlier than that of the request before
    void* tag = nullptr;
  };
  struct Completion {
    void* tag = nullptr;
    int64_t admitted_ps = 0;  // when the first of its bursts entered a channel's queue
    int64_t done_ps = 0;
  };

  /// With channels of its own, or with the caller's, which must outlive it.
  explicit Dram(const DdrTarget& target, std::vector<DramChannel*> channels = {});
  Dram(const Dram&) = delete;
  Dram& operator=(const Dram&) = delete;

  void submit(const Request& request);

  /// The next request to be done by `time_ps`, before which no further request may arrive.
  std::optional<Completion> take_completion(int64_t time_ps);

  /// No request is done before this time, though none need be done at it. kNeverPs when idle.
  [[nodiscard]] int64_t next_event_ps() const;

  /// When the queues had taken in all that was submitted.
  [[nodiscard]] int64_t all_admitted_ps() const;

  /// Of a request that finds its banks closed and then runs at the peak rate.
  [[nodiscard]] int64_t unloaded_time_ps(uint64_t bytes, bool is_write) const;

  [[nodiscard]] DramStatistics statistics() const;

 private:
  struct Pending {
    Completion completion;
    size_t runs_left = 0;
    uint64_t order = 0;
    bool is_background = false;
  };
  struct Done {
    Completion completion;
    uint64_t order;
    bool operator>(const Done& other) const {
      return completion.done_ps != other.completion.done_ps
                 ? completion.done_ps > other.completion.done_ps
                 : order > other.order;
    }
  };

  void enqueue(const Request& request, bool is_background);
  void add_background(int64_t until_ps);
  void serve_until(int64_t time_ps);
  void note_served(const DramChannel::Served& served);

  AddressMapping mapping_;
  DramTiming timing_;
  std::vector<DramChannel> own_channels_;
  std::vector<DramChannel*> channels_;
  std::vector<RowAccess> accesses_;  // scratch
  std::vector<Pending> pending_;
  std::vector<uint32_t> free_pending_;
  std::priority_queue<Done, std::vector<Done>, std::greater<>> done_;
  DramStatistics statistics_;  // the bytes; the channels count the rest
  uint64_t size_bytes_;
  uint64_t stripe_bytes_;  // a burst of every channel
  uint64_t submitted_ = 0;
  int64_t last_arrival_ps_ = 0;
  int64_t next_choice_ps_ = kNeverPs;  // the earliest of the channels'

  int64_t background_period_ps_;  // 0 for none
  int64_t background_next_ = 0;   // the index of its next request
};

}  // namespace vnpu::hw
