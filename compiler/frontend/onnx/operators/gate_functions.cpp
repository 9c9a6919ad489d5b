#include "compiler/frontend/onnx/operators/gate_functions.hpp"

#include <fmt/core.h>

#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

/// `earlier` activations have taken their values from the lists of parameters.
std::function<Formula(Formula)> gate_function(const OnnxNode& node, const std::string& name,
                                              std::size_t earlier) {
  if (name == "sigmoid") {
    return [](Formula x) { return x.constant(1) / (compute(Function::exp, -x) + 1); };
  }
  if (name == "tanh") {
    return [](Formula x) { return compute(Function::tanh, x); };
  }
  if (name == "relu") {
    return [](Formula x) { return compute(Function::maximum, x, x.constant(0)); };
  }
  node.require_support(name == "hardsigmoid", fmt::format("activation '{}'", name));
  const auto parameter = [&](const char* list, float fallback) {
    const std::vector<float> values = node.has(list) ? node.reals(list) : std::vector<float>{};
    return earlier < values.size() ? values[earlier] : fallback;
  };
  return [alpha = parameter("activation_alpha", 0.2F), beta = parameter("activation_beta", 0.5F)](
             Formula x) { return clamp_between((x * alpha) + beta, 0, 1); };
}

}  // namespace

GateFunctions::GateFunctions(const OnnxNode& node, std::int64_t gates, std::int64_t directions,
                             std::int64_t direction) {
  const std::string usual = gates == 1 ? "tanh" : gates == 3 ? "sigmoid tanh" : "sigmoid tanh tanh";
  const std::int64_t each = std::ssize(split(usual, ' '));
  const std::vector<std::string> names =
      split(to_lower(node.text("activations", usual + " " + usual)), ' ');
  require_valid(std::ssize(names) >= each * directions,
                fmt::format("it needs {} activations", each * directions));
  std::size_t with_parameters = 0;
  for (std::int64_t index = 0; index < each * (direction + 1); ++index) {
    if (index >= each * direction) {
      chosen_.push_back(gate_function(node, names[index], with_parameters));
    }
    with_parameters += names[index] == "hardsigmoid" ? 1 : 0;
  }
  if (node.has("clip")) {
    clip_ = node.real("clip");
  }
}

Formula GateFunctions::clipped(Formula x) const {
  return clip_ ? clamp_between(x, -*clip_, *clip_) : x;
}

}  // namespace vnpu::compiler
