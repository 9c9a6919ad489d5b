// Register allocation for the strips of a translated vector program.
#pragma once

#include "hw_models/vector/strip_program.hpp"

namespace vnpu::hw {

/// Renumbers strips so that a new value takes the place of a dead one, which keeps a long program
/// within the host's cache. A step's result never takes the place of its own input.
void reuse_strips(StripProgram& program);

}  // namespace vnpu::hw
