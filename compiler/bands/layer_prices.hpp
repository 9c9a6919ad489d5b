#pragma once

#include <vector>

#include "compiler/graph/graph.hpp"
#include "compiler/lowering/kernel.hpp"
#include "compiler/schedule/tile_prices.hpp"

namespace vnpu::compiler {

/// In core cycles.
struct UnitPrice {
  double fixed_cycles = 0;  // however few rows it computes
  double row_cycles = 0;    // for all its rows
};

/// Of a node whose intermediate operands and constants are in VTCM.
struct LayerPrice {
  UnitPrice matrix;
  UnitPrice vector;
  double streaming_cycles = 0;  // of the model's inputs and outputs
  double exposed_cycles = 0;    // the part of those that its own arithmetic does not hide
  double constant_bytes = 0;
};

/// By node. `lowered` is the graph as it is.
std::vector<LayerPrice> price_layers(const Graph& graph, const LoweredGraph& lowered,
                                     const PriceList& list);

}  // namespace vnpu::compiler
