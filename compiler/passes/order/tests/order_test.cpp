#include "compiler/passes/order/order.hpp"

#include <algorithm>
#include <random>

#include "cmake/testing/catch.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"

namespace vnpu::compiler {
namespace {

/// Only sizes and dependencies matter here, so every node is a Concat.
TensorId add_node(Graph& graph, std::vector<TensorId> inputs, std::int64_t bytes) {
  const std::string name = "n" + std::to_string(graph.nodes.size());
  const TensorId output = add_tensor(graph, {name, DataType::u8, {bytes}});
  graph.nodes.push_back({name, {name}, Concat{}, std::move(inputs), output});
  graph.outputs = {output};
  return output;
}

/// The most bytes that are live at once. The input and the output do not count.
std::int64_t peak_working_set(const Graph& graph) {
  const auto bytes = [&](TensorId id) -> std::int64_t {
    return id == graph.inputs[0] || id == graph.outputs[0] ? 0 : graph.tensors[id].shape[0];
  };
  std::vector<int> uses = count_uses(graph);
  std::int64_t live = 0;
  std::int64_t peak = 0;
  for (const Node& node : graph.nodes) {
    live += bytes(node.output);
    peak = std::max(peak, live);
    for (const TensorId input : node.inputs) {
      live -= --uses[input] == 0 ? bytes(input) : 0;
    }
  }
  return peak;
}

Graph graph_with_input() { return {.tensors = {{"x", DataType::u8, {1}}}, .inputs = {0}}; }

TEST_CASE("branches run one after the other, the heaviest first") {
  Graph graph = graph_with_input();
  const TensorId light = add_node(graph, {0}, 50);
  const TensorId heavy = add_node(graph, {0}, 100);
  const TensorId light_result = add_node(graph, {light}, 10);
  const TensorId heavy_result = add_node(graph, {heavy}, 1);
  add_node(graph, {light_result, heavy_result}, 5);
  CHECK(peak_working_set(graph) == 160);
  CHECK(minimise_working_set(graph) == 59);
  CHECK(peak_working_set(graph) == 101);
}

TEST_CASE("a side branch waits for its use, even if the peak is elsewhere") {
  Graph graph = graph_with_input();
  const TensorId side = add_node(graph, {0}, 100);
  TensorId chain = 0;
  for (int link = 0; link < 20; ++link) {
    chain = add_node(graph, {chain}, 10);
  }
  add_node(graph, {add_node(graph, {chain, side}, 500)}, 1);
  CHECK(minimise_working_set(graph) == 0);
  CHECK(graph.nodes[20].output == side);
}

TEST_CASE("a new order is topological and never worse") {
  std::mt19937 random(1);
  int improved = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Graph graph = graph_with_input();
    for (int node = 0; node < 20; ++node) {
      const auto earlier = [&] { return static_cast<TensorId>(random() % graph.tensors.size()); };
      add_node(graph, {earlier(), earlier()}, 1 + static_cast<int>(random() % 100));
    }
    remove_unused(graph);
    const std::int64_t before = peak_working_set(graph);
    const std::int64_t saved = minimise_working_set(graph);
    REQUIRE(saved >= 0);
    REQUIRE(peak_working_set(graph) == before - saved);
    std::vector<bool> ready(graph.tensors.size());
    ready[graph.inputs[0]] = true;
    for (const Node& node : graph.nodes) {
      REQUIRE((ready[node.inputs[0]] && ready[node.inputs[1]]));
      ready[node.output] = true;
    }
    improved += saved > 0 ? 1 : 0;
  }
  CHECK(improved > 20);
}

TEST_CASE("equal constants merge, and then the nodes that read them") {
  const bool external = GENERATE(false, true);
  Graph graph = graph_with_input();
  std::vector<TensorId> results;
  for (const std::int64_t value : {7, 7, 8}) {
    Tensor constant = constant_from_integers(DataType::u8, {1}, {value});
    constant.is_external = external;
    results.push_back(add_node(graph, {0, add_tensor(graph, constant)}, 2));
  }
  add_node(graph, results, 6);
  CHECK(merge_duplicates(graph) == (external ? 0 : 2));
  const std::vector<TensorId>& joined = graph.nodes.back().inputs;
  CHECK((joined[0] == joined[1]) == !external);
  CHECK(joined[0] != joined[2]);
}

}  // namespace
}  // namespace vnpu::compiler
