// A breadth-first list scheduler. Of the nodes that are ready it takes one that frees as much as it
// allocates, and otherwise the first in a depth-first order.

#include "compiler/passes/order/order.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Keeps wide graphs near-linear.
constexpr int kReadyNodesExamined = 32;
/// An order with the same peak replaces the model's own only if it lowers the mean by this factor.
constexpr double kWorthwhileMean = 0.75;

/// The dependencies between nodes, which are named by their positions in the given order.
struct NodeLinks {
  std::vector<std::vector<int>> producers;  // without repeats
  std::vector<std::vector<int>> consumers;
  std::vector<std::int64_t> bytes;  // of the result; 0 for an output, which lives in DDR

  explicit NodeLinks(const Graph& graph)
      : producers(graph.nodes.size()), consumers(graph.nodes.size()) {
    std::vector<int> producer_of(graph.tensors.size(), -1);
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      for (const TensorId input : graph.nodes[node].inputs) {
        const int producer = producer_of[input];
        if (producer >= 0 && (consumers[producer].empty() || consumers[producer].back() != node)) {
          producers[node].push_back(producer);
          consumers[producer].push_back(node);
        }
      }
      producer_of[graph.nodes[node].output] = node;
      bytes.push_back(byte_count(graph.tensors[graph.nodes[node].output]));
    }
    for (const TensorId output : graph.outputs) {
      if (producer_of[output] >= 0) {
        bytes[producer_of[output]] = 0;
      }
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(bytes.size()); }
};

/// Follows the working set as nodes run.
class WorkingSet {
 public:
  explicit WorkingSet(const NodeLinks& links) : links_(links) {
    for (const std::vector<int>& consumers : links.consumers) {
      readers_left_.push_back(consumers.size());
    }
  }

  [[nodiscard]] std::int64_t peak() const { return peak_; }
  /// The live bytes after each node so far, added up.
  [[nodiscard]] double total() const { return total_; }

  [[nodiscard]] std::int64_t growth(int node) const {
    std::int64_t bytes = links_.bytes[node];
    for (const int producer : links_.producers[node]) {
      bytes -= readers_left_[producer] == 1 ? links_.bytes[producer] : 0;
    }
    return bytes;
  }

  void run(int node) {
    peak_ = std::max(peak_, live_ + links_.bytes[node]);
    live_ += growth(node);
    total_ += static_cast<double>(live_);
    for (const int producer : links_.producers[node]) {
      --readers_left_[producer];
    }
  }

 private:
  const NodeLinks& links_;
  std::vector<std::size_t> readers_left_;
  std::int64_t live_ = 0;
  std::int64_t peak_ = 0;
  double total_ = 0;
};

/// Each node's producers in the order to visit them: the heaviest branch first, since what it
/// needs beyond its result is free again for the others; then the deepest; then the farthest.
std::vector<std::vector<int>> sorted_branches(const NodeLinks& links) {
  std::vector<std::vector<int>> branches = links.producers;
  std::vector<std::int64_t> weight(links.size());
  std::vector<int> depth(links.size());
  for (int node = 0; node < links.size(); ++node) {
    std::ranges::sort(branches[node], std::greater{}, [&](int branch) {
      return std::tuple(weight[branch] - links.bytes[branch], depth[branch], node - branch);
    });
    std::int64_t held = 0;
    for (const int branch : branches[node]) {
      weight[node] = std::max(weight[node], held + weight[branch]);
      depth[node] = std::max(depth[node], depth[branch] + 1);
      held += links.bytes[branch];
    }
    weight[node] = std::max(weight[node], held + links.bytes[node]);
  }
  return branches;
}

std::vector<int> depth_first_ranks(const NodeLinks& links) {
  const std::vector<std::vector<int>> branches = sorted_branches(links);
  std::vector<int> ranks(links.size(), -1);
  int next_rank = 0;
  for (int root = 0; root < links.size(); ++root) {
    std::vector<std::pair<int, std::size_t>> path;  // a node, and its next branch
    if (links.consumers[root].empty()) {
      path.emplace_back(root, 0);
    }
    while (!path.empty()) {
      const auto [node, next] = path.back();
      if (next == branches[node].size()) {
        ranks[node] = next_rank++;
        path.pop_back();
        continue;
      }
      ++path.back().second;
      if (ranks[branches[node][next]] < 0) {
        path.emplace_back(branches[node][next], 0);
      }
    }
  }
  return ranks;
}

/// Returns the order, and the working set that has followed it.
std::pair<std::vector<int>, WorkingSet> list_schedule(const NodeLinks& links) {
  const std::vector<int> ranks = depth_first_ranks(links);
  std::set<std::pair<int, int>> ready;  // rank and node
  std::vector<std::size_t> waiting_for(links.size());
  for (int node = 0; node < links.size(); ++node) {
    waiting_for[node] = links.producers[node].size();
    if (waiting_for[node] == 0) {
      ready.emplace(ranks[node], node);
    }
  }
  WorkingSet working_set(links);
  std::vector<int> order;
  while (!ready.empty()) {
    const auto end = std::ranges::next(ready.begin(), kReadyNodesExamined, ready.end());
    const auto freeing = std::find_if(ready.begin(), end, [&](const auto& entry) {
      return working_set.growth(entry.second) <= 0;
    });
    const int node = ready.extract(freeing == end ? ready.begin() : freeing).value().second;
    working_set.run(node);
    order.push_back(node);
    for (const int consumer : links.consumers[node]) {
      if (--waiting_for[consumer] == 0) {
        ready.emplace(ranks[consumer], consumer);
      }
    }
  }
  return {order, working_set};
}

WorkingSet in_given_order(const NodeLinks& links) {
  WorkingSet working_set(links);
  for (int node = 0; node < links.size(); ++node) {
    working_set.run(node);
  }
  return working_set;
}

}  // namespace

std::int64_t minimise_working_set(Graph& graph) {
  const NodeLinks links(graph);
  const auto [order, sorted] = list_schedule(links);
  const WorkingSet given = in_given_order(links);
  const std::int64_t saved = given.peak() - sorted.peak();
  // A quantiser sorts nodes breadth first, which starts side branches long before they are needed.
  if (saved < 0 || (saved == 0 && sorted.total() >= kWorthwhileMean * given.total())) {
    return 0;
  }
  std::vector<Node> nodes;
  nodes.reserve(order.size());
  for (const int node : order) {
    nodes.push_back(std::move(graph.nodes[node]));
  }
  graph.nodes = std::move(nodes);
  return saved;
}

}  // namespace vnpu::compiler
