// The guest's memory at its bus addresses, mapped from the files that QEMU shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "testbench/serve/unix_socket.hpp"
#include "testbench/serve/wire.hpp"

namespace vnpu::testbench {

class GuestMemory {
 public:
  /// Without a file the range is only reserved, and accesses to it fail. False if it overlaps
  /// another. Throws InputError if the file does not hold it.
  bool map(const GuestRange& range, const OwnedDescriptor& file);
  /// Removes every range within this one. False, and nothing changes, if it would cut one in two.
  bool unmap(const GuestRange& range);
  void clear() { regions_.clear(); }

  /// Whether any range has a file.
  [[nodiscard]] bool is_shared() const;

  /// Copies from or to the guest. False unless all the bytes allow it.
  bool transfer(std::uint64_t address, std::span<std::uint8_t> data, bool is_write) const;
  [[nodiscard]] bool allows(std::uint64_t address, std::uint64_t bytes, bool is_write) const;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::uint8_t* start) const;
  };
  struct Region {
    GuestRange range;
    std::unique_ptr<std::uint8_t, Unmap> mapping;

    [[nodiscard]] std::uint64_t last() const { return range.address + (range.bytes - 1); }
  };

  /// From `address` to the end of its range; empty if that does not allow the access.
  [[nodiscard]] std::span<std::uint8_t> run_at(std::uint64_t address, bool is_write) const;

  std::map<std::uint64_t, Region> regions_;  // by last address
};

}  // namespace vnpu::testbench
