#include <cfloat>
#include <numbers>

#include "compiler/frontend/onnx/operator.hpp"

namespace vnpu::compiler {
namespace {

Formula exp_of(Formula x) { return compute(Function::exp, x); }
Formula tanh_of(Formula x) { return compute(Function::tanh, x); }

Formula if_less(Formula a, Formula b, Formula then, Formula otherwise) {
  return compute(Function::select, compute(Function::less, a, b), then, otherwise);
}

Formula if_negative(Formula x, Formula then) { return if_less(x, x.constant(0), then, x); }

Formula sigmoid(Formula x) {
  const Formula denominator = exp_of(-x) + 1;
  return x.constant(1) / denominator;
}

/// In a form that does not overflow.
Formula softplus(Formula x) {
  const Formula tail = compute(Function::log, exp_of(-compute(Function::absolute, x)) + 1);
  return compute(Function::maximum, x, x.constant(0)) + tail;
}

Formula hard_sigmoid(Formula x, float alpha, float beta) {
  return clamp_between((x * alpha) + beta, 0, 1);
}

Formula gelu(const OnnxNode& node, Formula x) {
  const std::string form = node.text("approximate", "none");
  require_valid(form == "none" || form == "tanh", "attribute 'approximate' must be none or tanh");
  constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Formula step = form == "tanh" ? tanh_of((x + (x * x * x * 0.044715)) * kRootOfTwoOverPi)
                                      : compute(Function::erf, x * (1 / std::numbers::sqrt2));
  return (step + 1) * 0.5 * x;
}

Formula selu(const OnnxNode& node, Formula x) {
  return if_negative(x, (exp_of(x) - 1) * node.real("alpha", 1.67326319F)) *
         node.real("gamma", 1.05070102F);
}

Formula celu(const OnnxNode& node, Formula x) {
  const Formula alpha = x.constant(node.real("alpha", 1));
  return if_negative(x, (exp_of(x / alpha) - 1) * alpha);
}

Formula shrink(const OnnxNode& node, Formula x) {
  const float threshold = node.real("lambd", 0.5F);
  const float bias = node.real("bias", 0);
  return if_less(x, x.constant(-threshold), x + bias,
                 if_less(x.constant(threshold), x, x - bias, x.constant(0)));
}

OnnxOperator activation(const char* name, const char* attributes,
                        Formula (*function)(const OnnxNode&, Formula)) {
  return {name, 1, 1, attributes, "", [function](OnnxNode& node) {
            node.give(node.build.map({node.float_input(0)},
                                     [&](const Formulas& x) { return function(node, x[0]); }));
          }};
}

Formula swish(const OnnxNode& node, Formula x) { return x * sigmoid(x * node.real("alpha", 1)); }

OnnxOperator gated_unit(const char* name, const char* attributes,
                        Formula (*gate)(const OnnxNode&, Formula)) {
  return {name, 2, 2, attributes, "", [gate](OnnxNode& node) {
            node.build.require_same_type(node.float_input(0), node.input(1));
            node.give(node.build.map(
                node.inputs, [&](const Formulas& in) { return gate(node, in[0]) * in[1]; }));
          }};
}

// Relu and Clip are plain maxima and minima, the form that a product can absorb.

void import_relu(OnnxNode& node) {
  const TensorId x = node.number_input(0);
  node.give(node.build.binary(Function::maximum, x, node.build.scalar(node.build.type(x), 0)));
}

void import_clip(OnnxNode& node) {
  TensorId x = node.number_input(0);
  const auto bound = [&](Function function, const char* attribute, std::size_t index, float old) {
    if (node.has_input(index)) {
      x = node.build.binary(function, x, node.build.reshape(node.input(index), {}));
    } else if (node.has(attribute) || (node.opset < 11 && node.build.type(x) == DataType::f32)) {
      x = node.build.binary(function, x,
                            node.build.scalar(node.build.type(x), node.real(attribute, old)));
    }
  };
  bound(Function::maximum, "min", 1, -FLT_MAX);
  bound(Function::minimum, "max", 2, FLT_MAX);
  node.give(x);
}

void import_prelu(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId x = node.number_input(0);
  TensorId slope = node.input(1);
  build.require_same_type(x, slope);
  if (node.opset < 7 && build.rank(slope) == 1 && build.rank(x) > 2) {
    slope = build.along_axis(slope, 1, build.rank(x));
  }
  node.give(
      build.map({x, slope}, [](const Formulas& in) { return if_negative(in[0], in[0] * in[1]); }));
}

}  // namespace

OnnxOperators activation_operators() {
  using Source = const OnnxNode&;
  return {
      {"Relu", 1, 1, "", "", import_relu},
      {"Clip", 1, 3, "min max", "From opset 11 on, a bound that is left out lets an infinity pass.",
       import_clip},
      {"PRelu", 2, 2, "", "", import_prelu},
      activation(
          "LeakyRelu", "alpha",
          [](Source node, Formula x) { return if_negative(x, x * node.real("alpha", 0.01F)); }),
      activation("ThresholdedRelu", "alpha",
                 [](Source node, Formula x) {
                   return if_less(x.constant(node.real("alpha", 1)), x, x, x.constant(0));
                 }),
      activation("Elu", "alpha",
                 [](Source node, Formula x) {
                   return if_negative(x, (exp_of(x) - 1) * node.real("alpha", 1));
                 }),
      activation("Selu", "alpha gamma", selu),
      activation("Celu", "alpha", celu),
      activation("Gelu", "approximate", gelu),
      activation("Shrink", "bias lambd", shrink),
      activation("Sigmoid", "", [](Source, Formula x) { return sigmoid(x); }),
      activation("Swish", "alpha", swish),
      gated_unit("SwiGLU", "alpha", swish),
      gated_unit("GeGLU", "approximate", gelu),
      activation("HardSigmoid", "alpha beta",
                 [](Source node, Formula x) {
                   return hard_sigmoid(x, node.real("alpha", 0.2F), node.real("beta", 0.5F));
                 }),
      activation("HardSwish", "",
                 [](Source, Formula x) { return x * hard_sigmoid(x, 1.0F / 6, 0.5F); }),
      activation("Softplus", "", [](Source, Formula x) { return softplus(x); }),
      activation("Softsign", "",
                 [](Source, Formula x) { return x / (compute(Function::absolute, x) + 1); }),
      activation("Mish", "", [](Source, Formula x) { return x * tanh_of(softplus(x)); }),
  };
}

}  // namespace vnpu::compiler
