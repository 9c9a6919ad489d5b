#include "testbench/probe/page_walk.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vnpu::testbench {

PageWalk walk_page_table(const Probe& probe, std::uint64_t table, std::uint64_t address) {
  PageWalk walk;
  if (address >> VNPU_PAGE_SHIFT(VNPU_PAGE_LEVELS) != 0) {
    walk.problem = fmt::format("it has more than {} bits", VNPU_PAGE_SHIFT(VNPU_PAGE_LEVELS));
    return walk;
  }
  table &= VNPU_PAGE_ADDRESS_MASK;
  for (int level = VNPU_PAGE_LEVELS - 1; !walk.physical && walk.problem.empty(); --level) {
    const std::uint64_t place = table + (VNPU_PAGE_INDEX(address, level) * sizeof(std::uint64_t));
    std::uint64_t entry = 0;
    if (!probe.read_memory(place, {reinterpret_cast<std::uint8_t*>(&entry), sizeof entry})) {
      walk.problem = fmt::format("the table at {:#x} is not in device memory", table);
      break;
    }
    walk.steps.push_back({level, place, entry});
    table = entry & VNPU_PAGE_ADDRESS_MASK;
    const std::uint64_t page_bytes = std::uint64_t{1} << VNPU_PAGE_SHIFT(level);
    const bool is_leaf = (entry & (VNPU_PAGE_READ | VNPU_PAGE_WRITE)) != 0;
    if ((entry & VNPU_PAGE_VALID) == 0) {
      walk.problem = fmt::format("its entry of level {} is not valid", level);
    } else if (is_leaf && table % page_bytes != 0) {
      walk.problem = fmt::format("the page at {:#x} is not aligned to its size", table);
    } else if (is_leaf) {
      walk.physical = table + (address % page_bytes);
    } else if (level == 0) {
      walk.problem = "its entry of level 0 permits neither reads nor writes";
    }
  }
  return walk;
}

bool read_translated(const Probe& probe, std::uint64_t table, std::uint64_t address,
                     std::span<std::uint8_t> bytes) {
  if (table == 0) {
    return probe.read_memory(address, bytes);
  }
  while (!bytes.empty()) {
    const std::size_t count =
        std::min<std::size_t>(bytes.size(), VNPU_PAGE_BYTES - (address % VNPU_PAGE_BYTES));
    const std::optional<std::uint64_t> physical = walk_page_table(probe, table, address).physical;
    if (!physical || !probe.read_memory(*physical, bytes.first(count))) {
      return false;
    }
    address += count;
    bytes = bytes.subspan(count);
  }
  return true;
}

bool translates(const Probe& probe, int core) {
  return probe.peek(VNPU_CORE_WINDOW(core) + VNPU_IOMMU_CONTROL) == VNPU_IOMMU_CONTROL_ENABLED_MASK;
}

}  // namespace vnpu::testbench
