#include "hw_models/vector/vector_unit.hpp"

#include <bit>
#include <cmath>
#include <tuple>

#include "hw_models/common/tests/block_bench.hpp"

namespace vnpu::hw::test {

TEST_CASE("vector unit alone: its results reach VTCM when the command completes") {
  EngineBench<VectorUnit> bench({}, 1);
  bench.start({&bench.vtcm, &bench.unit, &bench.source});
  using command::VectorStep;
  const auto program = std::make_shared<VectorProgram>();
  for (const Command& part :
       {make_command(command::VectorBegin{}),
        make_command(command::VectorStream{.slot = 0, .address = 0, .stride = {1}}),
        make_command(VectorStep{.primitive = Primitive::constant, .d = 0, .value = 9}),
        make_command(VectorStep{.primitive = Primitive::store, .a = 0, .b = 0})}) {
    REQUIRE(program->stage(part).empty());
  }
  bench.source.issue(
      make_command(command::VectorRun{.unit = 1, .extent = {3, 1, 1, 1, 1, 1, 1, 1, 1, 1}}),
      program);
  BlockBench::run_to(1);
  const std::int64_t cycles = bench.counter(VNPU_VECTOR_CYCLES_LOW(1));
  CHECK(cycles > bench.target.vector.startup_cycles);
  BlockBench::run_to(cycles);
  CHECK(bench.cpu.read(VNPU_VECTOR_STATUS(1)) == VNPU_VECTOR_STATUS_BUSY_MASK);
  CHECK(bench.vtcm.get<std::uint32_t>(0) == 0);
  BlockBench::run_to(cycles + 1);
  CHECK(bench.vtcm.get<std::uint32_t>(0) == 0x090909);
  CHECK(bench.source.completions == std::vector{cycles});
  CHECK(bench.cpu.read(VNPU_VECTOR_WIDTH_BYTES(1)) == 128);
}

TEST_CASE("vector unit alone: rounding a finite value to infinity sets a sticky flag") {
  constexpr std::uint32_t kUp = VNPU_VECTOR_OVERFLOW_POSITIVE_MASK;
  constexpr std::uint32_t kDown = VNPU_VECTOR_OVERFLOW_NEGATIVE_MASK;
  using Row = std::tuple<DataType, float, std::uint32_t>;
  EngineBench<VectorUnit> bench({}, 1);
  bench.start({&bench.vtcm, &bench.unit, &bench.source});
  std::int64_t cycle = 0;
  for (const auto& [type, value, flags] :
       {Row{DataType::f16, 65519, 0}, Row{DataType::f16, 65520, kUp},
        Row{DataType::f16, -1e9, kDown}, Row{DataType::f16, INFINITY, 0},
        Row{DataType::f16, NAN, 0}, Row{DataType::bf16, 1e38, 0},
        Row{DataType::bf16, 3.4e38, kUp}}) {
    using command::VectorStep;
    const auto program = std::make_shared<VectorProgram>();
    for (const Command& part :
         {make_command(command::VectorBegin{}),
          make_command(command::VectorStream{.slot = 0, .address = 0, .stride = {2}}),
          make_command(VectorStep{.primitive = Primitive::constant,
          .type = DataType::f32,
          .value = std::bit_cast<std::uint32_t>(value)}),
          make_command(VectorStep{.primitive = Primitive::convert,
          .type = type,
          .value = static_cast<std::int64_t>(DataType::f32)}),
          make_command(VectorStep{.primitive = Primitive::store, .type = type})}) {
      REQUIRE(program->stage(part).empty());
    }
    bench.source.issue(
        make_command(command::VectorRun{.unit = 1, .extent = {3, 1, 1, 1, 1, 1, 1, 1, 1, 1}}),
        program);
    BlockBench::run_to(cycle += 1000);
    CHECK(bench.cpu.read(VNPU_VECTOR_OVERFLOW(1)) == flags);
    CHECK(bench.cpu.read(VNPU_VECTOR_OVERFLOW(1)) == flags);
    bench.cpu.write(VNPU_VECTOR_OVERFLOW(1), kUp | kDown);
  }
}

}  // namespace vnpu::hw::test
