#include "testbench/checkers/translation_checker.hpp"

#include <fmt/core.h>

#include <iterator>
#include <utility>
#include <vector>

#include "testbench/probe/page_walk.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::uint64_t kEntryBytes = sizeof(std::uint64_t);

}  // namespace

void TranslationChecker::work_accessed(Work& work, const hw::MemoryAccess& access,
                                       MemoryClaim claim) {
  if (access.purpose == hw::Purpose::page_table) {
    note_cached(access.queue.core, access);
  } else if (access.page_table != 0) {
    walk(work, access.queue.core, access.address, claim.part);
  }
}

void TranslationChecker::work_failed(Work& work, const hw::DeviceError& error) {
  if (error.fault == Fault::translation || error.fault == Fault::permission) {
    walk(work, error.queue.core, error.address, work.part);
  }
}

void TranslationChecker::note_cached(int core, const hw::MemoryAccess& read) {
  std::vector<std::uint64_t> entries(read.bytes / kEntryBytes);
  probe().read_memory(read.physical, {reinterpret_cast<std::uint8_t*>(entries.data()),
                                      entries.size() * kEntryBytes});
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if ((entries[index] & VNPU_PAGE_VALID) != 0) {
      const std::uint64_t address = read.physical + (index * kEntryBytes);
      cached_.at(core)
          .try_emplace(address, CachedEntry{entries[index]})
          .first->second.is_refetched = false;
    }
  }
}

void TranslationChecker::walk(Work& work, int core, std::uint64_t address, std::int64_t part) {
  Walked& walked = walked_[work.id];
  if (!walked.pages.insert((address & VNPU_PAGE_ADDRESS_MASK) + core).second) {
    return;
  }
  const PageWalk found = walk_page_table(probe(), work.page_table, address);
  for (const PageWalk::Step& step : found.steps) {
    const AddressRange entry = AddressRange::of(step.address, kEntryBytes);
    ownership_.claim(work, entry, {part, MemoryUse::page_table}, false);
    const std::uint64_t table = step.address & VNPU_PAGE_ADDRESS_MASK;
    if (walked.tables.emplace(table, step.level).second && found.physical) {
      check_whole_table(work, table);
    }
    const auto cached = cached_.at(core).find(step.address);
    if (cached == cached_.at(core).end() || cached->second.value == step.entry) {
      continue;
    }
    const Culprit writer = writer_of(AddressRange::of(step.address, 4), "changed the entry");
    if (is_first(Check::stale_translation, writer)) {
      report_memory(
          Check::stale_translation, &work,
          {step.address,
           fmt::format("{} uses address {:#x}, whose page-table entry at {} has changed from "
                       "{:#x} to {:#x}; the IOMMU of core {} may still hold the old one",
                       work.name(), address, place(step.address), cached->second.value, step.entry,
                       core),
           "after changing a valid entry or reusing a table, issue a barrier and write "
           "iommu.invalidate, on each core that has used it",
           work.starter},
          writer);
    }
    break;
  }
}

void TranslationChecker::check_whole_table(Work& work, std::uint64_t table) {
  for (std::uint64_t line = table; knowledge().sees_loads() && line < table + VNPU_PAGE_BYTES;
       line += hw::kCacheLineBytes) {
    if (shadow().written(line) != ~LineMask{0}) {
      return report_memory(
          Check::uninitialised_read, &work,
          {table,
           fmt::format("the page table at {}, which {} uses, has entries that nothing "
                       "has written: on silicon they map whatever the memory held",
                       place(table), work.name()),
           "zero all 4096 bytes of a table before using it",
           writer_of(AddressRange::of(table, VNPU_PAGE_BYTES), "wrote an entry")},
          work.starter);
    }
  }
}

void TranslationChecker::register_accessed(const hw::RegisterAccess& access,
                                           std::int64_t /*cycle*/) {
  if (!is_effective_write(access) || access.info->id != Register::iommu_invalidate ||
      (access.value & VNPU_IOMMU_INVALIDATE_EVERY_MASK) == 0) {
    return;
  }
  if (knowledge().cpu) {
    const Culprit culprit = here("invalidated the IOMMU");
    for (const auto& [address, entry] : cached_.at(access.core)) {
      check_in_memory(AddressRange::of(address, kEntryBytes), access.core,
                      "iommu.invalidate is written, so the IOMMU may cache the old entry again",
                      culprit);
    }
  }
  invalidate(access.core);
}

// Silicon may fetch an entry again at once, so an invalidation that comes before the change is
// none.
void TranslationChecker::invalidate(int core) {
  auto& entries = cached_.at(core);
  for (auto each = entries.begin(); each != entries.end();) {
    std::uint64_t value = 0;
    const bool stays =
        knowledge().sees_loads() && !std::exchange(each->second.is_refetched, true) &&
        probe().read_memory(each->first, {reinterpret_cast<std::uint8_t*>(&value), sizeof value}) &&
        value == each->second.value;
    each = stays ? std::next(each) : entries.erase(each);
  }
}

// Running work may walk a table as soon as it is linked.
void TranslationChecker::cpu_writes(const hw::CpuStore& store, hw::CodeSite site) {
  constexpr std::uint32_t kKind = VNPU_PAGE_VALID | VNPU_PAGE_READ | VNPU_PAGE_WRITE;
  if (store.is_silent || store.address % kEntryBytes != 0 ||
      (store.value & kKind) != VNPU_PAGE_VALID) {
    return;
  }
  for (const std::shared_ptr<Work>& work : knowledge().live()) {
    const auto walked = walked_.find(work->id);
    if (walked != walked_.end() &&
        walked->second.tables.contains(store.address & VNPU_PAGE_ADDRESS_MASK)) {
      check_in_memory(AddressRange::of(store.value & VNPU_PAGE_ADDRESS_MASK, VNPU_PAGE_BYTES),
                      work->core, "the table is linked into one that running work uses",
                      culprit_at(site, "linked the table"));
    }
  }
}

void TranslationChecker::check_in_memory(AddressRange range, int core, const char* moment,
                                         const Culprit& culprit) {
  const auto store = shadow().last_store(range, knowledge().published(), false);
  bool lacks_barrier = store.has_value();
  bool lacks_clean = false;
  if (ShadowPage* page = shadow().find(range.begin); page != nullptr && cache_.applies()) {
    each_block<hw::kCacheLineBytes>(range, [&](std::uint64_t address, std::uint64_t bytes) {
      const ShadowLine& line = page->line_at(address);
      const LineMask mask = line_mask(address, bytes);
      lacks_clean |= (line.dirty & mask) != 0;
      lacks_barrier |= line.cleaned_epoch >= knowledge().published() && (line.cleaned & mask) != 0;
    });
  }
  const Check check = lacks_clean ? Check::missing_clean : Check::missing_barrier;
  if ((lacks_clean || lacks_barrier) && is_first(check, culprit)) {
    report_memory(
        check, nullptr,
        {range.begin,
         fmt::format("the CPU's store to the page table at {} may not be in memory when {}",
                     place(range.begin), moment),
         lacks_clean ? "clean the entries and issue a barrier first" : "issue a barrier first",
         writer_of(range, "stored"), core},
        culprit);
  }
}

}  // namespace vnpu::testbench
