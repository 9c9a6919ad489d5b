#pragma once

#include <vector>

#include "compiler/frontend/decoder/decoder.hpp"

// Separates what a decoder computes from the encoder's results alone, so that it is computed once.

namespace vnpu::compiler {

/// The type in which a cache holds keys or values of type `own`.
DataType cache_type(DataType own, Precision precision);

/// For each tensor, whether it follows from `sources` and constants, and not from constants alone.
std::vector<bool> follows_only(const Graph& graph, const std::vector<TensorId>& sources);

struct CrossCache {
  /// From the encoder's states to the cache. It is not yet optimised.
  Graph graph;
  /// How many of the step's last inputs are resident: any mask, and then the cache.
  std::int64_t resident_inputs = 0;
};

/// Makes a graph of translate_step read the cache in place of the encoder's states and past inputs.
/// Keys and values are stored head by head, as attention reads them. Throws InputError.
CrossCache extract_cross_cache(Graph& step, const EncoderSide& side, Precision precision);

}  // namespace vnpu::compiler
