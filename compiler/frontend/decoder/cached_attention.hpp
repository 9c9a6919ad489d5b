#pragma once

#include <vector>

#include "compiler/ir/graph/graph.hpp"

// Rewrites a decoder's attentions to use a KV cache that is updated in place.

namespace vnpu::compiler {

struct CacheSetting {
  Precision precision = Precision::fp16;
  TensorId position = 0;           // the scalar input that gives the job's length
  std::vector<TensorId> resident;  // attention to these inputs is left as it is
  const Graph& shorter;            // the same model with a shorter past
};

/// Makes each attention append its new keys and values to caches, and read from those caches. A
/// cache's capacity is the attention's current number of keys. Returns the caches. Throws
/// InputError for an attention that cannot be rewritten.
std::vector<TensorId> cache_attention(Graph& graph, const CacheSetting& setting);

}  // namespace vnpu::compiler
