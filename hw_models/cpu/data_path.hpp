#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "hw_models/cpu/cpu_options.hpp"
#include "hw_models/cpu/instruction_observer.hpp"

// The control CPU's data cache and store buffer. They change what the NPU finds in memory, and
// take no time. Both work on host pointers into memory, which must be aligned to a cache way as
// the simulated addresses are.

namespace vnpu::hw {

/// Writes to memory wait here until they are drained, or until newer ones need the room.
class StoreBuffer {
 public:
  /// With a capacity of 0 lines, writes go straight through.
  explicit StoreBuffer(std::size_t capacity) : capacity_(capacity) {}

  /// These stay within one line.
  void read(const std::uint8_t* memory, std::span<std::uint8_t> bytes) const;
  void write(std::uint8_t* memory, std::span<const std::uint8_t> bytes);
  /// Drops what waits to be written to these bytes.
  void forget(const std::uint8_t* memory, std::size_t bytes);

  void drain() { drain_to(0); }
  void discard() { entries_.clear(); }

 private:
  struct Entry {
    std::uint8_t* line = nullptr;
    std::uint64_t mask = 0;  // of the bytes that are written
    std::array<std::uint8_t, kCacheLineBytes> bytes{};
  };

  void drain_to(std::size_t size);

  std::size_t capacity_;
  std::deque<Entry> entries_;  // oldest first, and at most one for a line
};

/// Loads and stores pass through the cache, if there is one, and then through the store buffer.
/// The cache allocates on every miss, and evicts the least recently used line of the set.
class DataPath {
 public:
  static constexpr std::size_t kSets = 128;
  static constexpr std::size_t kWays = 4;
  static constexpr std::size_t kBufferedLines = 16;

  explicit DataPath(CpuOptions options);

  void load(std::uint8_t* memory, std::span<std::uint8_t> bytes);
  void store(std::uint8_t* memory, std::span<const std::uint8_t> bytes);
  void manage(CacheOperation operation, std::uint8_t* memory);
  void drain() { buffer_.drain(); }

  /// Puts everything that the CPU has stored in memory.
  void write_back();
  /// Forgets it instead, as a reset does.
  void discard();

  /// For a debugger: what a load would give, with no effect on the cache.
  void peek(std::uint8_t* memory, std::span<std::uint8_t> bytes);
  /// For a debugger: writes memory, and every copy of it.
  void poke(std::uint8_t* memory, std::span<const std::uint8_t> bytes);

 private:
  struct Line {
    std::uint8_t* home = nullptr;  // null if it is invalid
    std::uint64_t last_use = 0;
    bool is_dirty = false;
    std::array<std::uint8_t, kCacheLineBytes> bytes{};
  };

  std::span<Line> set_of(const std::uint8_t* memory);
  Line* find(const std::uint8_t* memory);
  Line& fetch(std::uint8_t* memory);
  void clean(Line& line);

  std::vector<Line> lines_;  // empty without a cache
  std::uint64_t uses_ = 0;
  StoreBuffer buffer_;
};

}  // namespace vnpu::hw
