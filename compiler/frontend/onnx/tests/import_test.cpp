#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <tuple>

#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"
#include "compiler/frontend/onnx/tests/test_model.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "spec/support/files.hpp"

namespace vnpu::compiler::testing {

using vnpu::testing::source_path;

TEST_CASE("the operator table in the docs is current") {
  const std::string path = source_path("docs/reference/operators.md");
  if (std::getenv("VNPU_UPDATE_DOCS") != nullptr) {
    write_file(path, operator_documentation());
  }
  CHECK(read_text_file(path) == operator_documentation());
}

TEST_CASE("unsupported operators are all listed, by node") {
  TestModel model;
  model.node("Det",
             {model.node("Relu", {model.node("Det", {model.node("Unique", {model.input({4})})})})});
  CHECK_THROWS_WITH(model.import(), ContainsSubstring("Det: nodes 'Det2', 'Det4'") &&
                                        ContainsSubstring("Unique: node 'Unique1'"));
}

TEST_CASE("a refusal gives the file's own nodes, and the cut, as data") {
  TestModel model;
  onnx::FunctionProto& function = *model.proto.add_functions();
  function.set_name("Pair");
  function.add_input("a");
  function.add_output("c");
  for (const auto& [type, input, output] : {std::tuple{"Neg", "a", "b"}, {"Unknown", "b", "c"}}) {
    onnx::NodeProto& node = *function.add_node();
    node.set_op_type(type);
    node.add_input(input);
    node.add_output(output);
  }
  const std::string kept = model.node("Relu", {model.input({4})});
  const std::string pair = model.node("Pair", {kept});
  const std::string shape = model.input({1}, "shape");
  model.graph().mutable_input(1)->mutable_type()->mutable_tensor_type()->set_elem_type(
      onnx::TensorProto::INT64);
  model.node("Add", {pair, model.node("Reshape", {kept, shape})});
  try {
    static_cast<void>(model.import());
    FAIL("it was imported");
  } catch (const UnsupportedModel& error) {
    REQUIRE(error.nodes().size() == 2);
    const RefusedNode& call = error.nodes()[0];
    CHECK(std::tie(call.index, call.name, call.op_type) == std::tuple(1, "Pair2", "Pair"));
    CHECK_THAT(call.reason, ContainsSubstring("'Pair2/Unknown_1'"));
    CHECK_FALSE(call.needs_input_value);
    CHECK(error.nodes()[1].index == 2);
    CHECK(error.nodes()[1].needs_input_value);
    CHECK(error.cut().to == TestModel::Names{kept, "Pair2/b"});
    CHECK(model.import({.cut = error.cut()}).outputs.size() == 2);
  }
}

TEST_CASE("an invalid node is named, with its numbers") {
  TestModel model;
  const std::string x = model.input({1, 3, 8, 8});
  std::string complaint;
  SECTION("weights that do not fit") {
    model.node("Conv", {x, model.constant({4, 2, 3, 3}, {1})});
    complaint = "node 'Conv1' (Conv): weights of shape 4x2x3x3";
  }
  SECTION("a mistyped attribute") {
    model.node("MaxPool", {x}, {{"kernel_shape", {2, 2}}, {"stride", {2, 2}}});
    complaint = "did you mean 'strides'";
  }
  SECTION("a stride of 0") {
    model.node("MaxPool", {x}, {{"kernel_shape", {2, 2}}, {"strides", {0, 1}}});
    complaint = "'strides' has 0";
  }
  SECTION("a cycle") {
    model.node("Add", {x, "Add1_out"});
    complaint = "cycle";
  }
  SECTION("a vast constant") {
    model.node("ConstantOfShape", {model.constant({2}, {1 << 17}, DataType::i64)});
    complaint = "folding may add at most";
  }
  CHECK_THROWS_WITH(model.import(), ContainsSubstring(complaint));
}

TEST_CASE("a symbolic batch is 1 unless it is given, and other symbols must be given") {
  TestModel model;
  model.node("Relu", {model.input({-1, 3})});
  const auto input_shape = [](const Graph& graph) { return graph.tensors[graph.inputs[0]].shape; };
  CHECK(input_shape(model.import()) == Shape{1, 3});
  CHECK(model.import().assumptions.size() == 1);
  CHECK(input_shape(model.import({.dimensions = {{"n", 5}}})) == Shape{5, 3});
  CHECK(input_shape(model.import({.inputs = {{"x", {.shape = {7, 3}}}}})) == Shape{7, 3});
  CHECK_THROWS_WITH(model.import({.shapes = {{"x", {2, 4}}}}), ContainsSubstring("[n, 3]"));

  TestModel sequence;
  sequence.node("Relu", {sequence.input({1, -1})});
  CHECK_THROWS_WITH(sequence.import(), ContainsSubstring("--dim n=N"));
}

TEST_CASE("only an input that decides a shape is bound") {
  TestModel model;
  const std::string x = model.input({2, 6});
  model.node("Reshape", {x, model.input({2}, "shape")});
  model.graph().mutable_input(1)->mutable_type()->mutable_tensor_type()->set_elem_type(
      onnx::TensorProto::INT64);
  CHECK_THROWS_WITH(model.import(), ContainsSubstring("--input shape=FILE"));

  const Graph graph = model.import(
      {.inputs = {{"shape", constant_from_integers(DataType::i64, {2}, {-1, 4})},
                  {"x", constant_from_reals(DataType::f32, {2, 6}, std::vector(12, 0.0F))}}});
  CHECK(graph.bound_inputs == std::vector<std::string>{"shape"});
  CHECK(graph.inputs.size() == 1);
  CHECK(graph.tensors[graph.outputs[0]].shape == Shape{3, 4});
}

TEST_CASE("external data stays inside the model's folder, but may be linked") {
  const vnpu::testing::TemporaryDirectory directory;
  make_directories(directory.path("model"));
  const auto import_from = [&](const std::string& location, std::size_t bytes = 16) {
    TestModel model;
    model.node("Add", {model.input({4}), model.constant({4}, {1, 2, 3, 4})});
    write_file(directory.path("blob"), model.make_external(location).substr(0, bytes));
    return model.import({}, directory.path("model/model.onnx"));
  };
  std::filesystem::create_symlink(directory.path("blob"), directory.path("model/link"));
  const Graph graph = import_from("link");
  CHECK(reals_of(graph.tensors[graph.nodes[0].inputs[1]]) == std::vector<float>{1, 2, 3, 4});
  CHECK_THROWS_WITH(import_from("link", 15), ContainsSubstring("truncated"));
  CHECK_THROWS_WITH(import_from("other"), ContainsSubstring("is missing"));
  for (const std::string& location :
       TestModel::Names{"../blob", "a/../../blob", directory.path("blob")}) {
    CHECK_THROWS_WITH(import_from(location), ContainsSubstring("outside the model's folder"));
  }
}

TEST_CASE("a few bytes of model cannot ask for hours of constant folding") {
  TestModel model;
  const auto ones = [&](const std::vector<float>& shape) {
    return model.node("Expand", {model.constant({1}, {1}),
                                 model.constant({std::ssize(shape)}, shape, DataType::i64)});
  };
  SECTION("in a convolution") {
    model.node("Conv", {ones({1, 1, 1024, 1024}), ones({1, 1, 512, 512})});
  }
  SECTION("in a matrix product") { model.node("MatMul", {ones({8192, 512}), ones({512, 8192})}); }
  SECTION("in a pool") {
    model.node("MaxPool", {ones({1, 1, 100000})}, {{"kernel_shape", {50000}}});
  }
  SECTION("for a shape") {
    model.node("Conv", {ones({1, 1, 1024, 1024}), ones({1, 1, 512, 512})});
    const std::string sum = model.node("ReduceMax", {model.graph().node().rbegin()->output(0)});
    model.node("Range", {sum, sum, sum});
  }
  CHECK_THROWS_WITH(model.import(), ContainsSubstring("steps to fold into a constant"));
}

TEST_CASE("antialiasing a vast axis is refused before its weights are made") {
  TestModel model;
  model.node("Resize", {model.input({INT32_MAX}), "", "", model.constant({1}, {1}, DataType::i64)});
  onnx::NodeProto& resize = *model.graph().mutable_node(0);
  resize.add_attribute()->set_name("mode");
  resize.mutable_attribute(0)->set_s("linear");
  resize.add_attribute()->set_name("antialias");
  resize.mutable_attribute(1)->set_i(1);
  CHECK_THROWS_WITH(model.import(), ContainsSubstring("antialiases an axis of 2147483647"));
}

TEST_CASE("an attribute beyond the integers saturates in an integer expression") {
  ExpressionBuilder builder;
  const Formula input = builder.input(0, DataType::i64);
  CHECK(input.constant(0x1p63).term().integer == INT64_MAX);
  CHECK(input.constant(-HUGE_VAL).term().integer == INT64_MIN);
  CHECK(input.constant(NAN).term().integer == 0);
}

TEST_CASE("a damaged model is imported or refused, and nothing worse") {
  const Bytes whole = read_file(source_path("examples/small_cnn.int8.onnx"));
  onnx::ModelProto original;
  REQUIRE(original.ParseFromArray(whole.data(), static_cast<int>(whole.size())));
  std::minstd_rand random(1);
  const auto any_of = [&](auto* list) -> auto& {
    return (*list)[static_cast<int>(random() % list->size())];
  };
  const Shape odd_numbers{0, -1, 1, 2, 7, -5, 65536, INT64_MAX, INT64_MIN};
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    onnx::ModelProto model = original;
    onnx::NodeProto& node = any_of(model.mutable_graph()->mutable_node());
    const onnx::NodeProto& other = any_of(original.mutable_graph()->mutable_node());
    const std::int64_t number = odd_numbers[random() % odd_numbers.size()];
    if (trial % 3 == 0) {
      any_of(node.mutable_input()) = other.input(static_cast<int>(random() % other.input_size()));
    } else if (trial % 3 == 1 || node.attribute().empty()) {
      node.set_op_type(other.op_type());
    } else {
      onnx::AttributeProto& attribute = any_of(node.mutable_attribute());
      attribute.ints().empty() ? attribute.set_i(number) : attribute.set_ints(0, number);
    }
    const std::string bytes = model.SerializeAsString();
    try {
      import_model(Bytes(bytes.begin(), bytes.end()), "damaged.onnx", {});
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

}  // namespace vnpu::compiler::testing
