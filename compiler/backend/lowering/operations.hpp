// The lowering of each operation: it adds the kernels of one node, and binds the view of its
// output.
#pragma once

#include "compiler/backend/lowering/context.hpp"
#include "compiler/backend/lowering/vector_builder.hpp"

namespace vnpu::compiler {

class Nest;

/// The layout of a tensor, or that in which it is best recomputed.
AxisOrder order_of_tensor(LoweringContext& context, TensorId id);
/// The tensor's element at the nest's position, loaded or recomputed. Constants lie in `order`.
Value element_of(LoweringContext& context, Nest& nest, TensorId id, const AxisOrder& order);

// products.cpp
void lower(LoweringContext& context, const Node& node, const Convolution& convolution);
void lower(LoweringContext& context, const Node& node, const MatrixProduct& product);

// reductions.cpp
void lower(LoweringContext& context, const Node& node, const Pool& pool);
void lower(LoweringContext& context, const Node& node, const Reduce& reduce);
void lower(LoweringContext& context, const Node& node, const Softmax& softmax);

// elementwise.cpp
void lower(LoweringContext& context, const Node& node, const Map& map);
void lower(LoweringContext& context, const Node& node, const Reshape& reshape);
void lower(LoweringContext& context, const Node& node, const Transpose& transpose);
void lower(LoweringContext& context, const Node& node, const Slice& slice);
void lower(LoweringContext& context, const Node& node, const Concat& concat);

// Each in the file of its name
void lower(LoweringContext& context, const Node& node, const Gather& gather);
void lower(LoweringContext& context, const Node& node, const Scatter& scatter);
void lower(LoweringContext& context, const Node& node, const Greatest& greatest);
void lower(LoweringContext& context, const Node& node, const Recurrent& recurrent);

// attention.cpp
void lower(LoweringContext& context, const Node& node, const Attention& operation);
void lower(LoweringContext& context, const Node& node, const Append& append);

}  // namespace vnpu::compiler
