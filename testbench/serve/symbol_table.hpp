// The functions of a guest's kernel, from text in the format of /proc/kallsyms.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace vnpu::testbench {

class KernelSymbols {
 public:
  struct Place {
    std::string function;
    std::uint64_t offset = 0;
  };

  /// Takes lines of "ADDRESS TYPE NAME", and skips any others. Symbols after an empty line
  /// replace the earlier ones, so that a guest can append to the file when it reloads its driver.
  explicit KernelSymbols(std::string_view text = {});

  /// A function ends at the next symbol.
  [[nodiscard]] std::optional<Place> place_of(std::uint64_t address) const;

 private:
  std::map<std::uint64_t, std::string> names_;  // empty for a symbol that is no function
};

}  // namespace vnpu::testbench
