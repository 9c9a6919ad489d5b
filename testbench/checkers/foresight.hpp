#pragma once

#include <functional>

#include "testbench/checkers/work.hpp"

// The memory that work would have used, had it run to its end.

namespace vnpu::testbench {

/// Takes a physical range within one page.
using ForeseenVisitor = std::function<void(AddressRange, Intent)>;

/// Reads the work's commands and descriptors from memory. It leaves out what depends on data, the
/// transfers of a resumed job, and the descriptors that are done.
void foresee_accesses(const Probe& probe, const Work& work, const ForeseenVisitor& visit);

}  // namespace vnpu::testbench
