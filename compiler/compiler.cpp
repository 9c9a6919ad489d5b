#include "compiler/compiler.hpp"

#include "compiler/assembly/assembly.hpp"
#include "compiler/codegen/codegen.hpp"
#include "compiler/graph/shape.hpp"
#include "compiler/lowering/check.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/lowering/text.hpp"
#include "compiler/schedule/check.hpp"
#include "compiler/schedule/schedule.hpp"
#include "compiler/schedule/text.hpp"
#include "compiler/stream/traffic.hpp"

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

/// The constants that nodes read, and the inputs and outputs, without any padding.
std::int64_t unavoidable_bytes(const Graph& graph) {
  std::vector<bool> moved(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) {
      moved[id] = graph.tensors[id].is_constant;
    }
  }
  std::int64_t bytes = 0;
  for (std::size_t id = 0; id < moved.size(); ++id) {
    bytes += moved[id] ? byte_count(graph.tensors[id]) : 0;
  }
  for (const auto& ids : {graph.inputs, graph.outputs}) {
    for (const TensorId id : ids) {
      bytes += byte_count(graph.tensors[id]);
    }
  }
  return bytes;
}

}  // namespace

Program compile(const Graph& graph, const Target& target, const CompileOptions& options) {
  std::size_t stage = 0;
  const auto end_stage = [&](const std::function<std::string()>& text) {
    if (options.after_stage) {
      options.after_stage(kBackendStages[stage++], text);
    }
  };

  LoweredGraph lowered = lower_graph(graph, target);
  end_stage([&] { return to_text(lowered); });
  check_kernels(lowered);

  const Schedule schedule = schedule_kernels(lowered, target);
  end_stage([&] { return to_text(lowered, schedule); });
  check_schedule(lowered, schedule, target.vtcm.usable_bytes);

  CommandStream commands = generate_commands(lowered, schedule, target);

  Program program{.fingerprint = fingerprint_of(target),
                  .commands = std::move(commands.bytes),
                  .constant_bytes = lowered.constant_bytes,
                  .constants = std::move(lowered.constants),
                  .inputs = describe_tensors(graph, graph.inputs),
                  .outputs = describe_tensors(graph, graph.outputs),
                  .memory = {.peak_vtcm_bytes = schedule.peak_vtcm_bytes,
                             .spill_fill_buffer_size = schedule.spill_fill_buffer_size},
                  .notes = {.model_hash = graph.model_hash,
                            .target_name = target.name,
                            .layers = std::move(lowered.layers),
                            .spans = std::move(commands.spans),
                            .narrowings = graph.narrowings,
                            .unavoidable_bytes = unavoidable_bytes(graph)}};
  if (schedule.spill_fill_buffer_size > 0) {
    const ArgumentTraffic spilled = argument_traffic(program)[kSpillArgument];
    program.memory.spill_bytes = spilled.write_bytes;
    program.memory.fill_bytes = spilled.read_bytes;
  }
  end_stage([&] { return disassemble(program, Constants::omitted); });
  return program;
}

}  // namespace vnpu::compiler
