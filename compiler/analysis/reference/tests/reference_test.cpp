#include <cmath>
#include <numeric>
#include <random>

#include "cmake/testing/catch.hpp"
#include "compiler/analysis/reference/first_difference.hpp"
#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

Tensor result_of(const Operation& operation, const std::vector<Tensor>& inputs, DataType type,
                 const Shape& shape) {
  return make_constant(type, shape, evaluate(operation, inputs, {.type = type, .shape = shape}));
}

Tensor random_halves(const Shape& shape, float size, int seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(element_count(shape));
  for (float& value : values) {
    value = size * ((static_cast<float>(random()) * 0x1p-30F) - 1);
  }
  return constant_from_reals(DataType::f16, shape, values);
}

/// Twenty fp16 layers of 64 x 64, each of which keeps its input's size.
Graph deep_network() {
  const Shape shape{64, 64};
  Graph graph;
  graph.inputs = graph.outputs = {add_tensor(graph, {"x", DataType::f16, shape})};
  for (int layer = 0; layer < 20; ++layer) {
    const std::string name = "layer" + std::to_string(layer);
    const TensorId weights =
        add_tensor(graph, random_halves(shape, std::sqrt(3.0F / 64), layer + 2));
    graph.nodes.push_back({name,
                           {name},
                           MatrixProduct{plain_stage(64)},
                           {graph.outputs[0], weights},
                           add_tensor(graph, {name, DataType::f16, shape})});
    graph.outputs = {graph.nodes.back().output};
  }
  return graph;
}

}  // namespace

TEST_CASE("16-bit floats round to nearest even and keep subnormals") {
  const auto bits = [](DataType type, const std::vector<float>& values) {
    return integers_of(constant_from_reals(type, {std::ssize(values)}, values));
  };
  CHECK(bits(DataType::f16,
             {1 + 0x1p-11F, 1 + 0x3p-11F, 65519, 65520, -0x1p-24F, 0x1p-25F, 0x3p-25F, NAN}) ==
        Shape{0x3c00, 0x3c02, 0x7bff, 0x7c00, 0x8001, 0, 2, 0x7e00});
  CHECK(bits(DataType::bf16, {1 + 0x1p-8F, 1 + 0x3p-8F}) == Shape{0x3f80, 0x3f82});
  Shape every_half(0x7c01);
  std::iota(every_half.begin(), every_half.end(), 0);
  CHECK(bits(DataType::f16,
             reals_of(constant_from_integers(DataType::f16, {0x7c01}, every_half))) == every_half);
}

TEST_CASE("integers wrap, and floats saturate on becoming integers") {
  const Tensor reals = constant_from_reals(DataType::f32, {4}, {-1e20, -1.9, 300, NAN});
  CHECK(integers_of(result_of(Map{conversion(DataType::f32, DataType::i8)}, {reals}, DataType::i8,
                              {4})) == Shape{-128, -1, 127, 0});
  const Tensor left = constant_from_integers(DataType::i8, {3}, {-128, -7, 5});
  const Tensor right = constant_from_integers(DataType::i8, {3}, {-1, 2, 0});
  const Map divide{binary_expression(Function::divide, DataType::i8)};
  CHECK(integers_of(result_of(divide, {left, right}, DataType::i8, {3})) == Shape{-128, -3, 0});
}

TEST_CASE("an integer product is exact beyond the 24 bits of f32") {
  constexpr std::int64_t kDepth = 1001;
  const MatrixProduct product{{.weight_zero = {127}, .integer_bias = {2}, .scale = {1}}};
  const Tensor left = constant_from_integers(DataType::u8, {1, kDepth}, Shape(kDepth, 255));
  const Tensor right = constant_from_integers(DataType::i8, {kDepth, 1}, Shape(kDepth, -128));
  CHECK(integers_of(result_of(product, {left, right}, DataType::i32, {1, 1})) ==
        Shape{2 - (kDepth * 255 * 255)});
}

TEST_CASE("a product of 16-bit inputs is exact, at the ends of its ranges too") {
  const DataType type = GENERATE(DataType::u16, DataType::i16);
  const bool is_extreme = GENERATE(false, true);
  // Each extent is odd, and beyond one block of the kernels.
  constexpr std::int64_t kRows = 7;
  constexpr std::int64_t kDepth = 515;
  constexpr std::int64_t kColumns = 291;
  std::minstd_rand random(1);
  const auto values_of = [&](DataType of, std::int64_t count) {
    const auto [lowest, highest] = range_of(of);
    Shape values(count, lowest);
    for (std::int64_t& value : values) {
      value += is_extreme ? 0 : static_cast<std::int64_t>(random()) % (highest - lowest + 1);
    }
    return values;
  };
  const Shape left = values_of(type, kRows * kDepth);
  const Shape right = values_of(DataType::i8, kDepth * kColumns);
  const auto zero = static_cast<std::int32_t>(range_of(type).highest);
  Shape sums(kRows * kColumns);
  for (std::int64_t index = 0; index < std::ssize(sums); ++index) {
    for (std::int64_t k = 0; k < kDepth; ++k) {
      sums[index] += (left[(index / kColumns * kDepth) + k] - zero) *
                     (right[(k * kColumns) + (index % kColumns)] - 127);
    }
  }
  const MatrixProduct product{
      stage_by_column({.input_zero = zero, .weight_zero = 127}, type, kColumns)};
  const std::vector inputs{constant_from_integers(type, {kRows, kDepth}, left),
                           constant_from_integers(DataType::i8, {kDepth, kColumns}, right)};
  // An i32 keeps the low bits of each sum, and an f32 the high ones.
  CHECK(*result_of(product, inputs, DataType::i32, {kRows, kColumns}).data ==
        *constant_from_integers(DataType::i32, {}, sums).data);
  CHECK(reals_of(result_of(product, inputs, DataType::f32, {kRows, kColumns})) ==
        std::vector<float>(sums.begin(), sums.end()));
}

TEST_CASE("a mean counts only the padding that it is told to") {
  const Tensor x = constant_from_reals(DataType::f32, {1, 1, 4}, {3, 6, 9, 12});
  Pool pool{{{.size = 3, .stride = 2, .pad_before = 1}}, {{0, 0}}, {Reducer::mean}};
  CHECK(reals_of(result_of(pool, {x}, DataType::f32, {1, 1, 3})) == std::vector<float>{4.5, 9, 12});
  pool.counted_padding = {{1, 1}};
  CHECK(reals_of(result_of(pool, {x}, DataType::f32, {1, 1, 3})) == std::vector<float>{3, 9, 6});
}

TEST_CASE("a slice runs backwards and pads") {
  const Tensor x = constant_from_integers(DataType::u8, {5}, {1, 2, 3, 4, 5});
  CHECK(integers_of(result_of(Slice{{6}, {-2}, 9}, {x}, DataType::u8, {5})) ==
        Shape{9, 5, 3, 1, 9});
}

TEST_CASE("an exact output must be equal") {
  Graph graph;
  graph.inputs = {add_tensor(graph, {"x", DataType::f32, {2, 2}})};
  graph.outputs = {add_tensor(graph, {"y", DataType::f32, {2, 2}})};
  graph.nodes = {{"add", {}, Map{binary_expression(Function::add, DataType::f32)}, {0, 0}, 1}};
  const auto bytes = [](const std::vector<float>& values) {
    return *constant_from_reals(DataType::f32, {}, values).data;
  };
  const std::vector<Bytes> inputs{bytes({1, NAN, 0.5, 4})};
  CHECK(check_outputs(graph, inputs, {bytes({2, NAN, 1, 8})})[0].matches);
  CHECK(describe(check_outputs(graph, inputs, {bytes({2, NAN, 1 + 0x1p-23F, 8})})[0]) ==
        "'y' differs in 1 of 4 elements, first at [1, 0]: expected 1, actual 1.00000012 (must be "
        "equal)");
}

TEST_CASE("in a deep fp16 network, other rounding passes and one wrong tile is found") {
  const Graph graph = deep_network();
  const std::vector<Bytes> inputs{*random_halves({64, 64}, 1, 1).data};
  const bool has_wrong_tile = GENERATE(false, true);
  const auto imperfect_npu = [&](const Node& node, Bytes& result) {
    for (std::size_t index = 0; index < result.size(); index += 2 * 37) {
      result[index] ^= 1;
    }
    if (has_wrong_tile && node.name == "layer7") {
      std::fill_n(&result[2 * ((5 * 64) + 8)], 2 * 8, 0);
    }
  };
  const std::vector<Bytes> results = run_reference(with_every_result(graph), inputs, imperfect_npu);
  CHECK(check_outputs(graph, inputs, {results.back()})[0].matches == !has_wrong_tile);
  const std::optional<LayerDifference> difference = find_first_difference(graph, inputs, results);
  REQUIRE(difference.has_value() == has_wrong_tile);
  if (difference) {
    CHECK(difference->layer == "layer7");
    CHECK(difference->comparison.position == Shape{5, 8});
    CHECK(difference->comparison.actual == 0);
  }
}

}  // namespace vnpu::compiler
