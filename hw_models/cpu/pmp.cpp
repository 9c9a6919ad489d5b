#include "hw_models/cpu/pmp.hpp"

#include <algorithm>
#include <bit>

namespace vnpu::hw::rv32 {
namespace {

constexpr uint32_t kFirstPmpConfiguration = 0x3a0;
constexpr uint32_t kFirstPmpAddress = 0x3b0;
constexpr uint32_t kLastPmpAddress = 0x3ef;

constexpr uint8_t kPmpRead = 0x01;
constexpr uint8_t kPmpWrite = 0x02;
constexpr uint8_t kPmpReserved = 0x60;
constexpr uint8_t kPmpLocked = 0x80;

enum class Matching : uint8_t { off, top_of_range, four_bytes, power_of_two };

Matching matching_of(uint8_t configuration) {
  return static_cast<Matching>((configuration >> 3) & 3);
}

}  // namespace

std::optional<uint32_t> Pmp::read(uint32_t number) const {
  if (number < kFirstPmpConfiguration || number > kLastPmpAddress) {
    return std::nullopt;
  }
  if (number >= kFirstPmpAddress) {
    return number - kFirstPmpAddress < kEntries ? addresses_.at(number - kFirstPmpAddress) : 0;
  }
  uint32_t value = 0;
  const size_t first = 4 * size_t{number - kFirstPmpConfiguration};
  for (size_t entry = first; entry < std::min(first + 4, kEntries); ++entry) {
    value |= uint32_t{configurations_.at(entry)} << (8 * (entry - first));
  }
  return value;
}

void Pmp::write(uint32_t number, uint32_t value) {
  if (number < kFirstPmpConfiguration || number > kLastPmpAddress) {
    return;
  }
  if (const size_t entry = number - kFirstPmpAddress; entry < kEntries) {
    const bool bounds_a_locked_entry =
        is_locked(entry + 1) &&
        matching_of(configurations_.at(entry + 1)) == Matching::top_of_range;
    if (!is_locked(entry) && !bounds_a_locked_entry) {
      addresses_.at(entry) = value;
    }
  } else if (const size_t first = 4 * size_t{number - kFirstPmpConfiguration}; first < kEntries) {
    for (size_t each = first; each < first + 4; ++each, value >>= 8) {
      if (!is_locked(each)) {  // write permission without read permission is reserved
        configurations_.at(each) =
            value & ~(kPmpReserved | ((value & kPmpRead) == 0 ? kPmpWrite : 0));
      }
    }
  }
  for (size_t entry = entries_in_use_; entry < kEntries; ++entry) {
    if (matching_of(configurations_.at(entry)) != Matching::off) {
      entries_in_use_ = entry + 1;
    }
  }
}

bool Pmp::is_locked(size_t entry) const {
  return entry < kEntries && (configurations_.at(entry) & kPmpLocked) != 0;
}

Pmp::Range Pmp::range_of(size_t entry) const {
  const uint64_t address = uint64_t{addresses_.at(entry)} << 2;
  switch (matching_of(configurations_.at(entry))) {
    case Matching::top_of_range:
      return {entry == 0 ? 0 : uint64_t{addresses_.at(entry - 1)} << 2, address};
    case Matching::four_bytes:
      return {address, address + 4};
    case Matching::power_of_two: {
      const uint64_t bytes = uint64_t{8} << std::countr_one(addresses_.at(entry));
      return {address & ~(bytes - 1), (address & ~(bytes - 1)) + bytes};
    }
    case Matching::off:
      break;
  }
  return {0, 0};
}

/// The first entry that has any of the bytes decides.
std::optional<Pmp::Range> Pmp::permitted_range(uint32_t address, uint32_t bytes, Use use) const {
  const uint64_t end = uint64_t{address} + bytes;
  Range alike;  // what the same entry would decide
  for (size_t entry = 0; entry < entries_in_use_; ++entry) {
    const Range range = range_of(entry);
    if (range.begin >= range.end) {
      continue;
    }
    if (range.end <= address) {
      alike.begin = std::max(alike.begin, range.end);
    } else if (range.begin >= end) {
      alike.end = std::min(alike.end, range.begin);
    } else if (address < range.begin || end > range.end ||
               (is_locked(entry) &&
                ((configurations_.at(entry) >> static_cast<int>(use)) & 1) == 0)) {
      return std::nullopt;
    } else {
      alike = {std::max(alike.begin, range.begin), std::min(alike.end, range.end)};
      break;
    }
  }
  return alike;
}

}  // namespace vnpu::hw::rv32
