// Fetches the command stream ahead of the sequencer.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hw_models/interfaces/memory_socket.hpp"

namespace vnpu::hw {

/// The sequencer's view of the command stream: a direct-mapped buffer of fetched lines. Half of it
/// looks ahead, and the other half keeps what was just executed, for loops.
class CommandBuffer {
 public:
  struct Fetched {
    std::span<const std::uint8_t> bytes;     // valid until the next read
    const DeviceRequest* failure = nullptr;  // a failed look-ahead shows only once it is needed
  };

  CommandBuffer(const SequencerTarget& target, MemorySocket& memory);

  /// Forgets all lines, and turns to the job's stream.
  void open(std::uint64_t address, std::int64_t bytes, std::uint64_t page_table);
  void look_ahead_from(std::int64_t offset);
  /// The command at `offset`, cut short where the stream ends. If there is nothing yet, the
  /// socket's block wakes when there may be.
  std::optional<Fetched> command_at(std::int64_t offset);

 private:
  struct Line {
    std::int64_t number = -1;
    Burst burst;
  };

  [[nodiscard]] std::int64_t line_of(std::int64_t offset) const {
    return (offset + skew_) >> line_shift_;
  }
  Line& slot_of(std::int64_t number) { return lines_[number % std::ssize(lines_)]; }
  void fetch(std::int64_t number);
  std::optional<Fetched> read(std::int64_t offset, std::int64_t bytes);

  MemorySocket& memory_;
  int line_shift_;
  std::vector<Line> lines_;
  std::uint64_t address_ = 0;
  std::int64_t bytes_ = 0;
  std::uint64_t page_table_ = 0;
  std::int64_t skew_ = 0;  // lines are aligned in memory, and the stream need not be
  std::int64_t current_line_ = -1;
  std::vector<std::uint8_t> joined_;  // a command that spans lines
};

}  // namespace vnpu::hw
