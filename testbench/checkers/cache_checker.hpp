#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "testbench/checkers/memory_checker.hpp"

// The rules of a data cache that the NPU does not snoop.

namespace vnpu::testbench {

/// They apply if the CPU has a cache, or if the firmware shows by any cache operation that it is
/// meant for one. Until then its findings are held back.
class CacheChecker : public MemoryChecker {
 public:
  using MemoryChecker::MemoryChecker;

  /// These two take a range within one line.
  void device_accesses(Work& work, AddressRange range, MemoryUse use, bool is_write,
                       ShadowLine& line);
  void cpu_reads(std::uint64_t address, LineMask mask, ShadowLine& line, hw::CodeSite site);
  /// The CPU reads a record or a flag that the device has written, and so learns of it.
  void cpu_polls(Work& work, std::uint64_t address, LineMask mask, ShadowLine& line,
                 hw::CodeSite site);
  /// `work` writes other bytes of the line.
  void cpu_writes_beside(Work& work, std::uint64_t address, hw::CodeSite site);
  void manage(hw::CacheOperation operation, std::uint64_t address, hw::CodeSite site);

  /// Whether any line has ever been stale, or has lost bytes.
  [[nodiscard]] bool has_marks() const { return has_marks_; }
  [[nodiscard]] bool applies() const { return is_managed_ || knowledge().cpu->has_cache; }

 private:
  /// A cache operation that did harm, or came too early to do good.
  struct Misstep {
    enum class Kind : std::uint8_t { discarded, overwrote, before_the_end, before_a_barrier };

    Kind kind = Kind::discarded;
    hw::CodeSite site;
  };

  /// The latest operation of some kind on a line.
  struct Upkeep {
    Epoch epoch = 0;
    hw::CodeSite site;

    bool operator==(const Upkeep&) const = default;
  };

  /// The lines before and after that of `address`, by their nearest bytes, if they are in the same
  /// variable.
  [[nodiscard]] std::vector<std::uint64_t> neighbours_of(std::uint64_t address) const;
  /// A clean since the CPU's store to `address` that covered the next part of the work's buffer,
  /// but not this.
  [[nodiscard]] Culprit short_clean(const Work& work, std::uint64_t address, bool is_write) const;
  [[nodiscard]] Culprit invalidation_beside(std::uint64_t address) const;
  void invalidate(std::uint64_t start, ShadowLine& line, hw::CodeSite site);
  void report_stale(std::uint64_t address, hw::CodeSite site);
  /// `work` is null if the CPU is the reader.
  void report_lost(std::uint64_t address, const Culprit& reader, Work* work);
  void report_dirty(Work& work, std::uint64_t address, MemoryUse use, bool is_write);
  void report_cache(Check check, Work* work, MemoryMistake mistake, const Culprit& culprit);

  std::unordered_map<std::uint64_t, Misstep> losses_;  // by line
  std::unordered_map<std::uint64_t, Misstep> early_invalidations_;
  std::unordered_map<std::uint64_t, Upkeep> cleans_;
  std::unordered_map<std::uint64_t, hw::CodeSite> invalidations_;  // since the device wrote
  RangeMap<int> writers_;  // the core that wrote each stale line
  std::vector<std::function<void()>> held_back_;
  bool is_managed_ = false;
  bool has_marks_ = false;
};

}  // namespace vnpu::testbench
