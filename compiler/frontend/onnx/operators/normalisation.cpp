#include <fmt/core.h>

#include <array>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/shape.hpp"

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

/// Returns the batch's own mean and variance, and gives the updated `running` ones as outputs.
std::array<TensorId, 2> track_batch_statistics(OnnxNode& node,
                                               const std::array<TensorId, 2>& running) {
  GraphBuilder& build = node.build;
  const TensorId x = build.convert(node.input(0), DataType::f32);
  Shape axes = axes_from(1, build.rank(x));
  axes[0] = 0;
  const TensorId mean = reduce_axes(build, Reducer::mean, x, axes);
  const TensorId squares =
      build.map({x, mean}, [](const Formulas& in) { return (in[0] - in[1]) * (in[0] - in[1]); });
  const std::array own{mean, reduce_axes(build, Reducer::mean, squares, axes)};
  const float momentum = node.real("momentum", 0.9F);
  for (std::size_t index = 0; index < own.size() && index + 1 < node.outputs.size(); ++index) {
    const TensorId updated = build.map({running[index], own[index]}, [&](const Formulas& in) {
      return (in[0] * momentum) + (in[1] * (1 - momentum));
    });
    const TensorId given = node.input(index + 3);
    node.outputs[index + 1] =
        build.convert(build.reshape(updated, build.shape(given)), build.type(given));
  }
  return own;
}

/// A multiplication and an addition by constants: the form that a product can absorb.
void import_batch_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  node.require_support(node.opset >= 14 || node.outputs.size() == 1, "training mode");
  const TensorId x = node.float_input(0);
  const auto parameter = [&](std::size_t index) {
    const Shape shape = build.shape(x);
    const bool is_by_element =
        node.integer("spatial", 1) == 0 && !shape.empty() &&
        build.shape(node.float_input(index)) == Shape(shape.begin() + 1, shape.end());
    return build.convert(is_by_element ? node.input(index) : channel_parameter(node, index),
                         DataType::f32);
  };
  std::array statistics{parameter(3), parameter(4)};
  if (node.integer("training_mode", 0) != 0) {
    statistics = track_batch_statistics(node, statistics);
  }
  const TensorId gain = build.map({parameter(1), statistics[1]}, [&](const Formulas& in) {
    return in[0] / compute(Function::square_root, in[1] + node.real("epsilon", 1e-5F));
  });
  const TensorId shift = build.map({parameter(2), statistics[0], gain},
                                   [](const Formulas& in) { return in[0] - (in[1] * in[2]); });
  const TensorId scaled = build.binary(Function::multiply, x, build.convert(gain, build.type(x)));
  node.give(build.binary(Function::add, scaled, build.convert(shift, build.type(x))));
}

/// sqrt(mean(x^2) + epsilon) over `axes`.
TensorId root_mean_square(OnnxNode& node, TensorId x, const Shape& axes, float epsilon) {
  GraphBuilder& build = node.build;
  const TensorId squares = build.map({x}, [](const Formulas& in) { return in[0] * in[0]; });
  return build.map({reduce_axes(build, Reducer::mean, squares, axes)}, [&](const Formulas& in) {
    return compute(Function::square_root, in[0] + epsilon);
  });
}

struct Standardised {
  TensorId values = 0;  // (x - mean) / deviation, in the type of x
  TensorId mean = 0;    // f32
  TensorId deviation = 0;
};

Standardised standardise(OnnxNode& node, TensorId input, const Shape& axes) {
  node.note_step_type("stash_type");
  GraphBuilder& build = node.build;
  const TensorId x = build.convert(input, DataType::f32);
  const TensorId mean = reduce_axes(build, Reducer::mean, x, axes);
  const TensorId centred = build.binary(Function::subtract, x, mean);
  const TensorId deviation = root_mean_square(node, centred, axes, node.real("epsilon", 1e-5F));
  const TensorId gain = build.binary(Function::divide, build.scalar(DataType::f32, 1), deviation);
  return {build.convert(build.binary(Function::multiply, centred, gain), build.type(input)), mean,
          deviation};
}

Shape trailing_axes(const OnnxNode& node) {
  const std::int64_t rank = node.build.rank(node.input(0));
  return axes_from(normalise_axis(node.integer("axis", -1), rank), rank);
}

void import_instance_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId gain = channel_parameter(node, 1);
  const TensorId standard =
      standardise(node, node.float_input(0), axes_from(2, build.rank(node.input(0)))).values;
  const TensorId scaled = build.binary(Function::multiply, standard, gain);
  node.give(build.binary(Function::add, scaled, channel_parameter(node, 2)));
}

void import_layer_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Standardised standard = standardise(node, node.float_input(0), trailing_axes(node));
  const TensorId scaled = build.binary(Function::multiply, standard.values, node.input(1));
  node.give(node.has_input(2) ? build.binary(Function::add, scaled, node.input(2)) : scaled);
  if (node.outputs.size() > 1) {
    const DataType stash = data_type_from_onnx(node.integer("stash_type", 1));
    const TensorId gain =
        build.binary(Function::divide, build.scalar(DataType::f32, 1), standard.deviation);
    node.give_all(
        {node.outputs[0], build.convert(standard.mean, stash), build.convert(gain, stash)});
  }
}

/// Before opset 21 the gain and bias are by group, and from then on by channel.
void import_group_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.float_input(0));
  const std::int64_t groups = node.integer("num_groups");
  require_valid(shape.size() >= 2 && groups > 0 && shape[1] % groups == 0,
                fmt::format("{} does not have {} groups of channels", format_shape(shape), groups));
  Shape grouped = shape;
  grouped[1] /= groups;
  grouped.insert(grouped.begin() + 1, groups);
  const auto parameter = [&](std::size_t index) {
    Shape aligned(grouped.size(), 1);
    aligned[1] = groups;
    aligned[2] = node.opset < 21 ? 1 : grouped[2];
    return build.reshape(node.input(index), aligned);
  };
  const Standardised standard =
      standardise(node, build.reshape(node.input(0), grouped), axes_from(2, std::ssize(grouped)));
  const TensorId scaled = build.binary(Function::multiply, standard.values, parameter(1));
  node.give(build.reshape(build.binary(Function::add, scaled, parameter(2)), shape));
}

void import_rms_normalisation(OnnxNode& node) {
  node.note_step_type("stash_type");
  GraphBuilder& build = node.build;
  const TensorId x = build.convert(node.float_input(0), DataType::f32);
  const TensorId size = root_mean_square(node, x, trailing_axes(node), node.real("epsilon", 1e-5F));
  const TensorId gain = node.float_input(1);
  const TensorId unit = build.convert(build.binary(Function::divide, x, size), build.type(gain));
  node.give(build.binary(Function::multiply, unit, gain));
}

void import_mean_variance_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId x = build.convert(node.float_input(0), DataType::f32);
  Shape axes = normalise_axes(node.integers("axes", Shape{0, 2, 3}), build.rank(x));
  axes = axes.empty() ? axes_from(0, build.rank(x)) : axes;
  const TensorId centred =
      build.binary(Function::subtract, x, reduce_axes(build, Reducer::mean, x, axes));
  const TensorId standard =  // here epsilon comes after the root
      build.map({centred, root_mean_square(node, centred, axes, 0)},
                [&](const Formulas& in) { return in[0] / (in[1] + node.real("epsilon", 1e-9F)); });
  node.give(build.convert(standard, build.type(node.input(0))));
}

/// A vector of zeros stays zero.
void import_lp_normalisation(OnnxNode& node) {
  const std::int64_t order = node.integer("p", 2);
  require_valid(order == 1 || order == 2, "attribute 'p' must be 1 or 2");
  const TensorId norm = delegate(node, order == 1 ? "ReduceL1" : "ReduceL2",
                                 {node.build.convert(node.float_input(0), DataType::f32)},
                                 {{"axes", Shape{node.integer("axis", -1)}}});
  node.give(node.build.map({node.input(0), norm}, [](const Formulas& in) {
    const Formula is_zero = compute(Function::equal, in[1], in[1].constant(0));
    return compute(Function::select, is_zero, in[1], in[0] / in[1]);
  }));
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
      {"BatchNormalization", 5, 5, "epsilon momentum spatial training_mode",
       "Before opset 14, inference only.", import_batch_normalisation},
      {"InstanceNormalization", 3, 3, "epsilon", "", import_instance_normalisation},
      {"LayerNormalization", 2, 3, "axis epsilon stash_type", "", import_layer_normalisation},
      {"GroupNormalization", 3, 3, "epsilon num_groups stash_type", "", import_group_normalisation},
      {"RMSNormalization", 2, 2, "axis epsilon stash_type", "", import_rms_normalisation},
      {"MeanVarianceNormalization", 1, 1, "axes epsilon", "", import_mean_variance_normalisation},
      {"LpNormalization", 1, 1, "axis p", "", import_lp_normalisation},
      {"LRN", 1, 1, "alpha beta bias size", "", import_local_response_normalisation},
  };
}

}  // namespace vnpu::compiler
