// Cuts the sequence of nodes into groups by dynamic programming, on rough prices in core cycles.

#include <algorithm>
#include <limits>
#include <set>

#include "compiler/bands/bands.hpp"
#include "compiler/bands/rows.hpp"
#include "compiler/graph/shape.hpp"
#include "compiler/schedule/cost.hpp"

namespace vnpu::compiler {
namespace {

constexpr int kMostNodesInGroup = 20;
/// Bands are unrolled, so their number bounds the growth of the program.
constexpr int kBandCounts[] = {2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};
/// The rest of VTCM stages operands, or is lost between buffers.
constexpr double kTensorShare = 0.85;
/// Of that, a group must leave this much for the tensors around it, or for staging them.
constexpr double kBoundaryShare = 0.2;
/// What a kernel loses in handing its result to the next.
constexpr double kHandOverCycles = 60;

struct LayerPrice {
  double fixed_cycles = 0;  // however few rows it computes
  double row_cycles = 0;    // for all its rows
  double constant_bytes = 0;
  bool on_matrix_unit = false;
};

struct GroupPrice {
  double cycles = std::numeric_limits<double>::infinity();
  double moved_bytes = 0;
};

std::vector<LayerPrice> price_layers(const Graph& graph, const LoweredGraph& lowered,
                                     const Target& target) {
  std::map<std::string, LayerPrice> by_name;
  for (const Kernel& kernel : lowered.kernels) {
    LayerPrice& price = by_name[lowered.layers[kernel.layer].name];
    const double fixed_cycles = command_overhead_cycles(kernel, target);
    price.fixed_cycles += fixed_cycles + kHandOverCycles;
    price.row_cycles += std::max(resident_cycles(kernel, target) - fixed_cycles, 0.0);
    price.on_matrix_unit = std::holds_alternative<MatrixWork>(kernel.work);
    for (const Access& input : kernel.inputs) {
      const Buffer& buffer = lowered.buffers[input.buffer];
      price.constant_bytes +=
          buffer.kind == BufferKind::constant ? static_cast<double>(buffer.bytes) : 0;
    }
  }
  std::vector<LayerPrice> prices;
  prices.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    prices.push_back(by_name[node.name]);
  }
  return prices;
}

class BandPlanner {
 public:
  BandPlanner(const Graph& graph, const LoweredGraph& lowered, const Target& target,
              const Optimisations& optimisations)
      : graph_(graph),
        optimisations_(optimisations),
        prices_(price_layers(graph, lowered, target)),
        capacity_bytes_(kTensorShare * static_cast<double>(target.vtcm.usable_bytes)),
        bytes_per_cycle_(streamed_bytes_per_cycle(target)),
        producer_(graph.tensors.size(), -1),
        last_reader_(graph.tensors.size(), -1),
        live_bytes_(graph.nodes.size() + 1) {
    const int nodes = static_cast<int>(graph.nodes.size());
    for (int index = 0; index < nodes; ++index) {
      producer_[graph.nodes[index].output] = index;
      for (const TensorId id : graph.nodes[index].inputs) {
        last_reader_[id] = index;
      }
    }
    for (const TensorId id : graph.outputs) {
      producer_[id] = -1;  // it lives in DDR whatever the plan
      last_reader_[id] = nodes;
    }
    for (TensorId id = 0; id < std::ssize(graph.tensors); ++id) {
      for (int index = producer_[id] + 1; index > 0 && index <= last_reader_[id]; ++index) {
        live_bytes_[index] += bytes_of(id);
      }
    }
  }

  [[nodiscard]] std::vector<BandGroup> plan() const {
    // By the number of nodes done: the least cycles, and the last group on the way to them.
    std::vector<double> cycles{0};
    std::vector<BandGroup> last{{}};
    std::vector<double> unbanded_bytes{0};
    for (int end = 1; end <= std::ssize(graph_.nodes); ++end) {
      const GroupPrice alone = price({.first_node = end - 1});
      cycles.push_back(cycles.back() + alone.cycles);
      last.push_back({.first_node = end - 1});
      unbanded_bytes.push_back(unbanded_bytes.back() + alone.moved_bytes);
      for (BandGroup group : candidates_ending_at(end)) {
        const GroupPrice together = price(group);
        group.saves_spills =
            together.moved_bytes < unbanded_bytes[end] - unbanded_bytes[group.first_node];
        const bool allowed =
            group.saves_spills ? optimisations_.has(Optimisation::depth_first) : group.overlapped;
        if (allowed && cycles[group.first_node] + together.cycles < cycles[end]) {
          cycles[end] = cycles[group.first_node] + together.cycles;
          last[end] = group;
        }
      }
    }
    std::vector<BandGroup> groups;
    for (int end = static_cast<int>(graph_.nodes.size()); end > 0; end = last[end].first_node) {
      if (last[end].bands > 1) {
        groups.push_back(last[end]);
      }
    }
    std::ranges::reverse(groups);
    return groups;
  }

 private:
  [[nodiscard]] double bytes_of(TensorId id) const {
    return static_cast<double>(byte_count(graph_.tensors[id]));
  }
  [[nodiscard]] std::span<const Node> nodes_of(const BandGroup& group) const {
    return std::span(graph_.nodes).subspan(group.first_node, group.nodes);
  }

  [[nodiscard]] std::vector<BandGroup> candidates_ending_at(int end) const {
    std::vector<BandGroup> groups;
    const std::int64_t rows = row_count(graph_.tensors[graph_.nodes[end - 1].output]);
    for (int first = end - 1; first >= std::max(end - kMostNodesInGroup, 0); --first) {
      const Node& node = graph_.nodes[first];
      if (!works_by_rows(graph_, node) || (first < end - 1 && last_reader_[node.output] >= end)) {
        break;
      }
      for (const int bands : kBandCounts) {
        BandGroup group{first, end - first, bands};
        if (bands > rows || group.nodes == 1) {
          break;
        }
        groups.push_back(group);
        if (optimisations_.has(Optimisation::fuse_layers) &&
            pipeline_stages(nodes_of(group)).back() > 0) {
          group.overlapped = true;
          groups.push_back(group);
        }
      }
    }
    return groups;
  }

  /// `shares` are the parts of each node's output that one band holds.
  [[nodiscard]] double inner_bytes(const BandGroup& group,
                                   const std::vector<double>& shares) const {
    const std::span<const Node> nodes = nodes_of(group);
    const std::vector<int> stages =
        group.overlapped ? pipeline_stages(nodes) : std::vector<int>(nodes.size());
    double waiting = 0;  // bands that a later stage has yet to take
    std::vector<double> live(nodes.size());
    for (int i = 0; i + 1 < group.nodes; ++i) {
      const int reader = last_reader_[nodes[i].output] - group.first_node;
      const double bytes = bytes_of(nodes[i].output) * shares[i];
      waiting += bytes * (stages[reader] - stages[i]);
      for (int during = i; during <= reader; ++during) {
        live[during] += bytes;
      }
    }
    return waiting + std::ranges::max(live);
  }

  /// The traffic of the tensors around the group that do not fit in `room`.
  [[nodiscard]] double boundary_traffic(const BandGroup& group, double room) const {
    std::set<TensorId> around;
    for (const Node& node : nodes_of(group)) {
      around.insert(node.inputs.begin(), node.inputs.end());
    }
    std::erase_if(around, [&](TensorId id) {
      return producer_[id] < 0 || producer_[id] >= group.first_node;
    });
    double passing = live_bytes_[group.first_node];  // live, but of no use to the group
    std::vector<double> sizes;
    for (const TensorId id : around) {
      sizes.push_back(bytes_of(id));
      passing -= sizes.back();
    }
    if (const TensorId output = nodes_of(group).back().output; producer_[output] >= 0) {
      sizes.push_back(bytes_of(output));
    }
    std::ranges::sort(sizes);
    double moved = 0;
    double largest = 0;
    for (const double bytes : sizes) {
      (bytes <= room ? largest : moved) += bytes;
      room -= bytes <= room ? bytes : 0;
    }
    return moved + (passing > room ? std::min(passing, largest) : 0);
  }

  [[nodiscard]] GroupPrice price(const BandGroup& group) const {
    const std::span<const Node> nodes = nodes_of(group);
    std::vector<double> shares(nodes.size(), 1);
    if (group.bands > 1) {
      const std::int64_t rows = row_count(graph_.tensors[nodes.back().output]);
      const Rows middle = band_of(rows, group.bands / 2, group.bands);
      const std::map<TensorId, Rows> needed = rows_needed(graph_, nodes, middle);
      std::ranges::transform(nodes, shares.begin(), [&](const Node& node) {
        return std::max(static_cast<double>(needed.at(node.output).count()) /
                            static_cast<double>(row_count(graph_.tensors[node.output])),
                        1.0 / group.bands);
      });
    }
    double matrix = 0;
    double vector = 0;
    double constant_bytes = 0;
    for (int i = 0; i < group.nodes; ++i) {
      const LayerPrice& layer = prices_[group.first_node + i];
      (layer.on_matrix_unit ? matrix : vector) +=
          group.bands * (layer.fixed_cycles + layer.row_cycles * shares[i]);
      constant_bytes += group.bands > 1 ? layer.constant_bytes : 0;
    }
    const double room = capacity_bytes_ - constant_bytes - inner_bytes(group, shares);
    if (group.bands > 1 && room < kBoundaryShare * capacity_bytes_) {
      return {};
    }
    const double moved_bytes = boundary_traffic(group, room);
    const double hidden =
        group.overlapped ? std::min(matrix, vector) * (group.bands - 1) / group.bands : 0;
    // A group holds its constants from start to end, so they cannot be fetched far ahead.
    return {matrix + vector - hidden + (moved_bytes + constant_bytes) / bytes_per_cycle_,
            moved_bytes};
  }

  const Graph& graph_;
  const Optimisations& optimisations_;
  std::vector<LayerPrice> prices_;  // by node
  double capacity_bytes_;
  double bytes_per_cycle_;
  std::vector<int> producer_;  // by tensor; -1 for one that is never resident
  std::vector<int> last_reader_;
  std::vector<double> live_bytes_;  // before each node
};

}  // namespace

std::vector<BandGroup> plan_bands(const Graph& graph, const LoweredGraph& lowered,
                                  const Target& target, const Optimisations& optimisations) {
  return BandPlanner(graph, lowered, target, optimisations).plan();
}

}  // namespace vnpu::compiler
