#include "compiler/backend/scheduling/residents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/backend/kinds/kernel_kind.hpp"
#include "compiler/backend/placement/first_fit.hpp"
#include "compiler/backend/scheduling/kernel_order.hpp"
#include "spec/support/arithmetic.hpp"

// Tensor t of the residency problem is buffer t, and step s is kernel s.

namespace vnpu::compiler {
namespace {

constexpr int kMostRounds = 3;

/// Kernels that each write a part of a buffer make one use of it, and so do those of a layer that
/// each read a part: only together do they move all of it.
std::vector<std::vector<StepRange>> uses_by_buffer(const LoweredGraph& graph) {
  constexpr int kWriters = -1;
  std::vector<std::vector<StepRange>> uses(graph.buffers.size());
  std::map<std::pair<BufferId, int>, std::size_t> shared_uses;
  for (int step = 0; step < std::ssize(graph.kernels); ++step) {
    const Kernel& kernel = graph.kernels[step];
    for (int number = 0; number < kernel.access_count(); ++number) {
      const Access& access = kernel.access(number);
      // Chosen rows come from device memory. If their table is computed, it is too large for VTCM.
      if (access.choice.exists() && graph.buffers[access.buffer].kind != BufferKind::intermediate) {
        continue;
      }
      std::vector<StepRange>& ranges = uses[access.buffer];
      std::size_t use = ranges.size();
      const bool writes = number == kernel.output_access();
      if (writes || volume_of(access) < graph.buffers[access.buffer].bytes) {
        use = shared_uses.try_emplace({access.buffer, writes ? kWriters : kernel.layer}, use)
                  .first->second;
      }
      ranges.resize(std::max(ranges.size(), use + 1), {step, step});
      ranges[use].last = step;
    }
  }
  return uses;
}

std::vector<StepRange> join_overlapping(std::vector<StepRange> ranges) {
  std::size_t joined = 0;
  for (const StepRange range : ranges) {
    if (joined > 0 && range.first <= ranges[joined - 1].last) {
      ranges[joined - 1].last = std::max(ranges[joined - 1].last, range.last);
    } else {
      ranges[joined++] = range;
    }
  }
  ranges.resize(joined);
  return ranges;
}

ResidencyProblem state_problem(const LoweredGraph& graph, std::int64_t capacity_bytes) {
  ResidencyProblem problem;
  problem.capacity_bytes.resize(graph.kernels.size(), capacity_bytes);
  std::vector<std::vector<StepRange>> uses = uses_by_buffer(graph);
  problem.tensors.reserve(uses.size());
  for (std::size_t id = 0; id < uses.size(); ++id) {
    const Buffer& buffer = graph.buffers[id];
    problem.tensors.push_back(
        {round_up(buffer.bytes, kVtcmBlockBytes), buffer.kind == BufferKind::intermediate,
         buffer.kind == BufferKind::output ? std::vector<StepRange>{}
                                           : join_overlapping(std::move(uses[id]))});
  }
  return problem;
}

/// By buffer: whether it is an intermediate that visits DDR.
std::vector<bool> spilled_buffers(const ResidencyProblem& problem, const Placement& placement) {
  std::vector<bool> spilled;
  spilled.reserve(problem.tensors.size());
  for (const ResidencyTensor& tensor : problem.tensors) {
    spilled.push_back(tensor.is_computed && !tensor.uses.empty());
  }
  for (const LiveRange& range : placement.live_ranges) {
    if (range.first_use == 0 &&
        range.last_use + 1 == std::ssize(problem.tensors[range.tensor].uses)) {
      spilled[range.tensor] = false;
    }
  }
  return spilled;
}

std::int64_t wanted_staging(const LoweredGraph& graph, const Kernel& kernel,
                            const std::vector<bool>& spilled, std::int64_t most_bytes) {
  std::int64_t staged_bytes = kind_of(kernel).most_workspace_bytes(kernel);
  bool stages_activations = staged_bytes > 0;
  for (int number = 0; number < kernel.access_count(); ++number) {
    const Access& access = kernel.access(number);
    const BufferKind kind = graph.buffers[access.buffer].kind;
    if (kind != BufferKind::intermediate || spilled[access.buffer]) {
      staged_bytes += round_up(volume_of(access), kVtcmBlockBytes);
      stages_activations |= kind != BufferKind::constant;
    }
  }
  return std::min(staged_bytes, stages_activations ? most_bytes : most_bytes / 2);
}

/// Lowers the room for residents at a step, if that leaves less than `bytes`. Returns whether it
/// does.
bool reserve_bytes(std::int64_t bytes, std::int64_t capacity_bytes, std::int64_t& room_bytes) {
  const std::int64_t left =
      round_down(std::max<std::int64_t>(capacity_bytes - bytes, 0), kVtcmBlockBytes);
  return left < std::exchange(room_bytes, std::min(room_bytes, left));
}

/// Returns whether any kernel now leaves less room for residents.
bool reserve_staging(const LoweredGraph& graph, const std::vector<bool>& spilled,
                     std::int64_t capacity_bytes, double share, ResidencyProblem& problem) {
  const auto most_bytes = static_cast<std::int64_t>(static_cast<double>(capacity_bytes) * share);
  bool lowered = false;
  for (std::size_t step = 0; step < graph.kernels.size(); ++step) {
    lowered |= reserve_bytes(wanted_staging(graph, graph.kernels[step], spilled, most_bytes),
                             capacity_bytes, problem.capacity_bytes[step]);
  }
  return lowered;
}

/// With the room that the kernels want if nothing spills, but without what `settle` adds.
ResidencyProblem unsettled_problem(const LoweredGraph& graph, const VtcmTarget& vtcm,
                                   const PlacementOptions& options) {
  ResidencyProblem problem = state_problem(graph, vtcm.usable_bytes);
  reserve_staging(graph, std::vector<bool>(graph.buffers.size()), vtcm.usable_bytes,
                  options.staging_share, problem);
  return problem;
}

/// Completes the problem, and places it. A spill makes its kernels want more staging space, which
/// may cause more spills. The greedy method settles that, so that both methods solve the same
/// problem.
PlacedProblem settle(const LoweredGraph& graph, const VtcmTarget& vtcm,
                     const PlacementOptions& options, ResidencyProblem problem) {
  for (std::size_t step = 0; step < graph.kernels.size(); ++step) {
    const Kernel& kernel = graph.kernels[step];
    reserve_bytes(kind_of(kernel).least_staging_bytes(kernel), vtcm.usable_bytes,
                  problem.capacity_bytes[step]);
  }
  const std::vector<int> overlapped = overlapped_kernels(graph);
  for (ResidencyTensor& tensor : problem.tensors) {
    tensor.overlapped_steps = tensor.uses.empty() ? 0 : overlapped[tensor.uses.front().first];
  }
  const PlacementOptions quick{.method = PlacementMethod::greedy,
                               .backtracking = options.backtracking};
  Placement placement = place_tensors(problem, vtcm, quick);
  for (int round = 0; round < kMostRounds; ++round) {
    if (!reserve_staging(graph, spilled_buffers(problem, placement), vtcm.usable_bytes,
                         options.staging_share, problem)) {
      break;
    }
    placement = place_tensors(problem, vtcm, quick);
  }
  if (options.method == PlacementMethod::milp) {
    placement = improve_by_milp(problem, vtcm, options, std::move(placement));
  }
  return {std::move(problem), std::move(placement)};
}

Resident resident_of(const LiveRange& range, const ResidencyTensor& tensor) {
  const bool born_here = tensor.is_computed && range.first_use == 0;
  const bool used_later = range.last_use + 1 < std::ssize(tensor.uses);
  return {.buffer = range.tensor,
          .kernels = {tensor.uses[range.first_use].first, tensor.uses[range.last_use].last},
          .address = range.address,
          .bytes = tensor.bytes,
          .filled = !born_here,
          .spilled_after = born_here && used_later ? tensor.uses[0].last : -1};
}

/// By step: the bytes of the intermediates that have been written and are still to be read.
std::vector<std::int64_t> working_set(const ResidencyProblem& problem) {
  KeptGaps kept;
  kept.reserve(problem.tensors.size());
  for (const ResidencyTensor& tensor : problem.tensors) {
    kept.emplace_back(tensor.uses.empty() ? 0 : tensor.uses.size() - 1, tensor.is_computed);
  }
  return occupied_bytes(problem, kept);
}

std::string spill_reason(const LoweredGraph& graph, const ResidencyProblem& problem,
                         const std::vector<std::int64_t>& live_bytes, std::int64_t bytes,
                         StepRange life) {
  int tightest = life.first;
  const auto excess = [&](int step) { return live_bytes[step] - problem.capacity_bytes[step]; };
  for (int step = life.first; step <= life.last; ++step) {
    tightest = excess(step) > excess(tightest) ? step : tightest;
  }
  const std::int64_t room = problem.capacity_bytes[tightest];
  const std::string& layer = graph.layers[graph.kernels[tightest].layer].name;
  if (bytes > room) {
    return fmt::format("it is larger than the {} bytes free for tensors at '{}'", room, layer);
  }
  if (excess(tightest) > 0) {
    return fmt::format("{} bytes are live at '{}', where {} are free for tensors",
                       live_bytes[tightest], layer, room);
  }
  return "it found no gap among the tensors and weights that are kept";
}

void place_spills(const LoweredGraph& graph, const ResidencyProblem& problem,
                  const std::vector<bool>& spilled, Residents& result) {
  const std::vector<std::int64_t> live_bytes = working_set(problem);
  FirstFit spill_buffer(graph.kernels.size());
  result.spill_offsets.resize(graph.buffers.size());
  for (std::size_t id = 0; id < spilled.size(); ++id) {
    if (!spilled[id]) {
      continue;
    }
    const ResidencyTensor& tensor = problem.tensors[id];
    const StepRange life{tensor.uses.front().first, tensor.uses.back().last};
    const std::int64_t offset = spill_buffer.lowest_gap(life, tensor.bytes);
    spill_buffer.take(life, offset, tensor.bytes);
    result.spill_offsets[id] = offset;
    result.spill_fill_buffer_size = std::max(result.spill_fill_buffer_size, offset + tensor.bytes);
    result.spills.push_back({graph.buffers[id].name, graph.buffers[id].bytes,
                             spill_reason(graph, problem, live_bytes, tensor.bytes, life)});
  }
}

}  // namespace

PlacedProblem place_buffers(const LoweredGraph& graph, const VtcmTarget& vtcm,
                            const PlacementOptions& options) {
  return settle(graph, vtcm, options, unsettled_problem(graph, vtcm, options));
}

Residents choose_residents(const LoweredGraph& graph, const PlacedProblem& placed) {
  const auto& [problem, placement] = placed;
  Residents result{.moved_bytes = placement.moved_bytes,
                   .least_moved_bytes = placement.least_moved_bytes};
  for (const LiveRange& range : placement.live_ranges) {
    result.residents.push_back(resident_of(range, problem.tensors[range.tensor]));
  }
  place_spills(graph, problem, spilled_buffers(problem, placement), result);
  return result;
}

bool keeps_all_resident(const LoweredGraph& graph, const VtcmTarget& vtcm,
                        const PlacementOptions& options) {
  ResidencyProblem problem = unsettled_problem(graph, vtcm, options);
  if (!std::ranges::equal(working_set(problem), problem.capacity_bytes, std::less_equal{})) {
    return false;
  }
  const PlacedProblem placed = settle(graph, vtcm, options, std::move(problem));
  return std::ranges::count(spilled_buffers(placed.problem, placed.placement), true) == 0;
}

}  // namespace vnpu::compiler
