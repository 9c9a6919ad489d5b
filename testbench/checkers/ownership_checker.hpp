#pragma once

#include "testbench/checkers/cache_checker.hpp"

// Who may touch which bytes. Work owns all that it will read or write, from its start until the
// firmware learns of its end. A conflict is found at whichever of its two accesses comes later.

namespace vnpu::testbench {

class OwnershipChecker : public MemoryChecker {
 public:
  OwnershipChecker(Checkers& owner, CacheChecker& cache) : MemoryChecker(owner), cache_(cache) {}

  /// The work reads or writes a physical range.
  void claim(Work& work, AddressRange range, MemoryClaim claim, bool is_write);

  /// These two take a range within one line, on a page that the device may have touched. A load
  /// may teach the firmware that work has ended.
  void cpu_reads(AddressRange range, ShadowLine& line, hw::CodeSite site);
  void cpu_writes(AddressRange range, const AccessStamp& store);

  void work_accessed(Work& work, const hw::MemoryAccess& access, MemoryClaim made) override;
  void work_loaded(Work& job) override;
  void work_fetched(Work& work, const hw::IssuedCommand& chain, std::uint64_t address,
                    const vnpu_descriptor& descriptor) override;

 private:
  void check_rivals(Work& work, AddressRange range, MemoryUse use, bool is_write);
  /// These return whether they found a mistake.
  bool check_earlier_stores(Work& work, AddressRange range, MemoryUse use, bool is_write);
  bool check_earlier_loads(Work& work, AddressRange range, MemoryUse use);
  bool check_written(Work& work, AddressRange range, MemoryUse use);

  void report_write(Work& work, std::uint64_t address, MemoryUse use, bool is_write,
                    const AccessStamp& store);
  void report_read(Work& work, std::uint64_t address, MemoryUse use, hw::CodeSite site);
  void report_vtcm(Work& work, const Work& rival, std::uint64_t address);

  void work_started(Work& work) override;
  void work_ended(Work& work, const vnpu_completion* record) override;
  void core_was_reset(int core, hw::ResetCause cause) override;
  void claim_intents(Work& work);
  /// For bytes that abandoned or preempted work had not reached.
  void check_intent(Work& work, std::uint64_t address, Intent intent, const AccessStamp& store);

  CacheChecker& cache_;
  /// For each core, when it was last given a job, and the last job whose entry was not written
  /// since the doorbell before.
  std::array<Epoch, kMostCores> last_doorbell_{};
  std::array<std::int64_t, kMostCores> job_without_entry_{};
};

}  // namespace vnpu::testbench
