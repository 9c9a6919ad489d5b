// Computes the cycles and the VTCM traffic of vector commands.
#pragma once

#include "hw_models/datapath/command_cost.hpp"
#include "spec/commands/vector_program.hpp"
#include "spec/target/target.hpp"

namespace vnpu::hw {

/// The formulas of docs/internals/vector-unit.md, for a run that check_vector accepts.
CommandCost vector_cost(const VectorProgram& program, const command::VectorRun& run,
                        const Target& target);

}  // namespace vnpu::hw
