#include "testbench/serve/symbol_table.hpp"

#include <charconv>
#include <iterator>
#include <system_error>
#include <utility>

#include "spec/support/text.hpp"

namespace vnpu::testbench {

KernelSymbols::KernelSymbols(std::string_view text) {
  bool starts_afresh = false;
  for (const std::string& untrimmed : split(text, '\n')) {
    const std::string_view line = trim(untrimmed);
    starts_afresh = starts_afresh || untrimmed.empty();
    std::uint64_t address = 0;
    const auto [after, error] = std::from_chars(line.begin(), line.end(), address, 16);
    const std::string_view rest(after, line.end());
    if (error != std::errc{} || rest.size() < 4 || rest[0] != ' ' || rest[2] != ' ') {
      continue;
    }
    if (std::exchange(starts_afresh, false)) {
      names_.clear();
    }
    std::string& name = names_[address];
    if (rest[1] == 't' || rest[1] == 'T') {
      name = rest.substr(3, rest.find_first_of(" \t", 3) - 3);
    }
  }
}

std::optional<KernelSymbols::Place> KernelSymbols::place_of(std::uint64_t address) const {
  const auto next = names_.upper_bound(address);
  if (next == names_.begin() || next == names_.end() || std::prev(next)->second.empty()) {
    return std::nullopt;
  }
  return Place{std::prev(next)->second, address - std::prev(next)->first};
}

}  // namespace vnpu::testbench
