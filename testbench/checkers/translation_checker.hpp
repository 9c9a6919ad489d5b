#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "testbench/checkers/ownership_checker.hpp"

// Page tables, and the entries of them that each IOMMU may have cached.

namespace vnpu::testbench {

class TranslationChecker : public MemoryChecker {
 public:
  TranslationChecker(Checkers& owner, OwnershipChecker& ownership, CacheChecker& cache)
      : MemoryChecker(owner), ownership_(ownership), cache_(cache) {}

  /// On a page that the device may have touched.
  void cpu_writes(const hw::CpuStore& store, hw::CodeSite site);

  void register_accessed(const hw::RegisterAccess& access, std::int64_t cycle) override;
  void work_accessed(Work& work, const hw::MemoryAccess& access, MemoryClaim claim) override;
  void work_failed(Work& work, const hw::DeviceError& error) override;
  void work_ended(Work& work, const vnpu_completion* /*record*/) override {
    walked_.erase(work.id);
  }
  void core_was_reset(int core, hw::ResetCause /*cause*/) override { cached_.at(core).clear(); }

 private:
  struct Walked {
    std::unordered_set<std::uint64_t> pages;        // of its addresses, for each core
    std::unordered_map<std::uint64_t, int> tables;  // their levels
  };

  struct CachedEntry {
    std::uint64_t value = 0;
    bool is_refetched = false;  // it was in use before the last invalidation, and unchanged at it
  };

  void invalidate(int core);
  void note_cached(int core, const hw::MemoryAccess& read);
  void walk(Work& work, int core, std::uint64_t address, std::int64_t part);
  void check_whole_table(Work& work, std::uint64_t table);
  /// Reports if a store to the range may not be in memory when `culprit`'s write takes effect.
  void check_in_memory(AddressRange range, int core, const char* moment, const Culprit& culprit);

  OwnershipChecker& ownership_;
  CacheChecker& cache_;
  /// For each core, the valid entries that its IOMMU may hold, by address.
  std::array<std::map<std::uint64_t, CachedEntry>, kMostCores> cached_;
  std::map<std::int64_t, Walked> walked_;  // by the id of running work
};

}  // namespace vnpu::testbench
