#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/graph/graph.hpp"
#include "compiler/lowering/kernel.hpp"
#include "compiler/lowering/view.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// The state of lowering: the kernels so far, and the view that holds each tensor.
class LoweringContext {
 public:
  LoweringContext(const Graph& graph, const Target& target);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Tensor& tensor(TensorId id) const { return graph_.tensors[id]; }

  View view_of(TensorId id);
  /// The tensor, laid out in `order` if it is a constant and as it is otherwise.
  View view_preferring(TensorId id, const AxisOrder& order);
  void bind(TensorId id, View view) { views_[id] = std::move(view); }

  /// Makes room for a node's result, in the layout that its consumers want. Failing that it takes
  /// `natural`.
  View place(TensorId id, const AxisOrder& natural);
  /// Likewise, for a producer that can only write `axis` contiguously.
  View place_contiguous(TensorId id, std::int64_t axis, const AxisOrder& natural);
  View temporary(DataType type, const Shape& shape, const AxisOrder& order);
  /// The job's buffer for one of the model's outputs.
  [[nodiscard]] View output_view(std::size_t index) const;

  /// A new constant. `fill` gets its zeroed bytes, unless the model's weights are absent.
  View constant(DataType type, const Shape& shape, const AxisOrder& order,
                const std::function<void(std::span<std::uint8_t>)>& fill);
  View constant(DataType type, const Shape& shape, const void* elements);

  /// Kernels from here on belong to this layer. If it gets none, its nodes join the next layer.
  void begin_layer(const std::string& name, const std::vector<std::string>& onnx_nodes);
  void count_macs(std::int64_t macs, DataType type);
  void add_kernel(Kernel kernel);

  [[nodiscard]] LoweredGraph finish() &&;

 private:
  BufferId add_buffer(Buffer buffer);
  [[nodiscard]] std::optional<View> output_view_of(TensorId id) const;

  const Graph& graph_;
  const Target& target_;
  LoweredGraph lowered_;
  std::vector<std::optional<View>> views_;
  std::vector<std::optional<AxisOrder>> wanted_orders_;
  std::vector<BufferId> output_buffers_;
  bool layer_has_kernels_ = true;
};

}  // namespace vnpu::compiler
