#include "hw_models/vector/vector_datapath.hpp"

#include <stdexcept>

#include "cmake/testing/catch.hpp"
#include "hw_models/datapath/workers.hpp"
#include "hw_models/vector/strip_program.hpp"
#include "hw_models/vector/tests/naive_vector_unit.hpp"
#include "spec/commands/vector_dataflow.hpp"
#include "spec/commands/vector_rules.hpp"

namespace vnpu::hw::test {
namespace {

using command::VectorRun;
using command::VectorStep;
using enum DataType;
using P = Primitive;

constexpr std::initializer_list<DataType> kTypes = {u8,  i8,  u16, i16,  u32, i32,
                                                    u64, i64, f16, bf16, f32, mask};

VectorRun flat_run(std::int64_t count) { return {.extent = {count, 1, 1, 1, 1, 1, 1, 1, 1, 1}}; }

Memory run_datapath(const VectorProgram& program, const VectorRun& run, Memory vtcm,
                    Workers* workers = nullptr) {
  PendingWrites writes;
  VectorDatapath(workers).execute(program, run, vtcm, writes);
  writes.commit(vtcm);
  return vtcm;
}

void require_naive_run(const VectorProgram& program, const VectorRun& run, const Memory& vtcm) {
  const std::string error = check_vector(program, run, std::ssize(vtcm));
  CAPTURE(error);
  REQUIRE(error.empty());
  const Memory expected = run_naively(program, run, vtcm);
  on_each_host_target([&](const char* target) {
    CAPTURE(target);
    CHECK(first_difference(run_datapath(program, run, vtcm), expected) == -1);
  });
}

/// Favours zeros, ties, infinities and the ends of each type's range.
std::uint64_t awkward_bits(DataType type, Random& random) {
  if (random.one_in(3)) {
    return random.bits();
  }
  const long double sign = random.among({-1, 1});
  const long double power = std::ldexp(1.0L, random.among({7, 8, 15, 16, 24, 31, 32, 63}));
  if (!is_float(type)) {
    const long double tie = power / 2 + power / 512 * random.between(0, 3);
    const auto base = static_cast<__int128_t>(sign * random.among({0.0L, power, tie}));
    return base + random.between(-1, 1);
  }
  const long double value =
      random.among<long double>({0, INFINITY, NAN, power, 65520, random.between(0, 9) / 2.0L,
                                 random.between(0, 4099) * 0x1p-25L});
  return float_bits(sign * value, type) + random.among({0, 0, 1, -1});
}

/// Applies one step to three arrays of `source` elements, if the rules allow it.
bool try_elementwise(VectorStep step, DataType source, Random& random) {
  constexpr std::int64_t kCount = 700;
  VectorProgram program;
  Memory vtcm(4 * kCount * 8);
  for (int slot = 0; slot < 3; ++slot) {
    const DataType type = step.primitive == P::select && slot == 0 ? mask : source;
    program.steps.push_back({.primitive = P::load, .type = type, .d = slot, .a = slot});
    program.streams[slot] = {.address = slot * kCount * 8, .stride = {size_of(type)}};
  }
  step.b = 1;
  step.c = 2;
  program.steps.push_back(step);
  program.steps.push_back({.primitive = P::store, .type = result_type(step), .a = 3});
  program.streams[3] = {.address = 3 * kCount * 8, .stride = {size_of(result_type(step))}};
  if (!check_vector(program, flat_run(kCount), std::ssize(vtcm)).empty()) {
    return false;
  }
  for (std::int64_t i = 0; i < 3 * kCount; ++i) {
    write_bits(vtcm, (i / kCount * kCount * 8) + (i % kCount * size_of(source)), source,
               awkward_bits(source, random));
  }
  CAPTURE(name_of(step.primitive), name_of(step.type), name_of(source));
  require_naive_run(program, flat_run(kCount), vtcm);
  return true;
}

TEST_CASE("each arithmetic primitive on each type equals the naive unit") {
  Random random(1);
  int legal = 0;
  for (int code = static_cast<int>(P::add); code <= static_cast<int>(P::select); ++code) {
    for (const DataType type : kTypes) {
      legal += try_elementwise({static_cast<P>(code), type}, type, random) ? 1 : 0;
    }
  }
  CHECK(legal == (8 * 19) + (3 * 18) + 9);  // integers, floats, masks
}

TEST_CASE("each conversion equals the naive unit") {
  Random random(2);
  for (const DataType from : kTypes) {
    for (const DataType to : kTypes) {
      const auto source = static_cast<std::int64_t>(from);
      CHECK(try_elementwise({.primitive = P::convert, .type = to, .value = source}, from, random));
      CHECK(try_elementwise({.primitive = P::reinterpret, .type = to, .value = source}, from,
                            random) == (size_of(from) == size_of(to)));
    }
  }
}

/// Grows a random program from the random steps that the rules accept. Streams 0 to 3 read the
/// first part of VTCM. Each store has a stream and a place of its own, since either of two stores
/// to one element may win.
class RandomProgram {
 public:
  static constexpr std::int64_t kReadBytes = 1 << 16;

  explicit RandomProgram(Random& random) : random_(random), type_(random.among(kTypes)) {
    run.lanes = random.among({Lanes::outer, Lanes::inner});
    run.split_axis = random.between(0, 2);
    run.first = random.between(0, 2);
    run.extent.fill(1);
    for (int i = 0; i < 3; ++i) {
      run.extent[random.between(0, kNestAxes - 1)] = random.among({2, 3, 2, 3, 2, 3, 0});
    }
    run.extent[random.among({0, 0, 1, 6, 6})] = random.among({1, 5, 17, 33, 40, 70, 1100});
    for (int slot = 0; slot < 4; ++slot) {
      program.streams[slot] = {.address = kReadBytes / 2,
                               .stride = random_steps(random.among({size_of(type_), 8L}))};
      program.guards[slot] = {
          .origin = random.between(-2, 9), .limit = random.between(0, 40), .step = random_steps(1)};
    }
    for (int sweeps = random.between(0, 2); sweeps >= 0; --sweeps) {
      add_steps(false);
      if (sweeps > 0) {
        program.steps.push_back({P::sweep});
        program.steps.push_back({P::end_sweep});
        add_steps(true);
      }
    }
  }

  VectorProgram program;
  VectorRun run;
  std::int64_t vtcm_bytes = kReadBytes;

 private:
  std::array<std::int64_t, kNestAxes> random_steps(std::int64_t unit) {
    std::array<std::int64_t, kNestAxes> steps{};
    const bool is_dense = random_.one_in(3);
    for (std::int64_t axis = 0, dense = unit; axis < kNestAxes; dense *= run.extent[axis++]) {
      steps[axis] = is_dense ? dense : unit * random_.among({0, 0, 1, 1, 1, -1, 3, -2});
    }
    return steps;
  }

  bool try_step(const VectorStep& step, bool in_sweep, bool anywhere = false) {
    auto place = program.steps.end() - (in_sweep ? 1 : 0);
    while (anywhere && (place - 1)->primitive != P::sweep && !random_.one_in(3)) {
      --place;
    }
    place = program.steps.insert(place, step);
    const bool is_legal = check_vector(program, run, vtcm_bytes).empty();
    if (!is_legal) {
      program.steps.erase(place);
    }
    return is_legal;
  }

  void add_steps(bool in_sweep) {
    for (int attempt = 0; attempt < 30; ++attempt) {
      const DataType type = random_.one_in(5) ? random_.among({mask, i32}) : type_;
      VectorStep step{
          .primitive = random_.among({P::constant, P::index, P::inside, P::load, P::load, P::load,
                                      P::gather, P::add, P::subtract, P::multiply_add, P::less,
                                      P::select, P::reduce_add, P::reduce_add, P::reduce_multiply,
                                      P::reduce_minimum, P::reduce_maximum}),
          .type = type,
          .d = random_.between(0, 4),
          .a = random_.between(0, 3),
          .b = random_.between(0, 4),
          .c = random_.between(0, 4),
          .value = random_.among({0, 0, 0, 1, 2, 3, 6, 8})};
      try_step(step, in_sweep, in_sweep);
    }
    for (int number = 0; number <= 4 && (!in_sweep || number < 2); ++number) {
      add_store(random_.between(0, 4), in_sweep);
    }
  }

  void add_store(std::int64_t source, bool in_sweep) {
    if (next_stream_ == kVectorStreams) {
      return;
    }
    command::VectorStream& stream = program.streams[next_stream_];
    stream.address = vtcm_bytes;
    std::int64_t span = random_.among({size_of(type_), 8L});
    for (int axis = 0; axis < (in_sweep ? kNestAxes : kOuterAxes); ++axis) {
      stream.stride[axis] = span;
      span *= std::max<std::int64_t>(run.extent[axis], 1);
    }
    stream.address -= run.first * stream.stride[run.split_axis];
    vtcm_bytes += (span + 7) / 8 * 8;
    const VectorStep store{.primitive = P::store,
                           .type = type_,
                           .a = next_stream_,
                           .b = source,
                           .value = random_.among({0, 0, 0, 1})};
    next_stream_ += try_step(store, in_sweep) ? 1 : 0;
  }

  Random& random_;
  DataType type_;
  std::int64_t next_stream_ = 4;
};

TEST_CASE("random programs over random nests equal the naive unit") {
  Workers workers(3, 1);
  int writers = 0;
  for (int seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const RandomProgram sample(random);
    Memory vtcm = random.memory(sample.vtcm_bytes);
    // Keeps floats near 1, where the order of a sum shows in its last bits.
    for (std::int64_t i = 1; i < RandomProgram::kReadBytes && seed % 4 != 0; i += 2) {
      vtcm[i] = (vtcm[i] & 0x83) | 0x3C;
    }
    require_naive_run(sample.program, sample.run, vtcm);
    const Memory alone = run_datapath(sample.program, sample.run, vtcm);
    REQUIRE(first_difference(run_datapath(sample.program, sample.run, vtcm, &workers), alone) ==
            -1);
    writers += alone != vtcm ? 1 : 0;
  }
  CHECK(writers > 300);
}

TEST_CASE("float sums take their elements in the specified order") {
  Random random(4);
  for (const DataType type : {f16, bf16, f32}) {
    const std::int64_t size = size_of(type);
    Memory vtcm(1 << 15);
    for (std::int64_t address = 0; address < std::ssize(vtcm); address += size) {
      write_bits(vtcm, address, type, float_bits(random.between(-99999, 99999) / 9973.0L, type));
    }
    VectorProgram sum{.steps = {{P::sweep},
                                {P::load, type},
                                {P::reduce_add, type, 1},
                                {P::end_sweep},
                                {P::store, type, 0, 1, 1}}};
    sum.streams[0].stride = {7 * size, 0, 0, 0, 0, 0, size, 3000 * size};
    sum.streams[1].stride = {size};
    for (const std::int64_t length : {7, 32, 50, 1100}) {
      for (const Lanes lanes : {Lanes::outer, Lanes::inner}) {
        CAPTURE(name_of(type), length, name_of(lanes));
        require_naive_run(sum, {.lanes = lanes, .extent = {19, 1, 1, 1, 1, 1, length, 2, 1, 1}},
                          vtcm);
      }
    }
  }
}

TEST_CASE("sums of products equal the naive unit, whatever their strides, guards and lanes") {
  Workers workers(3, 1);
  int recognised = 0;
  for (int seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const bool is_inner = random.one_in(4);
    const std::int64_t width = random.among({1, 3, 33, 64, 70, 150});
    const VectorRun run{.lanes = is_inner ? Lanes::inner : Lanes::outer,
                        .extent = {width, random.between(1, 11), random.between(1, 2), 1, 1, 1,
                                   is_inner ? random.among({5, 32, 70}) : random.between(1, 4),
                                   random.one_in(is_inner ? 8 : 2) ? 2 : 1, 1, 1}};
    VectorProgram program{.steps = {{P::sweep},
                                    {P::constant, f32, 4, 0, 0, 0, random.among({0, 0x40400000})},
                                    {P::load, f32, 1, 0, 4, 0, random.among({0, 0, 1, 3})},
                                    {P::load, f32, 2, 1, 4, 0, random.among({0, 0, 0, 2})},
                                    {P::multiply, f32, 3, 1, 2},
                                    {P::reduce_add, f32, 0, 3},
                                    {P::end_sweep},
                                    {P::store, f32, 0, 2, 0}}};
    program.streams[2].stride = {4, 4 * width, 44 * width};
    std::int64_t end = 88 * width;
    for (int slot = 0; slot < 2; ++slot) {
      auto& stream = program.streams[slot];
      stream = {
          .address = end,
          .stride = {random.among({0, 4, 4, 4, 8}), random.among({0, 0, 12}), random.among({0, 20}),
                     0, 0, 0, is_inner ? 4 : random.among({4, 28}), 36}};
      for (int axis = 0; axis < kNestAxes; ++axis) {
        end += (run.extent[axis] - 1) * stream.stride[axis];
      }
      end += random.among({4, 400});
      program.guards[slot] = {.slot = slot, .origin = -1, .limit = random.between(1, 8)};
      program.guards[slot].step = {random.one_in(8) ? 1 : 0, 1, 0, 0, 0, 0,
                                   random.between(0, 1),     1};
    }
    Memory vtcm(end);
    for (std::int64_t address = 0; address < end; address += 4) {
      write_bits(vtcm, address, f32,
                 random.one_in(500) ? awkward_bits(f32, random)
                                    : float_bits(random.between(-99999, 99999) / 9973.0L, f32));
    }
    require_naive_run(program, run, vtcm);
    REQUIRE(run_datapath(program, run, vtcm, &workers) == run_datapath(program, run, vtcm));
    recognised += translate_to_strips(program, run).product ? 1 : 0;
  }
  CHECK(recognised > 100);
}

TEST_CASE("picks read their tables, and scatters update them in nest order") {
  constexpr std::int64_t kTables = 1 << 16;
  Workers workers(3, 1);
  for (int seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const P primitive = random.among({P::pick, P::scatter, P::scatter_add, P::scatter_multiply,
                                      P::scatter_minimum, P::scatter_maximum});
    DataType type = random.among({u8, i16, i32, i64, f16, bf16, f32, f32, mask});
    const bool counts = primitive == P::scatter_add || primitive == P::scatter_multiply;
    type = type == mask && counts ? u8 : type;
    const std::int64_t size = size_of(type);
    const std::int64_t entries = random.among({1, 7, 40});
    const std::int64_t columns = random.among({1, 3, 70});
    const std::int64_t updates = random.among({1, 33, 600});
    VectorProgram program{.steps = {{P::sweep},
                                    {P::load, type},
                                    {P::load, i32, 1, 1},
                                    {primitive, type, 0, 2, 0, 1, entries},
                                    {P::end_sweep}}};
    if (primitive == P::pick) {
      program.steps.insert(program.steps.end() - 1, {P::store, type, 0, 3, 0});
      program.streams[3] = {.address = 2 * kTables, .stride = {size}};
      program.streams[3].stride[6] = columns * size;
      program.streams[3].stride[7] = updates * columns * size;
    }
    program.streams[0] = {.address = 8192, .stride = {size, 0, 0, 0, 0, 0, 3 * size, size}};
    program.streams[1].stride = {random.among({0, 4}), 0, 0, 0, 0, 0, 4, 400};
    command::VectorStream& table = program.streams[2];
    table.address = kTables;
    table.stride[0] = size;
    table.stride[9] = random.among({1, -1}) * columns * size;
    Memory vtcm =
        random.memory((2 * kTables) + (primitive == P::pick ? 2 * updates * columns * size : 0));
    for (std::int64_t address = 0; address < 8192; address += 4) {
      write_bits(vtcm, address, i32, static_cast<std::uint32_t>(random.between(-2, entries + 1)));
    }
    for (std::int64_t i = 8193; i < std::ssize(vtcm) && seed % 2 == 0; i += 2) {
      vtcm[i] = (vtcm[i] & 0x83) | 0x3C;
    }
    const VectorRun run{.lanes = random.among({Lanes::outer, Lanes::inner}),
                        .extent = {columns, 1, 1, 1, 1, 1, updates, 2, 1, 1}};
    require_naive_run(program, run, vtcm);
    REQUIRE(first_difference(run_datapath(program, run, vtcm, &workers),
                             run_datapath(program, run, vtcm)) == -1);

    program.streams[3] = {};  // which leaves the tables the highest addresses
    const std::int64_t last = (entries - 1) * table.stride[9];
    const std::int64_t end = kTables + std::max<std::int64_t>(last, 0) + (columns * size);
    CHECK(check_vector(program, run, end).empty());
    CHECK_FALSE(check_vector(program, run, end - 1).empty());
    table.address = -std::min<std::int64_t>(last, 0) - size;
    CHECK_FALSE(check_vector(program, run, end).empty());
  }
}

TEST_CASE("the bounds rule accepts exactly the guarded loads that stay in VTCM") {
  const Memory vtcm(24);
  int accepted = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    VectorProgram program{
        .steps = {
            {P::constant}, {P::sweep}, {.primitive = P::load, .d = 1, .value = 7}, {P::end_sweep}}};
    VectorRun run = flat_run(1);
    run.first = random.between(0, 2);
    program.streams[0].address = random.between(-4, 24);
    for (int slot = 0; slot < 3; ++slot) {
      program.guards[slot] = {.origin = random.between(-2, 6), .limit = random.between(3, 12)};
    }
    for (const int axis : {0, 2, 6, 9}) {
      run.extent[axis] = random.between(1, 5);
      program.streams[0].stride[axis] = random.between(-4, 5);
      for (int slot = 0; slot < 3; ++slot) {
        program.guards[slot].step[axis] = random.one_in(2) ? 0 : random.between(-3, 3);
      }
    }
    if (check_vector(program, run, std::ssize(vtcm)).empty()) {
      ++accepted;
      REQUIRE_NOTHROW(run_naively(program, run, vtcm));
    } else {
      REQUIRE_THROWS_AS(run_naively(program, run, vtcm), std::out_of_range);
    }
  }
  CHECK(accepted > 1000);
  CHECK(accepted < 3500);
}

TEST_CASE("loads see VTCM as it was when the command started") {
  VectorProgram program{.steps = {{P::load}, {.primitive = P::store, .a = 1}}};
  program.streams[0] = {.address = 0, .stride = {1}};
  program.streams[1] = {.address = 4999, .stride = {-1}};
  const Memory vtcm = Random(3).memory(5000);
  CHECK(first_difference(run_datapath(program, flat_run(5000), vtcm),
                         {vtcm.rbegin(), vtcm.rend()}) == -1);
}

TEST_CASE("of two stores to one element, the same one wins on any number of threads") {
  VectorProgram program{
      .steps = {{P::load}, {.primitive = P::store, .a = 1}, {.primitive = P::store, .a = 2}}};
  program.streams[0] = {.address = 0, .stride = {1, 101, 3}};
  program.streams[1] = {.address = 0, .stride = {1, 7, 11}};
  program.streams[2] = {.address = 5, .stride = {2, 3, 17}};
  const VectorRun run{.extent = {40, 37, 29, 1, 1, 1, 1, 1, 1, 1}};
  const Memory vtcm = Random(3).memory(5000);
  Workers workers(GENERATE(2, 3, 7), 1);
  CHECK(first_difference(run_datapath(program, run, vtcm, &workers),
                         run_datapath(program, run, vtcm)) == -1);
}

TEST_CASE("stores of more bytes than the log of pending writes holds still land") {
  VectorProgram program{.steps = {{.primitive = P::constant, .type = u64, .value = -1},
                                  {.primitive = P::store, .type = u64, .value = 1},
                                  {.primitive = P::store, .type = u64, .a = 1}}};
  program.guards[0] = {.limit = 1, .step = {0, 1}};
  program.streams[0] = {.address = 8, .stride = {0}};
  program.streams[1] = {.address = 32, .stride = {8}};
  VectorRun run = flat_run(1024);
  run.extent[1] = 5000;
  Memory expected(40 + 8192);
  std::fill_n(&expected[8], 8, 0xFF);
  std::fill_n(&expected[32], 8192, 0xFF);
  CHECK(first_difference(run_datapath(program, run, Memory(expected.size())), expected) == -1);
}

}  // namespace
}  // namespace vnpu::hw::test
