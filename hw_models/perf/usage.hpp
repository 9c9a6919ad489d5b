#pragma once

#include <array>
#include <cstdint>

#include "spec/registers/register_names.hpp"
#include "spec/registers/vnpu_registers.h"

namespace vnpu::hw {

/// What a core has done since the simulation began. Cycles count while a job runs.
struct Usage {
  std::int64_t cycles = 0;
  std::int64_t commands = 0;
  std::int64_t read_bytes = 0;
  std::int64_t write_bytes = 0;
  std::int64_t sent_bytes = 0;  // to other cores
  std::int64_t received_bytes = 0;
  std::array<std::array<std::int64_t, kActivityCount>, VNPU_QUEUE_COUNT> activity_cycles{};

  Usage operator-(const Usage& earlier) const;
};

class UsageMeter {
 public:
  void count_command() { ++usage_.commands; }
  void count_bytes(std::int64_t bytes, bool is_write) {
    (is_write ? usage_.write_bytes : usage_.read_bytes) += bytes;
  }
  void count_sent(std::int64_t bytes) { usage_.sent_bytes += bytes; }
  void count_received(std::int64_t bytes) { usage_.received_bytes += bytes; }

  [[nodiscard]] Activity activity(int queue) const { return spells_[queue].activity; }
  void set_activity(int queue, Activity activity, std::int64_t now);
  void set_job_running(bool running, std::int64_t now);

  [[nodiscard]] Usage at(std::int64_t now) const;

 private:
  struct Spell {
    Activity activity = Activity::idle;
    std::int64_t since = 0;
  };

  Usage usage_;  // without the spells and the job in progress
  std::array<Spell, VNPU_QUEUE_COUNT> spells_{};
  bool job_running_ = false;
  std::int64_t job_since_ = 0;
};

}  // namespace vnpu::hw
