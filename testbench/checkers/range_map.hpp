#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>

// A value for each of some addresses, kept as runs.

namespace vnpu::testbench {

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;  // one past the last

  /// Cut short at the end of the address space.
  static AddressRange of(std::uint64_t address, std::uint64_t bytes) {
    return {address, address + std::min(bytes, ~address)};
  }

  [[nodiscard]] bool contains(std::uint64_t address) const {
    return begin <= address && address < end;
  }
};

template <typename Value>
class RangeMap {
 public:
  struct Found {
    std::uint64_t address = 0;
    Value value;
  };

  void assign(AddressRange range, const Value& value) {
    if (range.begin >= range.end) {
      return;
    }
    split_at(range.begin);
    split_at(range.end);
    auto next = runs_.erase(runs_.lower_bound(range.begin), runs_.lower_bound(range.end));
    if (next != runs_.end() && next->first == range.end && next->second.value == value) {
      range.end = next->second.end;
      next = runs_.erase(next);
    }
    if (next != runs_.begin()) {
      if (Run& before = std::prev(next)->second;
          before.end == range.begin && before.value == value) {
        before.end = range.end;
        return;
      }
    }
    runs_.emplace_hint(next, range.begin, Run{range.end, value});
  }

  /// The lowest address in `range` whose value passes `test`.
  template <typename Test>
  [[nodiscard]] std::optional<Found> find(AddressRange range, Test test) const {
    auto run = runs_.upper_bound(range.begin);
    if (run != runs_.begin() && std::prev(run)->second.end > range.begin) {
      --run;
    }
    for (; run != runs_.end() && run->first < range.end; ++run) {
      if (test(run->second.value)) {
        return Found{std::max(run->first, range.begin), run->second.value};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Found> find(AddressRange range) const {
    return find(range, [](const Value&) { return true; });
  }

  void clear() { runs_.clear(); }

 private:
  struct Run {
    std::uint64_t end = 0;
    Value value;
  };

  void split_at(std::uint64_t address) {
    const auto next = runs_.lower_bound(address);
    if (next != runs_.begin() && std::prev(next)->second.end > address) {
      Run& run = std::prev(next)->second;
      runs_.emplace_hint(next, address, run);
      run.end = address;
    }
  }

  std::map<std::uint64_t, Run> runs_;  // by first address
};

}  // namespace vnpu::testbench
