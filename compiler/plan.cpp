#include "compiler/plan.hpp"

#include <algorithm>

#include "compiler/codegen/codegen.hpp"
#include "compiler/estimator/estimator.hpp"
#include "compiler/lowering/check.hpp"
#include "compiler/schedule/check.hpp"
#include "compiler/schedule/residents.hpp"
#include "compiler/stream/traffic.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

std::vector<TensorInfo> describe_tensors(const Graph& graph, const std::vector<TensorId>& ids) {
  std::vector<TensorInfo> described;
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    described.push_back({tensor.name, tensor.type, tensor.shape});
  }
  return described;
}

PlacementOptions placement_options(PlacementMethod method, const Optimisations& optimisations) {
  return {.method = method, .backtracking = optimisations.has(Optimisation::backtracking)};
}

/// Completes a plan that has its graph and its lowering options.
void carry_out(Plan& plan, const Target& target, const CompileOptions& options,
               const PlacementOptions& placement) {
  plan.lowered = lower_graph(plan.graph, target, plan.lowering);
  check_kernels(plan.lowered);
  plan.schedule = schedule_kernels(plan.lowered, target, options.optimisations, placement);
  check_schedule(plan.lowered, plan.schedule, target.vtcm.usable_bytes);
  CommandStream commands =
      generate_commands(plan.lowered, plan.schedule, target, options.optimisations);

  Program& program = plan.program;
  program = {.fingerprint = fingerprint_of(target),
             .commands = std::move(commands.bytes),
             .constant_bytes = plan.lowered.constant_bytes,
             .inputs = describe_tensors(plan.graph, plan.graph.inputs),
             .outputs = describe_tensors(plan.graph, plan.graph.outputs),
             .memory = {.peak_vtcm_bytes = plan.schedule.peak_vtcm_bytes,
                        .spill_fill_buffer_size = plan.schedule.spill_fill_buffer_size},
             .notes = {.layers = plan.lowered.layers, .spans = std::move(commands.spans)},
             .cache = plan.lowered.cache};
  if (plan.schedule.spill_fill_buffer_size > 0) {
    const ArgumentTraffic spilled = argument_traffic(program)[kSpillArgument];
    program.memory.spill_bytes = spilled.write_bytes;
    program.memory.fill_bytes = spilled.read_bytes;
  }
  plan.applied = plan.lowered.applied;
  plan.applied += plan.schedule.applied;
  plan.applied += commands.applied;
  for (const BandGroup& group : plan.groups) {
    plan.applied[Optimisation::fuse_layers] += group.overlapped ? group.nodes : 0;
    plan.applied[Optimisation::depth_first] += group.saves_spills ? group.nodes : 0;
  }
}

std::int64_t spill_traffic(const Plan& plan) {
  return plan.program.memory.spill_bytes + plan.program.memory.fill_bytes;
}

/// A plan that spills nothing beats one that does, so that what fits is kept on chip.
std::pair<bool, std::int64_t> demerit(const Plan& plan, const Target& target) {
  return {spill_traffic(plan) > 0, estimate(plan.program, target).whole.range.expected_cycles};
}

std::set<std::string> spilled_names(const Plan& plan) {
  std::set<std::string> names;
  for (const SpillInfo& spill : plan.schedule.spills) {
    names.insert(spill.tensor);
  }
  return names;
}

/// The f32 tensors that the kernels of spilled ones use: those and what competes with them.
std::set<std::string> wide_near_spills(const Plan& plan) {
  const std::set<std::string> spilled = spilled_names(plan);
  std::set<std::string> names;
  for (const Kernel& kernel : plan.lowered.kernels) {
    std::set<std::string> wide;
    bool spills = false;
    for (int number = 0; number < kernel.access_count(); ++number) {
      const Access& access = kernel.access(number);
      const Buffer& buffer = plan.lowered.buffers[access.buffer];
      spills |= spilled.contains(buffer.name);
      if (buffer.kind == BufferKind::intermediate && access.type == DataType::f32) {
        wide.insert(buffer.name);
      }
    }
    if (spills) {
      names.merge(wide);
    }
  }
  return names;
}

/// Narrows tensors around the spills, and widens again those that spill all the same.
void relax_precision(Plan& plan, const Target& target, const CompileOptions& options,
                     const PlacementOptions& placement) {
  Plan relaxed = plan;
  relaxed.lowering.narrowed = wide_near_spills(plan);
  carry_out(relaxed, target, options, placement);
  if (const std::set<std::string> spilled = spilled_names(relaxed); !spilled.empty()) {
    std::erase_if(relaxed.lowering.narrowed,
                  [&](const std::string& name) { return spilled.contains(name); });
    carry_out(relaxed, target, options, placement);
  }
  if (relaxed.schedule.spills.size() < plan.schedule.spills.size()) {
    plan = std::move(relaxed);
  }
}

}  // namespace

Plan choose_plan(const Graph& graph, const Target& target, const CompileOptions& options) {
  PlacementOptions placement = placement_options(PlacementMethod::greedy, options.optimisations);
  Plan best{.graph = graph,
            .lowering = {.optimisations = options.optimisations,
                         .with_constants = false,
                         .narrow_type = options.relaxed_type.value_or(DataType::f16)}};
  carry_out(best, target, options, placement);

  Plan banded{.groups = plan_bands(graph, best.lowered, target, options.optimisations),
              .lowering = best.lowering};
  if (!banded.groups.empty()) {
    banded.graph = split_into_bands(graph, banded.groups);
    carry_out(banded, target, options, placement);
    if (demerit(banded, target) < demerit(best, target)) {
      best = std::move(banded);
    }
  }
  if (options.relaxed_type && spill_traffic(best) > 0) {
    relax_precision(best, target, options, placement);
  }
  if (options.placement == PlacementMethod::milp &&
      (best.schedule.placed_bytes > 0 || options.dump_problem)) {
    // The MILP does not see that tiles read some bytes twice, so it must win on the real count.
    placement.method = PlacementMethod::milp;
    placement.dump_problem = options.dump_problem;
    Plan solved = best;
    carry_out(solved, target, options, placement);
    best.schedule.least_placed_bytes = solved.schedule.least_placed_bytes;
    if (spill_traffic(solved) <= spill_traffic(best)) {
      best = std::move(solved);
    }
  }
  return best;
}

std::int64_t spill_free_vtcm_bytes(const Graph& graph, const Target& target,
                                   const Optimisations& optimisations) {
  constexpr std::int64_t kMostVtcmBytes = kGiB;
  constexpr std::int64_t kResolution = 64;  // the search ends within a 64th of its answer
  const LoweringOptions lowering{.optimisations = optimisations, .with_constants = false};
  const LoweredGraph whole = lower_graph(graph, target, lowering);
  const auto fits = [&](std::int64_t bytes) {
    Target larger = target;
    larger.vtcm.usable_bytes = bytes;
    const auto fits_as = [&](const LoweredGraph& lowered) {
      return choose_residents(lowered, larger.vtcm,
                              placement_options(PlacementMethod::greedy, optimisations))
          .spills.empty();
    };
    if (fits_as(whole)) {
      return true;
    }
    const std::vector<BandGroup> groups = plan_bands(graph, whole, larger, optimisations);
    return !groups.empty() &&
           fits_as(lower_graph(split_into_bands(graph, groups), larger, lowering));
  };
  std::int64_t spilling = target.vtcm.usable_bytes;
  std::int64_t fitting = 2 * spilling;
  for (; !fits(fitting); fitting *= 2) {
    if (fitting >= kMostVtcmBytes) {
      return 0;
    }
    spilling = fitting;
  }
  while (fitting - spilling > std::max(fitting / kResolution, kVtcmBlockBytes)) {
    const std::int64_t middle = round_down((spilling + fitting) / 2, kVtcmBlockBytes);
    (fits(middle) ? fitting : spilling) = middle;
  }
  return fitting;
}

}  // namespace vnpu::compiler
