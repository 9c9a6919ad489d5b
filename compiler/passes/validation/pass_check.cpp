#include "compiler/passes/validation/pass_check.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/analysis/reference/tolerance.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/host_simd.hpp"

namespace vnpu::compiler {
namespace {

/// Whether two values of a tensor differ by no more than any rearranged arithmetic makes them.
VNPU_FOR_WIDE_VECTORS bool are_close(const Tensor& tensor, const Bytes& expected,
                                     const Bytes& actual) {
  constexpr float kRealError = 0x1p-16F;
  constexpr float kSplineSteps = 3;  // the most that a spline may be off
  if (expected == actual) {
    return true;
  }
  if (!is_float(tensor.type) && !is_narrow_integer(tensor.type)) {
    return false;
  }
  const std::vector<float> wanted = values_in(tensor, expected);
  const std::vector<float> got = values_in(tensor, actual);
  const float relative = is_float(tensor.type) ? std::max(kRealError, last_place(tensor.type)) : 0;
  const float steps = is_8_bit(tensor.type) ? 1 : kSplineSteps;
  const float absolute = is_float(tensor.type) ? kRealError * typical_size(wanted) : steps;
  std::size_t changed = 0;
  std::size_t far = 0;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const float error = std::fabs(got[index] - wanted[index]);
    const bool differs = got[index] != wanted[index];
    const bool is_near =
        error < INFINITY && error <= absolute + (relative * std::fabs(wanted[index]));
    changed += differs ? 1 : 0;
    far += differs && !is_near ? 1 : 0;
  }
  return far == 0 && (!is_8_bit(tensor.type) || changed <= 1 + (wanted.size() / 64));
}

bool has_infinite_half(const Tensor& tensor, const Bytes& bytes) {
  return tensor.type == DataType::f16 &&
         std::ranges::any_of(values_in(tensor, bytes),
                             [](float value) { return std::isinf(value); });
}

/// Runs the imported graph, and then a later form of it. Where a tensor of the later one has the
/// name of an imported one and is close to it, it takes its values. Harmless differences therefore
/// do not add up, and the outputs of a deep network have the tolerance of its last layer.
class StageComparer {
 public:
  StageComparer(const Graph& imported, const Graph& later, const std::vector<Bytes>& inputs)
      : imported_(imported), later_(later), inputs_(inputs) {
    std::map<std::string_view, TensorId> results;
    for (const Node& node : imported.nodes) {
      results[imported.tensors[node.output].name] = node.output;
    }
    for (const Node& node : later.nodes) {
      const Tensor& tensor = later.tensors[node.output];
      const auto found = results.find(tensor.name);
      if (found != results.end() && imported.tensors[found->second].type == tensor.type &&
          imported.tensors[found->second].shape == tensor.shape) {
        twins_[node.output] = found->second;
        values_[found->second];
        results.erase(found);
      }
    }
    const std::set<TensorId> spoiled = run_imported({});
    if (!spoiled.empty()) {
      run_imported(later_values(spoiled));
    }
  }

  [[nodiscard]] const std::vector<Bytes>& imported_outputs() const { return expected_; }

  /// Of the first output that differs by more than rounding explains.
  std::optional<Comparison> find_difference() {
    const std::vector<Bytes> actual = run_reference(
        later_, inputs_, [&](const Node& node, Bytes& bytes) { take_if_close(node, bytes); });
    std::vector<Comparison> results = compare_outputs(imported_, expected_, actual);
    // Either graph may be the one that rounding disturbs more.
    const auto run_trial = [&](int trial) {
      std::vector<Comparison> changes =
          measure_changes(imported_, expected_, perturbed(false, trial));
      std::ranges::transform(changes, measure_changes(imported_, actual, perturbed(true, trial)),
                             changes.begin(), [](const Comparison& a, const Comparison& b) {
                               return std::ranges::max(a, b, {},
                                                       &Comparison::root_mean_square_error);
                             });
      return changes;
    };
    allow_for_trials(imported_, expected_, actual, Freedom::passes, run_trial, results);
    const auto wrong = std::ranges::find(results, false, &Comparison::matches);
    return wrong == results.end() ? std::nullopt : std::optional(*wrong);
  }

 private:
  /// Some twins take the `given` values. A model's own 16-bit product may overflow where a pass has
  /// fused its rounding away; this returns the first twins after such a product.
  std::set<TensorId> run_imported(const std::map<TensorId, Bytes>& given) {
    std::set<TensorId> spoiled_twins;
    std::vector<bool> is_spoiled(imported_.tensors.size());
    expected_ = run_reference(imported_, inputs_, [&](const Node& node, Bytes& bytes) {
      const bool reads_spoiled =
          std::ranges::any_of(node.inputs, [&](TensorId id) -> bool { return is_spoiled[id]; });
      const auto twin = values_.find(node.output);
      if (twin == values_.end()) {
        is_spoiled[node.output] =
            reads_spoiled || (is_product(node.operation) &&
                              has_infinite_half(imported_.tensors[node.output], bytes));
        return;
      }
      if (reads_spoiled) {
        spoiled_twins.insert(node.output);
      }
      if (const auto found = given.find(node.output); found != given.end()) {
        bytes = found->second;
      }
      twin->second = bytes;
    });
    return spoiled_twins;
  }

  /// What the later graph computes for some imported twins.
  [[nodiscard]] std::map<TensorId, Bytes> later_values(const std::set<TensorId>& wanted) const {
    std::map<TensorId, Bytes> values;
    run_reference(later_, inputs_, [&](const Node& node, const Bytes& bytes) {
      const auto twin = twins_.find(node.output);
      if (twin != twins_.end() && wanted.contains(twin->second)) {
        values[twin->second] = bytes;
      }
    });
    return values;
  }

  void take_if_close(const Node& node, Bytes& bytes) {
    const auto twin = twins_.find(node.output);
    if (twin == twins_.end()) {
      return;
    }
    if (are_close(later_.tensors[node.output], values_[twin->second], bytes)) {
      bytes = values_[twin->second];
    } else {
      values_.erase(twin->second);
      twins_.erase(twin);
    }
  }

  /// The tensors that were close are free of errors.
  std::vector<Bytes> perturbed(bool is_later, int trial) const {
    const auto restore = [&](const Node& node, Bytes& bytes) {
      const auto twin = twins_.find(node.output);
      if (is_later ? twin != twins_.end() : values_.contains(node.output)) {
        bytes = values_.at(is_later ? twin->second : node.output);
      }
    };
    return run_with_errors(is_later ? later_ : imported_, inputs_, Freedom::passes, trial, restore);
  }

  const Graph& imported_;
  const Graph& later_;
  const std::vector<Bytes>& inputs_;
  std::map<TensorId, TensorId> twins_;  // the imported tensor, by the later one
  std::map<TensorId, Bytes> values_;    // by imported twin
  std::vector<Bytes> expected_;
};

Graph after_passes(Graph graph, std::span<const Pass> passes) {
  run_passes(graph, {passes.begin(), passes.end()});
  return graph;
}

}  // namespace

PassCheck check_passes(const Graph& imported, const std::vector<Pass>& passes,
                       const std::vector<Bytes>& inputs) {
  const Graph last = after_passes(imported, passes);
  StageComparer ends(imported, last, inputs);
  std::optional<Comparison> difference = ends.find_difference();
  if (!difference) {
    return {ends.imported_outputs()};
  }
  std::size_t right = 0;  // numbers of passes
  std::size_t wrong = passes.size();
  while (right + 1 < wrong) {
    const std::size_t middle = (right + wrong) / 2;
    const Graph stage = after_passes(imported, std::span(passes).first(middle));
    if (auto found = StageComparer(imported, stage, inputs).find_difference()) {
      wrong = middle;
      difference = std::move(found);
    } else {
      right = middle;
    }
  }
  return {ends.imported_outputs(), PassFault{passes[wrong - 1].name, *difference}};
}

}  // namespace vnpu::compiler
