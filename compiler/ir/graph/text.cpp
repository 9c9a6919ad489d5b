#include "compiler/ir/graph/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/ir/graph/shape.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::array kFunctionNames = {
    "input",       "constant",    "lookup",    "ordinal",    "convert", "add",    "subtract",
    "multiply",    "divide",      "remainder", "minimum",    "maximum", "negate", "absolute",
    "square_root", "round",       "floor",     "ceiling",    "bit_and", "bit_or", "bit_xor",
    "shift_left",  "shift_right", "less",      "less_equal", "equal",   "select", "exp",
    "log",         "tanh",        "erf",       "power"};
static_assert(kFunctionNames.size() == static_cast<std::size_t>(Function::power) + 1);

constexpr std::array kReducerNames = {"sum", "mean", "product", "minimum", "maximum"};

constexpr std::array kKindNames = {"convolution", "matrix_product", "map",      "pool",
                                   "reduce",      "softmax",        "reshape",  "transpose",
                                   "slice",       "concat",         "gather",   "attention",
                                   "append",      "scatter",        "greatest", "recurrent"};
static_assert(kKindNames.size() == std::variant_size_v<Operation>);

std::string list_text(const std::vector<std::int64_t>& values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}

std::string term_arguments(const Term& term) {
  if (term.function == Function::constant && is_float(term.type)) {
    return fmt::format("{}", term.real);
  }
  if (term.function == Function::constant || term.function == Function::input) {
    return std::to_string(term.integer);
  }
  std::vector<std::string> operands;
  for (const int operand : term.operands) {
    if (operand >= 0) {
      operands.push_back(fmt::format("t{}", operand));
    }
  }
  return join(operands);
}

std::string expression_line(const char* label, const Expression& expression) {
  return expression.terms.empty() ? "" : fmt::format("    {}: {}\n", label, to_text(expression));
}

std::string window_lines(const std::vector<WindowAxis>& windows) {
  std::string text;
  for (const WindowAxis& axis : windows) {
    text += fmt::format("    window: size {}, stride {}, dilation {}, padding {}\n", axis.size,
                        axis.stride, axis.dilation, axis.pad_before);
  }
  return text;
}

std::string details(const ProductStage& stage) {
  const auto [least, greatest] = std::ranges::minmax(stage.scale);
  return fmt::format(
      "    stage: input zero {}, scale {} to {}, output zero {}, clamp {} to {}{}{}\n",
      stage.input_zero, least, greatest, stage.output_zero, stage.lowest, stage.highest,
      stage.block_channels > 0 ? fmt::format(", blocks of {}", stage.block_channels) : "",
      stage.is_sparse ? ", 2:4 sparse" : "");
}

std::string details(const Reduction& reduction) {
  return expression_line("before", reduction.before) +
         fmt::format("    reducer: {}\n", kReducerNames[static_cast<int>(reduction.reducer)]) +
         expression_line("after", reduction.after);
}

std::string details(const Convolution& convolution) {
  return fmt::format("    groups: {}\n", convolution.groups) + window_lines(convolution.window) +
         details(convolution.stage);
}

std::string details(const Softmax& softmax) {
  return expression_line("before", softmax.before) +
         fmt::format("    axis: {}{}\n", softmax.axis, softmax.logarithm ? ", logarithm" : "") +
         expression_line("after", softmax.after);
}

std::string details(const char* title, const UniformStage& stage) {
  return stage == UniformStage{}
             ? ""
             : fmt::format("    {}: zeros {} and {}, scale {}, output zero {}, clamp {} to {}\n",
                           title, stage.input_zero, stage.weight_zero, stage.scale,
                           stage.output_zero, stage.lowest, stage.highest);
}

std::string details(const Attention& attention) {
  return details("first product", attention.first) + expression_line("score", attention.score) +
         expression_line("weight", attention.weight) + details("second product", attention.second) +
         (attention.is_cached ? fmt::format("    cached, window {}\n", attention.window) : "");
}

std::string details(const Append& /*append*/) { return ""; }

std::string details(const Slice& slice) {
  return fmt::format("    start {}, step {}, fill {}\n", list_text(slice.start),
                     list_text(slice.step), slice.fill);
}

std::string details(const MatrixProduct& product) { return details(product.stage); }
std::string details(const Map& map) { return expression_line("value", map.expression); }
std::string details(const Pool& pool) {
  return window_lines(pool.window) + details(pool.reduction);
}
std::string details(const Reduce& reduce) { return details(reduce.reduction); }
std::string details(const Reshape& /*reshape*/) { return ""; }
std::string details(const Concat& concat) { return fmt::format("    axis: {}\n", concat.axis); }
std::string details(const Gather& gather) { return fmt::format("    axis: {}\n", gather.axis); }
std::string details(const Greatest& /*greatest*/) { return ""; }
std::string details(const Scatter& scatter) {
  return fmt::format(
      "    axis: {}\n    update: {}\n", scatter.axis,
      scatter.reducer ? kReducerNames[static_cast<int>(*scatter.reducer)] : "replace");
}
std::string details(const Recurrent& recurrent) {
  std::string text = fmt::format("    states: {}\n", recurrent.states);
  for (const StepUpdate& update : recurrent.updates) {
    std::vector<std::string> operands;
    operands.reserve(update.operands.size());
    for (const auto& [value, gate] : update.operands) {
      operands.push_back(fmt::format("value {} gate {}", value, gate));
    }
    text += fmt::format("    update from {}\n", join(operands));
    text += std::visit([](const auto& operation) { return details(operation); }, update.operation);
  }
  return text;
}
std::string details(const Transpose& transpose) {
  return fmt::format("    permutation: {}\n", list_text(transpose.permutation));
}

std::string tensor_line(const char* label, const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensors[id];
  const char* kind = !tensor.is_constant ? "" : tensor.data ? " constant" : " absent constant";
  return fmt::format("{} %{} '{}' {}{}\n", label, id, tensor.name, format_type(tensor), kind);
}

}  // namespace

std::string_view kind_of(const Operation& operation) { return kKindNames[operation.index()]; }

std::string format_type(const Tensor& tensor) {
  return fmt::format("{}[{}]", name_of(tensor.type), format_shape(tensor.shape));
}

std::string to_text(const Expression& expression) {
  std::vector<std::string> terms;
  for (const Term& term : expression.terms) {
    terms.push_back(fmt::format("t{} = {}.{}({})", terms.size(),
                                kFunctionNames[static_cast<int>(term.function)], name_of(term.type),
                                term_arguments(term)));
  }
  return join(terms, "; ");
}

std::string to_text(const Graph& graph) {
  std::string text;
  for (const TensorId input : graph.inputs) {
    text += tensor_line("input", graph, input);
  }
  for (const Node& node : graph.nodes) {
    text +=
        fmt::format("{} '{}' from {}\n", kind_of(node.operation), node.name, join(node.onnx_nodes));
    for (const TensorId input : node.inputs) {
      text += tensor_line("    in ", graph, input);
    }
    text += std::visit([](const auto& operation) { return details(operation); }, node.operation);
    text += tensor_line("    out", graph, node.output);
  }
  for (const TensorId output : graph.outputs) {
    text += tensor_line("output", graph, output);
  }
  return text;
}

}  // namespace vnpu::compiler
