#include "compiler/backend/lowering/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compiler/backend/lowering/recomputation.hpp"
#include "compiler/backend/lowering/row_choice.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kConstantAlignment = 128;

std::int64_t bytes_of(DataType type, const Shape& shape) {
  return checked_multiply(element_count(shape), size_of(type));
}

/// Writes row-major `elements` where `view` has them, from `axis` inwards.
const std::uint8_t* scatter(const std::uint8_t* elements, const View& view, int axis,
                            std::uint8_t* destination) {
  if (axis == view.rank()) {
    std::memcpy(destination, elements, size_of(view.type));
    return elements + size_of(view.type);
  }
  for (std::int64_t i = 0; i < view.shape[axis]; ++i) {
    elements = scatter(elements, view, axis + 1, destination + i * view.strides_bytes[axis]);
  }
  return elements;
}

}  // namespace

LoweringContext::LoweringContext(const Graph& graph, const Target& target,
                                 const LoweringOptions& options)
    : graph_(graph),
      target_(target),
      options_(options),
      transfers_(target, lowered_.buffers, options.spilling_share),
      views_(graph.tensors.size()),
      wanted_orders_(wanted_orders(graph)),
      sole_viewers_(sole_viewers(graph)),
      recomputed_(may(Optimisation::fuse_elementwise)
                      ? recomputed_tensors(graph, transfers_.most_resident_bytes())
                      : std::vector<bool>(graph.tensors.size())),
      joined_by_kernel_(graph.tensors.size()),
      producers_(graph.tensors.size()),
      concat_parts_(concat_parts(graph, may(Optimisation::free_concat))),
      weight_choosers_(weight_choosers(graph)) {
  if (!may(Optimisation::layouts)) {
    std::ranges::fill(wanted_orders_, std::nullopt);
    std::ranges::fill(sole_viewers_, nullptr);
  }
  for (const Node& node : graph.nodes) {
    producers_[node.output] = &node;
  }
  lowered_.kernels.reserve(graph.nodes.size());
  lowered_.constants.reserve(options.expected_constant_bytes);
  int argument = kFirstTensorArgument;
  const auto add_argument = [&](TensorId id, BufferKind kind) {
    const Tensor& bound = tensor(id);
    return add_buffer({bound.name, kind, bytes_of(bound.type, bound.shape), argument++});
  };
  for (const TensorId id : graph.inputs) {
    const Tensor& input = tensor(id);
    bind(id, dense_view(add_argument(id, BufferKind::input), input.type, input.shape,
                        row_major(input.shape.size())));
  }
  for (const TensorId id : graph.outputs) {
    output_buffers_.push_back(add_argument(id, BufferKind::output));
    views_in_outputs_.emplace(id, output_view(output_buffers_.size() - 1));
  }
  if (may(Optimisation::layouts)) {
    extend_output_views(graph, views_in_outputs_);
  }
  lowered_.length_argument = argument;
}

BufferId LoweringContext::add_buffer(Buffer buffer) {
  lowered_.buffers.push_back(std::move(buffer));
  return static_cast<BufferId>(lowered_.buffers.size()) - 1;
}

bool LoweringContext::is_given(const View& view) const {
  const BufferKind kind = lowered_.buffers[view.buffer].kind;
  return kind == BufferKind::constant || kind == BufferKind::input;
}

View LoweringContext::view_of(TensorId id) {
  std::optional<View>& view = views_[id];
  if (!view) {
    const Tensor& source = tensor(id);
    view = constant(fmt::format("tensor {}", id), source.type, source.shape,
                    source.data ? source.data->data() : nullptr);
  }
  return *view;
}

View LoweringContext::view_preferring(TensorId id, const AxisOrder& order) {
  const Tensor& source = tensor(id);
  if (!source.is_constant || order == row_major(order.size())) {
    return view_of(id);
  }
  std::string purpose = fmt::format("tensor {} in order", id);
  for (const std::int64_t axis : order) {
    purpose += fmt::format(" {}", axis);
  }
  return shared_constant(
      purpose, {}, source.type, source.shape, order, [&](std::span<std::uint8_t> bytes) {
        scatter(source.data->data(), dense_view(0, source.type, source.shape, order), 0,
                bytes.data());
      });
}

View LoweringContext::output_view(std::size_t index) const {
  const Tensor& output = tensor(graph_.outputs[index]);
  return dense_view(output_buffers_[index], output.type, output.shape,
                    row_major(output.shape.size()));
}

std::optional<View> LoweringContext::destined_view(TensorId id, const AxisOrder& natural) {
  if (const auto found = views_in_outputs_.find(id); found != views_in_outputs_.end()) {
    return found->second;
  }
  const Tensor& held = tensor(id);
  if (const std::optional<ConcatPart>& part = concat_parts_[id]) {
    const View whole = place(part->whole, natural);
    return joined_by_kernel_[part->whole] ? std::nullopt
                                          : std::optional(cropped(whole, part->start, held.shape));
  }
  // Reshapes and Transposes may lie between a tensor and the part that it becomes.
  TensorId last = id;
  while (sole_viewers_[last] != nullptr) {
    last = sole_viewers_[last]->output;
  }
  if (!concat_parts_[last]) {
    return std::nullopt;
  }
  const Node& viewer = *sole_viewers_[id];
  const Shape& shape = tensor(viewer.output).shape;
  const auto seen =
      view_after(viewer, dense_view(kNoBuffer, held.type, held.shape, natural), shape);
  const auto later = destined_view(viewer.output, seen ? order_of(*seen) : row_major(shape.size()));
  return later ? view_before(viewer, held.shape, *later) : std::nullopt;
}

View LoweringContext::own_buffer(TensorId id, const AxisOrder& order) {
  const Tensor& held = tensor(id);
  const bool narrowed = held.type == DataType::f32 && options_.narrowed.contains(held.name);
  const DataType type = narrowed ? options_.narrow_type : held.type;
  const BufferId buffer = add_buffer({.name = held.name, .bytes = bytes_of(type, held.shape)});
  return dense_view(buffer, type, held.shape, order);
}

AxisOrder LoweringContext::own_order(TensorId id, const AxisOrder& natural) const {
  const Tensor& held = tensor(id);
  const Node* viewer = sole_viewers_[id];
  const bool needs_copy =
      viewer != nullptr &&
      !view_after(*viewer, dense_view(kNoBuffer, held.type, held.shape, natural),
                  tensor(viewer->output).shape);
  return wanted_orders_[id].value_or(needs_copy ? row_major(natural.size()) : natural);
}

Joining LoweringContext::joining_of(const Node& concat, const View& whole) {
  std::vector<TransferAdvisor::Part> parts;
  for (const TensorId input : concat.inputs) {
    const Node* source = producers_[input];
    parts.push_back({.shape = tensor(input).shape,
                     .is_product = source != nullptr && is_product(source->operation),
                     .is_stored = source == nullptr ||
                                  (is_placed(input) && view_of(input).buffer != whole.buffer)});
  }
  const bool needs_its_layout =
      whole.buffer != kNoBuffer || wanted_orders_[concat.output].has_value();
  return transfers_.choose_joining(whole, parts, needs_its_layout);
}

View LoweringContext::place(TensorId id, const AxisOrder& natural) {
  if (is_placed(id)) {
    return view_of(id);
  }
  const std::optional<View> destined = destined_view(id, natural);
  AxisOrder order = destined ? order_of(*destined) : own_order(id, natural);
  Joining joining = Joining::in_place;
  if (const auto* concat = std::get_if<Concat>(&producers_[id]->operation)) {
    joining = joining_of(*producers_[id], destined.value_or(dense_view(kNoBuffer, tensor(id).type,
                                                                       tensor(id).shape, order)));
    if (joining == Joining::planar) {
      std::ranges::stable_partition(order, [&](std::int64_t axis) { return axis == concat->axis; });
    }
    joined_by_kernel_[id] = joining == Joining::by_kernel;
  }
  bind(id, destined && joining != Joining::planar ? *destined : own_buffer(id, order));
  return view_of(id);
}

View LoweringContext::place_contiguous(TensorId id, std::int64_t axis, const AxisOrder& natural) {
  const std::optional<View> destined = destined_view(id, natural);
  bind(id, destined && is_contiguous_along(*destined, axis) ? *destined : own_buffer(id, natural));
  return view_of(id);
}

View LoweringContext::temporary(DataType type, const Shape& shape, const AxisOrder& order) {
  const BufferId buffer =
      add_buffer({.name = layers_.name() + ": temporary", .bytes = bytes_of(type, shape)});
  return dense_view(buffer, type, shape, order);
}

View LoweringContext::constant(const std::string& purpose, DataType type, const Shape& shape,
                               const AxisOrder& order,
                               const std::function<void(std::span<std::uint8_t>)>& fill) {
  const std::string name = layers_.name() + ": " + constant_prefix_ + purpose;
  if (const auto made = constants_.find(name); made != constants_.end()) {
    return made->second;
  }
  const std::int64_t bytes = bytes_of(type, shape);
  const std::int64_t offset = round_up(lowered_.constant_bytes, kConstantAlignment);
  lowered_.constant_bytes = checked_add(offset, bytes);
  if (lowered_.constant_bytes > target_.ddr.size_bytes) {
    throw InputError(fmt::format("the constants up to node '{}' take {} bytes, but ddr.size is {}",
                                 layers_.name(), lowered_.constant_bytes, target_.ddr.size_bytes));
  }
  if (options_.with_constants && graph_.absent_files.empty()) {
    lowered_.constants.resize(lowered_.constant_bytes);
    fill(std::span(lowered_.constants).subspan(offset));
  }
  const BufferId buffer =
      add_buffer({name, BufferKind::constant, bytes, kConstantsArgument, offset});
  return constants_[name] = dense_view(buffer, type, shape, order);
}

View LoweringContext::constant(const std::string& purpose, DataType type, const Shape& shape,
                               const void* elements) {
  return constant(
      purpose, type, shape, row_major(shape.size()),
      [&](std::span<std::uint8_t> bytes) { std::memcpy(bytes.data(), elements, bytes.size()); });
}

View LoweringContext::shared_constant(const std::string& purpose,
                                      const std::vector<std::int32_t>& zeros, DataType type,
                                      const Shape& shape, const AxisOrder& order,
                                      const std::function<void(std::span<std::uint8_t>)>& fill) {
  const auto [entry, is_new] = shared_constants_.try_emplace({purpose, zeros});
  if (is_new) {
    entry->second = constant(purpose, type, shape, order, fill);
  }
  return entry->second;
}

void LoweringContext::add_kernel(Kernel kernel) {
  kernel.layer = layers_.use();
  lowered_.kernels.push_back(std::move(kernel));
}

Kernel LoweringContext::take_kernel(const std::function<void()>& add) {
  constant_prefix_ = fmt::format("part {}: ", taken_kernels_++);
  add();
  constant_prefix_.clear();
  Kernel taken = std::move(lowered_.kernels.back());
  lowered_.kernels.pop_back();
  return taken;
}

LoweredGraph LoweringContext::finish() && {
  transfers_.read_through_gaps(lowered_.kernels);
  lowered_.layers = std::move(layers_).finish();
  return std::move(lowered_);
}

}  // namespace vnpu::compiler
