#pragma once

#include <string>

#include "testbench/report/report.hpp"

// The text that sets the estimate beside the simulation. The report needs an estimate, and its
// simulation, if it has one, must be timed.
namespace vnpu::testbench {

/// Which cost tables the estimate used, or why none.
std::string describe_costs(const compiler::Estimate& estimate);

/// The costliest layers, and then the largest gaps with their reasons.
std::string layer_tables(const Report& report);

}  // namespace vnpu::testbench
