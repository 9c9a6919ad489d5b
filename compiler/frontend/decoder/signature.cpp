// The roles of a language model's inputs, from the names that exporters give them.

#include "compiler/frontend/decoder/signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

bool mentions(std::string_view name, std::string_view word) {
  return to_lower(name).find(word) != std::string::npos;
}

/// One sequence, with `length` on the last axis.
Shape sequence_shape(const DeclaredInput& input, std::int64_t length) {
  Shape shape = input.tensor.shape;
  if (shape.empty() || (shape.back() != 0 && shape.back() != length)) {
    throw InputError(
        fmt::format("input '{}' has a fixed length; export the model with a dynamic sequence axis",
                    input.tensor.name));
  }
  if (shape.size() > 1 && shape.end()[-2] > 1) {
    throw InputError(fmt::format("input '{}' is fixed at {} sequences, but generate takes one",
                                 input.tensor.name, shape.end()[-2]));
  }
  std::ranges::replace(shape, 0, 1);
  shape.back() = length;
  return shape;
}

/// One sequence, with `past` on the axis that is left open. Only `may_be_fixed` allows there to be
/// none.
Shape past_shape(const DeclaredInput& input, const ImportOptions& options, std::int64_t past,
                 bool may_be_fixed) {
  Shape shape = input.tensor.shape;
  std::vector<std::size_t> open;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto given = options.dimensions.find(input.symbols[axis]);
    if (shape[axis] == 0 && given != options.dimensions.end()) {
      shape[axis] = given->second;
    } else if (shape[axis] == 0) {
      open.push_back(axis);
    }
  }
  if (may_be_fixed && (open.empty() || open == std::vector<std::size_t>{0})) {
    std::ranges::replace(shape, 0, 1);
    return shape;
  }
  if (open.size() > 1 && open[0] < 2 && !mentions(input.symbols[open[0]], "head")) {
    shape[open[0]] = 1;  // the batch
    open.erase(open.begin());
  }
  if (open.empty()) {
    throw InputError(
        fmt::format("input '{}' has a fixed length; export the model with a cache that grows",
                    input.tensor.name));
  }
  if (open.size() > 1) {
    std::vector<std::string> symbols;
    for (const std::size_t axis : open) {
      symbols.push_back("'" + input.symbols[axis] + "'");
    }
    throw InputError(
        fmt::format("input '{}' leaves {} open; fix all but the length with --dim NAME=N",
                    input.tensor.name, join(symbols)));
  }
  shape[open[0]] = past;
  return shape;
}

/// What a caller passes for any input but the tokens and the past.
Tensor steering_constant(const DeclaredInput& input, const DecoderStep& step) {
  const auto [tokens, past, encoder] = step;
  const std::string& name = input.tensor.name;
  Shape shape(input.tensor.shape.size(), 1);
  float first = 0;
  float rise = 0;
  if (role_of(input.tensor) == InputRole::encoder_mask && encoder != nullptr) {
    shape = sequence_shape(input, encoder->states.shape[1]);
    first = 1;
  } else if (role_of(input.tensor) == InputRole::mask) {
    shape = sequence_shape(input, past + tokens);
    first = 1;
  } else if (mentions(name, "position")) {
    shape = sequence_shape(input, tokens);
    first = static_cast<float>(past);
    rise = 1;
  } else if (mentions(name, "token_type")) {
    shape = sequence_shape(input, tokens);
  } else if (mentions(name, "use_cache")) {
    first = past > 0 ? 1 : 0;
  } else if (!mentions(name, "logits_to_keep")) {  // where 0 keeps all
    throw InputError(
        fmt::format("generate has no value for input '{}'; it knows input_ids, attention_mask, "
                    "position_ids and past keys and values",
                    name));
  }
  std::vector<float> values(element_count(shape));
  std::ranges::generate(values, [&, next = first - rise]() mutable { return next += rise; });
  Tensor constant = constant_from_reals(input.tensor.type, shape, values);
  constant.name = name;
  return constant;
}

/// Of an input that stays one; nothing for those that become constants.
std::optional<Shape> step_input_shape(const DeclaredInput& input, const ImportOptions& options,
                                      const DecoderStep& step) {
  const InputRole role = role_of(input.tensor);
  if (role == InputRole::past) {
    return past_shape(input, options, step.past, false);
  }
  if (step.encoder == nullptr) {
    return std::nullopt;
  }
  const Shape& states = step.encoder->states.shape;
  if (role == InputRole::cross_past) {
    return past_shape(input, options, states[1], true);
  }
  if (role == InputRole::encoder_mask && step.encoder->mask) {
    return sequence_shape(input, states[1]);
  }
  if (role != InputRole::encoder_states) {
    return std::nullopt;
  }
  const auto fits = [](std::int64_t own, std::int64_t given) { return own == 0 || own == given; };
  if (!std::ranges::equal(input.tensor.shape, states, fits)) {
    throw InputError(fmt::format("input '{}' does not fit the encoder's result, which is {}",
                                 input.tensor.name, format_shape(states)));
  }
  return states;
}

/// Inputs for which `shape_of` gives nothing become constants, and the tokens go first.
template <typename ShapeOf>
Graph translate_sequence(const ParsedModel& model, ImportOptions options, const DecoderStep& step,
                         ShapeOf shape_of) {
  const std::string token_name = token_input(model).tensor.name;
  std::vector<Tensor> constants;
  for (const DeclaredInput& input : model.inputs()) {
    const std::string& name = input.tensor.name;
    if (name == token_name) {
      options.shapes[name] = sequence_shape(input, step.tokens);
    } else if (const std::optional<Shape> shape = shape_of(input)) {
      options.shapes[name] = *shape;
    } else {
      constants.push_back(steering_constant(input, step));
    }
  }
  Graph graph = with_context(fmt::format("with {} tokens{}", step.tokens,
                                         step.past > 0 ? fmt::format(" after {}", step.past) : ""),
                             [&] { return model.translate(options, constants); });
  std::ranges::stable_partition(graph.inputs,
                                [&](TensorId id) { return graph.tensors[id].name == token_name; });
  return graph;
}

}  // namespace

InputRole role_of(const Tensor& input) {
  const std::string& name = input.name;
  const bool is_cross = mentions(name, "encoder") || mentions(name, "cross");
  if (is_float(input.type) && input.shape.size() >= 3 &&
      (mentions(name, "past") || mentions(name, "cache"))) {
    return is_cross ? InputRole::cross_past : InputRole::past;
  }
  if (mentions(name, "mask")) {
    if (input.shape.size() != 2) {
      return InputRole::other;
    }
    return is_cross ? InputRole::encoder_mask : InputRole::mask;
  }
  if (is_cross && is_float(input.type)) {
    return InputRole::encoder_states;
  }
  const bool is_index = input.type == DataType::i64 || input.type == DataType::i32;
  return is_index && !input.shape.empty() && !mentions(name, "position") && !mentions(name, "type")
             ? InputRole::tokens
             : InputRole::other;
}

bool has_input(const ParsedModel& model, InputRole role) {
  return std::ranges::any_of(
      model.inputs(), [&](const DeclaredInput& input) { return role_of(input.tensor) == role; });
}

DeclaredInput token_input(const ParsedModel& model) {
  const auto found =
      std::ranges::find(model.inputs(), InputRole::tokens,
                        [](const DeclaredInput& each) { return role_of(each.tensor); });
  if (found == model.inputs().end()) {
    throw InputError("it has no integer input for the tokens, such as input_ids");
  }
  return *found;
}

TensorId output_named(const Graph& graph, std::string_view name) {
  const auto named = std::ranges::find_if(
      graph.outputs, [&](TensorId id) { return graph.tensors[id].name == name; });
  return named == graph.outputs.end() ? graph.outputs[0] : *named;
}

Graph translate_step(const ParsedModel& model, const ImportOptions& options,
                     const DecoderStep& step) {
  return translate_sequence(model, options, step, [&](const DeclaredInput& input) {
    return step_input_shape(input, options, step);
  });
}

Graph translate_source(const ParsedModel& model, const ImportOptions& options,
                       std::int64_t tokens) {
  return translate_sequence(model, options, {tokens}, [&](const DeclaredInput& input) {
    return role_of(input.tensor) == InputRole::mask ? std::optional(sequence_shape(input, tokens))
                                                    : std::nullopt;
  });
}

}  // namespace vnpu::compiler
