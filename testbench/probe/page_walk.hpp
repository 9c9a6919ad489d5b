#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "testbench/probe/probe.hpp"

// Follows a page table in memory, as the IOMMU would with nothing cached.

namespace vnpu::testbench {

struct PageWalk {
  struct Step {
    int level = 0;
    std::uint64_t address = 0;  // of the entry
    std::uint64_t entry = 0;
  };

  std::vector<Step> steps;
  std::optional<std::uint64_t> physical;  // if so, the last step has the permissions
  std::string problem;                    // if not
};

PageWalk walk_page_table(const Probe& probe, std::uint64_t table, std::uint64_t address);

/// A `table` of 0 leaves the address physical. False unless all of it is mapped and could be read.
bool read_translated(const Probe& probe, std::uint64_t table, std::uint64_t address,
                     std::span<std::uint8_t> bytes);

/// Whether iommu.control.enabled is set on that core.
bool translates(const Probe& probe, int core);

}  // namespace vnpu::testbench
