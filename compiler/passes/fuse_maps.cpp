// Joins Maps with one another and with reductions, as far as one vector program holds them.

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/map_queries.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewriter.hpp"

namespace vnpu::compiler {
namespace {

// A fused node must fit the streams, registers and length of one vector program.
constexpr std::size_t kFusedInputLimit = 6;
constexpr std::size_t kFusedTermLimit = 40;
constexpr int kFusedApproximationLimit = 2;
constexpr std::int64_t kFusedTableLimit = 5;

/// DequantizeLinear and its like: reading their input costs less than reading their result.
bool is_cheap_widening(const Rewriter& rewriter, const Node& map) {
  const auto is_constant = [&](TensorId id) { return rewriter.is_constant(id); };
  return is_cheap(*expression_of(&map)) &&
         std::all_of(map.inputs.begin() + 1, map.inputs.end(), is_constant) &&
         size_of(rewriter.tensor(map.inputs[0]).type) < size_of(rewriter.tensor(map.output).type);
}

Term constant_term(const Tensor& scalar) {
  return is_float(scalar.type) ? Term{.function = Function::constant,
                                      .type = scalar.type,
                                      .real = reals_of(scalar)[0]}
                               : Term{.function = Function::constant,
                                      .type = scalar.type,
                                      .integer = integers_of(scalar)[0]};
}

/// Assembles one Map from others, reading each tensor once and scalar constants not at all.
class MapAssembler {
 public:
  explicit MapAssembler(const Rewriter& rewriter) : rewriter_(rewriter) {}

  /// The Map `node` with `absorbed`, if there is one, in place of the input that it gives.
  Node assemble(Node node, const Node* absorbed) {
    const Formula absorbed_value = absorbed ? value_of(*absorbed, -1, {}) : Formula{};
    const Formula value = value_of(node, absorbed ? absorbed->output : -1, absorbed_value);
    node.operation = Map{builder_.finish(value)};
    node.inputs = inputs_;
    return node;
  }

 private:
  Formula read(TensorId id) {
    const Tensor tensor = rewriter_.tensor(id);
    if (rewriter_.is_scalar_constant(id)) {
      return builder_.append(constant_term(tensor));
    }
    if (std::ranges::find(inputs_, id) == inputs_.end()) {
      inputs_.push_back(id);
    }
    return builder_.input(static_cast<int>(std::ranges::find(inputs_, id) - inputs_.begin()),
                          tensor.type);
  }

  Formula value_of(const Node& map, TensorId replaced, Formula replacement) {
    std::vector<Formula> operands;
    for (const TensorId id : map.inputs) {
      operands.push_back(id == replaced ? replacement : read(id));
    }
    return builder_.splice(*expression_of(&map), operands);
  }

  const Rewriter& rewriter_;
  ExpressionBuilder builder_;
  std::vector<TensorId> inputs_;
};

Expression with_constant_terms_folded(const Expression& expression) {
  ExpressionBuilder builder;
  Formula last;
  for (const Term& term : expression.terms) {
    const auto is_known = [&](int operand) {
      return operand < 0 || Formula{&builder, operand}.term().function == Function::constant;
    };
    if (term.function <= Function::constant || !std::ranges::all_of(term.operands, is_known)) {
      last = builder.append(term);
      continue;
    }
    ExpressionBuilder trial = builder;
    const Map constant{trial.finish(trial.append(term))};
    last = builder.append(
        constant_term(make_constant(term.type, {}, evaluate(constant, {}, {.type = term.type}))));
  }
  return builder.finish(last);
}

/// It also reads a repeated input once, so that x * x is a function of one input.
Replacement inline_scalars(Rewriter& rewriter, const Node& node) {
  if (expression_of(&node) == nullptr || std::ranges::none_of(node.inputs, [&](TensorId id) {
        return rewriter.is_scalar_constant(id) || std::ranges::count(node.inputs, id) > 1;
      })) {
    return std::nullopt;
  }
  Node inlined = MapAssembler(rewriter).assemble(node, nullptr);
  inlined.operation = Map{with_constant_terms_folded(*expression_of(&inlined))};
  return std::vector{inlined};
}

bool fits_one_program(std::initializer_list<const Expression*> expressions) {
  std::size_t terms = 0;
  int approximations = 0;
  std::int64_t tables = 0;
  for (const Expression* expression : expressions) {
    terms += expression->terms.size();
    approximations += approximated_terms(*expression);
    tables += std::ranges::count(expression->terms, Function::lookup, &Term::function);
  }
  return terms <= kFusedTermLimit && approximations <= kFusedApproximationLimit &&
         tables <= kFusedTableLimit;
}

Replacement counted(Rewriter& rewriter, Node fused) {
  ++rewriter.graph().applied[Optimisation::fuse_elementwise];
  return std::vector{std::move(fused)};
}

Replacement absorb_map(Rewriter& rewriter, const Node& node, bool may_duplicate) {
  if (expression_of(&node) == nullptr) {
    return std::nullopt;
  }
  for (const TensorId input : node.inputs) {
    const Node* earlier = rewriter.producer(input);
    if (expression_of(earlier) == nullptr) {
      continue;
    }
    const bool is_widening = is_cheap_widening(rewriter, *earlier);
    const bool is_computed_once = rewriter.private_producer(input, node) != nullptr &&
                                  element_count(rewriter.tensor(input).shape) ==
                                      element_count(rewriter.tensor(node.output).shape);
    if (!is_computed_once && !(may_duplicate && is_widening) &&
        !expression_of(earlier)->terms.empty()) {
      continue;
    }
    Node fused = MapAssembler(rewriter).assemble(node, earlier);
    if (fused.inputs.size() <= kFusedInputLimit && fits_one_program({expression_of(&fused)})) {
      fused.name = is_widening ? node.name : earlier->name;
      credit_earlier(fused, *earlier);
      return counted(rewriter, std::move(fused));
    }
  }
  return std::nullopt;
}

bool is_unary_map(const Rewriter& rewriter, const Node* node) {
  return expression_of(node) != nullptr && node->inputs.size() == 1 &&
         rewriter.tensor(node->inputs[0]).shape == rewriter.tensor(node->output).shape;
}

DataType input_type(const Expression& expression) {
  return std::ranges::find(expression.terms, Function::input, &Term::function)->type;
}

/// The expressions around a Pool, Reduce or Softmax; null for other operations.
std::pair<Expression*, Expression*> before_and_after(Operation& operation) {
  if (Reduction* reduction = reduction_of(operation)) {
    return {&reduction->before, &reduction->after};
  }
  auto* softmax = std::get_if<Softmax>(&operation);
  return {softmax ? &softmax->before : nullptr, softmax ? &softmax->after : nullptr};
}

/// Whether overlapping windows would repeat the Map's work so often that a pass of its own is less.
bool repeats_too_often(const Operation& reader, const Expression& expression) {
  constexpr double kMostRepeatedSteps = 16;
  auto steps = static_cast<double>(std::ranges::count_if(
      expression.terms, [](const Term& term) { return term.function > Function::constant; }));
  if (const auto* pool = std::get_if<Pool>(&reader)) {
    for (const WindowAxis& axis : pool->window) {
      steps *= static_cast<double>(axis.size) / static_cast<double>(axis.stride);
    }
  }
  return steps > kMostRepeatedSteps;
}

Replacement absorb_map_before(Rewriter& rewriter, const Node& node) {
  const Node* map = rewriter.producer(node.inputs[0]);
  if (!is_unary_map(rewriter, map) ||
      !(rewriter.private_producer(map->output, node) || is_cheap_widening(rewriter, *map))) {
    return std::nullopt;
  }
  Node fused = node;
  const auto [before, after] = before_and_after(fused.operation);
  const bool reads_once = std::holds_alternative<Reduce>(node.operation);
  const bool may_repeat = is_cheap(*expression_of(map)) &&
                          !uses(*expression_of(map), Function::lookup) &&
                          (is_cheap_widening(rewriter, *map) ||
                           !repeats_too_often(node.operation, *expression_of(map)));
  if (before == nullptr || !(reads_once || may_repeat)) {
    return std::nullopt;
  }
  *before = compose(*before, *expression_of(map), rewriter.tensor(map->inputs[0]).type);
  fused.inputs = map->inputs;
  credit_earlier(fused, *map);
  return fits_one_program({before, after}) ? counted(rewriter, fused) : std::nullopt;
}

Replacement absorb_map_after(Rewriter& rewriter, const Node& map) {
  const Node* earlier = rewriter.private_producer(map.inputs[0], map);
  if (earlier == nullptr || !is_unary_map(rewriter, &map)) {
    return std::nullopt;
  }
  Node fused = *earlier;
  const auto [before, after] = before_and_after(fused.operation);
  if (after == nullptr) {
    return std::nullopt;
  }
  const DataType reduced =
      after->terms.empty() ? rewriter.tensor(map.inputs[0]).type : input_type(*after);
  *after = compose(*expression_of(&map), *after, reduced);
  fused.output = map.output;
  credit_later(fused, map);
  return fits_one_program({before, after}) ? counted(rewriter, fused) : std::nullopt;
}

/// A Map after a Reshape and any Transposes goes before them, if it can then join an earlier Map,
/// or write in order what a Transpose has shuffled. The latter saves nothing if the Map `is_part`
/// of a Concat, which then has to copy it. A Map passes Transposes alone only to join another.
Replacement hoist_over_views(Rewriter& rewriter, const Node& map, bool is_part) {
  if (!is_unary_map(rewriter, &map)) {
    return std::nullopt;
  }
  std::vector<Node> nodes;  // from the last to the first
  const Node* earlier = &map;
  do {
    earlier = rewriter.private_producer(earlier->inputs[0], *earlier);
    if (earlier == nullptr) {
      return std::nullopt;
    }
    nodes.push_back(*earlier);
  } while (std::holds_alternative<Transpose>(earlier->operation));
  if (std::holds_alternative<Reshape>(earlier->operation)) {
    const Node* source = rewriter.private_producer(earlier->inputs[0], *earlier);
    bool is_shuffled = false;
    while (source != nullptr && std::holds_alternative<Transpose>(source->operation)) {
      is_shuffled = true;
      source = rewriter.private_producer(source->inputs[0], *source);
    }
    if (expression_of(source) == nullptr && (!is_shuffled || is_part)) {
      return std::nullopt;
    }
  } else if (expression_of(earlier) != nullptr && nodes.size() > 1) {
    nodes.pop_back();
  } else {
    return std::nullopt;
  }
  const TensorId start = nodes.back().inputs[0];
  nodes.push_back(map);
  nodes.back().inputs = {start};
  const DataType type = rewriter.tensor(map.output).type;
  nodes.front().output = map.output;
  for (std::size_t i = 0; i + 1 < nodes.size(); ++i) {
    nodes[i].inputs[0] = nodes[i + 1].output =
        rewriter.add_like(map.output, "/early", type, rewriter.tensor(nodes[i].inputs[0]).shape);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

}  // namespace

void fuse_maps(Graph& graph, Optimisations optimisations) {
  Rewriter::run(graph, inline_scalars);
  if (!optimisations.has(Optimisation::fuse_elementwise)) {
    return;
  }
  // Duplicating comes second, so that x * sigmoid(x) dequantises x once.
  for (const bool may_duplicate : {false, true}) {
    remove_unused(graph);
    Rewriter::run(graph, [&](Rewriter& rewriter, const Node& node) {
      return absorb_map(rewriter, node, may_duplicate);
    });
  }
}

void hoist_maps(Graph& graph, Optimisations optimisations) {
  if (optimisations.has(Optimisation::fuse_elementwise)) {
    std::set<TensorId> parts;
    for (const Node& node : graph.nodes) {
      if (std::holds_alternative<Concat>(node.operation)) {
        parts.insert(node.inputs.begin(), node.inputs.end());
      }
    }
    Rewriter::run(graph, [&](Rewriter& rewriter, const Node& node) {
      return hoist_over_views(rewriter, node, parts.contains(node.output));
    });
    remove_unused(graph);
    Rewriter::run(graph, [](Rewriter& rewriter, const Node& node) {
      return absorb_map(rewriter, node, false);
    });
  }
}

void fuse_reductions(Graph& graph, Optimisations optimisations) {
  if (optimisations.has(Optimisation::fuse_elementwise)) {
    Rewriter::run(graph, [](Rewriter& rewriter, const Node& node) {
      return expression_of(&node) ? absorb_map_after(rewriter, node)
                                  : absorb_map_before(rewriter, node);
    });
  }
}

}  // namespace vnpu::compiler
