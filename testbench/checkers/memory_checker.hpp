#pragma once

#include <set>
#include <string>
#include <tuple>

#include "testbench/checkers/checker.hpp"

// The base class of the checkers whose findings are about memory.

namespace vnpu::testbench {

/// "arguments", "input", "output" and so on.
const char* noun_of(const Work& work, MemoryUse use, bool is_write);

class MemoryChecker : public WorkChecker {
 public:
  using WorkChecker::WorkChecker;

 protected:
  struct MemoryMistake {
    std::uint64_t address = 0;
    std::string problem;
    std::string fix;
    Culprit also;
    std::optional<int> core{};  // if there is no work to say
    std::optional<std::int64_t> time_ps{};
  };

  [[nodiscard]] ShadowMemory& shadow() const { return driver().shadow; }
  [[nodiscard]] std::string place(std::uint64_t address) const {
    return driver().map.describe(address);
  }
  /// "0x80004010 <in+0x10>, the input of job 3".
  [[nodiscard]] std::string place(std::uint64_t address, const Work& work, MemoryUse use,
                                  bool is_write) const;

  /// The CPU's last store to a physical range; empty if there was none.
  [[nodiscard]] Culprit writer_of(AddressRange range, const char* deed) const;
  /// The same for a field of a descriptor, at an address of the work's.
  [[nodiscard]] Culprit descriptor_writer(const Work& work, std::uint64_t field) const;
  /// Nothing if the work's page table does not map it.
  [[nodiscard]] std::optional<std::uint64_t> physical_of(const Work& work,
                                                         std::uint64_t address) const;

  /// Whether this is the first time for the check at that instruction. A loop makes one mistake
  /// many times, so ask before wording it.
  bool is_first(Check check, const Culprit& culprit, MemoryUse use = MemoryUse::data);
  /// The work, if there is one, then counts as explained.
  void report_memory(Check check, Work* work, MemoryMistake mistake, const Culprit& culprit);

 private:
  std::set<std::tuple<Check, std::uint32_t, std::uint32_t, MemoryUse>> instructions_;
  std::set<std::tuple<Check, std::string, std::string>> reported_;  // by object and function
};

}  // namespace vnpu::testbench
