// Exporters hide attention scores by adding -1e9 or the lowest f32. Stored in 16 bits those would
// be infinite, and a row that is hidden whole would then give NaN.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/scores.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/range_limits.hpp"

namespace vnpu::compiler {
namespace {

class MaskSaturator {
 public:
  MaskSaturator(Graph& graph, DataType narrow)
      : graph_(graph),
        narrow_(narrow),
        largest_(largest_finite(narrow)),
        masks_(graph.tensors.size()),
        is_score_(find_scores(graph)) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (copies_elements(node.operation)) {
        for (const TensorId input : node.inputs) {
          masks_[node.output] = masks_[node.output] ? masks_[node.output] : mask_in(input);
        }
      } else if (auto* map = std::get_if<Map>(&node.operation)) {
        masks_[node.output] = mask_from(map->expression, node);
        if (masks_[node.output] && graph_.tensors[node.output].type == narrow_) {
          saturate(map->expression, node);
        }
      }
    }
  }

 private:
  /// The finite constant at or past the end of the narrow type that a value may hold.
  using Mask = std::optional<float>;

  [[nodiscard]] bool is_mask(float value) const {
    return std::isfinite(value) && std::fabs(value) >= largest_;
  }

  [[nodiscard]] Mask mask_in(TensorId id) const {
    const Tensor& tensor = graph_.tensors[id];
    if (!tensor.is_constant || tensor.is_external || !is_float(tensor.type)) {
      return masks_[id];
    }
    const std::vector<float> values = reals_of(tensor);
    const auto found = std::ranges::find_if(values, [&](float value) { return is_mask(value); });
    return found == values.end() ? Mask{} : *found;
  }

  /// A constant that only bounds, divides or is compared does not reach the result.
  [[nodiscard]] Mask mask_from(const Expression& expression, const Node& node) const {
    std::vector<Mask> masks;
    for (const Term& term : expression.terms) {
      const bool bounds = term.function == Function::minimum || term.function == Function::maximum;
      Mask mask;
      if (term.function == Function::input) {
        mask = mask_in(node.inputs[term.integer]);
      } else if (term.function == Function::constant) {
        mask = is_mask(term.real) ? term.real : Mask{};
      } else if (is_float(term.type) && !is_approximated(term.function)) {
        for (const int operand :
             std::span(term.operands).first(term.function == Function::divide ? 1 : 3)) {
          if (!mask && operand >= 0 &&
              !(bounds && expression.terms[operand].function == Function::constant)) {
            mask = masks[operand];
          }
        }
      }
      masks.push_back(mask);
    }
    return masks.empty() ? mask_in(node.inputs[0]) : masks.back();
  }

  void saturate(Expression& expression, const Node& node) {
    if (expression.terms.empty() || expression.terms.back().function != Function::convert) {
      return;
    }
    ExpressionBuilder builder;
    std::vector<Formula> inputs;
    for (const TensorId id : node.inputs) {
      inputs.push_back(builder.input(static_cast<int>(inputs.size()), graph_.tensors[id].type));
    }
    const int unrounded = builder.splice(expression, inputs).term().operands[0];
    const Formula wide = Formula{&builder, unrounded}.widened();
    const Formula raised = compute(Function::maximum, wide, wide.constant(-largest_));
    expression =
        builder.finish(compute(Function::minimum, raised, wide.constant(largest_)).as(narrow_));
    // Once for each mask, where it is first narrowed.
    const float mask = std::exchange(*masks_[node.output], largest_);
    if (std::fabs(mask) > largest_) {
      note_range_loss(
          graph_,
          fmt::format("Tensor '{}' is made with the constant {:g}, which is beyond {}, so it "
                      "saturates at {:g}.",
                      graph_.tensors[node.output].name, mask, name_of(narrow_), largest_),
          !is_score_[node.output] && !is_sentinel(mask));
    }
  }

  Graph& graph_;
  DataType narrow_;
  float largest_;
  std::vector<Mask> masks_;  // by tensor, as is the next
  std::vector<bool> is_score_;
};

}  // namespace

void saturate_masks(Graph& graph, Precision precision) {
  if (precision != Precision::fp32) {
    MaskSaturator(graph, precision == Precision::fp16 ? DataType::f16 : DataType::bf16).run();
  }
}

}  // namespace vnpu::compiler
