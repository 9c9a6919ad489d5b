#include <fmt/core.h>

#include "compiler/graph/shape.hpp"
#include "compiler/onnx/limits.hpp"
#include "compiler/onnx/operators/reduction.hpp"

namespace vnpu::compiler {
namespace {

/// Input `index`, which has a value for each channel of input 0, shaped to broadcast against it.
TensorId channel_parameter(const OnnxNode& node, std::size_t index) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.input(0));
  const TensorId parameter = node.float_input(index);
  require_valid(shape.size() >= 2 && build.shape(parameter) == Shape{shape[1]},
                fmt::format("input {} is {}, but needs a value for each channel of {}", index,
                            format_shape(build.shape(parameter)), format_shape(shape)));
  return build.along_axis(parameter, 1, std::ssize(shape));
}

/// A multiplication and an addition by constants: the form that a product can absorb.
void import_batch_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const bool is_training =
      node.integer("training_mode", 0) != 0 || (node.opset < 14 && node.outputs.size() > 1);
  node.require_support(!is_training, "training mode");
  node.require_support(node.integer("spatial", 1) != 0, "spatial=0");
  const TensorId x = node.float_input(0);
  const auto parameter = [&](std::size_t index) {
    return build.convert(channel_parameter(node, index), DataType::f32);
  };
  const TensorId gain = build.map({parameter(1), parameter(4)}, [&](const Formulas& in) {
    return in[0] / compute(Function::square_root, in[1] + node.real("epsilon", 1e-5F));
  });
  const TensorId shift = build.map({parameter(2), parameter(3), gain},
                                   [](const Formulas& in) { return in[0] - (in[1] * in[2]); });
  const TensorId scaled = build.binary(Function::multiply, x, build.convert(gain, build.type(x)));
  node.give(build.binary(Function::add, scaled, build.convert(shift, build.type(x))));
}

/// (x - mean) / sqrt(variance + epsilon) over `axes`, in f32.
TensorId standardise(OnnxNode& node, const Shape& axes) {
  GraphBuilder& build = node.build;
  const TensorId x = build.convert(node.float_input(0), DataType::f32);
  const TensorId centred =
      build.binary(Function::subtract, x, reduce_axes(build, Reducer::mean, x, axes));
  const TensorId squares = build.map({centred}, [](const Formulas& in) { return in[0] * in[0]; });
  const TensorId deviation =
      build.map({reduce_axes(build, Reducer::mean, squares, axes)}, [&](const Formulas& in) {
        return compute(Function::square_root, in[0] + node.real("epsilon", 1e-5F));
      });
  return build.convert(build.binary(Function::divide, centred, deviation),
                       build.type(node.input(0)));
}

void import_instance_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId gain = channel_parameter(node, 1);
  const TensorId standard = standardise(node, axes_from(2, build.rank(node.input(0))));
  const TensorId scaled = build.binary(Function::multiply, standard, gain);
  node.give(build.binary(Function::add, scaled, channel_parameter(node, 2)));
}

void import_layer_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const std::int64_t rank = build.rank(node.input(0));
  const TensorId standard =
      standardise(node, axes_from(normalise_axis(node.integer("axis", -1), rank), rank));
  const TensorId scaled = build.binary(Function::multiply, standard, node.input(1));
  node.give(node.has_input(2) ? build.binary(Function::add, scaled, node.input(2)) : scaled);
}

/// The sum over neighbouring channels is a pooling of [N, 1, C, positions].
void import_local_response_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId x = node.float_input(0);
  const Shape shape = build.shape(x);
  const std::int64_t size = node.integer("size");
  require_valid(shape.size() >= 2, "its input must have axes N and C");
  require_valid(size > 0 && size <= kWindowLimit,
                fmt::format("'size' must be 1 to {}", kWindowLimit));
  const Shape planes{shape[0], 1, shape[1], element_count({shape.begin() + 2, shape.end()})};
  const TensorId squares = build.map({build.convert(build.reshape(x, planes), DataType::f32)},
                                     [](const Formulas& in) { return in[0] * in[0]; });
  const Pool pool{
      {{.size = size, .pad_before = (size - 1) / 2}, {}}, {{0, 0}, {0, 0}}, {Reducer::sum}};
  const TensorId factors =
      build.map({build.emit(pool, {squares}, DataType::f32, planes)}, [&](const Formulas& in) {
        const Formula base = (in[0] * (node.real("alpha", 1e-4F) / static_cast<double>(size))) +
                             node.real("bias", 1);
        return compute(Function::power, base, base.constant(-node.real("beta", 0.75F)));
      });
  node.give(build.map({x, build.reshape(factors, shape)},
                      [](const Formulas& in) { return in[0] * in[1]; }));
}

}  // namespace

OnnxOperators normalisation_operators() {
  return {
      {"BatchNormalization", 5, 5, "epsilon is_test momentum spatial training_mode",
       "Inference only, with statistics by channel.", import_batch_normalisation},
      {"InstanceNormalization", 3, 3, "epsilon", "", import_instance_normalisation},
      {"LayerNormalization", 2, 3, "axis epsilon stash_type", "Only the first output.",
       import_layer_normalisation},
      {"LRN", 1, 1, "alpha beta bias size", "", import_local_response_normalisation},
  };
}

}  // namespace vnpu::compiler
