#include "compiler/schedule/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/lowering/text.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

bool overlap(const OperandPlace& a, const OperandPlace& b) {
  return std::max(a.vtcm_address, b.vtcm_address) <
         std::min(a.vtcm_address + a.vtcm_bytes, b.vtcm_address + b.vtcm_bytes);
}

}  // namespace

void check_schedule(const LoweredGraph& graph, const Schedule& schedule,
                    std::int64_t capacity_bytes) {
  // Going backwards, a resident buffer is live from its last use until the kernel that first writes
  // it.
  std::vector<std::size_t> first_writer(graph.buffers.size(), graph.kernels.size());
  for (std::size_t index = graph.kernels.size(); index-- > 0;) {
    first_writer[graph.kernels[index].output.buffer] = index;
  }
  std::map<BufferId, OperandPlace> live;
  for (std::size_t index = graph.kernels.size(); index-- > 0;) {
    const Kernel& kernel = graph.kernels[index];
    const ScheduledKernel& scheduled = schedule.kernels[index];
    std::vector<OperandPlace> places{{scheduled.carry_address, scheduled.tiling.carry_bytes}};
    for (int access = 0; access < kernel.access_count(); ++access) {
      if (scheduled.tiling.operands[access].staged) {
        places.push_back(scheduled.places[access]);
      } else {
        live[kernel.access(access).buffer] = scheduled.places[access];
      }
    }
    for (const auto& [buffer, place] : live) {
      places.push_back(place);
    }
    std::erase_if(places, [](const OperandPlace& place) { return place.vtcm_bytes == 0; });
    std::ranges::sort(places, {}, &OperandPlace::vtcm_address);
    if (std::ranges::adjacent_find(places, overlap) != places.end()) {
      throw InternalError(fmt::format("live buffers overlap in {}", kernel_title(graph, index)));
    }
    if (places.front().vtcm_address < 0 ||
        places.back().vtcm_address + places.back().vtcm_bytes > capacity_bytes) {
      throw InternalError(fmt::format("{} leaves VTCM", kernel_title(graph, index)));
    }
    if (first_writer[kernel.output.buffer] == index) {
      live.erase(kernel.output.buffer);
    }
  }
}

}  // namespace vnpu::compiler
