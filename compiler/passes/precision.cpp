#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/scores.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/range_limits.hpp"
#include "compiler/passes/storage_plan.hpp"

namespace vnpu::compiler {
namespace {

/// Carries out a StoragePlan.
class Narrower {
 public:
  Narrower(Graph& graph, DataType narrow, const WideChoices& choices, bool stays_f32)
      : graph_(graph),
        narrow_(narrow),
        stays_f32_(stays_f32),
        plan_(plan_storage(graph, narrow, choices)),
        uses_(count_uses(graph)),
        is_score_(find_scores(graph)) {
    for (const Tensor& tensor : graph.tensors) {
      was_f32_.push_back(tensor.type == DataType::f32);
    }
  }

  void run() {
    auto operands = plan_.operands.begin();
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const DataType multiplied = *operands++;
      if (is_narrowed(node.output)) {
        graph_.tensors[node.output].type = stored(plan_.tensors[node.output]);
        ++activations_;
        narrow_fill(node);
      }
      for (TensorId& input : node.inputs) {
        if (was_f32_[input]) {
          input = copy_as(input, type_to_read(node, &input - node.inputs.data(), multiplied));
        }
      }
      adapt(node);
      add_node(std::move(node), multiplied);
    }
    if (activations_ + constants_ > 0) {
      graph_.narrowings.push_back(fmt::format(
          "{} intermediate tensors and {} constants are stored as {}{} rather than f32; "
          "sums stay in f32.",
          activations_, constants_, name_of(narrow_), has_other_type_ ? " or bf16" : ""));
    }
    if (const auto chosen = std::ranges::count(plan_.is_chosen, true); chosen > 0) {
      graph_.assumptions.push_back(fmt::format("--keep-wide covers {} tensors", chosen));
    }
  }

 private:
  [[nodiscard]] bool is_narrowed(TensorId id) const {
    return was_f32_[id] && plan_.tensors[id] != DataType::f32;
  }

  DataType stored(DataType planned) {
    has_other_type_ |= planned != narrow_ && planned != DataType::f32;
    return stays_f32_ ? DataType::f32 : planned;
  }

  void narrow_fill(Node& node) {
    if (auto* slice = std::get_if<Slice>(&node.operation)) {
      const DataType type = graph_.tensors[node.output].type;
      Tensor fill = constant_from_integers(DataType::f32, {}, {slice->fill});
      fill.name = node.name;
      slice->fill =
          integers_of({.type = type, .data = narrowed_data(fill, type, is_score_[node.output])})[0];
    }
  }

  /// A Recurrent multiplies its own output, so that has the weights' type whatever its readers
  /// need.
  void add_node(Node node, DataType multiplied) {
    const TensorId output = node.output;
    if (!std::holds_alternative<Recurrent>(node.operation) || !was_f32_[output] ||
        plan_.tensors[output] == multiplied) {
      graph_.nodes.push_back(std::move(node));
      return;
    }
    Tensor states = graph_.tensors[output];
    states.name += fmt::format("/{}", name_of(multiplied));
    states.type = stored(multiplied);
    node.output = add_tensor(graph_, states);
    ++activations_;
    Node copy{node.name,
              {},
              Map{conversion(states.type, graph_.tensors[output].type)},
              {node.output},
              output};
    graph_.nodes.push_back(std::move(node));
    graph_.nodes.push_back(std::move(copy));
  }

  /// The type that a node needs for an input that was f32.
  [[nodiscard]] DataType type_to_read(const Node& node, std::size_t index,
                                      DataType multiplied) const {
    const Tensor& input = graph_.tensors[node.inputs[index]];
    const DataType own = plan_.tensors[node.inputs[index]];
    if (const auto* recurrent = std::get_if<Recurrent>(&node.operation)) {
      const bool is_weights =
          std::ranges::any_of(recurrent->updates, [&](const StepUpdate& update) {
            return std::holds_alternative<MatrixProduct>(update.operation) &&
                   std::cmp_equal(update.operands[1].value, index);
          });
      return is_weights ? multiplied : own;
    }
    if (const auto* attention = std::get_if<Attention>(&node.operation);
        attention != nullptr && (index < kAttentionOperands || attention->is_cached)) {
      return index < kAttentionOperands ? multiplied : own;
    }
    if (is_product(node.operation)) {
      return multiplied;
    }
    const DataType result = plan_.tensors[node.output];
    const bool follows_result = copies_elements(node.operation) ||
                                (input.is_constant && long_axes(input.shape) > 1 &&
                                 result == narrow_ && !plan_.is_chosen[node.inputs[index]]);
    return follows_result ? result : own;
  }

  /// Finite values stay finite.
  std::shared_ptr<const Bytes> narrowed_data(const Tensor& wide, DataType type, bool is_score) {
    if (type == DataType::f32) {
      return wide.data;
    }
    const float largest = largest_finite(type);
    std::vector<float> values = reals_of(wide);
    std::int64_t saturated = 0;
    bool may_matter = false;
    for (float& value : values) {
      const bool is_beyond = std::fabs(value) > largest && std::fabs(value) < INFINITY;
      saturated += is_beyond ? 1 : 0;
      may_matter |= is_beyond && !is_score && !is_sentinel(value);
      value = is_beyond ? std::copysign(largest, value) : value;
    }
    if (saturated > 0) {
      note_range_loss(graph_,
                      fmt::format("{} values of constant '{}' are beyond {} and saturate at {}.",
                                  saturated, wide.name, name_of(type), largest),
                      may_matter);
    } else if (type == DataType::f16 && is_too_small_for_f16(values)) {
      note_range_loss(
          graph_,
          fmt::format("All values of constant '{}' are too small for f16 to hold well.", wide.name),
          true);
    }
    return constant_from_reals(type, wide.shape, values).data;
  }

  /// The tensor itself, if the plan gives it that type.
  TensorId copy_as(TensorId id, DataType planned) {
    if (planned == plan_.tensors[id]) {
      return id;
    }
    const auto [entry, is_new] = copies_.try_emplace({id, planned});
    if (is_new) {
      Tensor copy = graph_.tensors[id];
      const DataType from = std::exchange(copy.type, stored(planned));
      copy.data = copy.data ? narrowed_data(graph_.tensors[id], copy.type, is_score_[id]) : nullptr;
      copy.name += fmt::format("/{}", name_of(planned));
      entry->second = add_tensor(graph_, copy);
      (copy.is_constant ? constants_ : activations_) += planned == DataType::f32 ? 0 : 1;
      if (!copy.is_constant) {
        graph_.nodes.push_back(
            {copy.name, {}, Map{conversion(from, copy.type)}, {id}, entry->second});
      }
    }
    if (--uses_[id] == 0) {
      graph_.tensors[id].data.reset();
    }
    return entry->second;
  }

  [[nodiscard]] std::vector<DataType> input_types(const Node& node) const {
    std::vector<DataType> types;
    for (const TensorId id : node.inputs) {
      types.push_back(graph_.tensors[id].type);
    }
    return types;
  }

  /// Converts the inputs whose tensors no longer have the type that `expression` reads, and its
  /// value.
  static Expression reading(const Expression& expression, const std::vector<DataType>& types,
                            DataType result) {
    ExpressionBuilder builder;
    std::vector<Formula> inputs;
    for (const DataType type : types) {
      inputs.push_back(builder.input(static_cast<int>(inputs.size()), type));
    }
    for (const Term& term : expression.terms) {
      if (term.function == Function::input) {
        inputs[term.integer] = inputs[term.integer].as(term.type);
      }
    }
    return builder.finish(builder.splice(expression, inputs).as(result));
  }

  [[nodiscard]] Expression writing(const Expression& expression, DataType input,
                                   const Node& node) const {
    return compose(conversion(result_type(expression, input), graph_.tensors[node.output].type),
                   expression, input);
  }

  void adapt_around(Expression& before, Expression& after, bool gives_f32, const Node& node) const {
    const DataType input = graph_.tensors[node.inputs[0]].type;
    before = before.terms.empty() ? conversion(input, is_float(input) ? DataType::f32 : input)
                                  : reading(before, {input}, result_type(before, input));
    after = writing(after, gives_f32 ? DataType::f32 : result_type(before, input), node);
  }

  void adapt(Node& node) const {
    const DataType output = graph_.tensors[node.output].type;
    if (auto* map = std::get_if<Map>(&node.operation)) {
      map->expression = reading(map->expression, input_types(node), output);
    } else if (Reduction* reduction = reduction_of(node.operation)) {
      adapt_around(reduction->before, reduction->after, reduction->reducer == Reducer::mean, node);
    } else if (auto* softmax = std::get_if<Softmax>(&node.operation)) {
      adapt_around(softmax->before, softmax->after, true, node);
    } else if (auto* attention = std::get_if<Attention>(&node.operation)) {
      std::vector<DataType> types = input_types(node);
      types.erase(types.begin(), types.begin() + kAttentionOperands - 1);
      types[0] = attention->product_type;
      attention->score = reading(attention->score, types, DataType::f32);
    }
  }

  Graph& graph_;
  DataType narrow_;
  bool stays_f32_;
  StoragePlan plan_;
  std::vector<int> uses_;
  std::vector<bool> is_score_;  // by tensor, as is the next
  std::vector<bool> was_f32_;
  std::map<std::pair<TensorId, DataType>, TensorId> copies_;
  bool has_other_type_ = false;
  int activations_ = 0;
  int constants_ = 0;
};

}  // namespace

void lower_precision(Graph& graph, const PassOptions& options) {
  const WideChoices choices = find_choices(options.keep_wide, graph);
  if (options.precision != Precision::fp32) {
    const DataType narrow = options.precision == Precision::fp16 ? DataType::f16 : DataType::bf16;
    Narrower(graph, narrow, choices, options.stays_f32).run();
  }
}

}  // namespace vnpu::compiler
