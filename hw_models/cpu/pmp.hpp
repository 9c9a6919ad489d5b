#pragma once

#include <array>
#include <cstdint>
#include <optional>

// The control CPU's physical memory protection (PMP).

namespace vnpu::hw::rv32 {

/// Physical memory protection, with 16 entries and a grain of 4 bytes. In machine mode only a
/// locked entry forbids anything, but an access must not straddle the edge of any.
class Pmp {
 public:
  /// Each is the number of its bit in an entry's configuration.
  enum class Use : uint8_t { read, write, execute };

  struct Range {
    uint64_t begin = 0;
    uint64_t end = UINT64_MAX;
  };

  /// Nothing unless it is one of the PMP's CSRs.
  [[nodiscard]] std::optional<uint32_t> read(uint32_t number) const;
  /// Ignores other CSRs.
  void write(uint32_t number, uint32_t value);

  /// Nothing if the access is forbidden. Otherwise a range around it in which all such are allowed.
  [[nodiscard]] std::optional<Range> permitted_range(uint32_t address, uint32_t bytes,
                                                     Use use) const;
  [[nodiscard]] bool permits(uint32_t address, uint32_t bytes, Use use) const {
    return permitted_range(address, bytes, use).has_value();
  }

 private:
  static constexpr size_t kEntries = 16;

  [[nodiscard]] bool is_locked(size_t entry) const;
  [[nodiscard]] Range range_of(size_t entry) const;

  std::array<uint8_t, kEntries> configurations_{};
  std::array<uint32_t, kEntries> addresses_{};
  size_t entries_in_use_ = 0;  // none after these has ever been on
};

}  // namespace vnpu::hw::rv32
