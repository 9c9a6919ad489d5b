#include "compiler/lowering/context.hpp"

#include <algorithm>
#include <cstring>

#include "compiler/graph/shape.hpp"
#include "compiler/lowering/layout.hpp"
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

LoweringContext::LoweringContext(const Graph& graph, const Target& target)
    : graph_(graph),
      target_(target),
      views_(graph.tensors.size()),
      wanted_orders_(wanted_orders(graph)) {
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
  }
}

BufferId LoweringContext::add_buffer(Buffer buffer) {
  lowered_.buffers.push_back(std::move(buffer));
  return static_cast<BufferId>(lowered_.buffers.size()) - 1;
}

View LoweringContext::view_of(TensorId id) {
  std::optional<View>& view = views_[id];
  if (!view) {
    const Tensor& source = tensor(id);
    view = constant(source.type, source.shape, source.data ? source.data->data() : nullptr);
  }
  return *view;
}

View LoweringContext::view_preferring(TensorId id, const AxisOrder& order) {
  const Tensor& source = tensor(id);
  if (!source.is_constant || order == row_major(order.size())) {
    return view_of(id);
  }
  return constant(source.type, source.shape, order, [&](std::span<std::uint8_t> bytes) {
    scatter(source.data->data(), dense_view(0, source.type, source.shape, order), 0, bytes.data());
  });
}

View LoweringContext::output_view(std::size_t index) const {
  const Tensor& output = tensor(graph_.outputs[index]);
  return dense_view(output_buffers_[index], output.type, output.shape,
                    row_major(output.shape.size()));
}

std::optional<View> LoweringContext::output_view_of(TensorId id) const {
  const auto found = std::ranges::find(graph_.outputs, id);
  if (found == graph_.outputs.end()) {
    return std::nullopt;
  }
  return output_view(found - graph_.outputs.begin());
}

View LoweringContext::place(TensorId id, const AxisOrder& natural) {
  std::optional<View> view = output_view_of(id);
  if (!view) {
    view = temporary(tensor(id).type, tensor(id).shape, wanted_orders_[id].value_or(natural));
    lowered_.buffers.back().name = tensor(id).name;
  }
  bind(id, *view);
  return *view;
}

View LoweringContext::place_contiguous(TensorId id, std::int64_t axis, const AxisOrder& natural) {
  std::optional<View> view = output_view_of(id);
  if (!view || !is_contiguous_along(*view, axis)) {
    view = temporary(tensor(id).type, tensor(id).shape, natural);
    lowered_.buffers.back().name = tensor(id).name;
  }
  bind(id, *view);
  return *view;
}

View LoweringContext::temporary(DataType type, const Shape& shape, const AxisOrder& order) {
  const BufferId buffer = add_buffer(
      {.name = lowered_.layers.back().name + ":temporary", .bytes = bytes_of(type, shape)});
  return dense_view(buffer, type, shape, order);
}

View LoweringContext::constant(DataType type, const Shape& shape, const AxisOrder& order,
                               const std::function<void(std::span<std::uint8_t>)>& fill) {
  const std::int64_t bytes = bytes_of(type, shape);
  const std::int64_t offset = round_up(lowered_.constant_bytes, kConstantAlignment);
  lowered_.constant_bytes = checked_add(offset, bytes);
  if (lowered_.constant_bytes > target_.ddr.size_bytes) {
    throw InputError("the constants up to layer '" + lowered_.layers.back().name + "' take " +
                     std::to_string(lowered_.constant_bytes) + " bytes, but ddr.size is " +
                     std::to_string(target_.ddr.size_bytes));
  }
  if (graph_.absent_files.empty()) {
    lowered_.constants.resize(lowered_.constant_bytes);
    fill(std::span(lowered_.constants).subspan(offset));
  }
  const BufferId buffer = add_buffer({lowered_.layers.back().name + ":constant",
                                      BufferKind::constant, bytes, kConstantsArgument, offset});
  return dense_view(buffer, type, shape, order);
}

View LoweringContext::constant(DataType type, const Shape& shape, const void* elements) {
  return constant(type, shape, row_major(shape.size()), [&](std::span<std::uint8_t> bytes) {
    std::memcpy(bytes.data(), elements, bytes.size());
  });
}

void LoweringContext::begin_layer(const std::string& name,
                                  const std::vector<std::string>& onnx_nodes) {
  if (layer_has_kernels_) {
    lowered_.layers.emplace_back();
  }
  layer_has_kernels_ = false;
  LayerInfo& layer = lowered_.layers.back();
  layer.name = name;
  layer.onnx_nodes.insert(layer.onnx_nodes.end(), onnx_nodes.begin(), onnx_nodes.end());
}

void LoweringContext::count_macs(std::int64_t macs, DataType type) {
  lowered_.layers.back().macs = macs;
  lowered_.layers.back().mac_type = type;
}

void LoweringContext::add_kernel(Kernel kernel) {
  kernel.layer = static_cast<int>(lowered_.layers.size()) - 1;
  lowered_.kernels.push_back(std::move(kernel));
  layer_has_kernels_ = true;
}

LoweredGraph LoweringContext::finish() && { return std::move(lowered_); }

}  // namespace vnpu::compiler
