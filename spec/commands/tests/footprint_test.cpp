#include "spec/commands/footprint.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "cmake/testing/catch.hpp"
#include "spec/support/error.hpp"

namespace vnpu {
namespace {

using Addresses = std::set<std::int64_t>;

std::int64_t draw_between(std::mt19937& random, std::int64_t lowest, std::int64_t highest) {
  return lowest + static_cast<std::int64_t>(random() % (highest - lowest + 1));
}

Addresses enumerate_runs(std::int64_t first, std::int64_t run_bytes, std::vector<Repetition> axes) {
  axes.push_back({run_bytes, 1});
  Addresses addresses{first};
  for (const Repetition& axis : axes) {
    for (const std::int64_t address : Addresses(addresses)) {
      for (std::int64_t i = 0; i < axis.count; ++i) {
        addresses.insert(address + i * axis.stride);
      }
    }
  }
  return addresses;
}

Addresses addresses_of(const Region& region) {
  RegionView run = region.view();
  while (!run.axes.empty()) {
    run = run.slice(0);
  }
  const auto axes = region.view().axes;
  return enumerate_runs(run.bounds.begin, run.bounds.end - run.bounds.begin,
                        {axes.begin(), axes.end()});
}

Addresses addresses_of(const Footprint& footprint, std::string_view operand) {
  Addresses addresses;
  for (const Access& access : footprint) {
    if (access.operand == operand) {
      addresses.merge(addresses_of(access.region));
    }
  }
  return addresses;
}

std::pair<Region, Addresses> random_region(std::mt19937& random) {
  std::vector<Repetition> axes(draw_between(random, 0, 3));
  for (Repetition& axis : axes) {
    axis = {draw_between(random, 1, 5), draw_between(random, -6, 6) * draw_between(random, 1, 6)};
  }
  const std::int64_t first = draw_between(random, 0, 30);
  const std::int64_t run_bytes = draw_between(random, 1, 3);
  return {Region(first, run_bytes, axes), enumerate_runs(first, run_bytes, axes)};
}

}  // namespace

TEST_CASE("regions overlap exactly where their bytes do") {
  std::mt19937 random(1);
  int near_misses = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const auto left = random_region(random);
    const auto right = random_region(random);
    REQUIRE(addresses_of(left.first) == left.second);
    WorkBudget budget(1'000'000);
    const auto found = find_overlap(left.first.view(), right.first.view(), budget);
    const auto in_both = [&](std::int64_t address) {
      return left.second.contains(address) && right.second.contains(address);
    };
    REQUIRE(found.has_value() == std::ranges::any_of(left.second, in_both));
    const ByteRange range = found.value_or(ByteRange{});
    for (std::int64_t address = range.begin; address < range.end; ++address) {
      REQUIRE(in_both(address));
    }
    near_misses += !found && left.first.bounds().overlaps(right.first.bounds()) ? 1 : 0;
  }
  CHECK(near_misses > 500);
}

TEST_CASE("interleaved columns of a billion rows are told apart in a few steps") {
  const Region even(0, 32, {{1'000'000'000, 64}});
  WorkBudget budget(4);
  CHECK_FALSE(find_overlap(even.view(), Region(32, 32, {{1'000'000'000, 64}}).view(), budget));
  CHECK(find_overlap(even.view(), Region(33, 32, {{1'000'000'000, 64}}).view(), budget));
  CHECK_FALSE(budget.exhausted());
  CHECK_THROWS_AS(Region(0, 1, {{1LL << 31, 1LL << 31}}), InputError);
}

TEST_CASE("a product reads what its windows and its columns need") {
  std::mt19937 random(2);
  const auto draw = [&](std::int64_t lowest, std::int64_t highest) {
    return draw_between(random, lowest, highest);
  };
  for (int trial = 0; trial < 200; ++trial) {
    const command::MatrixMultiply product{.kernel_height = draw(1, 3),
                                          .kernel_width = draw(1, 3),
                                          .stride_y = draw(1, 4),
                                          .stride_x = draw(1, 4),
                                          .dilation_y = draw(1, 3),
                                          .dilation_x = draw(1, 3),
                                          .pad_top = draw(-1, 4),
                                          .pad_left = draw(-1, 4),
                                          .input = 1000,
                                          .input_height = draw(0, 9),
                                          .input_width = draw(1, 9),
                                          .channels = draw(1, 6),
                                          .input_row_stride = 100,
                                          .input_pixel_stride = 8,
                                          .weight_tap_stride = 256,
                                          .weight_row_stride = 1024,
                                          .weight_panel_stride = 4096,
                                          .output_height = draw(1, 4),
                                          .output_width = draw(1, 4),
                                          .columns = draw(1, 40)};
    Addresses input;
    Addresses weights;
    for (std::int64_t tap = 0; tap < product.kernel_height * product.kernel_width; ++tap) {
      const std::int64_t i = tap / product.kernel_width;
      const std::int64_t j = tap % product.kernel_width;
      for (std::int64_t at = 0; at < product.output_height * product.output_width; ++at) {
        const std::int64_t y =
            at / product.output_width * product.stride_y + i * product.dilation_y - product.pad_top;
        const std::int64_t x = at % product.output_width * product.stride_x +
                               j * product.dilation_x - product.pad_left;
        if (y >= 0 && y < product.input_height && x >= 0 && x < product.input_width) {
          input.merge(enumerate_runs(1000 + y * 100 + x * 8, product.channels, {}));
        }
      }
      for (std::int64_t at = 0; at < product.columns * product.channels; ++at) {
        const std::int64_t n = at / product.channels;
        const std::int64_t c = at % product.channels;
        weights.insert(n / 32 * 4096 + i * 1024 + j * 256 + c / 4 * 128 + n % 32 * 4 + c % 4);
      }
    }
    const Footprint footprint = footprint_of(make_command(product), nullptr);
    REQUIRE(addresses_of(footprint, "input") == input);
    REQUIRE(addresses_of(footprint, "weights") == weights);
    REQUIRE(std::ssize(addresses_of(footprint, "parameters")) == 9 * product.columns);
  }
}

TEST_CASE("a window whose address passes 64 bits is refused") {
  const command::MatrixMultiply product{.kernel_height = 1,
                                        .kernel_width = 1,
                                        .pad_top = -(1LL << 31),
                                        .input = 0xFFFFFFFF,
                                        .input_row_stride = 0xFFFFFFFF,
                                        .output_height = 1,
                                        .output_width = 1,
                                        .columns = 1};
  CHECK_THROWS_WITH(footprint_of(make_command(product), nullptr), ContainsSubstring("window"));
}

TEST_CASE("a vector stream touches the points where its guards hold") {
  std::mt19937 random(3);
  const auto draw = [&](std::int64_t lowest, std::int64_t highest) {
    return draw_between(random, lowest, highest);
  };
  for (int trial = 0; trial < 500; ++trial) {
    const command::VectorRun run{
        .split_axis = 1,
        .first = draw(0, 2),
        .extent = {draw(1, 6), draw(1, 6), 1, 1, 1, 1, draw(0, 4), 1, 1, 1}};
    VectorProgram program{.steps = {{.primitive = Primitive::sweep},
                                    {.primitive = Primitive::load, .value = 3},
                                    {.primitive = Primitive::end_sweep},
                                    {.primitive = Primitive::store}}};
    program.streams[0] = {.address = 500, .stride = {draw(-3, 3), 40, 0, 0, 0, 0, draw(-9, 9)}};
    for (int slot = 0; slot < 2; ++slot) {
      program.guards[slot] = {.origin = draw(-3, 5),
                              .limit = draw(0, 12),
                              .step = {draw(-2, 2), draw(-1, 1), 0, 0, 0, 0, draw(-2, 2)}};
    }
    Addresses loaded;
    Addresses stored;
    for (std::int64_t point = 0; point < run.extent[0] * run.extent[1]; ++point) {
      const auto at = [&](std::int64_t origin, const auto& step, std::int64_t inner) {
        return origin + point % run.extent[0] * step[0] +
               (run.first + point / run.extent[0]) * step[1] + inner * step[kOuterAxes];
      };
      stored.insert(at(500, program.streams[0].stride, 0));
      for (std::int64_t inner = 0; inner < run.extent[kOuterAxes]; ++inner) {
        const auto holds = [&](const command::VectorGuard& guard) {
          const std::int64_t value = at(guard.origin, guard.step, inner);
          return value >= 0 && value < guard.limit;
        };
        if (holds(program.guards[0]) && holds(program.guards[1])) {
          loaded.insert(at(500, program.streams[0].stride, inner));
        }
      }
    }
    const Footprint footprint = footprint_of(make_command(run), &program);
    REQUIRE(addresses_of(footprint, "load") == loaded);
    REQUIRE(addresses_of(footprint, "store") == stored);
  }
}

}  // namespace vnpu
