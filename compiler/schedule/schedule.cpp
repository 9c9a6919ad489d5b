#include "compiler/schedule/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/schedule/residency.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Hands out staging space round and round above the resident buffers. Space is then reused as
/// late as possible, which lets the DMA fetch later kernels' weights while earlier ones compute.
class StagingCursor {
 public:
  StagingCursor(const Residency& residency, std::int64_t capacity_bytes)
      : capacity_bytes_(capacity_bytes) {
    for (const std::int64_t end : residency.resident_end) {
      next_ = std::max(next_, end);
    }
  }

  std::int64_t take(std::int64_t bytes, std::int64_t floor, std::int64_t recent_floor) {
    if (bytes == 0) {
      return floor;
    }
    if (std::max(next_, floor) + bytes > capacity_bytes_) {
      next_ = std::min(recent_floor, capacity_bytes_ - bytes);
    }
    const std::int64_t address = std::max(next_, floor);
    next_ = address + bytes;
    return address;
  }

 private:
  std::int64_t capacity_bytes_;
  std::int64_t next_ = 0;
};

/// The end of the buffers that were resident lately. Staging below it would have to wait for them.
std::int64_t recent_resident_end(const Residency& residency, std::int64_t kernel) {
  constexpr std::int64_t kRecentKernels = 8;
  const auto end = residency.resident_end.begin() + kernel + 1;
  return *std::max_element(end - std::min(kernel + 1, kRecentKernels), end);
}

Tiling tile_kernel(const LoweredGraph& graph, const Kernel& kernel, const Residency& residency,
                   std::int64_t budget_bytes, const Target& target) {
  std::vector<bool> staged;
  std::vector<bool> constant;
  for (int access = 0; access < kernel.access_count(); ++access) {
    const BufferId buffer = kernel.access(access).buffer;
    staged.push_back(!residency.vtcm_address[buffer]);
    constant.push_back(graph.buffers[buffer].kind == BufferKind::constant);
  }
  std::optional<Tiling> tiling = choose_tiling(kernel, staged, budget_bytes, target);
  if (!tiling) {
    throw InputError(fmt::format(
        "node '{}' needs {} bytes of VTCM for its smallest tile, but {} are usable; raise "
        "vtcm.size",
        graph.layers[kernel.layer].name, least_staging_bytes(kernel), target.vtcm.usable_bytes));
  }
  deepen_rings(constant, budget_bytes / 2, *tiling);
  return std::move(*tiling);
}

void assign_places(const LoweredGraph& graph, const Kernel& kernel, const Residency& residency,
                   std::int64_t staging_address, ScheduledKernel& scheduled) {
  for (int access = 0; access < kernel.access_count(); ++access) {
    const BufferId id = kernel.access(access).buffer;
    const Buffer& buffer = graph.buffers[id];
    if (const std::optional<std::int64_t> address = residency.vtcm_address[id]) {
      scheduled.places.push_back({*address, buffer.bytes});
      continue;
    }
    const std::int64_t ring_bytes = scheduled.tiling.operands[access].ring_bytes();
    scheduled.places.push_back(
        {staging_address, ring_bytes, buffer.offset_bytes + residency.spill_offset[id]});
    staging_address += ring_bytes;
  }
  scheduled.carry_address = staging_address;
}

}  // namespace

Schedule schedule_kernels(const LoweredGraph& graph, const Target& target) {
  const std::int64_t capacity_bytes = target.vtcm.usable_bytes;
  const Residency residency = choose_residency(graph, capacity_bytes);
  Schedule schedule{.spill_fill_buffer_size = residency.spill_fill_buffer_size};
  StagingCursor cursor(residency, capacity_bytes);
  for (std::int64_t index = 0; index < std::ssize(graph.kernels); ++index) {
    const Kernel& kernel = graph.kernels[index];
    const std::int64_t floor = residency.resident_end[index];
    ScheduledKernel scheduled{
        .tiling = tile_kernel(graph, kernel, residency, capacity_bytes - floor, target),
        .live_bytes = residency.live_end[index]};
    const std::int64_t bytes = scheduled.tiling.staging_bytes();
    const std::int64_t address = cursor.take(bytes, floor, recent_resident_end(residency, index));
    assign_places(graph, kernel, residency, address, scheduled);
    schedule.peak_vtcm_bytes = std::max(schedule.peak_vtcm_bytes, address + bytes);
    schedule.kernels.push_back(std::move(scheduled));
  }
  return schedule;
}

}  // namespace vnpu::compiler
