// What a fuzz target defines, and the checks that the targets share.
#pragma once

#include <cstdint>
#include <span>

#include "spec/program/program.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"

namespace vnpu::fuzz {

using Input = std::span<const std::uint8_t>;

inline constexpr Fingerprint kHardware{.command_set_version = kCommandSetVersion,
                                       .vtcm_bytes = 8 * kMiB,
                                       .vector_units = 4,
                                       .dma_channels = 4,
                                       .accumulators = 65536};

/// Each target defines this. It may throw InputError; any other exception is a finding.
void try_input(Input input);

inline void expect(bool holds, const char* property) {
  if (!holds) {
    throw InternalError(property);
  }
}

/// For a step that may not refuse what it is given, such as reading back our own output.
template <typename Action>
auto without_refusal(Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InternalError(error.what());
  }
}

}  // namespace vnpu::fuzz
