#pragma once

#include "compiler/ir/graph/graph.hpp"
#include "compiler/passes/patterns/tracer.hpp"

// Lets the cache of a quantised attention hold the integers that its products read.

namespace vnpu::compiler {

/// The node that gives `id`, if it is a DequantizeLinear with one scale and one zero point.
const Node* scalar_dequantiser(const Tracer& tracer, TensorId id);

/// A model in QDQ form quantises all its keys and values at each step, after it has joined the new
/// ones to the past. This quantises the new ones before the Concat instead, which comes to the same
/// once a cache keeps them. The Concat's past input is left as it is, so the graph is valid only
/// when cache_attention has replaced the Concat.
void quantise_before_caching(Graph& graph);

}  // namespace vnpu::compiler
