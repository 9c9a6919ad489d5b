// RoiAlign. With a fixed number of samples in each bin, their taps are gathered. Otherwise that
// number depends on the region, so each bin gets a weight for every row and column of the image.

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/blocks.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/operators/taps.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Adaptive samples are over half a pixel apart, so that so many include all that touch one pixel.
constexpr std::int64_t kSamplesNearPixel = 6;

/// One bin of a region, along one axis.
struct RegionBin {
  Formula start;
  Formula size;
  Formula samples;
  double extent = 0;  // of the image

  [[nodiscard]] Formula coordinate(Formula sample) const {
    return start + ((sample + 0.5) * size / samples);
  }
  /// A sample further than a pixel outside the image counts as 0.
  [[nodiscard]] Formula reaches_image(Formula place) const {
    return compute(Function::equal, clamp_between(place, -1, extent), place);
  }
};

class RegionPooler {
 public:
  explicit RegionPooler(OnnxNode& node)
      : build_(node.build),
        image_(node.float_input(0)),
        shape_(build_.shape(image_)),
        bins_{node.integer("output_height", 1), node.integer("output_width", 1)},
        ratio_(node.integer("sampling_ratio", 0)),
        scale_(node.real("spatial_scale", 1)) {
    const Shape boxes = build_.shape(node.float_input(1));
    require_valid(shape_.size() == 4 && boxes.size() == 2 && boxes[1] == 4 &&
                      build_.shape(node.input(2)) == Shape{boxes[0]},
                  "it takes an image [N, C, H, W], regions [R, 4] and batch indices [R]");
    require_valid(bins_[0] > 0 && bins_[1] > 0 && ratio_ >= 0 && ratio_ <= kWindowLimit,
                  fmt::format("it cannot make {} bins with a sampling_ratio of {}",
                              format_shape(bins_), ratio_));
    const std::string rule = node.text("coordinate_transformation_mode",
                                       node.opset < 16 ? "output_half_pixel" : "half_pixel");
    require_valid(rule == "half_pixel" || rule == "output_half_pixel",
                  fmt::format("'{}' is no coordinate_transformation_mode", rule));
    const std::string mode = node.text("mode", "avg");
    require_valid(mode == "avg" || mode == "max",
                  fmt::format("mode is '{}', not avg or max", mode));
    is_shifted_ = rule == "half_pixel";
    averages_ = mode == "avg";
    regions_ = boxes[0];
    boxes_ = wide_coordinates(build_, node.input(1));
    batches_ = build_.map({wrapped_indices(build_, node.input(2), 0)}, [&](const Formulas& in) {
      return clamp_between(in[0], 0, static_cast<double>(shape_[0] - 1));
    });
  }

  TensorId pool() {
    if (ratio_ > 0) {
      return pool_gathered_taps();
    }
    // The images of a batch lie one below the other.
    const TensorId rows = build_.reshape(channels_to_last(build_, image_),
                                         {1, 1, 1, shape_[0] * shape_[2], shape_[3] * shape_[1]});
    const TensorId columns =
        build_.reshape(pool_densely(0, rows), {regions_, bins_[0], 1, shape_[3], shape_[1]});
    return channels_to_second(build_, build_.reshape(pool_densely(1, columns),
                                                     {regions_, bins_[0], bins_[1], shape_[1]}));
  }

 private:
  using BinFormula = std::function<Formula(const RegionBin&, Formula, Formula)>;

  /// [regions, bins, first, second], of a function of the bin and the last two positions.
  TensorId map_bins(std::int64_t axis, std::int64_t first, std::int64_t second,
                    const BinFormula& formula) {
    const auto edge = [&](std::int64_t column) {
      return build_.along_axis(build_.slice(boxes_, 1, column, 1), 0, 4);
    };
    const std::vector operands{
        edge(1 - axis), edge(3 - axis), positions_along(build_, bins_[axis], 1, 4),
        positions_along(build_, first, 2, 4), positions_along(build_, second, 3, 4)};
    return build_.map(operands, [&](const Formulas& in) {
      const Formula start = (in[0] * scale_) - (is_shifted_ ? 0.5 : 0);
      Formula length = ((in[1] * scale_) - (is_shifted_ ? 0.5 : 0)) - start;
      length = is_shifted_ ? length : compute(Function::maximum, length, length.constant(1));
      const Formula size = length / length.constant(static_cast<double>(bins_[axis]));
      const Formula samples = ratio_ > 0 ? size.constant(static_cast<double>(ratio_))
                                         : compute(Function::ceiling, size);
      return formula({start + (in[2].as(DataType::f32) * size), size, samples,
                      static_cast<double>(shape_[axis + 2])},
                     in[3].as(DataType::f32), in[4].as(DataType::f32));
    });
  }

  /// Each sample has two taps. Both results are [1, taps, regions, height or 1, width or 1].
  AxisTaps sampled_taps(std::int64_t axis) {
    const auto arranged = [&](TensorId taps) {
      Shape shape{1, 2 * ratio_, regions_, 1, 1};
      shape[3 + axis] = bins_[axis];
      return build_.reshape(build_.transpose(taps, {2, 3, 0, 1}), shape);
    };
    TensorId positions =
        map_bins(axis, ratio_, 2, [](const RegionBin& bin, Formula sample, Formula tap) {
          const Formula place = clamp_between(bin.coordinate(sample), 0, bin.extent - 1);
          const Formula position = (compute(Function::floor, place) + tap).as(DataType::i32);
          return clamp_between(position, 0, bin.extent - 1);
        });
    if (axis == 0) {
      positions = build_.map(
          {positions, build_.along_axis(batches_, 0, 4)},
          [&](const Formulas& in) { return in[0] + (in[1] * static_cast<double>(shape_[2])); });
    }
    const TensorId weights =
        map_bins(axis, ratio_, 2, [&](const RegionBin& bin, Formula sample, Formula tap) {
          const Formula given = bin.coordinate(sample);
          const Formula place = clamp_between(given, 0, bin.extent - 1);
          const Formula weight =
              compute(Function::absolute, (place - compute(Function::floor, place)) + (tap - 1));
          return compute(Function::select, bin.reaches_image(given),
                         averages_ ? weight / bin.samples : weight, weight.constant(0));
        });
    return {arranged(positions), arranged(weights)};
  }

  TensorId pool_gathered_taps() {
    const TensorId stacked = build_.reshape(build_.transpose(image_, {1, 0, 2, 3}),
                                            {1, shape_[1], shape_[0] * shape_[2], shape_[3]});
    const auto [values, weights] = gather_taps(build_, stacked, {sampled_taps(0), sampled_taps(1)});
    const auto terms = [](const Formulas& in) { return weighted_tap(in[0], in[1]); };
    const TensorId pooled = reduce_axes(build_, averages_ ? Reducer::sum : Reducer::maximum,
                                        build_.map({values, weights}, terms), {2});
    return build_.transpose(build_.reshape(pooled, {shape_[1], regions_, bins_[0], bins_[1]}),
                            {1, 0, 2, 3});
  }

  /// [regions, 1, bins, pixels]: the sum, least or greatest of the weights that the samples of a
  /// bin give a pixel. A sample that does not touch the pixel gives `neutral`.
  TensorId pixel_weights(std::int64_t axis, Reducer reducer, double neutral) {
    const auto weigh = [&](const RegionBin& bin, Formula pixel, Formula nearby) {
      const Formula before = ((pixel - 1 - bin.start) * bin.samples / bin.size) - 0.5;
      const Formula sample =
          compute(Function::maximum, compute(Function::floor, before), pixel.constant(0)) + nearby;
      const Formula given = bin.coordinate(sample);
      const Formula place = clamp_between(given, 0, bin.extent - 1);
      const Formula tap = pixel - compute(Function::floor, place);
      const Formula exists = compute(Function::bit_and, bin.reaches_image(given),
                                     compute(Function::less, sample, bin.samples));
      const Formula touches = compute(Function::equal, clamp_between(tap, 0, 1), tap);
      Formula weight = -compute(Function::absolute, place - pixel) + 1;
      if (reducer == Reducer::minimum) {  // the last pixel is both taps of a sample on it
        const Formula is_last = compute(Function::equal, place, place.constant(bin.extent - 1));
        weight = compute(Function::select, is_last, weight.constant(0), weight);
      }
      return compute(Function::select, compute(Function::bit_and, exists, touches),
                     averages_ ? weight / bin.samples : weight, weight.constant(neutral));
    };
    const std::int64_t pixels = shape_[axis + 2];
    const TensorId weights = build_.reshape(
        reduce_axes(build_, reducer, map_bins(axis, pixels, kSamplesNearPixel, weigh), {3}),
        {regions_, 1, bins_[axis], 1, pixels});
    const std::int64_t images = axis == 0 ? shape_[0] : 1;
    const auto if_own_image = [&](const Formulas& in) {
      return compute(Function::select, compute(Function::equal, in[1], in[2]), in[0],
                     in[0].constant(neutral));
    };
    return build_.reshape(images == 1 ? weights
                                      : build_.map({weights, build_.along_axis(batches_, 0, 5),
                                                    positions_along(build_, images, 3, 5)},
                                                   if_own_image),
                          {regions_, 1, bins_[axis], images * pixels});
  }

  /// Pools the pixels of `values` [regions or 1, any, 1, pixels, columns] into bins.
  TensorId pool_densely(std::int64_t axis, TensorId values) {
    const Shape shape = build_.shape(values);
    if (averages_) {
      const TensorId weights =
          build_.convert(pixel_weights(axis, Reducer::sum, 0), build_.type(values));
      const Shape rows{1, 1, regions_ * bins_[0], shape[3]};
      return multiply_matrices(build_, axis == 0 ? build_.reshape(weights, rows) : weights,
                               build_.reshape(values, {shape[0], shape[1], shape[3], shape[4]}));
    }
    const Shape spread{regions_, 1, bins_[axis], shape[3], 1};
    const TensorId terms = build_.map(
        {values, build_.reshape(pixel_weights(axis, Reducer::maximum, -1), spread),
         build_.reshape(pixel_weights(axis, Reducer::minimum, 1), spread)},
        [](const Formulas& in) {
          return compute(Function::select, compute(Function::less, in[1], in[1].constant(0)),
                         in[0].constant(-INFINITY),
                         compute(Function::maximum, in[0] * in[1], in[0] * in[2]));
        });
    const TensorId floors = map_bins(axis, 1, 1, [](const RegionBin& bin, Formula zero, Formula) {
      const Formula is_covered = compute(Function::bit_and, bin.reaches_image(bin.coordinate(zero)),
                                         bin.reaches_image(bin.coordinate(bin.samples - 1)));
      const Formula has_samples = compute(Function::less, zero, bin.samples);
      return compute(Function::select, compute(Function::bit_and, is_covered, has_samples),
                     zero.constant(-INFINITY), zero);
    });
    return build_.map({reduce_axes(build_, Reducer::maximum, terms, {3}),
                       build_.reshape(floors, {regions_, 1, bins_[axis], 1, 1})},
                      [](const Formulas& in) { return compute(Function::maximum, in[0], in[1]); });
  }

  GraphBuilder& build_;
  TensorId image_;
  Shape shape_;
  Shape bins_;
  std::int64_t ratio_;
  float scale_;
  bool is_shifted_ = false;
  bool averages_ = false;
  std::int64_t regions_ = 0;
  TensorId boxes_ = 0;
  TensorId batches_ = 0;
};

}  // namespace

OnnxOperators region_pooling_operators() {
  return {{"RoiAlign", 3, 3,
           "coordinate_transformation_mode mode output_height output_width sampling_ratio "
           "spatial_scale",
           "With sampling_ratio=0 each bin weighs the whole image, so a value that is not finite "
           "reaches every average.",
           [](OnnxNode& node) { node.give(RegionPooler(node).pool()); }}};
}

}  // namespace vnpu::compiler
