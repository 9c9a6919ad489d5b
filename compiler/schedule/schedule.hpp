#pragma once

#include <cstdint>
#include <vector>

#include "compiler/lowering/kernel.hpp"
#include "compiler/schedule/tiling.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// Where an access's bytes are.
struct OperandPlace {
  std::int64_t vtcm_address = 0;  // of the resident buffer, or of the ring
  std::int64_t vtcm_bytes = 0;
  std::int64_t device_offset = 0;  // of a staged buffer, from its job argument
};

struct ScheduledKernel {
  Tiling tiling;
  std::vector<OperandPlace> places;  // by access
  std::int64_t carry_address = 0;
  std::int64_t live_bytes = 0;  // VTCM that holds data from earlier kernels when it starts
};

struct Schedule {
  std::vector<ScheduledKernel> kernels;
  std::int64_t peak_vtcm_bytes = 0;
  std::int64_t spill_fill_buffer_size = 0;
};

/// Decides what stays in VTCM, tiles each kernel and gives everything an address. Throws InputError
/// if even the smallest tile of a kernel does not fit.
Schedule schedule_kernels(const LoweredGraph& graph, const Target& target);

}  // namespace vnpu::compiler
