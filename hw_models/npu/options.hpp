#pragma once

#include <cstdint>
#include <optional>

#include "hw_models/common/mode.hpp"

// How an NPU is simulated. What it is comes from its target.

namespace vnpu::hw {

struct BlockFactories;

struct NpuOptions {
  Mode mode = Mode::full;
  /// Perturbs the latencies of engines and memory, and lets a channel's transfers overtake one
  /// another. A correct program gives the same bytes.
  std::optional<std::uint64_t> jitter_seed;
  /// Host threads for the arithmetic. Bytes and cycles do not depend on it.
  int threads = 1;
  /// Puts a TLM-2.0 ProtocolChecker on every hop. Bytes and cycles do not depend on it.
  bool check_protocol = false;
  /// Modules of your own to build in; see block_factories.hpp. Only the constructor reads them.
  const BlockFactories* factories = nullptr;
  /// VTCM starts with seeded garbage instead of zeros, and so does the DDR of a Soc.
  std::optional<std::uint64_t> garbage_seed{};
};

}  // namespace vnpu::hw
