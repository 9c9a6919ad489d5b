#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/lowering/kernel.hpp"

namespace vnpu::compiler {

/// VTCM is allocated in blocks of this size.
inline constexpr std::int64_t kVtcmBlockBytes = 2048;

struct Residency {
  /// By buffer: its VTCM address if it is resident, and its offset in the spill/fill buffer if it
  /// is an intermediate that is not.
  std::vector<std::optional<std::int64_t>> vtcm_address;
  std::vector<std::int64_t> spill_offset;
  /// By kernel: the end of the resident buffers that are live during it, and before it.
  std::vector<std::int64_t> resident_end;
  std::vector<std::int64_t> live_end;
  std::int64_t spill_fill_buffer_size = 0;
};

/// Keeps as many intermediate buffers in VTCM as it can, each for its whole life, while leaving
/// every kernel room to stage its other operands. Greedy.
Residency choose_residency(const LoweredGraph& graph, std::int64_t capacity_bytes);

}  // namespace vnpu::compiler
