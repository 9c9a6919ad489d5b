#pragma once

#include "hw_models/datapath/tests/test_support.hpp"
#include "spec/commands/vector_program.hpp"

namespace vnpu::hw::test {

/// VTCM after the run, computed point by point from the text of commands.toml. Throws
/// std::out_of_range if it touches an element outside VTCM.
Memory run_naively(const VectorProgram& program, const command::VectorRun& run, const Memory& vtcm);

}  // namespace vnpu::hw::test
