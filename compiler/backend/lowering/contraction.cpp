#include "compiler/backend/lowering/contraction.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/backend/lowering/nest.hpp"
#include "compiler/backend/lowering/weights.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// An access with the view's first `own_axes` dimensions, walked by the last of the `walkers`.
Access batch_access(const View& view, int own_axes, const std::vector<int>& walkers) {
  Access access = view.access({});
  for (int axis = 0; axis < own_axes; ++axis) {
    if (view.shape[axis] > 1) {
      access.dimensions.push_back(view.dimension(axis, {{walkers.end()[axis - own_axes]}}));
    }
  }
  return access;
}

Access index_access(const ChosenRows& chosen, const std::vector<int>& walkers) {
  return batch_access(chosen.indices, chosen.indices.rank() - 2, walkers);
}

/// The input but for its channels, given the axes of the output's height and width, and those of
/// the kernel's height, width and depth.
Access window_access(const Contraction& contraction, const std::vector<int>& walkers,
                     std::array<int, 2> positions, std::array<int, 3> taps) {
  const auto windowed = [&](int axis, const WindowAxis& window, int position, int tap) {
    return contraction.input.dimension(axis, {{position, window.stride}, {tap, window.dilation}},
                                       -window.pad_before);
  };
  constexpr int kDepth = Contraction::kDepthAxis;
  View batches = contraction.input;
  if (contraction.depth) {
    batches.shape[kDepth] = 1;
  }
  Access access = batch_access(batches, contraction.batch_axes(), walkers);
  if (contraction.depth) {
    access.dimensions.push_back(windowed(kDepth, *contraction.depth, walkers[kDepth], taps[2]));
  }
  for (int i = 0; i < 2; ++i) {
    access.dimensions.push_back(
        windowed(contraction.batch_axes() + i, contraction.window[i], positions[i], taps[i]));
  }
  return access;
}

/// Weights [batch..., the taps in depth if there are several, an axis for each of `last_walkers`].
Access weight_access(const View& weights, const Contraction& contraction, int kernel_z,
                     const std::vector<int>& walkers, std::vector<int> last_walkers) {
  if (contraction.depth_taps() > 1) {
    last_walkers.insert(last_walkers.begin(), kernel_z);
  }
  int next = weights.rank() - static_cast<int>(last_walkers.size());
  Access access = batch_access(weights, next, walkers);
  for (const int walker : last_walkers) {
    access.dimensions.push_back(weights.dimension(next++, {{walker}}));
  }
  return access;
}

/// Whether the channels of each plane under a window continue those of the plane before, in the
/// input and in the packed weights.
bool planes_join(const Contraction& contraction, std::int64_t strip) {
  const View& input = contraction.input;
  return contraction.depth && contraction.depth->dilation == 1 && input.shape.back() % strip == 0 &&
         input.strides_bytes[Contraction::kDepthAxis] == input.shape.back() * size_of(input.type);
}

command::MatrixMultiply fixed_fields(const Contraction& contraction, const WeightCoding& coding) {
  const ProductStage& stage = contraction.stage;
  return {.input_type = contraction.input.type,
          .weight_type = coding.type,
          .output_type = contraction.output.type,
          .weight_format = coding.format,
          .block_zeros = coding.block_zeros ? 1 : 0,
          .block_channels = coding.block_channels,
          .stride_y = contraction.window[0].stride,
          .stride_x = contraction.window[1].stride,
          .dilation_y = contraction.window[0].dilation,
          .dilation_x = contraction.window[1].dilation,
          .input_zero = stage.input_zero,
          .output_zero = stage.output_zero,
          .lowest = std::bit_cast<std::uint32_t>(stage.lowest),
          .highest = std::bit_cast<std::uint32_t>(stage.highest)};
}

std::vector<Axis> matrix_axes(const Contraction& contraction, const MatrixTarget& matrix,
                              std::int64_t strip) {
  const int batch = contraction.batch_axes();
  const Shape& shape = contraction.output.shape;
  const DataType type = contraction.input.type;
  std::vector<Axis> axes;
  for (int axis = 0; axis < batch; ++axis) {
    const bool is_group = contraction.grouped && axis == batch - 1;
    axes.push_back({shape[axis], is_group ? AxisRole::column : AxisRole::position});
  }
  axes.insert(axes.end(),
              {{shape[batch], AxisRole::position},
               {shape[batch + 1], AxisRole::position, block_positions(matrix, type)},
               {ceil_div(shape.back(), kPanelColumns), AxisRole::column,
                ceil_div(matrix.columns, kPanelColumns)},
               {contraction.window[0].size, AxisRole::reduced},
               {contraction.window[1].size, AxisRole::reduced},
               {contraction.depth_taps(), AxisRole::reduced, 1, !planes_join(contraction, strip)},
               {ceil_div(contraction.input.shape.back(), strip), AxisRole::reduced,
                ceil_div(matrix.rows, strip)}});
  return axes;
}

/// Loads the current column's element of one of the stage's vectors.
template <typename Element>
Value load_for_column(LoweringContext& context, Nest& nest, const Contraction& contraction,
                      const char* purpose, const std::vector<Element>& values) {
  const DataType type = std::is_integral_v<Element> ? DataType::i32 : DataType::f32;
  const Shape shape{contraction.groups(), 1, 1, contraction.output.shape.back()};
  return nest.load(nest.aligned(context.constant(purpose, type, shape, values.data())));
}

Value sum_of_float_products(LoweringContext& context, Nest& nest, const Contraction& contraction,
                            const Access& input, const Access& weights) {
  const ProductStage& stage = contraction.stage;
  VectorBuilder& code = nest.code();
  std::optional<Value> weight_zero;
  if (!is_float(weights.type)) {
    const Value zero = load_for_column(context, nest, contraction, "zeros", stage.weight_zero);
    weight_zero = code.convert(zero, DataType::f32);
  }
  const Value sum = code.sweep(Primitive::reduce_add, [&] {
    const Value x = code.convert(nest.load(input), DataType::f32);
    const Value weight = code.convert(nest.load(weights), DataType::f32);
    return code.multiply(x, weight_zero ? code.subtract(weight, *weight_zero) : weight);
  });
  return code.add(sum, load_for_column(context, nest, contraction, "bias", stage.float_bias));
}

Value sum_of_integer_products(LoweringContext& context, Nest& nest, const Contraction& contraction,
                              const Access& input, const Access& weights) {
  constexpr std::int64_t kWideProductsIn32Bits = 128;  // of at most 65,535 x 255 each
  const ProductStage& stage = contraction.stage;
  const DataType total = has_wide_sums(input.type) ? DataType::i64 : DataType::i32;
  const std::int64_t products = contraction.depth_taps() * contraction.window[0].size *
                                contraction.window[1].size * contraction.input.shape.back();
  VectorBuilder& code = nest.code();
  const Value weight_zero = load_for_column(context, nest, contraction, "zeros", stage.weight_zero);
  const Value sum = code.sweep(Primitive::reduce_add, [&] {
    Value x = code.convert(nest.load(input, stage.input_zero), DataType::i32);
    x = code.subtract(x, code.integer(stage.input_zero));
    x = code.multiply(x,
                      code.subtract(code.convert(nest.load(weights), DataType::i32), weight_zero));
    return products > kWideProductsIn32Bits ? code.convert(x, total) : x;
  });
  const Value whole = code.convert(sum, total);
  const Value bias = load_for_column(context, nest, contraction, "bias", stage.integer_bias);
  return code.add(whole, code.convert(bias, total));
}

/// What the matrix unit does to a biased sum on its way out.
Value convert_sum(LoweringContext& context, Nest& nest, const Contraction& contraction, Value sum) {
  if (contraction.output.type == DataType::i32) {
    return sum;
  }
  const ProductStage& stage = contraction.stage;
  VectorBuilder& code = nest.code();
  Value value = code.convert(sum, DataType::f32);
  value = code.multiply(value, load_for_column(context, nest, contraction, "scales", stage.scale));
  if (!is_float(contraction.output.type)) {
    value = code.apply(Primitive::round, value);
    value = code.add(value, code.real(static_cast<float>(stage.output_zero)));
  }
  return code.clamp(value, stage.lowest, stage.highest);
}

}  // namespace

void contract_on_matrix_unit(LoweringContext& context, const Contraction& contraction,
                             const PackedWeights& packed_weights) {
  const auto& [weights, coding] = packed_weights;
  const int batch = contraction.batch_axes();
  const MatrixWork work{fixed_fields(contraction, coding), batch,
                        contraction.depth ? Contraction::kDepthAxis : -1};
  const auto axis = [&](MatrixAxis named) { return axis_of(work, named); };
  std::vector<int> walkers(batch);
  std::iota(walkers.begin(), walkers.end(), 0);

  const std::int64_t strip = coding.strip_channels();
  const int kernel_y = axis(MatrixAxis::kernel_y);
  const int kernel_x = axis(MatrixAxis::kernel_x);
  const int kernel_z = axis(MatrixAxis::kernel_z);
  Access input = window_access(contraction, walkers, {axis(MatrixAxis::y), axis(MatrixAxis::x)},
                               {kernel_y, kernel_x, kernel_z});
  input.dimensions.push_back(
      contraction.input.dimension(batch + 2, {{axis(MatrixAxis::line), strip}}, 0, strip));

  View strips = weights;
  strips.shape.pop_back();
  Access packed =
      weight_access(strips, contraction, kernel_z, walkers,
                    {axis(MatrixAxis::panel), kernel_y, kernel_x, axis(MatrixAxis::line)});
  packed.dimensions.push_back(weights.dimension(strips.rank(), {}, 0, coding.strip_bytes()));

  const View records = pack_parameters(context, contraction.stage, contraction.groups());
  Access parameters = batch_access(records, 1, walkers);
  parameters.dimensions.push_back(records.dimension(1, {{axis(MatrixAxis::panel)}}));
  parameters.dimensions.push_back(records.dimension(2, {}, 0, kPanelParameterBytes));

  const View& result = contraction.output;
  Access output = batch_access(result, batch, walkers);
  output.dimensions.push_back(result.dimension(batch, {{axis(MatrixAxis::y)}}));
  output.dimensions.push_back(result.dimension(batch + 1, {{axis(MatrixAxis::x)}}));
  output.dimensions.push_back(
      result.dimension(batch + 2, {{axis(MatrixAxis::panel), kPanelColumns}}, 0, kPanelColumns));

  std::vector<Access> inputs(3);
  inputs[matrix_activations] = std::move(input);
  inputs[matrix_weights] = std::move(packed);
  inputs[matrix_parameters] = std::move(parameters);
  if (const auto& chosen = contraction.chosen_weights) {
    const auto number = static_cast<int>(inputs.size());
    inputs.push_back(index_access(*chosen, walkers));
    inputs[matrix_weights].choice = chosen->through(inputs.back(), number);
  }
  context.add_kernel({.axes = matrix_axes(contraction, context.target().matrix, strip),
                      .inputs = std::move(inputs),
                      .output = std::move(output),
                      .work = work});
}

void contract_on_vector_units(LoweringContext& context, const Contraction& contraction,
                              const View& weights) {
  const int batch = contraction.batch_axes();
  Nest nest(context, contraction.output);
  nest.make_column(batch + 2);
  if (contraction.grouped) {
    nest.make_column(batch - 1);
  }
  std::vector<int> walkers(batch);
  for (int axis = 0; axis < batch; ++axis) {
    walkers[axis] = nest.axis(axis);
  }
  const int kernel_z = nest.add_reduced_axis(contraction.depth_taps());
  const int kernel_y = nest.add_reduced_axis(contraction.window[0].size);
  const int kernel_x = nest.add_reduced_axis(contraction.window[1].size);
  const int channel = nest.add_reduced_axis(contraction.input.shape.back());

  Access input = window_access(contraction, walkers, {nest.axis(batch), nest.axis(batch + 1)},
                               {kernel_y, kernel_x, kernel_z});
  input.dimensions.push_back(contraction.input.dimension(batch + 2, {{channel}}));

  Access factors = weight_access(weights, contraction, kernel_z, walkers,
                                 {kernel_y, kernel_x, channel, nest.axis(batch + 2)});
  if (const auto& chosen = contraction.chosen_weights) {
    const Access indices = index_access(*chosen, walkers);
    factors.choice = chosen->through(indices, nest.add_input(indices));
  }

  const Value sum = is_float(input.type)
                        ? sum_of_float_products(context, nest, contraction, input, factors)
                        : sum_of_integer_products(context, nest, contraction, input, factors);
  nest.finish(convert_sum(context, nest, contraction, sum));
}

}  // namespace vnpu::compiler
