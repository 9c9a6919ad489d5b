#include "compiler/backend/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/analysis/assembly/assembly.hpp"
#include "compiler/analysis/stream/traffic.hpp"
#include "compiler/analysis/verifier/verifier.hpp"
#include "compiler/backend/codegen/codegen.hpp"
#include "compiler/backend/fusion/slices.hpp"
#include "compiler/backend/fusion/unfuse.hpp"
#include "compiler/backend/lowering/lowering.hpp"
#include "compiler/backend/partitioning/check.hpp"
#include "compiler/backend/partitioning/job_stream.hpp"
#include "compiler/backend/scheduling/check.hpp"
#include "compiler/backend/scheduling/kernel_order.hpp"
#include "compiler/backend/scheduling/text.hpp"
#include "compiler/ir/graph/check.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/ir/graph/text.hpp"
#include "compiler/ir/kernels/check.hpp"
#include "compiler/ir/kernels/text.hpp"
#include "spec/commands/version.hpp"
#include "spec/support/error.hpp"
#include "spec/support/interruption.hpp"
#include "spec/support/log.hpp"

namespace vnpu::compiler {
namespace {

/// Following a program with more tiles than this, to trim its waits, would take too long.
constexpr std::int64_t kMostFollowedTiles = 50'000;

struct StageInputs {
  const Graph& graph;
  const Choices& choices;
  const Target& target;
  const BuildOptions& options;
};

void run_bands(const StageInputs& in, BuildResult& result) {
  result.graph = unfuse_attention(in.graph, in.choices.unfused);
  if (!in.choices.bands.empty()) {
    result.graph = split_into_bands(result.graph, in.choices.bands);
  }
  for (const Node& node : result.graph.nodes) {
    result.largest_result_bytes =
        std::max(result.largest_result_bytes, byte_count(result.graph.tensors[node.output]));
  }
}

void restore_graph(const StageInputs& in, BuildResult& result) {
  if (result.graph.tensors.empty()) {
    run_bands(in, result);
  }
}

void log_bands(const StageInputs& in, const BuildResult& result, const Logger& log) {
  if (log.is_on(LogLevel::debug)) {
    const Graph unfused = unfuse_attention(in.graph, in.choices.unfused);
    for (const BandGroup& group : in.choices.bands) {
      log.debug("{} nodes from '{}' run in {} bands", group.nodes,
                unfused.nodes[group.first_node].name, group.bands);
    }
  }
  log.info("{} runs of layers are banded, which makes {} nodes of {}", in.choices.bands.size(),
           result.graph.nodes.size(), in.graph.nodes.size());
}

void check_bands(const StageInputs& in, const BuildResult& result) {
  if (!in.choices.bands.empty() || !in.choices.unfused.empty()) {
    Graph named = result.graph;  // the bands of a node share its name
    make_node_names_unique(named);
    check_graph(named);
  }
}

LoweringOptions lowering_options(const Choices& choices) {
  return {.optimisations = choices.optimisations,
          .with_constants = false,
          .narrowed = choices.narrowed,
          .narrow_type = choices.narrow_type,
          .spilling_share = choices.spilling_share};
}

void run_lowering(const StageInputs& in, BuildResult& result) {
  const Choices& choices = in.choices;
  LoweredGraph& lowered = result.lowered =
      lower_graph(result.graph, in.target, lowering_options(choices));
  if (in.options.is_draft) {
    result.graph = {};
  }
  const CostModel model(in.target);
  result.has_slices = choices.slices && slice_products(lowered, model, choices.optimisations);
  if (choices.list_scheduling) {
    lowered.applied[Optimisation::list_scheduling] = list_schedule(lowered, model);
  }
}

/// Lowers the graph again, this time for the constants' bytes.
void pack_constants(const StageInputs& in, BuildResult& result) {
  if (result.graph.absent_files.empty()) {
    LoweringOptions options = lowering_options(in.choices);
    options.with_constants = true;
    options.expected_constant_bytes = result.lowered.constant_bytes;
    result.program.constants = lower_graph(result.graph, in.target, options).constants;
  }
}

void log_lowering(const StageInputs& /*in*/, const BuildResult& result, const Logger& log) {
  log.info("{} kernels in {} layers, with {} bytes of constants", result.lowered.kernels.size(),
           result.lowered.layers.size(), result.lowered.constant_bytes);
}

void run_partitioning(const StageInputs& in, BuildResult& result) {
  if (in.target.cores > 1) {
    result.partition = partition_kernels(result.lowered, in.target, in.choices.optimisations,
                                         in.options.dump_problem);
  }
}

void log_partitioning(const StageInputs& in, const BuildResult& result, const Logger& log) {
  if (result.partition && log.is_on(LogLevel::debug)) {
    for (std::size_t kernel = 0; kernel < result.lowered.kernels.size(); ++kernel) {
      log.debug("{} runs on {} cores", kernel_title(result.lowered, kernel),
                result.partition->shards[kernel].size());
    }
  }
  log.info("cores that share the kernels: {}", in.target.cores);
}

void run_scheduling(const StageInputs& in, BuildResult& result) {
  PlacementOptions placement = in.choices.placement_options();
  placement.dump_problem = in.options.dump_problem;
  if (!result.placed) {
    result.placed = std::make_shared<const PlacedProblem>(
        place_buffers(result.kernels_on_core(), in.target.vtcm, placement));
  }
  result.schedule = schedule_kernels(result.kernels_on_core(), in.target, in.choices.optimisations,
                                     *result.placed, in.options.tilings);
}

void log_scheduling(const StageInputs& /*in*/, const BuildResult& result, const Logger& log) {
  const Schedule& schedule = result.schedule;
  for (const SpillInfo& spill : schedule.spills) {
    log.debug("'{}' spills to DDR", spill.tensor);
  }
  log.info("{} tiles use at most {} bytes of VTCM, and {} tensors spill", result.tiles(),
           schedule.peak_vtcm_bytes, schedule.spills.size());
}

std::vector<TensorInfo> describe_tensors(const Graph& graph, const std::vector<TensorId>& ids) {
  std::vector<TensorInfo> described;
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    described.push_back({tensor.name, tensor.type, tensor.shape});
  }
  return described;
}

CommandStream generate_for_cores(const StageInputs& in, BuildResult& result) {
  const Optimisations& optimisations = in.choices.optimisations;
  if (!result.partition) {
    return generate_commands(result.lowered, result.schedule, in.target, optimisations);
  }
  const std::vector<JobStep> steps =
      lay_out_steps(result.lowered, *result.partition, result.schedule,
                    optimisations.has(Optimisation::multicast));
  return generate_job(result.lowered, steps, in.target, optimisations);
}

/// Generates the commands again, without the waits that no operation needs, and with the others as
/// low as they can be.
void trim_waits(const StageInputs& in, BuildResult& result) {
  const WaitSlack slack = find_wait_slack(result.program);
  if (slack.empty()) {
    return;
  }
  CommandStream commands = generate_commands(result.lowered, result.schedule, in.target,
                                             in.choices.optimisations, slack);
  result.program.commands = std::move(commands.bytes);
  result.program.notes.spans = std::move(commands.spans);
  result.applied_to_commands[Optimisation::fewest_waits] +=
      std::ranges::count_if(slack, [](const auto& each) { return !each.has_value(); });
}

void run_code_generation(const StageInputs& in, BuildResult& result) {
  CommandStream commands = generate_for_cores(in, result);
  result.applied_to_commands = commands.applied;
  Program& program = result.program;
  program.fingerprint = fingerprint_of(in.target);
  program.commands = std::move(commands.bytes);
  program.constant_bytes = result.lowered.constant_bytes;
  program.inputs = describe_tensors(in.graph, in.graph.inputs);
  program.outputs = describe_tensors(in.graph, in.graph.outputs);
  program.memory = {.peak_vtcm_bytes = result.schedule.peak_vtcm_bytes,
                    .spill_fill_buffer_size = result.schedule.spill_fill_buffer_size};
  program.notes = {.layers = result.kernels_on_core().layers, .spans = std::move(commands.spans)};
  program.cache = result.lowered.cache;
  if (program.memory.spill_fill_buffer_size > 0) {
    const ArgumentTraffic spilled = argument_traffic(program)[kSpillArgument];
    program.memory.spill_bytes = spilled.write_bytes;
    program.memory.fill_bytes = spilled.read_bytes;
  }
}

void finish_commands(const StageInputs& in, BuildResult& result) {
  if (in.choices.optimisations.has(Optimisation::fewest_waits) &&
      result.tiles() <= kMostFollowedTiles) {
    trim_waits(in, result);
  }
  result.program.fingerprint.command_set_version = version_needed(result.program.commands);
}

void log_commands(const StageInputs& /*in*/, const BuildResult& result, const Logger& log) {
  log.info("{} bytes of commands", result.program.commands.size());
}

void check_program(const StageInputs& in, const BuildResult& result) {
  if (!in.options.is_draft && in.options.verifies) {
    require_verified(result.program, in.target);
  }
}

struct StageEntry {
  Stage stage;
  void (*run)(const StageInputs&, BuildResult&);
  void (*finish)(const StageInputs&, BuildResult&);  // what a draft skips; may be null
  void (*log)(const StageInputs&, const BuildResult&, const Logger&);
  std::string (*text)(const BuildResult&);
  void (*check)(const StageInputs&, const BuildResult&);
};

constexpr std::array<StageEntry, kStageNames.size()> kStages{{
    {Stage::bands, run_bands, restore_graph, log_bands,
     [](const BuildResult& result) { return to_text(result.graph); }, check_bands},
    {Stage::lower, run_lowering, pack_constants, log_lowering,
     [](const BuildResult& result) { return to_text(result.lowered); },
     [](const StageInputs&, const BuildResult& result) { check_kernels(result.lowered); }},
    {Stage::partition, run_partitioning, nullptr, log_partitioning,
     [](const BuildResult& result) {
       return result.partition ? to_text(result.partition->common) : "one core runs every kernel\n";
     },
     [](const StageInputs&, const BuildResult& result) {
       if (result.partition) {
         check_partition(result.lowered, *result.partition);
       }
     }},
    {Stage::schedule, run_scheduling, nullptr, log_scheduling,
     [](const BuildResult& result) { return to_text(result.kernels_on_core(), result.schedule); },
     [](const StageInputs& in, const BuildResult& result) {
       check_schedule(result.kernels_on_core(), result.schedule, in.target.vtcm);
     }},
    {Stage::commands, run_code_generation, finish_commands, log_commands,
     [](const BuildResult& result) { return disassemble(result.program, Constants::omitted); },
     check_program},
}};

}  // namespace

std::int64_t BuildResult::tiles() const {
  std::int64_t count = 0;
  for (const ScheduledKernel& kernel : schedule.kernels) {
    count += kernel.tiling.tiles;
  }
  return count;
}

BuildResult build(const Graph& graph, const Choices& choices, const Target& target,
                  const BuildOptions& options) {
  return resume_build({}, graph, choices, target, options);
}

BuildResult resume_build(BuildResult draft, const Graph& graph, const Choices& choices,
                         const Target& target, const BuildOptions& options) {
  Target used = target;
  used.cores = choices.cores > 0 ? choices.cores : target.cores;
  const StageInputs inputs{graph, choices, used, options};
  BuildResult result = std::move(draft);
  for (const StageEntry& entry : kStages) {
    const bool runs = result.last_stage < entry.stage;
    if (options.is_draft && !runs) {
      continue;
    }
    if (interruption_requested()) {
      throw Interrupted("the compiler had not finished");
    }
    const std::string_view name = kStageNames.at(static_cast<std::size_t>(entry.stage));
    const Logger log(fmt::format("compiler.{}{}", options.is_draft ? "drafts." : "", name));
    if (runs) {
      entry.run(inputs, result);
      result.last_stage = entry.stage;
    }
    if (!options.is_draft && entry.finish != nullptr) {
      entry.finish(inputs, result);
    }
    entry.log(inputs, result, log);
    if (options.after_stage) {
      options.after_stage(name, [&] { return entry.text(result); });
    }
    if (runs || entry.stage == Stage::commands) {  // the others were checked in the draft
      entry.check(inputs, result);
    }
    if (entry.stage == options.last_stage) {
      break;
    }
  }
  return result;
}

void require_verified(const Program& program, const Target& target) {
  if (const Findings findings = verify(program, target); !findings.clean()) {
    throw InternalError("the compiler's own program does not verify:\n" + findings.text());
  }
}

}  // namespace vnpu::compiler
