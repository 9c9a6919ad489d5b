#include "compiler/bands/layer_prices.hpp"

#include <algorithm>
#include <map>

#include "compiler/schedule/cost.hpp"

namespace vnpu::compiler {
namespace {

/// What a kernel loses in handing its result to the next.
constexpr double kHandOverCycles = 60;

}  // namespace

std::vector<LayerPrice> price_layers(const Graph& graph, const LoweredGraph& lowered,
                                     const PriceList& list) {
  const double bytes_per_cycle = list.streamed_bytes_per_cycle();
  std::map<std::string, LayerPrice> by_name;
  for (const Kernel& kernel : lowered.kernels) {
    if (std::holds_alternative<AttentionWork>(kernel.work)) {
      continue;  // it is never in a group, so it costs every plan the same
    }
    LayerPrice& price = by_name[lowered.layers[kernel.layer].name];
    UnitPrice& unit = std::holds_alternative<MatrixWork>(kernel.work) ? price.matrix : price.vector;
    const double fixed_cycles = command_overhead_cycles(kernel, list);
    const double cycles = resident_cycles(kernel, list);
    unit.fixed_cycles += fixed_cycles + kHandOverCycles;
    unit.row_cycles += std::max(cycles - fixed_cycles, 0.0);
    double streaming_cycles = 0;
    for (int number = 0; number < kernel.access_count(); ++number) {
      const Access& access = kernel.access(number);
      const Buffer& buffer = lowered.buffers[access.buffer];
      if (buffer.kind == BufferKind::constant) {
        price.constant_bytes += static_cast<double>(buffer.bytes);
      } else if (buffer.kind != BufferKind::intermediate) {
        streaming_cycles += static_cast<double>(volume_of(access)) / bytes_per_cycle;
      }
    }
    price.streaming_cycles += streaming_cycles;
    price.exposed_cycles += std::max(streaming_cycles - cycles, 0.0);
  }
  std::vector<LayerPrice> prices;
  prices.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    prices.push_back(by_name[node.name]);
  }
  return prices;
}

}  // namespace vnpu::compiler
