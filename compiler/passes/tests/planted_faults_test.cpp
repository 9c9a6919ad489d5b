// Plants a fault in each pass, through the pass table, for check_passes to find, and one in a
// run for check_outputs.

#include <algorithm>
#include <random>

#include "cmake/testing/catch.hpp"
#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/frontend/onnx/tests/test_model.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/passes/validation/pass_check.hpp"

namespace vnpu::compiler::testing {
namespace {

std::vector<float> seeded_values(std::size_t count, float size) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  std::ranges::generate(values,
                        [&] { return size * ((static_cast<float>(random() % 2001) / 1000) - 1); });
  return values;
}

/// Two convolutions with a residual connection, a normalisation, a softmax and a product.
Graph imported_network(bool is_quantised) {
  TestModel model;
  const auto weights = [&](const Shape& shape) {
    return model.constant(shape, seeded_values(element_count(shape), 0.3));
  };
  const auto rounded = [&](const std::string& x) {
    if (!is_quantised) {
      return x;
    }
    const std::string scale = model.constant({}, {0.03});
    const std::string zero = model.constant({}, {128}, DataType::u8);
    return model.node("DequantizeLinear",
                      {model.node("QuantizeLinear", {x, scale, zero}), scale, zero});
  };
  const auto convolved = [&](const std::string& x) {
    return model.node("Conv", {x, rounded(weights({8, 8, 3, 3})), weights({8})},
                      {{"pads", {1, 1, 1, 1}}});
  };
  const std::string x = rounded(model.input({1, 8, 12, 12}));
  std::string y = rounded(convolved(rounded(model.node("Relu", {convolved(x)}))));
  y = rounded(model.node("Tanh", {rounded(model.node("Add", {x, y}))}));
  y = model.node("Softmax", {model.node("LayerNormalization", {y, weights({12})})});
  model.node("MatMul", {y, weights({12, 5})});
  Graph imported;
  const auto keep = [&](std::string_view stage, const Graph& graph) {
    imported = stage == "import" ? graph : imported;
  };
  REQUIRE_FALSE(model.import({.after_stage = keep}).nodes.empty());
  return imported;
}

void misplace_window(Graph& graph) {
  const auto node = std::ranges::find_if(
      graph.nodes, [](const Node& each) { return is_product(each.operation); });
  std::get<Convolution>(node->operation).window[0].pad_before = 0;
}

/// By a thousandth, which is less than fp16's own error.
void enlarge_last_weights(Graph& graph) {
  Tensor& weights = graph.tensors[graph.nodes.back().inputs[1]];
  std::vector<float> values = reals_of(weights);
  std::ranges::for_each(values, [](float& value) { value *= 1.001F; });
  weights.data = constant_from_reals(weights.type, weights.shape, values).data;
}

void change_softmax_axis(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (auto* softmax = std::get_if<Softmax>(&node.operation)) {
      --softmax->axis;
    }
  }
}

}  // namespace

TEST_CASE("a fault that is planted in any pass is found, and that pass is named") {
  const Graph imported = imported_network(GENERATE(false, true));
  const std::vector<Bytes> inputs{
      *constant_from_reals(DataType::f32, {}, seeded_values(std::size_t{8} * 12 * 12, 2)).data};
  const std::vector<Pass> sound = pass_table({.stays_f32 = true});
  REQUIRE_FALSE(check_passes(imported, sound, inputs).fault);

  const auto plant = GENERATE(&misplace_window, &enlarge_last_weights, &change_softmax_axis);
  for (std::size_t index = 0; index < sound.size(); ++index) {
    std::vector<Pass> passes = sound;
    passes[index].run = [&](Graph& graph) {
      sound[index].run(graph);
      remove_unused(graph);
      plant(graph);
    };
    CHECK(check_passes(imported, passes, inputs).fault.value_or(PassFault{}).pass ==
          sound[index].name);
  }
}

TEST_CASE("a wrong rounding between a softmax and a product is still a mismatch") {
  TestModel model;
  const std::string scale = model.constant({}, {1.0F / 256});
  const std::string zero = model.constant({}, {0}, DataType::u8);
  const std::string steps =
      model.node("QuantizeLinear", {model.node("Softmax", {model.input({256, 12})}), scale, zero});
  model.node("MatMul", {model.node("DequantizeLinear", {steps, scale, zero}),
                        model.constant({12, 12}, seeded_values(144, 1))});
  const Graph graph = model.import();
  const std::vector<Bytes> inputs{
      *constant_from_reals(DataType::f32, {}, seeded_values(std::size_t{256} * 12, 2)).data};

  Graph truncating = graph;
  std::vector<Term>& terms = std::get<Softmax>(truncating.nodes[0].operation).after.terms;
  std::ranges::find(terms, Function::round, &Term::function)->function = Function::floor;
  CHECK_FALSE(check_outputs(graph, inputs, run_reference(truncating, inputs))[0].matches);

  const auto lose_one_row = [&](const Node& node, Bytes& bytes) {
    std::fill_n(bytes.begin(), &node == graph.nodes.data() ? 12 * size_of(DataType::f16) : 0, 0);
  };
  CHECK_FALSE(check_outputs(graph, inputs, run_reference(graph, inputs, lose_one_row))[0].matches);
}

}  // namespace vnpu::compiler::testing
