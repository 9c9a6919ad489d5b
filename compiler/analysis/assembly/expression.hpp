#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "spec/commands/command.hpp"

// Parses the numbers and expressions of assembly text.

namespace vnpu::compiler {

using Symbols = std::map<std::string, Operand, std::less<>>;

/// Parses a sum of products of integers, f32(NUMBER) bit patterns and symbols, plus at most one
/// register, such as "r3+2*TILE-1". Throws InputError.
Operand parse_operand(std::string_view text, const Symbols& symbols);

/// Whether `name` may be given to a symbol or a label.
bool is_symbol_name(std::string_view name);

}  // namespace vnpu::compiler
