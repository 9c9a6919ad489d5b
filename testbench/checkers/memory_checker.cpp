#include "testbench/checkers/memory_checker.hpp"

#include <fmt/core.h>

#include <utility>

#include "testbench/probe/page_walk.hpp"

namespace vnpu::testbench {

const char* noun_of(const Work& work, MemoryUse use, bool is_write) {
  switch (use) {
    case MemoryUse::ring_entry:
      return "the ring entry";
    case MemoryUse::arguments:
      return "the arguments";
    case MemoryUse::context:
      return "the context area";
    case MemoryUse::commands:
      return "the commands";
    case MemoryUse::descriptor:
      return "a descriptor";
    case MemoryUse::page_table:
      return "a page-table entry";
    case MemoryUse::vtcm:
      return "the VTCM";
    case MemoryUse::record:
      return "the completion record";
    case MemoryUse::flag:
      return "a done bit or flag";
    case MemoryUse::data:
      break;
  }
  if (work.channel) {
    return is_write ? "the destination" : "the source";
  }
  return is_write ? "an output" : "an input";
}

std::string MemoryChecker::place(std::uint64_t address, const Work& work, MemoryUse use,
                                 bool is_write) const {
  return fmt::format("{}, {} of {}", place(address), noun_of(work, use, is_write), work.name());
}

Culprit MemoryChecker::writer_of(AddressRange range, const char* deed) const {
  const auto store = shadow().last_store(range);
  return store ? culprit_at(store->stamp.site, deed) : Culprit{};
}

Culprit MemoryChecker::descriptor_writer(const Work& work, std::uint64_t field) const {
  const std::optional<std::uint64_t> physical = physical_of(work, field);
  return physical ? writer_of(AddressRange::of(*physical, 4), "wrote the descriptor") : Culprit{};
}

std::optional<std::uint64_t> MemoryChecker::physical_of(const Work& work,
                                                        std::uint64_t address) const {
  return work.page_table == 0 ? address
                              : walk_page_table(probe(), work.page_table, address).physical;
}

bool MemoryChecker::is_first(Check check, const Culprit& culprit, MemoryUse use) {
  const CpuState state = culprit.cpu.value_or(CpuState{});
  return instructions_.emplace(check, state.pc, state.trace, use).second;
}

void MemoryChecker::report_memory(Check check, Work* work, MemoryMistake mistake,
                                  const Culprit& culprit) {
  const Culprit& blamed = culprit.cpu ? culprit : mistake.also;
  std::string subject = driver().map.name_of(mistake.address);
  // The stores that fill one structure are one mistake.
  const auto function = blamed.cpu ? probe().firmware()->symbol_at(blamed.cpu->pc) : std::nullopt;
  if (reported_.emplace(check, subject, function ? function->name : "").second) {
    report(check,
           {.subject = std::move(subject),
            .problem = std::move(mistake.problem),
            .fix = std::move(mistake.fix),
            .time_ps = mistake.time_ps,
            .core = work != nullptr ? work->core : mistake.core,
            .also = mistake.also,
            .is_in_memory = true},
           culprit);
  }
  if (work != nullptr && !is_waived(check)) {
    work->is_explained = true;
  }
}

}  // namespace vnpu::testbench
