// Computes the cycles and the VTCM traffic of matrix commands.
#pragma once

#include "hw_models/datapath/command_cost.hpp"
#include "spec/commands/encoding.hpp"
#include "spec/target/target.hpp"

namespace vnpu::hw {

/// The formulas of docs/internals/matrix-unit.md, for a command that check_matrix accepts.
CommandCost matrix_cost(const command::MatrixMultiply& command, const Target& target);

}  // namespace vnpu::hw
