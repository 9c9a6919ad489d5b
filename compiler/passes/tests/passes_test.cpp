#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"
#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/frontend/onnx/tests/test_model.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "spec/support/files.hpp"

namespace vnpu::compiler::testing {
namespace {

struct QuantisedModel : TestModel {
  Names grid(float scale, float zero) {
    return {constant({}, {scale}), constant({}, {zero}, DataType::u8)};
  }

  std::string round_trip(const std::string& x, const Names& grid) {
    return node("DequantizeLinear",
                {node("QuantizeLinear", {x, grid[0], grid[1]}), grid[0], grid[1]});
  }

  /// Of an input with scale 0.5 and two channels; weights have scales 0.25 and 0.125.
  std::string convolution(const std::string& x) {
    const auto per_channel = [&](const std::string& values, const std::vector<float>& scales) {
      return node("DequantizeLinear", {values, constant({2}, scales)}, {{"axis", {0}}});
    };
    const std::string weights =
        per_channel(constant({2, 2, 1, 1}, {1, 2, -3, 4}, DataType::i8), {0.25, 0.125});
    return node("Conv",
                {x, weights, per_channel(constant({2}, {8, -16}, DataType::i32), {0.125, 0.0625})});
  }
};

std::vector<float> results_of(const Graph& graph, const std::vector<float>& input) {
  const Tensor& output = graph.tensors[graph.outputs[0]];
  const Bytes bytes = *constant_from_reals(DataType::f32, {}, input).data;
  return reals_of(make_constant(output.type, output.shape, run_reference(graph, {bytes})[0]));
}

std::size_t term_count(const Graph& graph) {
  std::size_t count = 0;
  for (const Node& node : graph.nodes) {
    const auto* map = std::get_if<Map>(&node.operation);
    count += map != nullptr ? map->expression.terms.size() : 0;
  }
  return count;
}

}  // namespace

TEST_CASE("a quantised convolution with its bias and Relu is one integer product") {
  QuantisedModel model;
  const std::string x = model.round_trip(model.input({1, 2, 1, 1}), model.grid(0.5, 10));
  model.round_trip(model.node("Relu", {model.convolution(x)}), model.grid(0.25, 3));
  const Graph graph = model.import();
  REQUIRE(outline(graph) == "map:u8 convolution:u8 map:f32");
  const ProductStage& stage = *stage_of(graph.nodes[1].operation);
  CHECK(stage.integer_bias == std::vector{8, -16});
  CHECK(stage.scale == std::vector{0.5F, 0.25F});
  CHECK(stage.lowest == 3);
  CHECK(graph.narrowings.empty());
  // 0.25 x (2 + 2 x 1) + 1, and 0.125 x (-3 x 2 + 4 x 1) - 1 which Relu removes.
  CHECK(results_of(graph, {2, 1}) == std::vector<float>{2, 0});
}

TEST_CASE("copies and max pooling stay in 8 bits, and requantise only if they must") {
  QuantisedModel model;
  const auto grid = model.grid(0.5, 10);
  std::string x = model.round_trip(model.input({1, 2, 2, 2}), grid);
  x = model.round_trip(model.node("Transpose", {x}, {{"perm", {0, 2, 1, 3}}}), model.grid(0.5, 10));
  x = model.round_trip(model.node("MaxPool", {x}, {{"kernel_shape", {1, 2}}}), grid);
  const std::string other = model.round_trip(model.node("Sigmoid", {x}), model.grid(1.0F / 256, 0));
  model.round_trip(model.node("Concat", {x, other}, {{"axis", {1}}}), grid);
  const Graph graph = model.import();
  CHECK(outline(graph) == "map:u8 transpose:u8 pool:u8 map:u8 concat:u8 map:f32");
  CHECK_THAT(to_text(graph), ContainsSubstring("lookup"));
  CHECK(results_of(graph, {1, 2, -3, -4, 0, 0, 9, 8}) ==
        std::vector<float>{2, 0, -3, 9, 1, 0.5, 0, 1});
}

TEST_CASE("batch norm folds into the weights, even with a gain of 0") {
  TestModel model;
  const std::string x = model.node(
      "Conv",
      {model.input({1, 1, 1, 1}), model.constant({2, 1, 1, 1}, {3}), model.constant({2}, {1})});
  model.node("Relu", {model.node("BatchNormalization",
                                 {x, model.constant({2}, {0, 4}), model.constant({2}, {5, 6}),
                                  model.constant({2}, {2}), model.constant({2}, {4})})});
  const Graph graph = model.import({.precision = Precision::fp32});
  CHECK(outline(graph) == "convolution:f32");
  CHECK(results_of(graph, {2})[0] == 5);
  CHECK(results_of(graph, {2})[1] == Approx((4.0 * (7 - 2) / 2) + 6));
  CHECK(outline(model.import()) == "map:f16 convolution:f32");

  ImportOptions unfused{.precision = Precision::fp32};
  unfused.optimisations.disable(Optimisation::fuse_activations);
  CHECK(outline(model.import(unfused)) == "convolution:f32 map:f32");
}

TEST_CASE("a weight beyond fp16 saturates and is reported") {
  TestModel model;
  model.node("MatMul", {model.input({1, 1}), model.constant({1, 2}, {1e6, -2})});
  const Graph graph = model.import();
  CHECK(results_of(graph, {1}) == std::vector<float>{65504, -2});
  CHECK_THAT(graph.narrowings.at(0), ContainsSubstring("'c1'") && ContainsSubstring("saturate"));
  CHECK(graph.range_loss == graph.narrowings[0]);
}

TEST_CASE("a constant that stands for an infinity saturates without a warning") {
  TestModel model;
  model.node("MatMul", {model.input({1, 1}), model.constant({1, 2}, {-1e9, -2})});
  const Graph graph = model.import();
  CHECK_THAT(graph.narrowings.at(0), ContainsSubstring("saturate"));
  CHECK(graph.range_loss.empty());
}

TEST_CASE("a long chain becomes Maps of bounded size") {
  TestModel model;
  std::string x = model.input({3});
  for (int step = 0; step < 190; ++step) {
    x = model.node("Add", {x, model.constant({}, {1})});
  }
  const Graph graph = model.import({.precision = Precision::fp32});
  CHECK(graph.nodes.size() == 10);  // an input, and 19 constants and sums
  CHECK(results_of(graph, {0, 1, 2}) == std::vector<float>{190, 191, 192});
}

TEST_CASE("the graph is the same without its external data") {
  QuantisedModel model;
  const auto grid = model.grid(0.5, 10);
  const std::string x = model.round_trip(model.input({1, 2, 4, 4}), grid);
  std::string y = model.round_trip(model.convolution(x), model.grid(0.5, 10));
  y = model.round_trip(model.node("Add", {x, y}), grid);
  y = model.round_trip(model.node("MaxPool", {y}, {{"kernel_shape", {2, 2}}}), model.grid(0.25, 0));
  y = model.node("Pow", {model.node("Clip", {y, model.constant({}, {0}), model.constant({}, {6})}),
                         model.constant({}, {2})});
  model.node("Conv", {y, model.constant({3, 2, 1, 1}, {1})});

  const vnpu::testing::TemporaryDirectory directory;
  const std::string weights = model.make_external("weights");
  const Graph absent = model.import({.allow_absent_data = true}, directory.path("model.onnx"));
  write_file(directory.path("weights"), weights);
  const Graph present = model.import({}, directory.path("model.onnx"));
  CHECK(absent.absent_files.size() == 1);
  CHECK(outline(absent) == outline(present));
  CHECK(term_count(absent) == term_count(present));
  CHECK_FALSE(absent.tensors[absent.nodes.back().inputs[1]].data);
}

}  // namespace vnpu::compiler::testing
