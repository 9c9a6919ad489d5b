// Loop, Scan and SequenceMap, which are unrolled: their body is imported once for each trip.

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/subgraphs.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

using TripValues = std::vector<TensorId>;

TripValues import_trip(const OnnxNode& node, const TripValues& inputs, std::size_t least_results) {
  TripValues results = subgraph_of(node, "body").import(inputs);
  require_valid(
      results.size() >= least_results,
      fmt::format("its body has {} outputs, but needs {}", results.size(), least_results));
  return results;
}

/// A scan output: the trips' results, joined along a new axis. They are joined a group at a time,
/// because the time to place and schedule a kernel grows with the tensors that are live.
class TripStack {
 public:
  explicit TripStack(GraphBuilder& build, std::int64_t axis = 0, bool prepends = false)
      : build_(build), axis_(axis), prepends_(prepends) {}

  void push_back(TensorId part) {
    require_valid(!GraphBuilder::is_sequence(part),
                  "a scan output must be a tensor, not a sequence");
    Shape shape = build_.shape(part);
    part_shape_ = part_shape_.value_or(shape);
    require_valid(shape == *part_shape_,
                  fmt::format("a scan output is {} in one trip and {} in another",
                              format_shape(*part_shape_), format_shape(shape)));
    axis_ = normalise_axis(axis_, std::ssize(shape) + 1);
    shape.insert(shape.begin() + axis_, 1);
    if (parts_.size() == kTripsInGroup) {
      groups_.push_back(joined(std::exchange(parts_, {})));
    }
    parts_.push_back(build_.reshape(part, shape));
  }

  /// With no `trips`, it still needs one part for its shape.
  [[nodiscard]] TensorId finish(std::int64_t trips) const {
    TripValues all = groups_;
    all.insert(all.end(), parts_.begin(), parts_.end());
    return build_.slice(joined(std::move(all)), axis_, 0, trips);
  }

 private:
  static constexpr std::size_t kTripsInGroup = 128;

  [[nodiscard]] TensorId joined(TripValues parts) const {
    if (prepends_) {
      std::ranges::reverse(parts);
    }
    return build_.concat(std::move(parts), axis_);
  }

  GraphBuilder& build_;
  std::int64_t axis_;
  bool prepends_;
  std::optional<Shape> part_shape_;
  TripValues groups_;
  TripValues parts_;  // since the last group
};

/// Position `index` of `axis`, without that axis.
TensorId element_along(GraphBuilder& build, TensorId input, std::int64_t axis, std::int64_t index) {
  Shape shape = build.shape(input);
  const bool is_empty = shape[axis] == 0;
  shape.erase(shape.begin() + axis);
  return is_empty ? build.expand(build.scalar(build.type(input), 0), shape)
                  : build.reshape(build.slice(input, axis, index, 1), shape);
}

template <typename List>
void append_each(std::vector<List>& lists, std::span<const TensorId> values) {
  for (std::size_t index = 0; index < lists.size(); ++index) {
    lists[index].push_back(values[index]);
  }
}

class LoopUnroller {
 public:
  explicit LoopUnroller(OnnxNode& node)
      : node_(node),
        build_(node.build),
        condition_(node.has_input(1) ? tensor_input(node, 1) : build_.scalar(DataType::mask, 1)) {
    for (std::size_t index = 2; index < node.inputs.size(); ++index) {
      carried_.push_back(node.input(index));
    }
    for (std::size_t index = carried_.size(); index < node.outputs.size(); ++index) {
      scanned_.emplace_back(build_);
    }
    if (node.has_input(0)) {
      tensor_input(node, 0);
      const Shape count = node.integers_from(0);
      require_valid(count.size() == 1, "its trip count must be one integer");
      most_trips_ = count[0];
    }
  }

  void unroll() {
    std::int64_t trips = 0;
    for (TensorId previous = kOmitted; trips < most_trips_; ++trips) {
      std::optional<bool> goes_on =
          is_guarded_ ? std::nullopt : decide_condition(build_, condition_);
      // A constant that is not decided comes from external data.
      if (!goes_on && (most_trips_ > kUnrollingLimit || build_.is_static(condition_))) {
        goes_on = force_condition(build_, condition_);
      }
      if (goes_on == false) {
        break;
      }
      is_guarded_ = !goes_on;
      if (condition_ == previous || is_guarded_) {  // so all the trips will be made
        require_valid(most_trips_ != kNoTripCount, "it never ends");
        subgraph_of(node_, "body").require_room(most_trips_ - trips - 1);
      }
      previous = condition_;
      advance(import(trips));
    }
    if (trips == 0 && !scanned_.empty()) {
      append_each(scanned_, std::span<const TensorId>(import(0)).subspan(1 + carried_.size()));
    }
    for (const TripStack& stack : scanned_) {
      carried_.push_back(is_guarded_ ? kOmitted : stack.finish(trips));
    }
    std::copy_n(carried_.begin(), node_.outputs.size(), node_.outputs.begin());
  }

 private:
  static constexpr std::int64_t kNoTripCount = std::numeric_limits<std::int64_t>::max();

  /// As in onnxruntime, the counter is a list of one number if the body declares it so.
  TripValues import(std::int64_t trip) {
    const Shape counter(subgraph_of(node_, "body").first_input_rank > 0 ? 1 : 0, 1);
    TripValues inputs{build_.add(constant_from_integers(DataType::i64, counter, {trip})),
                      condition_};
    inputs.insert(inputs.end(), carried_.begin(), carried_.end());
    return import_trip(node_, inputs, 1 + carried_.size() + scanned_.size());
  }

  /// As in onnxruntime, the body's condition counts even if the node has none.
  void advance(TripValues results) {
    if (!is_guarded_) {
      append_each(scanned_, std::span(results).subspan(1 + carried_.size()));
    }
    results.resize(1 + carried_.size());
    if (is_guarded_) {
      require_valid(!GraphBuilder::is_sequence(results[0]), "its condition must be one BOOL");
      results[0] = build_.reshape(results[0], build_.shape(condition_));
      carried_.insert(carried_.begin(), condition_);
      const auto selected = select_results(node_, condition_, results, carried_);
      node_.require_support(selected.has_value(),
                            "a carried value that changes shape under a condition on the data");
      results = *selected;
    }
    condition_ = results[0];
    carried_.assign(results.begin() + 1, results.end());
  }

  OnnxNode& node_;
  GraphBuilder& build_;
  TensorId condition_;
  std::int64_t most_trips_ = kNoTripCount;
  /// The condition follows the data, so every trip runs, and counts only while the condition holds.
  bool is_guarded_ = false;
  TripValues carried_;
  std::vector<TripStack> scanned_;
};

Shape flag_for_each(const OnnxNode& node, const char* name, std::size_t count) {
  Shape values = node.integers(name, Shape(count, 0));
  require_valid(values.size() >= count, fmt::format("attribute '{}' has {} values, but needs {}",
                                                    name, values.size(), count));
  return values;
}

/// Scans `inputs`, which are the states and then the tensors to scan. Gives the node's outputs.
TripValues unroll_scan(const OnnxNode& node, const TripValues& inputs) {
  GraphBuilder& build = node.build;
  const std::int64_t count = node.integer("num_scan_inputs");
  require_valid(count > 0 && count <= std::ssize(inputs),
                fmt::format("num_scan_inputs is {}, of {} inputs", count, inputs.size()));
  TripValues states(inputs.begin(), inputs.end() - count);
  const TripValues sources(inputs.end() - count, inputs.end());
  const std::size_t outputs = node.outputs.size() - std::min(node.outputs.size(), states.size());
  const Shape output_axes = flag_for_each(node, "scan_output_axes", outputs);
  const Shape prepends = flag_for_each(node, "scan_output_directions", outputs);
  std::vector<TripStack> scanned;
  for (std::size_t index = 0; index < outputs; ++index) {
    scanned.emplace_back(build, output_axes[index], prepends[index] != 0);
  }

  Shape axes = flag_for_each(node, "scan_input_axes", count);
  const Shape backward =
      flag_for_each(node, node.opset < 9 ? "directions" : "scan_input_directions", count);
  std::int64_t trips = 0;
  for (std::int64_t index = 0; index < count; ++index) {
    axes[index] = normalise_axis(axes[index], build.rank(sources[index]));
    const std::int64_t length = build.shape(sources[index])[axes[index]];
    require_valid(index == 0 || length == trips,
                  fmt::format("its scan inputs have the lengths {} and {}", trips, length));
    trips = length;
  }
  subgraph_of(node, "body").require_room(trips - 1);
  // With no trips, the body is still imported once, for the shapes of the scan outputs.
  for (std::int64_t trip = 0; trip < std::max<std::int64_t>(trips, 1); ++trip) {
    TripValues operands = states;
    for (std::int64_t index = 0; index < count; ++index) {
      operands.push_back(element_along(build, sources[index], axes[index],
                                       backward[index] != 0 ? trips - 1 - trip : trip));
    }
    const TripValues results = import_trip(node, operands, states.size() + scanned.size());
    std::copy_n(results.begin(), trips > 0 ? states.size() : 0, states.begin());
    append_each(scanned, std::span(results).subspan(states.size()));
  }
  for (const TripStack& stack : scanned) {
    states.push_back(stack.finish(trips));
  }
  states.resize(node.outputs.size());
  return states;
}

/// In opset 8 every input and output has a batch axis, and the first input gives the lengths.
void import_scan(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const bool is_batched = node.opset < 9;
  TripValues inputs;
  for (std::size_t index = is_batched ? 1 : 0; index < node.inputs.size(); ++index) {
    inputs.push_back(node.input(index));
  }
  if (!is_batched) {
    node.outputs = unroll_scan(node, inputs);
    return;
  }
  node.require_support(!node.has_input(0), "sequence_lens");
  const auto batch_of = [&](TensorId id) { return build.rank(id) > 0 ? build.shape(id)[0] : 0; };
  const std::int64_t batch = batch_of(node.input(1));
  require_valid(
      batch > 0 && std::ranges::all_of(inputs, [&](TensorId id) { return batch_of(id) == batch; }),
      "its inputs must have one batch size");
  std::vector outputs(node.outputs.size(), TripStack(build));
  for (std::int64_t sample = 0; sample < batch; ++sample) {
    TripValues operands;
    for (const TensorId input : inputs) {
      operands.push_back(element_along(build, input, 0, sample));
    }
    append_each(outputs, unroll_scan(node, operands));
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    node.outputs[index] = outputs[index].finish(batch);
  }
}

void import_sequence_map(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const std::size_t length = build.sequence(node.input(0)).size();
  std::vector<TripValues> columns;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    const TensorId input = node.input(index);
    columns.push_back(GraphBuilder::is_sequence(input) ? build.sequence(input)
                                                       : TripValues(length, input));
    require_valid(columns.back().size() == length, "its sequences differ in length");
  }
  std::vector<TripValues> outputs(node.outputs.size());
  for (std::size_t trip = 0; trip < length; ++trip) {
    TripValues operands;
    for (const TripValues& column : columns) {
      operands.push_back(column[trip]);
    }
    const TripValues results = import_trip(node, operands, outputs.size());
    require_valid(std::ranges::none_of(results, GraphBuilder::is_sequence),
                  "its body must give tensors");
    append_each(outputs, results);
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    node.outputs[index] = build.add_sequence(outputs[index]);
  }
}

}  // namespace

OnnxOperators loop_operators() {
  return {
      {"Loop", 0, kAnyNumber, "body",
       "It is unrolled, so the trip count decides a shape. Under a condition that follows the data "
       "every trip runs, carried values must keep their shapes, and there are no scan outputs.",
       [](OnnxNode& node) { LoopUnroller(node).unroll(); }, true},
      {"Scan", 1, kAnyNumber,
       "body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
       "scan_output_directions",
       "It is unrolled. Opset 8's sequence_lens is refused.", import_scan},
      {"SequenceMap", 1, kAnyNumber, "body", "It is unrolled.", import_sequence_map, true},
  };
}

}  // namespace vnpu::compiler
