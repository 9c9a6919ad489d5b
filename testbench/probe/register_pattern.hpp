#pragma once

#include <string_view>
#include <vector>

#include "spec/registers/register_table.hpp"

// Finds registers by the names that users give them.

namespace vnpu::testbench {

/// The registers that a pattern names, by rising offset. A pattern is a register ("dma[0].status"),
/// a block ("dma[0]", "job"), an offset ("0x60c"), or a name in which * stands for any text
/// ("*.status"). Without its index an array stands for every element. Letter case is ignored.
/// Throws InputError if it names none.
std::vector<const RegisterInfo*> match_registers(std::string_view pattern);

}  // namespace vnpu::testbench
