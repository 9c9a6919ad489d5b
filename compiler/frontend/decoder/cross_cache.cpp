// Some exports give the cross-attention's keys and values as outputs of the first step, and others
// compute them again in every step. Joining the first step's part to the later steps makes the two
// alike. The graph is then cut where the tokens first meet what the encoder gave.

#include "compiler/frontend/decoder/cross_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/frontend/decoder/quantised_cache.hpp"
#include "compiler/frontend/decoder/signature.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/patterns/attention.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

Operation copy_as(DataType from, DataType to) {
  return from == to ? Operation{Reshape{}} : Map{conversion(from, to)};
}

/// "present.0.encoder.key" for "past_key_values.0.encoder.key".
std::string present_name(std::string name) {
  for (const std::string_view word : {"past_key_values", "past"}) {
    if (const std::size_t place = name.find(word); place != std::string::npos) {
      return name.replace(place, word.size(), "present");
    }
  }
  return name;
}

/// Puts the projections before the step. The step's last inputs become any mask, and the states.
class ProjectionJoiner {
 public:
  ProjectionJoiner(Graph& step, const EncoderSide& side)
      : step_(step), side_(side), offset_(static_cast<TensorId>(step.tensors.size())) {}

  /// Returns whether the step reads the mask.
  bool run() && {
    const std::vector<int> uses = count_uses(step_);
    std::ranges::copy(side_.projections.tensors, std::back_inserter(step_.tensors));
    const TensorId states = add_tensor(step_, side_.results.states);
    add_projections(states);
    std::optional<TensorId> mask;
    for (const TensorId input : std::exchange(step_.inputs, {})) {
      const InputRole role = role_of(step_.tensors[input]);
      if (role == InputRole::tokens || role == InputRole::past) {
        step_.inputs.push_back(input);
      } else if (uses[input] == 0) {
        continue;
      } else if (role == InputRole::encoder_mask) {
        mask = mask ? mask : add_tensor(step_, side_.results.mask.value());
        feed(input, *mask);
      } else {
        feed(input, role == InputRole::encoder_states ? states : projection_for(input));
      }
    }
    if (mask) {
      step_.inputs.push_back(*mask);
    }
    step_.inputs.push_back(states);
    step_.nodes.insert(step_.nodes.begin(), nodes_.begin(), nodes_.end());
    remove_unused(step_);
    return mask.has_value();
  }

 private:
  void add_projections(TensorId states) {
    const Graph& projections = side_.projections;
    for (const TensorId input : projections.inputs) {
      feed(input + offset_, states);
    }
    for (Node node : projections.nodes) {
      std::ranges::for_each(node.inputs, [&](TensorId& id) { id += offset_; });
      node.output += offset_;
      nodes_.push_back(std::move(node));
    }
    if (projections.onnx_operators) {
      auto both = std::make_shared<std::map<std::string, std::string>>(*step_.onnx_operators);
      both->insert(projections.onnx_operators->begin(), projections.onnx_operators->end());
      step_.onnx_operators = std::move(both);
    }
  }

  [[nodiscard]] TensorId projection_for(TensorId input) const {
    const Graph& projections = side_.projections;
    const std::string name = present_name(step_.tensors[input].name);
    const auto found = std::ranges::find(projections.outputs, name,
                                         [&](TensorId id) { return projections.tensors[id].name; });
    if (found == projections.outputs.end()) {
      throw InputError(fmt::format(
          "input '{}' needs an output '{}' of the first step that follows from the encoder alone",
          step_.tensors[input].name, name));
    }
    return *found + offset_;
  }

  void feed(TensorId input, TensorId source) {
    Tensor& own = step_.tensors[input];
    const Tensor& given = step_.tensors[source];
    if (own.shape != given.shape) {
      throw InputError(fmt::format("input '{}' is {}, but '{}' is {}", own.name,
                                   format_shape(own.shape), given.name, format_shape(given.shape)));
    }
    nodes_.push_back({own.name, {}, copy_as(given.type, own.type), {source}, input});
    own.name += "/given";
  }

  Graph& step_;
  const EncoderSide& side_;
  TensorId offset_;  // of the projections' tensors
  std::vector<Node> nodes_;
};

/// Cuts a step whose last input is the encoder's states. Both halves keep its tensors' numbers.
class CrossCutter {
 public:
  CrossCutter(Graph& step, Precision precision)
      : step_(step), cross_(step), precision_(precision), states_(step.inputs.back()) {
    step_.inputs.pop_back();
    cross_.inputs = {states_};
    cross_.outputs.clear();
  }

  Graph run() && {
    keep_keys_and_values();
    keep_the_rest();
    remove_unused(step_);
    remove_unused(cross_);
    if (cross_.outputs.empty()) {
      throw InputError("its logits do not depend on the encoder");
    }
    return std::move(cross_);
  }

 private:
  void keep_keys_and_values() {
    const std::vector<bool> is_fixed = follows_only(step_, {states_});
    Tracer tracer(step_);
    Splicer splicer(step_);
    int attentions = 0;
    for (const AttentionMatch& match : find_attention(tracer)) {
      if (!is_fixed[match.keys.source] || !is_fixed[match.values.source]) {
        continue;
      }
      keep(tracer, splicer, match.keys.source, fmt::format("cross.{}.keys", attentions),
           &match.keys);
      keep(tracer, splicer, match.values.source, fmt::format("cross.{}.values", attentions),
           &match.values);
      ++attentions;
      step_.patterns.push_back(
          {kCrossCachePattern, match.softmax->name,
           fmt::format("{} positions of {}, computed once", match.keys.shape[3],
                       name_of(step_.tensors[step_.inputs.back()].type))});
    }
    std::move(splicer).apply();
  }

  /// What no attention accounts for is kept as it is.
  void keep_the_rest() {
    const std::vector<bool> is_fixed = follows_only(step_, {states_});
    const Tracer tracer(step_);
    Splicer splicer(step_);
    for (const Node& node : step_.nodes) {
      for (const TensorId input : node.inputs) {
        if (is_fixed[input] && !is_fixed[node.output]) {
          keep(tracer, splicer, input, fmt::format("cross.other.{}", kept_.size()), nullptr);
        }
      }
    }
    std::move(splicer).apply();
  }

  /// Of a dequantised tensor it keeps the integers.
  void keep(const Tracer& tracer, Splicer& splicer, TensorId id, const std::string& name,
            const HeadLayout* layout) {
    if (!kept_.insert(id).second) {
      return;
    }
    const Tensor own = step_.tensors[id];
    const Node* dequantiser = scalar_dequantiser(tracer, id);
    const TensorId source = dequantiser == nullptr ? id : dequantiser->inputs[0];
    const DataType type = step_.tensors[source].type;
    const Tensor stored = layout == nullptr
                              ? Tensor{name, type, own.shape}
                              : Tensor{name, cache_type(type, precision_), layout->shape};
    store(source, stored, layout);
    std::vector<TensorId> inputs = dequantiser == nullptr ? std::vector{id} : dequantiser->inputs;
    inputs[0] = step_.inputs.emplace_back(add_tensor(step_, stored));
    splicer.begin_replacing(id, name);
    TensorId value = splicer.add(
        dequantiser == nullptr ? copy_as(stored.type, own.type) : dequantiser->operation, inputs,
        own.type, stored.shape);
    if (layout != nullptr) {  // fusing the attention sees through these copies
      value = splicer.add(Transpose{layout->order}, {value}, own.type,
                          permuted(layout->shape, layout->order));
    }
    splicer.give(Reshape{}, {value});
  }

  void store(TensorId id, const Tensor& stored, const HeadLayout* layout) {
    const TensorId output = cross_.outputs.emplace_back(add_tensor(cross_, stored));
    cross_.nodes.push_back({.output = output});  // holds the place
    Splicer splicer(cross_);
    splicer.begin_replacing(output, stored.name);
    const Tensor own = cross_.tensors[id];
    const TensorId value =
        splicer.add(copy_as(own.type, stored.type), {id}, stored.type, own.shape);
    splicer.give(Reshape{}, {layout == nullptr
                                 ? value
                                 : with_head_axes(splicer, cross_.tensors[value], value, *layout)});
    std::move(splicer).apply();
  }

  Graph& step_;
  Graph cross_;
  Precision precision_;
  TensorId states_;
  std::set<TensorId> kept_;
};

}  // namespace

DataType cache_type(DataType own, Precision precision) {
  if (own != DataType::f32 || precision == Precision::fp32) {
    return own;
  }
  return precision == Precision::fp16 ? DataType::f16 : DataType::bf16;
}

std::vector<bool> follows_only(const Graph& graph, const std::vector<TensorId>& sources) {
  const Tracer tracer(graph);
  std::vector<bool> follows(graph.tensors.size());
  for (const TensorId source : sources) {
    follows[source] = true;
  }
  for (const Node& node : graph.nodes) {
    follows[node.output] =
        !tracer.is_static(node.output) && std::ranges::all_of(node.inputs, [&](TensorId id) {
          return follows[id] || tracer.is_static(id);
        });
  }
  return follows;
}

CrossCache extract_cross_cache(Graph& step, const EncoderSide& side, Precision precision) {
  const bool reads_mask = ProjectionJoiner(step, side).run();
  CrossCache cache{CrossCutter(step, precision).run()};
  cache.resident_inputs = std::ssize(cache.graph.outputs) + (reads_mask ? 1 : 0);
  return cache;
}

}  // namespace vnpu::compiler
