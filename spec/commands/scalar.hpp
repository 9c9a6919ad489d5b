#pragma once

#include <cstdint>

#include "spec/commands/encoding.hpp"

// What scalar commands compute. Every result is defined, whatever the operands.

namespace vnpu {

std::int64_t evaluate(ScalarOperation operation, std::int64_t a, std::int64_t b);
bool holds(Condition condition, std::int64_t a, std::int64_t b);

}  // namespace vnpu
