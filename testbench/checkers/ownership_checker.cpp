#include "testbench/checkers/ownership_checker.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "testbench/checkers/foresight.hpp"
#include "testbench/checkers/transfers.hpp"

namespace vnpu::testbench {
namespace {

/// VTCM is claimed at addresses that no memory has.
constexpr std::uint64_t vtcm_claim_address(int core, std::uint64_t offset) {
  return (std::uint64_t{0xf} << 60) + (static_cast<std::uint64_t>(core) << 32) + offset;
}

/// A transfer with more runs of VTCM is checked only for its first.
constexpr std::int64_t kMostVtcmRuns = 1 << 16;

}  // namespace

void OwnershipChecker::work_started(Work& work) {
  if (!work.channel) {
    const Epoch since = std::exchange(last_doorbell_.at(work.core), work.started);
    const auto store =
        shadow().last_store(AddressRange::of(work.entry_address, sizeof(vnpu_job)), since);
    // What start-up code zeroed was never an entry.
    vnpu_job entry{};
    probe().read_memory(work.entry_address,
                        {reinterpret_cast<std::uint8_t*>(&entry), sizeof entry});
    job_without_entry_.at(work.core) = !store || entry.command_bytes == 0 ? work.id : 0;
  }
}

void OwnershipChecker::work_ended(Work& work, const vnpu_completion* record) {
  if (record != nullptr && record->status == VNPU_JOB_STATUS_PREEMPTED) {
    claim_intents(work);
  }
}

void OwnershipChecker::core_was_reset(int core, hw::ResetCause /*cause*/) {
  for (const std::shared_ptr<Work>& work : knowledge().live()) {
    if (work->core == core && std::exchange(work->is_unfinished, false)) {
      claim_intents(*work);
    }
  }
}

// What cut the work short might have come later, so it owns what it had yet to reach too.
void OwnershipChecker::claim_intents(Work& work) {
  if (work.is_explained || !knowledge().sees_loads()) {
    return;
  }
  foresee_accesses(probe(), work, [&](AddressRange range, Intent intent) {
    work.intents.assign(range, intent);
    ShadowPage* page = shadow().find(range.begin);
    if (page == nullptr) {
      return;
    }
    page->is_shared = true;
    if (const auto store = shadow().last_store(range, work.started)) {
      check_intent(work, store->address, intent, store->stamp);
    } else if (intent.use == MemoryUse::data && intent.is_write) {
      const auto load = shadow().last_load(range, work.started);
      if (load && !work.has_reached(load->address)) {
        report_read(work, load->address, intent.use, load->stamp.site);
      }
    }
  });
}

void OwnershipChecker::check_intent(Work& work, std::uint64_t address, Intent intent,
                                    const AccessStamp& store) {
  if (!work.has_reached(address) &&
      (intent.use != MemoryUse::page_table || store.kind != AccessStamp::Kind::silent)) {
    report_write(work, address, intent.use, intent.is_write, store);
  }
}

void OwnershipChecker::work_accessed(Work& work, const hw::MemoryAccess& access, MemoryClaim made) {
  // The IOMMU reads whole lines of a table, of which the work owns only the entries that it uses.
  if (made.use != MemoryUse::page_table) {
    claim(work, AddressRange::of(access.physical, access.bytes), made, access.is_write);
  }
}

void OwnershipChecker::work_loaded(Work& job) {
  for (int core = job.core; core <= job.core + job.job.extra_cores; ++core) {
    claim(job, AddressRange::of(vtcm_claim_address(core, job.job.vtcm_base), job.job.vtcm_bytes),
          {Work::kAllParts - 1, MemoryUse::vtcm}, true);
  }
}

void OwnershipChecker::work_fetched(Work& work, const hw::IssuedCommand& /*chain*/,
                                    std::uint64_t /*address*/, const vnpu_descriptor& descriptor) {
  if (!work.channel) {
    return;
  }
  for (const Access& access : descriptor_footprint(descriptor)) {
    if (access.space != Space::vtcm || !ByteRange{0, kGiB}.contains(access.region.bounds())) {
      continue;
    }
    WorkBudget budget(kMostVtcmRuns);
    each_run(access.region.view(), budget, [&](ByteRange run) {
      claim(work,
            {vtcm_claim_address(work.core, run.begin), vtcm_claim_address(work.core, run.end)},
            {work.part, MemoryUse::vtcm}, access.is_write);
    });
  }
}

void OwnershipChecker::claim(Work& work, AddressRange range, MemoryClaim claim, bool is_write) {
  check_rivals(work, range, claim.use, is_write);
  (is_write ? work.writes : work.reads).assign(range, claim);
  if (!knowledge().cpu || claim.use == MemoryUse::vtcm) {
    return;
  }
  const bool is_wrong = check_earlier_stores(work, range, claim.use, is_write) ||
                        (is_write ? check_earlier_loads(work, range, claim.use)
                                  : check_written(work, range, claim.use));
  each_block<hw::kCacheLineBytes>(range, [&](std::uint64_t address, std::uint64_t bytes) {
    ShadowPage* page = is_write ? &shadow().page(address, true) : shadow().find(address);
    if (page == nullptr) {
      return;
    }
    page->is_shared = true;
    ShadowLine& line = page->line_at(address);
    line.written |= is_write ? line_mask(address, bytes) : 0;
    if (!is_wrong) {
      cache_.device_accesses(work, {address, address + bytes}, claim.use, is_write, line);
    }
  });
}

void OwnershipChecker::check_rivals(Work& work, AddressRange range, MemoryUse use, bool is_write) {
  for (const Work::Rival& rival : work.rivals) {
    const Work& other = *rival.work;
    // Jobs take turns on a core, and two chains may share a descriptor.
    const auto conflicts = [&](const MemoryClaim& earlier) {
      const auto is_descriptor = [](MemoryUse each) {
        return each == MemoryUse::descriptor || each == MemoryUse::flag;
      };
      return earlier.part >= rival.first_part &&
             !(is_descriptor(use) && is_descriptor(earlier.use)) &&
             (use != MemoryUse::vtcm || work.channel || other.channel);
    };
    const auto write = other.writes.find(range, conflicts);
    const auto found = write || !is_write ? write : other.reads.find(range, conflicts);
    if (!found) {
      continue;
    }
    if (use == MemoryUse::vtcm) {
      return report_vtcm(work, other, found->address);
    }
    const Work& first = other.id < work.id ? other : work;
    const Work& second = other.id < work.id ? work : other;
    if (is_first(Check::transfer_race, second.starter)) {
      report_memory(Check::transfer_race, &work,
                    {found->address,
                     fmt::format("{} {} {}, which {} {}, and nothing orders the two", work.name(),
                                 is_write ? "writes" : "reads", place(found->address), other.name(),
                                 write ? "writes" : "reads"),
                     fmt::format("before starting {}, let {} end: {}; or give each its own memory",
                                 second.name(), first.name(), first.way_to_wait()),
                     {first.starter.cpu, "started the other work"}},
                    second.starter);
    }
    return;
  }
}

void OwnershipChecker::report_vtcm(Work& work, const Work& rival, std::uint64_t address) {
  const bool is_blamed = work.channel && (!rival.channel || rival.id < work.id);
  const Work& chain = is_blamed ? work : rival;
  const Work& other = is_blamed ? rival : work;
  if (!is_first(Check::vtcm_conflict, chain.starter)) {
    return;
  }
  const std::string owned =
      other.channel ? fmt::format("{} uses", other.name())
                    : fmt::format("belongs to {} (vtcm_base {:#x}, vtcm_bytes {:#x})", other.name(),
                                  other.job.vtcm_base, other.job.vtcm_bytes);
  report(Check::vtcm_conflict,
         {.subject = "VTCM",
          .problem = fmt::format("{} accesses VTCM at {:#x}, which {}, and nothing orders the two",
                                 chain.name(), address & 0xffffffff, owned),
          .fix = "a directly started chain has absolute VTCM addresses: keep them outside other "
                 "work's VTCM, or let one end before starting the other",
          .core = chain.core,
          .also = {other.starter.cpu, "started the other work"},
          .is_in_memory = true},
         chain.starter);
}

bool OwnershipChecker::check_earlier_stores(Work& work, AddressRange range, MemoryUse use,
                                            bool is_write) {
  // Storing a page-table entry's own value again changes no translation.
  const auto store = shadow().last_store(range, work.published, use != MemoryUse::page_table);
  if (store && store->stamp.epoch >= work.started) {
    report_write(work, store->address, use, is_write, store->stamp);
    return true;
  }
  if (!store || store->stamp.kind == AccessStamp::Kind::frame_freed) {
    return false;
  }
  if (is_first(Check::missing_barrier, work.starter, use)) {
    report_memory(
        Check::missing_barrier, &work,
        {store->address,
         fmt::format("no barrier lies between the start of the work and the CPU's store to {}",
                     place(store->address, work, use, is_write)),
         "after the last store and before the register write, issue a barrier that "
         "orders memory with devices, such as fence iorw, iorw",
         culprit_at(store->stamp.site, "stored")},
        work.starter);
  }
  return true;
}

bool OwnershipChecker::check_earlier_loads(Work& work, AddressRange range, MemoryUse use) {
  const auto load = is_pollable(use) ? std::nullopt : shadow().last_load(range, work.started);
  if (load) {
    report_read(work, load->address, use, load->stamp.site);
  }
  return load.has_value();
}

bool OwnershipChecker::check_written(Work& work, AddressRange range, MemoryUse use) {
  std::optional<std::uint64_t> missing;
  if (knowledge().sees_loads() && use != MemoryUse::page_table) {
    each_block<hw::kCacheLineBytes>(range, [&](std::uint64_t address, std::uint64_t bytes) {
      if (const LineMask mask = line_mask(address, bytes) & ~shadow().written(address);
          mask != 0 && !missing) {
        missing = line_start(address) + std::countr_zero(mask);
      }
    });
  }
  // Where there is no memory, the device's bus error says more.
  std::uint8_t byte = 0;
  if (!missing || !probe().read_memory(*missing, {&byte, 1})) {
    return false;
  }
  if (is_first(Check::uninitialised_read, work.starter, use)) {
    report_memory(
        Check::uninitialised_read, &work,
        {*missing,
         fmt::format("the device reads {}, which nothing has written: on silicon it holds garbage",
                     place(*missing, work, use, false)),
         use == MemoryUse::data
             ? "fill all of the buffer first, or check the address and the length"
             : "write every field, and zero those that are unused or reserved",
         writer_of(AddressRange::of(line_start(*missing), hw::kCacheLineBytes),
                   "wrote the bytes beside them")},
        work.starter);
  }
  return true;
}

void OwnershipChecker::cpu_reads(AddressRange range, ShadowLine& line, hw::CodeSite site) {
  const LineMask mask = line_mask(range.begin, range.end - range.begin);
  for (const std::shared_ptr<Work>& work : knowledge().live()) {
    const std::int64_t known = knowledge().known(*work);
    if (known == Work::kAllParts) {
      continue;
    }
    const auto write =
        work->writes.find(range, [&](const MemoryClaim& each) { return each.part >= known; });
    if (write && is_pollable(write->value.use)) {
      cache_.cpu_polls(*work, range.begin, mask, line, site);
      knowledge().learn(*work, write->value.part + 1);
    } else if (write) {
      report_read(*work, write->address, write->value.use, site);
      line.stale &= ~mask;
    }
  }
}

void OwnershipChecker::cpu_writes(AddressRange range, const AccessStamp& store) {
  for (const std::shared_ptr<Work>& work : knowledge().live()) {
    const std::int64_t known = knowledge().known(*work);
    if (known == Work::kAllParts) {
      continue;
    }
    const auto is_owned = [&](const MemoryClaim& each) {
      return each.part >= known &&
             (each.use != MemoryUse::page_table || store.kind != AccessStamp::Kind::silent);
    };
    if (const auto read = work->reads.find(range, is_owned)) {
      report_write(*work, read->address, read->value.use, false, store);
    } else if (const auto write = work->writes.find(range, is_owned)) {
      report_write(*work, write->address, write->value.use, true, store);
    } else if (const auto intent = work->intents.find(range)) {
      check_intent(*work, intent->address, intent->value, store);
    } else if (store.kind != AccessStamp::Kind::frame_freed &&
               work->writes.find(AddressRange::of(line_start(range.begin), hw::kCacheLineBytes),
                                 is_owned)) {
      cache_.cpu_writes_beside(*work, range.begin, store.site);
    }
  }
}

void OwnershipChecker::report_write(Work& work, std::uint64_t address, MemoryUse use, bool is_write,
                                    const AccessStamp& store) {
  const bool frees = store.kind == AccessStamp::Kind::frame_freed;
  const Culprit writer = culprit_at(store.site, frees ? "freed its stack frame" : "stored");
  if (!is_first(Check::write_while_owned, writer, use)) {
    return;
  }
  const std::string where = place(address, work, use, is_write);
  if (use == MemoryUse::ring_entry && job_without_entry_.at(work.core) == work.id && !frees) {
    return report_memory(Check::write_while_owned, &work,
                         {address,
                          fmt::format("the doorbell was rung before the CPU wrote {}: the device "
                                      "may run what the entry held before",
                                      where),
                          "write the entry, issue a barrier, and ring the doorbell last", writer},
                         work.starter);
  }
  report_memory(
      Check::write_while_owned, &work,
      {address,
       fmt::format("the CPU {} {}, while the device still owns it",
                   frees ? "returns from the function whose stack frame holds" : "writes", where),
       fmt::format("{}, or first {}",
                   frees ? "make the memory static" : "write it before the work starts",
                   work.way_to_wait()),
       work.starter},
      writer);
}

void OwnershipChecker::report_read(Work& work, std::uint64_t address, MemoryUse use,
                                   hw::CodeSite site) {
  const Culprit reader = culprit_at(site, "loaded");
  if (is_first(Check::read_before_completion, reader)) {
    report_memory(
        Check::read_before_completion, &work,
        {address,
         fmt::format("the CPU reads {}, before it has learnt that the work is complete",
                     place(address, work, use, true)),
         fmt::format("first {}: a delay proves nothing, and an interrupt proves only one end",
                     work.way_to_wait()),
         work.starter},
        reader);
  }
}

}  // namespace vnpu::testbench
