#include "compiler/lowering/weights.hpp"

#include <cstring>

#include "compiler/graph/shape.hpp"
#include "compiler/lowering/nest.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// One packed matrix: [panel][tap][line][column][channel].
struct PackedLayout {
  std::int64_t element_bytes;
  std::int64_t panels;
  std::int64_t taps;
  std::int64_t lines;

  PackedLayout(DataType type, std::int64_t columns, std::int64_t tap_count, std::int64_t channels)
      : element_bytes(size_of(type)),
        panels(ceil_div(columns, kPanelColumns)),
        taps(tap_count),
        lines(ceil_div(channels, channels_per_line(type))) {}

  [[nodiscard]] std::int64_t tap_bytes() const { return lines * kWeightLineBytes; }
  [[nodiscard]] std::int64_t bytes() const { return panels * taps * tap_bytes(); }
  [[nodiscard]] std::int64_t column_offset(std::int64_t column) const {
    return column / kPanelColumns * taps * tap_bytes() + column % kPanelColumns * kWeightGroupBytes;
  }
  [[nodiscard]] std::int64_t channel_offset(std::int64_t channel) const {
    const std::int64_t byte = channel * element_bytes;
    return byte / kWeightGroupBytes * kWeightLineBytes + byte % kWeightGroupBytes;
  }
};

/// Weights have one or two bytes.
void copy_weight(std::uint8_t* to, const std::uint8_t* from, std::int64_t bytes) {
  to[0] = from[0];
  to[bytes - 1] = from[bytes - 1];
}

void fill_column(const PackedLayout& layout, std::uint8_t* column, std::uint8_t byte) {
  for (std::int64_t line = 0; line < layout.taps * layout.lines; ++line) {
    std::memset(column + line * kWeightLineBytes, byte, kWeightGroupBytes);
  }
}

void pack_constant_matrices(const Tensor& b, const PackedLayout& layout,
                            std::span<std::uint8_t> packed) {
  const std::int64_t columns = b.shape.back();
  const std::int64_t channels = b.shape[b.shape.size() - 2];
  const std::uint8_t* source = b.data->data();
  for (std::int64_t matrix = 0; matrix < std::ssize(packed); matrix += layout.bytes()) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      std::uint8_t* row = &packed[matrix + layout.channel_offset(channel)];
      for (std::int64_t column = 0; column < columns; ++column, source += layout.element_bytes) {
        copy_weight(row + layout.column_offset(column), source, layout.element_bytes);
      }
    }
  }
}

/// Returns the buffer of the packed matrices.
BufferId pack_on_device(LoweringContext& context, const View& b, const PackedLayout& layout) {
  const int batch_axes = b.rank() - 2;
  const std::int64_t group = channels_per_line(b.type);
  Shape shape(b.shape.begin(), b.shape.begin() + batch_axes);
  shape.insert(shape.end(), {layout.panels, layout.lines, kPanelColumns, group});
  const View packed = context.temporary(b.type, shape, row_major(shape.size()));

  Nest nest(context, packed);
  Access source = b.access({});
  for (int axis = 0; axis < batch_axes; ++axis) {
    source.dimensions.push_back(b.dimension(axis, {{nest.axis(axis)}}));
  }
  const auto axis = [&](int after_batch) { return nest.axis(batch_axes + after_batch); };
  source.dimensions.push_back(b.dimension(batch_axes, {{axis(1), group}, {axis(3)}}));
  source.dimensions.push_back(b.dimension(batch_axes + 1, {{axis(0), kPanelColumns}, {axis(2)}}));
  nest.finish(nest.load(source));
  return packed.buffer;
}

}  // namespace

View pack_convolution_weights(LoweringContext& context, const Tensor& weights, std::int64_t groups,
                              std::int64_t merged, const ProductStage& stage) {
  const std::int64_t columns = weights.shape[0] / groups;
  const std::int64_t channels = weights.shape[1];
  const PackedLayout layout(weights.type, merged * columns, weights.shape[2] * weights.shape[3],
                            merged * channels);
  const Shape shape{groups / merged,  layout.panels, weights.shape[2],
                    weights.shape[3], layout.lines,  kWeightLineBytes};
  return context.constant(
      "weights in " + std::to_string(groups / merged) + " groups", DataType::u8, shape,
      row_major(shape.size()), [&](auto packed) {
        const std::uint8_t* source = weights.data->data();
        for (std::int64_t output = 0; output < weights.shape[0]; ++output) {
          std::uint8_t* column = &packed[output / (merged * columns) * layout.bytes() +
                                         layout.column_offset(output % (merged * columns))];
          if (merged > 1 && !is_float(weights.type)) {
            fill_column(layout, column, static_cast<std::uint8_t>(stage.weight_zero[output]));
          }
          const std::int64_t first_channel = output / columns % merged * channels;
          for (std::int64_t channel = 0; channel < channels; ++channel) {
            std::uint8_t* first_tap = column + layout.channel_offset(first_channel + channel);
            for (std::int64_t tap = 0; tap < layout.taps; ++tap, source += layout.element_bytes) {
              copy_weight(first_tap + tap * layout.tap_bytes(), source, layout.element_bytes);
            }
          }
        }
      });
}

View pack_matrix(LoweringContext& context, TensorId b) {
  const Tensor& matrix = context.tensor(b);
  const auto batch_end = matrix.shape.end() - 2;
  const PackedLayout layout(matrix.type, batch_end[1], 1, batch_end[0]);
  Shape shape(matrix.shape.begin(), batch_end);
  shape.insert(shape.end(), {layout.panels, 1, 1, layout.lines, kWeightLineBytes});
  const AxisOrder order = row_major(shape.size());
  if (!matrix.is_constant) {
    return dense_view(pack_on_device(context, context.view_of(b), layout), DataType::u8, shape,
                      order);
  }
  return context.constant("weights", DataType::u8, shape, order,
                          [&](auto packed) { pack_constant_matrices(matrix, layout, packed); });
}

View pack_parameters(LoweringContext& context, const ProductStage& stage, std::int64_t groups) {
  constexpr std::int64_t kWordBytes = 4;
  constexpr std::int64_t kScalesOffset = kPanelColumns * kWordBytes;
  constexpr std::int64_t kZerosOffset = 2 * kScalesOffset;
  static_assert(kZerosOffset + kPanelColumns == kPanelParameterBytes);

  const std::int64_t columns = std::ssize(stage.scale) / groups;
  const std::int64_t panels = ceil_div(columns, kPanelColumns);
  const Shape shape{groups, panels, kPanelParameterBytes};
  return context.constant(
      "parameters in " + std::to_string(groups) + " groups", DataType::u8, shape,
      row_major(shape.size()), [&](auto records) {
        for (std::int64_t output = 0; output < std::ssize(stage.scale); ++output) {
          const std::int64_t panel = output / columns * panels + output % columns / kPanelColumns;
          const std::int64_t lane = output % columns % kPanelColumns;
          std::uint8_t* record = &records[panel * kPanelParameterBytes];
          std::memcpy(record + kScalesOffset + lane * kWordBytes, &stage.scale[output], kWordBytes);
          if (stage.integer_bias.empty()) {
            std::memcpy(record + lane * kWordBytes, &stage.float_bias[output], kWordBytes);
          } else {
            std::memcpy(record + lane * kWordBytes, &stage.integer_bias[output], kWordBytes);
            record[kZerosOffset + lane] = static_cast<std::uint8_t>(stage.weight_zero[output]);
          }
        }
      });
}

}  // namespace vnpu::compiler
