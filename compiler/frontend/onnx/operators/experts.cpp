// onnxruntime's mixture of experts, as a TopK and products with the chosen matrices.

#include <fmt/core.h>

#include <cmath>

#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

struct Routing {
  TensorId shares = 0;   // [tokens, k]
  TensorId experts = 0;  // likewise
};

Routing route_tokens(const OnnxNode& node) {
  GraphBuilder& build = node.build;
  require_valid(build.rank(node.float_input(1)) == 2, "its router's scores must have 2 axes");
  const TensorId count =
      build.add(constant_from_integers(DataType::i64, {1}, {node.integer("k", 1)}));
  const std::vector<TensorId> best =
      delegate_all(node, "TopK", 2, {softmax_along(build, node.input(1), 1, false), count});
  Routing routing{best[0], best[1]};
  if (node.integer("normalize_routing_weights", 0) != 0) {
    routing.shares = build.binary(Function::divide, routing.shares,
                                  reduce_axes(build, Reducer::sum, routing.shares, {1}));
  }
  return routing;
}

/// `rows` [tokens x k, channels] by the matrices of input `index`, plus the biases that follow.
TensorId apply_experts(const OnnxNode& node, TensorId rows, TensorId experts, std::size_t index) {
  return delegate(node, "GroupedMatMul",
                  {rows, node.float_input(index), experts, input_or_omitted(node, index + 1)},
                  {{"transB", std::int64_t{1}}});
}

/// Of a gate and a linear part that alternate along the last axis.
TensorId interleaved_swiglu(const OnnxNode& node, TensorId both) {
  GraphBuilder& build = node.build;
  const std::int64_t half = build.shape(both).back() / 2;
  const float limit = node.real("swiglu_limit", INFINITY);
  return build.map({build.slice(both, 2, 0, half, 2), build.slice(both, 2, 1, half, 2)},
                   [&](const Formulas& in) {
                     const Formula gate = compute(Function::minimum, in[0], in[0].constant(limit));
                     const Formula linear =
                         compute(Function::maximum,
                                 compute(Function::minimum, in[1], in[1].constant(limit)),
                                 in[1].constant(-limit));
                     const Formula exponential =
                         compute(Function::exp, gate * -node.real("activation_alpha", 1));
                     return gate / (exponential + 1) * (linear + node.real("activation_beta", 0));
                   });
}

TensorId activate_experts(const OnnxNode& node, TensorId x) {
  const std::string kind = node.text("activation_type", "relu");
  if (kind == "swiglu" && node.integer("swiglu_fusion", 0) == 1) {
    return interleaved_swiglu(node, x);
  }
  if (kind == "silu") {
    return node.build.binary(Function::multiply, x, delegate(node, "Sigmoid", {x}));
  }
  if (kind == "gelu") {
    return delegate(node, "Gelu", {x}, {{"approximate", std::string("tanh")}});
  }
  node.require_support(kind == "relu" || kind == "identity",
                       fmt::format("activation_type '{}' with swiglu_fusion={}", kind,
                                   node.integer("swiglu_fusion", 0)));
  return kind == "relu" ? delegate(node, "Relu", {x}) : x;
}

void import_mixture_of_experts(OnnxNode& node) {
  constexpr std::size_t kFirstWeights = 2;
  constexpr std::size_t kLastWeights = 4;
  constexpr std::size_t kGatedWeights = 6;
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.float_input(0));
  require_valid(shape.size() >= 2, "its input must have 2 or 3 axes");
  const auto [shares, experts] = route_tokens(node);
  const Shape picks = build.shape(experts);
  const std::int64_t count = element_count(picks);

  const TensorId rows = build.reshape(node.input(0), {picks[0], shape.back()});
  TensorId hidden = activate_experts(node, apply_experts(node, rows, experts, kFirstWeights));
  if (node.has_input(kGatedWeights)) {
    hidden =
        build.binary(Function::multiply, hidden, apply_experts(node, rows, experts, kGatedWeights));
  }
  const TensorId results =
      apply_experts(node, build.reshape(hidden, {count, build.shape(hidden).back()}),
                    build.reshape(experts, {count, 1}), kLastWeights);
  const TensorId weighted =
      build.binary(Function::multiply, build.reshape(results, {picks[0], picks[1], shape.back()}),
                   build.reshape(shares, {picks[0], picks[1], 1}));
  node.give(build.reshape(reduce_axes(build, Reducer::sum, weighted, {1}), shape));
}

}  // namespace

OnnxOperators expert_operators() {
  return {{"com.microsoft.MoE", 5, 8,
           "activation_alpha activation_beta activation_type k normalize_routing_weights "
           "swiglu_fusion swiglu_limit",
           "relu, gelu, silu, identity, or swiglu with swiglu_fusion=1.",
           import_mixture_of_experts}};
}

}  // namespace vnpu::compiler
