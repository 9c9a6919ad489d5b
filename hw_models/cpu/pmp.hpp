#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace vnpu::hw::rv32 {

/// Physical memory protection, with 16 entries and a grain of 4 bytes. In machine mode only a
/// locked entry forbids anything, but an access must not straddle the edge of any.
class Pmp {
 public:
  /// Each is the number of its bit in an entry's configuration.
  enum class Use : uint8_t { read, write, execute };

  /// Nothing unless it is one of the PMP's CSRs.
  [[nodiscard]] std::optional<uint32_t> read(uint32_t number) const;
  /// Ignores other CSRs.
  void write(uint32_t number, uint32_t value);

  bool permits(uint32_t address, uint32_t bytes, Use use) {
    const Range& known = permitted_[static_cast<size_t>(use)];
    return (address >= known.begin && uint64_t{address} + bytes <= known.end) ||
           look_up(address, bytes, use);
  }

 private:
  static constexpr size_t kEntries = 16;

  struct Range {
    uint64_t begin = 0;
    uint64_t end = UINT64_MAX;
  };

  [[nodiscard]] bool is_locked(size_t entry) const;
  [[nodiscard]] Range range_of(size_t entry) const;
  bool look_up(uint32_t address, uint32_t bytes, Use use);

  std::array<uint8_t, kEntries> configurations_{};
  std::array<uint32_t, kEntries> addresses_{};
  std::array<Range, 3> permitted_{};  // around the last access of each use
};

}  // namespace vnpu::hw::rv32
