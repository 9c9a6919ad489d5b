#include "cmake/testing/catch.hpp"
#include "spec/commands/matrix_rules.hpp"
#include "spec/commands/vector_rules.hpp"

namespace vnpu {
namespace {

using command::MatrixMultiply;
using enum DataType;
using P = Primitive;

/// 8 positions x 8 channels x 8 columns; the output ends at byte 1024.
constexpr MatrixMultiply kProduct{.kernel_height = 1,
                                  .kernel_width = 1,
                                  .stride_x = 1,
                                  .input_height = 1,
                                  .input_width = 8,
                                  .channels = 8,
                                  .input_pixel_stride = 8,
                                  .weights = 64,
                                  .parameters = 320,
                                  .output = 960,
                                  .output_height = 1,
                                  .output_width = 8,
                                  .columns = 8,
                                  .output_pixel_stride = 8};

template <typename Field, typename Value>
std::string product_with(Field MatrixMultiply::*field, Value value,
                         const std::optional<KeptSums>& kept = {}) {
  MatrixMultiply command = kProduct;
  command.*field = value;
  return check_matrix(command, 1024, {256}, kept);
}

std::string check_steps(const std::vector<command::VectorStep>& steps, Lanes lanes = Lanes::outer) {
  return check_vector({.steps = steps}, {.lanes = lanes, .extent = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1}},
                      1024);
}

TEST_CASE("matrix operands may end at the last byte of VTCM, and no later") {
  CHECK(product_with(&MatrixMultiply::input, 960).empty());
  CHECK_THAT(product_with(&MatrixMultiply::input, 961),
             ContainsSubstring("input reaches from byte 961 to byte 1025"));
  CHECK(product_with(&MatrixMultiply::weights, 768).empty());
  CHECK_THAT(product_with(&MatrixMultiply::weights, 772), ContainsSubstring("to byte 1028"));
  CHECK(product_with(&MatrixMultiply::parameters, 736).empty());
  CHECK_THAT(product_with(&MatrixMultiply::parameters, 740), ContainsSubstring("to byte 1028"));
  CHECK_THAT(product_with(&MatrixMultiply::output, 961), ContainsSubstring("to byte 1025"));
  CHECK(product_with(&MatrixMultiply::input_width, 0xFFFFFFFF).empty());  // no window gets there
}

TEST_CASE("a malformed matrix command names its fault") {
  CHECK_THAT(product_with(&MatrixMultiply::weight_type, f16),
             ContainsSubstring("multiply u8 by f16"));
  CHECK_THAT(product_with(&MatrixMultiply::output_type, i64), ContainsSubstring("to i64"));
  CHECK_THAT(product_with(&MatrixMultiply::input_zero, -1), ContainsSubstring("from 0 to 255"));
  CHECK_THAT(product_with(&MatrixMultiply::weights, 66), ContainsSubstring("not aligned"));
  CHECK_THAT(product_with(&MatrixMultiply::kernel_width, 0), ContainsSubstring("1 x 0"));
  CHECK_THAT(product_with(&MatrixMultiply::lowest, 0x7FC00000), ContainsSubstring("NaN"));
  CHECK_THAT(product_with(&MatrixMultiply::output_height, 0xFFFFFFFF),
             ContainsSubstring("split it"));
}

TEST_CASE("weights are compressed only as the unit and their type allow") {
  CHECK_THAT(product_with(&MatrixMultiply::weight_format, WeightFormat::sparse),
             ContainsSubstring("matrix.sparsity"));
  CHECK_THAT(product_with(&MatrixMultiply::block_channels, 32), ContainsSubstring("float input"));
  CHECK_THAT(product_with(&MatrixMultiply::block_zeros, 1), ContainsSubstring("block_channels"));
  MatrixMultiply command = kProduct;
  command.input_type = f16;
  command.block_channels = 12;
  CHECK_THAT(check_matrix(command, 1024, {}, {}), ContainsSubstring("multiple of 8"));
  command.weight_format = WeightFormat::nibbles;
  command.block_channels = 32;
  command.weights = 452;
  CHECK_THAT(check_matrix(command, 1024, {}, {}), ContainsSubstring("to byte 1028"));  // 64 + 512
  command.weight_type = f16;
  CHECK_THAT(check_matrix(command, 1024, {}, {}), ContainsSubstring("nibbles"));
}

TEST_CASE("a sum of 16-bit inputs takes two accumulators") {
  MatrixMultiply command = kProduct;
  command.input_type = i16;
  command.keep = 1;
  CHECK_THAT(check_matrix(command, 1024, {511}, {}), ContainsSubstring("takes 512 accumulators"));
}

TEST_CASE("sums are resumed only in the shape that was kept") {
  MatrixMultiply keeping = kProduct;
  keeping.keep = 1;
  const std::optional<KeptSums> kept = kept_after(keeping, {});
  CHECK(product_with(&MatrixMultiply::resume, 1, kept).empty());
  CHECK_THAT(product_with(&MatrixMultiply::resume, 1, kept_after(kProduct, kept)),
             ContainsSubstring("kept none"));
  CHECK_THAT(product_with(&MatrixMultiply::resume, 1, KeptSums{1, 4, 8}),
             ContainsSubstring("kept 1 x 4 x 8"));
  CHECK_THAT(check_matrix(keeping, 1024, {255}, {}), ContainsSubstring("takes 256 accumulators"));
}

TEST_CASE("a malformed vector program names its step and its fault") {
  CHECK_THAT(check_steps({}), ContainsSubstring("no vector program"));
  CHECK(check_steps({{P::load, f32}, {P::add, i32}}) ==
        "step 1 (add i32): it reads v0 as i32, but step 0 wrote it as f32");
  CHECK_THAT(check_steps({{P::negate}}), ContainsSubstring("v0, which is unset"));
  CHECK_THAT(check_steps({{P::negate, u8, 0, 32}}), ContainsSubstring("register is 32"));
  CHECK_THAT(check_steps({{P::sweep}, {P::constant, u8, 255}}), ContainsSubstring("d is 255"));
  CHECK_THAT(check_steps({{P::load, u8, 0, 12}}), ContainsSubstring("stream is 12"));
  CHECK_THAT(check_steps({{.primitive = P::inside, .value = -1}}),
             ContainsSubstring("guards is -1"));
  CHECK_THAT(check_steps({{.primitive = P::convert, .value = 256}}),
             ContainsSubstring("type is 256"));
  CHECK_THAT(check_steps({{P::load, i32}, {P::gather, u8, 0, 0, 0, 0, 1025}}),
             ContainsSubstring("to byte 1025"));
}

TEST_CASE("registers of a sweep live for one inner point, reductions aside") {
  CHECK_THAT(check_steps({{P::sweep}}), ContainsSubstring("no end_sweep"));
  CHECK_THAT(check_steps({{P::end_sweep}}), ContainsSubstring("no sweep"));
  CHECK_THAT(check_steps({{P::sweep}, {P::sweep}, {P::end_sweep}}),
             ContainsSubstring("do not nest"));
  CHECK_THAT(check_steps({{P::load}, {P::reduce_add}}), ContainsSubstring("within a sweep"));
  CHECK_THAT(check_steps({{P::load}, {P::sweep}, {P::add}, {P::end_sweep}}),
             ContainsSubstring("unset"));
  CHECK_THAT(check_steps({{P::sweep}, {P::load}, {P::end_sweep}, {P::store}}),
             ContainsSubstring("unset"));
  const std::vector<command::VectorStep> running = {
      {P::sweep}, {P::load}, {P::store, u8, 0, 0, 1}, {P::reduce_add, u8, 1}, {P::end_sweep}};
  CHECK(check_steps(running).empty());
  CHECK_THAT(check_steps(running, Lanes::inner), ContainsSubstring("needs outer lanes"));
}

TEST_CASE("vector nests past a limit are refused without being walked") {
  VectorProgram program{
      .steps = {{P::constant, u16}, {.primitive = P::load, .type = u16, .value = 1}}};
  command::VectorRun run;
  run.extent.fill(0xFFFFFFFF);
  CHECK_THAT(check_vector(program, run, 1024), ContainsSubstring("primitives, and the limit"));

  run.extent = {1 << 30, 1, 1, 1, 1, 1};
  program.streams[0].stride = {1 << 30};
  CHECK_THAT(check_vector(program, run, 1024), ContainsSubstring("stream 0 moves by"));

  program.streams[0].stride = {2};
  program.guards[0] = {.limit = 512, .step = {1}};
  CHECK(check_vector(program, run, 1024).empty());
  program.streams[0].address = 1;
  CHECK_THAT(check_vector(program, run, 1025), ContainsSubstring("not aligned"));
}

}  // namespace
}  // namespace vnpu
