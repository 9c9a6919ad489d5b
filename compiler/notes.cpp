#include "compiler/notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/analysis/stream/traffic.hpp"
#include "compiler/backend/lowering/layers.hpp"
#include "compiler/cost/roofline/layer_demand.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/model_names.hpp"
#include "compiler/ir/graph/scores.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/recurrent_layers.hpp"
#include "spec/commands/weight_coding.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// What each optimisation's count is of.
constexpr std::array<const char*, kOptimisationNames.size()> kCountedThings{
    "operators and constants merged",
    "biases and activations fused into products",
    "elementwise operators fused",
    "attentions whose scores stay in VTCM",
    "bytes off the peak working set",
    "layers overlapped in bands or slices",
    "layers run band by band to save spills",
    "concatenations without a copy",
    "transposes without a copy",
    "thin convolutions merged, folded or moved to the vector units",
    "products whose 2:4 sparse weights are compressed and skipped",
    "kernels moved ahead to keep a unit busy",
    "resident buffers packed",
    "kernels tiled by cost",
    "bytes of weights fetched during earlier layers",
    "transfers put before prefetches",
    "waits left out as implied by others",
    "kernels split over the cores to suit their neighbours",
    "bytes of DDR reads saved by multicast",
    "attentions that run as separate kernels",
    "cores left idle, since they would gain nothing",
};

WeightFormats weight_formats(const LoweredGraph& lowered) {
  WeightFormats formats;
  for (const Kernel& kernel : lowered.kernels) {
    if (const auto* work = std::get_if<MatrixWork>(&kernel.work)) {
      // Grouped weights have the size and the rate of the model's own.
      formats[lowered.layers[kernel.layer].name] =
          weight_coding(work->fixed).is_grouped() ? WeightFormat::plain : work->fixed.weight_format;
    }
  }
  return formats;
}

/// Those that lowering would choose, unless sparse strips needed too much padding.
WeightFormats likely_weight_formats(const Graph& graph, const Target& target) {
  WeightFormats formats;
  for (const Node& node : graph.nodes) {
    const ProductStage* stage = stage_of(node.operation);
    if (stage == nullptr) {
      continue;
    }
    const Tensor& weights = graph.tensors[node.inputs[1]];
    if (weights.is_constant && weights.is_4_bit) {
      formats[node.name] = WeightFormat::nibbles;
    } else if (stage->is_sparse && target.matrix.sparsity != 0) {
      formats[node.name] = WeightFormat::sparse;
    }
  }
  return formats;
}

/// The products in each element of the node's output.
std::int64_t reduction_length(const Graph& graph, const Node& node) {
  if (std::holds_alternative<Convolution>(node.operation)) {
    const Shape& weights = graph.tensors[node.inputs[1]].shape;
    return element_count(weights) / weights[0];
  }
  if (const auto* attention = std::get_if<Attention>(&node.operation)) {
    // Both products. Those of a cache depend on the job's length, and are not counted.
    const Shape& keys = graph.tensors[node.inputs[1]].shape;
    const std::int64_t outputs = graph.tensors[node.output].shape.back();
    return attention->is_cached ? 0 : keys.end()[-2] * (keys.back() + outputs) / outputs;
  }
  return std::holds_alternative<MatrixProduct>(node.operation)
             ? graph.tensors[node.inputs[0]].shape.back()
             : 0;
}

void count_macs(const Graph& graph, const WeightFormats& formats, std::vector<LayerInfo>& layers) {
  std::map<std::string_view, LayerInfo*> by_name;
  for (LayerInfo& layer : layers) {
    by_name[layer.name] = &layer;
  }
  for (const Node& node : graph.nodes) {
    if (const std::int64_t macs = macs_of(graph, node); macs > 0) {
      LayerInfo& layer = *by_name.at(node.name);
      layer.macs = macs;
      const bool recurs = std::holds_alternative<Recurrent>(node.operation);
      layer.mac_type = graph.tensors[recurs ? node.output : node.inputs[0]].type;
      layer.weight_format = format_of(formats, node);
    }
  }
}

/// What a report needs to explain an overflow.
void name_results(const Graph& graph, std::vector<LayerInfo>& layers) {
  const std::vector<std::string> names = names_in_model(graph);
  const std::vector<bool> is_score = find_scores(graph);
  std::map<std::string_view, TensorId> results;
  for (const Node& node : graph.nodes) {
    if (is_float(graph.tensors[node.output].type)) {
      results[node.name] = node.output;
    }
  }
  for (LayerInfo& layer : layers) {
    if (const auto found = results.find(layer.name); found != results.end()) {
      layer.result = names[found->second];
      layer.gives_scores = is_score[found->second];
    }
  }
}

void list_relaxed_tensors(const Graph& graph, const Choices& choices,
                          std::vector<std::string>& narrowings) {
  for (const Node& node : graph.nodes) {
    const Tensor& tensor = graph.tensors[node.output];
    if (!choices.narrowed.contains(tensor.name)) {
      continue;
    }
    std::string sentence = fmt::format("tensor '{}' is kept as {} instead of f32, to avoid a spill",
                                       tensor.name, name_of(choices.narrow_type));
    if (std::ranges::find(narrowings, sentence) == narrowings.end()) {  // bands share a name
      narrowings.push_back(std::move(sentence));
    }
  }
}

OptimisationCounts count_applied(const Graph& graph, const Choices& choices,
                                 const BuildResult& result) {
  OptimisationCounts applied = graph.applied;
  applied += result.kernels_on_core().applied;
  applied += result.schedule.applied;
  applied += result.applied_to_commands;
  applied[Optimisation::unfuse_attention] += std::ssize(choices.unfused);
  for (const BandGroup& group : choices.bands) {
    applied[Optimisation::fuse_layers] += group.overlapped ? group.nodes : 0;
    applied[Optimisation::depth_first] += group.saves_spills ? group.nodes : 0;
  }
  return applied;
}

}  // namespace

std::int64_t macs_of(const Graph& graph, const Node& node) {
  if (const auto* recurrent = std::get_if<Recurrent>(&node.operation)) {
    Shape states = graph.tensors[node.output].shape;
    states[0] -= recurrent->states;
    return checked_multiply(element_count(states), recalled_columns(graph, node, *recurrent));
  }
  return checked_multiply(element_count(graph.tensors[node.output].shape),
                          reduction_length(graph, node));
}

ProgramNotes outline(const Graph& graph, const Target& target) {
  ProgramNotes notes{
      .model_hash = graph.model_hash, .target_name = target.name, .narrowings = graph.narrowings};
  notes.range_loss = graph.range_loss;
  LayerList layers;
  const bool only_moves = std::ranges::all_of(graph.nodes, is_movement, &Node::operation);
  for (const Node& node : graph.nodes) {
    layers.begin(node.name, node.onnx_nodes);
    if (only_moves || !is_movement(node.operation)) {
      layers.use();
    }
  }
  notes.layers = std::move(layers).finish();
  const WeightFormats formats = likely_weight_formats(graph, target);
  notes.unavoidable_bytes = describe_layers(graph, formats, notes.layers);
  count_macs(graph, formats, notes.layers);
  return notes;
}

void write_notes(const Graph& graph, const Target& target, const Choices& choices,
                 BuildResult& result) {
  ProgramNotes& notes = result.program.notes;
  OptimisationCounts applied = count_applied(graph, choices, result);
  notes.model_hash = graph.model_hash;
  notes.target_name = target.name;
  const WeightFormats formats = weight_formats(result.lowered);
  notes.unavoidable_bytes = describe_layers(graph, formats, notes.layers);
  count_macs(graph, formats, notes.layers);
  join_recurrent_layers(graph, notes);
  name_results(graph, notes.layers);
  applied[Optimisation::sparse_weights] =
      std::ranges::count(notes.layers, WeightFormat::sparse, &LayerInfo::weight_format);
  const std::int64_t cores = result.program.fingerprint.cores;
  applied[Optimisation::fewer_cores] = target.cores - cores;
  if (cores > 1) {
    for (const ArgumentTraffic& traffic : argument_traffic(result.program)) {
      applied[Optimisation::multicast] += traffic.spared_bytes;
    }
  }
  notes.narrowings = graph.narrowings;
  notes.range_loss = graph.range_loss;
  for (const auto& [kind, node, detail] : graph.patterns) {
    notes.patterns.push_back({kind, node, detail});
  }
  list_relaxed_tensors(result.graph, choices, notes.narrowings);

  const Schedule& schedule = result.schedule;
  notes.spills = schedule.spills;
  notes.placed_bytes = schedule.placed_bytes;
  for (std::size_t index = 0; index < kOptimisationNames.size(); ++index) {
    const auto which = static_cast<Optimisation>(index);
    const bool enabled = choices.optimisations.has(which);
    notes.optimisations.push_back(
        {std::string(kOptimisationNames[index]), enabled,
         fmt::format("{} {}", enabled ? applied[which] : 0, kCountedThings[index])});
  }
}

}  // namespace vnpu::compiler
