#pragma once

#include <cstdint>
#include <optional>
#include <span>

// Finds an endless loop in a command stream before it is simulated.
namespace vnpu::testbench {

/// Follows only the control flow of a command stream, which is thousands of times quicker than
/// simulating it. If the stream is certain to issue more than `limit` commands, gives the offset of
/// the branch that closes the loop it is then in. Gives nothing if it ends or faults first, or if a
/// branch depends on data; with `loads_give_zero`, as in timing mode, none does.
std::optional<std::int64_t> find_runaway_loop(std::span<const std::uint8_t> stream,
                                              std::span<const std::uint64_t> arguments,
                                              bool loads_give_zero, std::int64_t limit,
                                              int core = 0);

}  // namespace vnpu::testbench
