#include "testbench/checkers/cache_checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace vnpu::testbench {
namespace {

constexpr const char* kOwnLinesAdvice =
    "give memory that the device writes whole cache lines: align it to 64 bytes, and round its "
    "size up";

std::uint64_t first_of(std::uint64_t address, LineMask mask) {
  return line_start(address) + std::countr_zero(mask);
}

}  // namespace

void CacheChecker::device_accesses(Work& work, AddressRange range, MemoryUse use, bool is_write,
                                   ShadowLine& line) {
  const LineMask mask = line_mask(range.begin, range.end - range.begin);
  // A write-back replaces the whole line.
  const LineMask exposed = is_write ? ~LineMask{0} : mask;
  const LineMask late = line.cleaned_epoch >= work.started ? line.cleaned : 0;
  if (const LineMask dirty = (line.dirty | late) & mask; dirty != 0) {
    report_dirty(work, first_of(range.begin, dirty), use, is_write);
  } else if (const LineMask beside = (line.dirty | late) & exposed; beside != 0) {
    if (const auto store =
            shadow().last_store(AddressRange::of(first_of(range.begin, beside), 1))) {
      cpu_writes_beside(work, store->address, store->stamp.site);
    }
  } else if (line.cleaned_epoch >= work.published && (line.cleaned & exposed) != 0 &&
             is_first(Check::missing_barrier, work.starter, use)) {
    report_cache(Check::missing_barrier, &work,
                 {range.begin,
                  fmt::format("no barrier lies between the start of the work and the clean of {}",
                              place(range.begin, work, use, is_write)),
                  "clean first, then issue the barrier, and start the work last",
                  culprit_at(cleans_.at(line_start(range.begin)).site, "cleaned the line")},
                 work.starter);
  }
  if (is_write) {
    line.stale |= mask;
    line.lost &= ~mask;
    has_marks_ = true;
    early_invalidations_.erase(line_start(range.begin));
    invalidations_.erase(line_start(range.begin));
    writers_.assign(AddressRange::of(line_start(range.begin), hw::kCacheLineBytes), work.core);
  } else if (const LineMask lost = line.lost & mask; lost != 0) {
    // It does no harm if a descriptor's done bit is lost.
    if (use != MemoryUse::descriptor ||
        losses_.at(line_start(range.begin)).kind == Misstep::Kind::discarded) {
      report_lost(first_of(range.begin, lost), work.starter, &work);
    }
  }
}

void CacheChecker::cpu_reads(std::uint64_t address, LineMask mask, ShadowLine& line,
                             hw::CodeSite site) {
  if ((line.lost & mask) != 0) {
    report_lost(address, culprit_at(site, "read them"), nullptr);
    line.lost = 0;
  } else if ((line.stale & mask) != 0) {
    report_stale(address, site);
    line.stale = 0;
  }
}

void CacheChecker::cpu_polls(Work& work, std::uint64_t address, LineMask mask, ShadowLine& line,
                             hw::CodeSite site) {
  const Culprit culprit = culprit_at(site, "polled");
  // One turn of a loop may read the word twice, after one invalidation.
  const auto last = shadow().last_load(AddressRange::of(address, 1), work.started);
  const bool has_looped = last && last->stamp.site == site;
  if ((line.stale & line.loaded & mask) != 0 && has_looped &&
      is_first(Check::missing_invalidate, culprit)) {
    report_cache(Check::missing_invalidate, &work,
                 {address,
                  fmt::format("the CPU polls {} for the end of {}, but may be reading its cache",
                              place(address), work.name()),
                  "invalidate the line before each read"},
                 culprit);
  }
  line.stale = 0;
}

void CacheChecker::cpu_writes_beside(Work& work, std::uint64_t address, hw::CodeSite site) {
  const Culprit culprit = culprit_at(site, "stored to the line");
  if (is_first(Check::shared_cache_line, culprit)) {
    report_cache(Check::shared_cache_line, &work,
                 {address,
                  fmt::format("the CPU's store to {} dirties a cache line that {} writes too: the "
                              "line's write-back can undo the device's write",
                              place(address), work.name()),
                  kOwnLinesAdvice, work.starter},
                 culprit);
  }
}

void CacheChecker::manage(hw::CacheOperation operation, std::uint64_t address, hw::CodeSite site) {
  is_managed_ = true;
  for (const auto& report_it : std::exchange(held_back_, {})) {
    report_it();
  }
  ShadowPage* page = shadow().find(address);
  if (page == nullptr) {
    return;
  }
  ShadowLine& line = page->line_at(address);
  const std::uint64_t start = line_start(address);
  const bool discards = operation == hw::CacheOperation::invalidate;
  if (const LineMask lost = discards ? line.dirty : line.stale; line.dirty != 0 && lost != 0) {
    line.lost |= lost;
    losses_[start] = {discards ? Misstep::Kind::discarded : Misstep::Kind::overwrote, site};
    has_marks_ = true;
  }
  if (!discards) {
    cleans_[start] = {knowledge().epoch(), site};
  }
  if (!discards && line.dirty != 0) {
    line.cleaned = line.dirty | (line.cleaned_epoch >= knowledge().published() ? line.cleaned : 0);
    line.cleaned_epoch = knowledge().epoch();
  }
  line.dirty = 0;
  if (operation != hw::CacheOperation::clean) {
    invalidate(start, line, site);
  }
}

// The line may be fetched again at once, so bytes stay stale unless their writer was acquired.
void CacheChecker::invalidate(std::uint64_t start, ShadowLine& line, hw::CodeSite site) {
  line.loaded = 0;
  const LineMask stale = std::exchange(line.stale, 0);
  if (stale != 0) {
    invalidations_[start] = site;
  }
  for (const std::shared_ptr<Work>& work : knowledge().live()) {
    const std::int64_t known = knowledge().known(*work);
    const auto is_too_early = [&](const MemoryClaim& claim) {
      return claim.part >= std::min(work->acquired, known) &&
             (claim.part < known || !is_pollable(claim.use));
    };
    if (stale == 0 ||
        !work->writes.find(AddressRange::of(start, hw::kCacheLineBytes), is_too_early)) {
      continue;
    }
    for (LineMask rest = stale; rest != 0; rest &= rest - 1) {
      const std::uint64_t byte = first_of(start, rest);
      if (const auto write = work->writes.find(AddressRange::of(byte, 1), is_too_early)) {
        line.stale |= line_mask(byte, 1);
        early_invalidations_[start] = {write->value.part < known ? Misstep::Kind::before_a_barrier
                                                                 : Misstep::Kind::before_the_end,
                                       site};
      }
    }
  }
}

void CacheChecker::report_stale(std::uint64_t address, hw::CodeSite site) {
  const Culprit reader = culprit_at(site, "read the memory");
  if (!is_first(Check::missing_invalidate, reader)) {
    return;
  }
  const auto early = early_invalidations_.find(line_start(address));
  if (early == early_invalidations_.end()) {
    return report_cache(Check::missing_invalidate, nullptr,
                        {address,
                         fmt::format("the CPU reads {}, which the device wrote, but has not "
                                     "invalidated the line since: its cache may hold older bytes",
                                     place(address)),
                         "after the work has ended, issue a barrier and invalidate what it wrote",
                         invalidation_beside(address)},
                        reader);
  }
  const bool lacks_barrier = early->second.kind == Misstep::Kind::before_a_barrier;
  report_cache(lacks_barrier ? Check::missing_barrier : Check::missing_invalidate, nullptr,
               {address,
                fmt::format("the CPU reads {}, which the device wrote, but it invalidated the line "
                            "{}: the cache may have fetched the older bytes again",
                            place(address),
                            lacks_barrier ? "with no barrier after it learnt of the work's end"
                                          : "before it knew that the work had ended"),
                "wait for the work's end, issue a barrier, and only then invalidate", reader},
               culprit_at(early->second.site, "invalidated the line"));
}

void CacheChecker::report_lost(std::uint64_t address, const Culprit& reader, Work* work) {
  const Misstep& loss = losses_.at(line_start(address));
  const bool discarded = loss.kind == Misstep::Kind::discarded;
  const Check check = discarded ? Check::discarded_store : Check::missing_invalidate;
  const Culprit culprit =
      culprit_at(loss.site, discarded ? "invalidated the line" : "cleaned the line");
  if (!is_first(check, culprit)) {
    return;
  }
  report_cache(
      check, work,
      {address,
       fmt::format("{} reads {}, but {}", work != nullptr ? "the device" : "the CPU",
                   place(address),
                   discarded ? "an invalidation has discarded the CPU's store to it"
                             : "a write-back has replaced what the device wrote there: the "
                               "CPU stored to the line without invalidating it first"),
       discarded ? fmt::format("clean what the CPU wrote; and {}", kOwnLinesAdvice)
                 : "invalidate a line that the device has written before storing to part of it",
       reader},
      culprit);
}

std::vector<std::uint64_t> CacheChecker::neighbours_of(std::uint64_t address) const {
  std::vector bytes{line_start(address) - 1, line_start(address) + hw::kCacheLineBytes};
  std::erase_if(bytes, [&](std::uint64_t each) {
    return driver().map.object_at(each) != driver().map.object_at(address);
  });
  return bytes;
}

Culprit CacheChecker::short_clean(const Work& work, std::uint64_t address, bool is_write) const {
  const auto store = shadow().last_store(AddressRange::of(address, 1));
  const auto own = cleans_.find(line_start(address));
  for (const std::uint64_t byte : neighbours_of(address)) {
    const auto clean = cleans_.find(line_start(byte));
    if (store && clean != cleans_.end() && clean->second.epoch >= store->stamp.epoch &&
        (own == cleans_.end() || own->second != clean->second) &&
        (is_write ? work.writes : work.reads).find(AddressRange::of(byte, 1))) {
      return culprit_at(clean->second.site, "cleaned the line beside it, but not this one");
    }
  }
  return {};
}

Culprit CacheChecker::invalidation_beside(std::uint64_t address) const {
  for (const std::uint64_t byte : neighbours_of(address)) {
    if (const auto found = invalidations_.find(line_start(byte)); found != invalidations_.end()) {
      return culprit_at(found->second, "invalidated the line beside it, but not this one");
    }
  }
  return {};
}

void CacheChecker::report_dirty(Work& work, std::uint64_t address, MemoryUse use, bool is_write) {
  if (is_first(Check::missing_clean, work.starter, use)) {
    const Culprit clean = short_clean(work, address, is_write);
    report_cache(
        Check::missing_clean, &work,
        {address,
         fmt::format("the CPU's store to {}, was not cleaned from the cache before the "
                     "work started: {}",
                     place(address, work, use, is_write),
                     is_write ? "its write-back can undo the device's write"
                              : "the device may read older bytes"),
         clean.cpu ? "clean all of the buffer: count its length in bytes, and round its start down "
                     "and its end up to whole lines"
                   : "before the barrier, clean everything that the device will read or write",
         writer_of(AddressRange::of(address, 1), "stored")},
        clean.cpu ? clean : work.starter);
  }
}

void CacheChecker::report_cache(Check check, Work* work, MemoryMistake mistake,
                                const Culprit& culprit) {
  const auto writer = writers_.find(AddressRange::of(mistake.address, 1));
  mistake.core = work != nullptr ? work->core
                 : writer        ? std::optional(writer->value)
                                 : std::nullopt;
  mistake.time_ps = probe().now_ps();
  if (applies()) {
    report_memory(check, work, std::move(mistake), culprit);
  } else {
    held_back_.emplace_back([=, this] { report_memory(check, nullptr, mistake, culprit); });
  }
}

}  // namespace vnpu::testbench
