#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "testbench/checkers/range_map.hpp"
#include "testbench/probe/probe.hpp"

// Finds the firmware's functions and variables by address.

namespace vnpu::testbench {

class FirmwareMap {
 public:
  using Part = FirmwareLayout::Part;

  FirmwareMap() = default;
  explicit FirmwareMap(FirmwareLayout layout);

  /// Null if none holds the address.
  [[nodiscard]] const Part* object_at(std::uint64_t address) const;
  /// The one that ends highest, at or below the address. Null if there is none.
  [[nodiscard]] const Part* object_below(std::uint64_t address) const;
  /// The lowest address in `range` that holds code or constants.
  [[nodiscard]] std::optional<std::uint64_t> find_read_only(AddressRange range) const;

  /// "0x80004010 <input+0x10>".
  [[nodiscard]] std::string describe(std::uint64_t address) const;
  /// Its object's name, or else its page.
  [[nodiscard]] std::string name_of(std::uint64_t address) const;

 private:
  std::vector<Part> objects_;      // by rising end
  RangeMap<std::size_t> indices_;  // into objects_
  RangeMap<bool> read_only_;
};

}  // namespace vnpu::testbench
