// Tiles, the order of kernels, residents and prefetches, worked out on paper.

#include <algorithm>
#include <tuple>

#include "cmake/testing/catch.hpp"
#include "compiler/backend/kinds/kernel_kind.hpp"
#include "compiler/backend/scheduling/history.hpp"
#include "compiler/backend/scheduling/kernel_order.hpp"
#include "compiler/backend/scheduling/residents.hpp"
#include "compiler/backend/scheduling/schedule.hpp"
#include "compiler/backend/scheduling/tile_search.hpp"
#include "compiler/backend/scheduling/tiling_memo.hpp"
#include "compiler/tests/hand_made.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler::hand_made {
namespace {

Numbers of_operands(const Tiling& tiling, std::int64_t OperandTiling::*member) {
  Numbers numbers;
  for (const OperandTiling& operand : tiling.operands) {
    numbers.push_back(operand.*member);
  }
  return numbers;
}

/// A product of 256 x 64 by 64 x 128, all staged, in 4 x 2 tiles of 64 rows and 64 columns.
Tiling eight_tiles(const RoleOrder& order) {
  const Kernel kernel = lower_graph(products(1, 256, 64, 128), paper_target()).kernels.at(0);
  Numbers tile = tile_with(kernel, MatrixAxis::x, 64);
  tile[axis_of(std::get<MatrixWork>(kernel.work), MatrixAxis::panel)] = 2;
  return make_tiling(kernel, std::vector(4, true), tile, order);
}

TEST_CASE("the order of the loops decides which operand is loaded again", "[scheduling]") {
  // The operands are the activations, the weights, the parameters and the output. Two records of
  // parameters take 576 bytes, or five lines; the others' boxes are 64 x 64.
  const Tiling columns_outside = eight_tiles(kLoopOrders[0]);
  CHECK(columns_outside.tiles == 8);
  CHECK(of_operands(columns_outside, &OperandTiling::slot_bytes) == Numbers{4096, 4096, 640, 4096});
  CHECK(columns_outside.staging_bytes() == 2 * (3 * 4096 + 640));
  CHECK(of_operands(columns_outside, &OperandTiling::transfers) == Numbers{8, 2, 2, 8});
  CHECK(of_operands(eight_tiles(kLoopOrders[1]), &OperandTiling::transfers) == Numbers{4, 8, 8, 8});
}

TEST_CASE("rings of constants deepen until the budget or their transfers end", "[scheduling]") {
  // The rings start with 25,856 bytes, and a slot more for both constants takes 4,736.
  const auto slots_within = [](std::int64_t budget_bytes) {
    Tiling tiling = eight_tiles(kLoopOrders[1]);
    deepen_rings({false, true, true, false}, budget_bytes, tiling);
    return of_operands(tiling, &OperandTiling::slots);
  };
  CHECK(slots_within(25'856 + 2 * 4736 - 1) == Numbers{2, 3, 3, 2});
  CHECK(slots_within(25'856 + 2 * 4736) == Numbers{2, 4, 4, 2});
  CHECK(slots_within(kMiB) == Numbers{2, 8, 8, 2});
}

TEST_CASE("the tile search fills a small budget, and does not cut what is resident",
          "[scheduling]") {
  const Target target = paper_target();
  const CostModel costs(target);
  const Kernel kernel = lower_graph(negations(1, DataType::i32, {4096}), target).kernels.at(0);
  const auto search = [&](bool staged, std::int64_t budget_bytes) {
    return kind_of(kernel).choose_tiling(kernel, {{staged, staged}, budget_bytes}, costs);
  };
  // Two operands have two slots each, and a slot is at least a line, which holds 32 elements.
  CHECK(kind_of(kernel).least_staging_bytes(kernel) == 4 * 128);
  CHECK_FALSE(search(true, 511));
  CHECK(search(true, 512).value().tile == Numbers{32});
  CHECK(search(true, 1024).value().tile == Numbers{64});
  CHECK(search(false, 0).value().tiles == 1);
}

TEST_CASE("a remembered tiling is the one that a new search finds, for any budget",
          "[scheduling]") {
  const Target target = paper_target();
  const CostModel costs(target);
  TilingMemo memo;
  for (const Graph& graph :
       {negations(1, DataType::i32, {4096}), negations(1, DataType::i16, {4096}),
        products(1, 64, 64, 64), products(1, 96, 64, 64)}) {
    const Kernel kernel = lower_graph(graph, target).kernels.at(0);
    const auto search = [&](std::int64_t budget_bytes, TilingMemo* remembered) {
      const Tiling tiling =
          search_tiles(kind_of(kernel), kernel,
                       {std::vector(kernel.access_count(), true), budget_bytes, true, remembered},
                       costs)
              .value_or(Tiling{});
      return std::tuple(tiling.tile, tiling.staging_bytes(), tiling.cycles);
    };
    // Down and up again, so that each limit is met from both sides.
    for (std::int64_t lines = -300; lines <= 300; lines += 3) {
      const std::int64_t budget_bytes = (std::abs(lines) * kVectorBytes) + (lines > 0 ? -1 : 0);
      REQUIRE(search(budget_bytes, &memo) == search(budget_bytes, nullptr));
    }
  }
}

TEST_CASE("a tile may cut a sum only if the accumulators hold all its outputs", "[scheduling]") {
  const Target target = paper_target();
  const Kernel kernel = lower_graph(products(1, 1024, 64, 64), target).kernels.at(0);
  const auto accepts = [&](std::int64_t rows, std::int64_t lines) {
    Numbers tile = tile_with(kernel, MatrixAxis::x, rows);
    tile[axis_of(std::get<MatrixWork>(kernel.work), MatrixAxis::line)] = lines;
    return kind_of(kernel).accepts_tile(kernel, tile, target);
  };
  // 32,768 accumulators hold 512 rows of 64 columns. The whole sum has 16 lines of weights.
  CHECK(accepts(512, 8));
  CHECK_FALSE(accepts(513, 8));
  CHECK(accepts(1024, 16));
}

TEST_CASE("a transfer gets the newest space that is free early enough", "[scheduling]") {
  // address     0     100   300   600 to 1000
  // last user   0     3     1     2
  VtcmHistory history(1000, 0);
  history.use(0, 1000, 0);
  history.use(300, 300, 1);
  history.use(600, 400, 2);
  history.use(100, 200, 3);
  CHECK(history.largest_gap(3) == 700);
  CHECK(history.largest_gap(4) == 1000);
  CHECK(history.find(100, 3, 0).value().address == 0);
  CHECK(history.find(100, 3, 1).value().address == 300);
  CHECK(history.find(300, 3, 0).value().last_user == 1);  // nothing earlier is large enough
  CHECK(history.find(301, 3, 0).value().last_user == 2);
  CHECK_FALSE(history.find(701, 3, 0));
}

TEST_CASE("a vector kernel that need not wait moves beside the product", "[scheduling]") {
  // As given, the vector units wait for the product, and then run all three of their kernels.
  const Target target = paper_target();
  const CostModel costs(target);
  GraphWriter writer;
  const TensorId x = writer.input(DataType::u8, {1024, 64});
  const TensorId waits = writer.negate("waits", writer.product("product", x, 64));
  writer.add("sum", waits, writer.negate("free", x));
  LoweredGraph lowered = lower_graph(writer.finish(), target);
  CHECK(overlapped_kernels(lowered) == std::vector{0, 0, 0, 0});
  CHECK(list_schedule(lowered, costs) == 1);
  CHECK(layers_of(lowered) == Names{"product", "free", "waits", "sum"});
  CHECK(overlapped_kernels(lowered) == std::vector{0, 1, 0, 0});
  CHECK(list_schedule(lowered, costs) == 0);
}

TEST_CASE("a tensor that fits is resident from its writer to its last reader", "[scheduling]") {
  const Target target = paper_target();
  GraphWriter writer;
  const TensorId skip = writer.negate("skip", writer.input(DataType::i32, {1000}));
  writer.add("sum", writer.negate("branch", skip), skip);
  const LoweredGraph lowered = lower_graph(writer.finish(), target);
  const Residents chosen = choose_residents(lowered, place_buffers(lowered, target.vtcm, {}));
  CHECK(chosen.spills.empty());
  const auto resident_from = [&](int kernel) {
    const auto found = std::ranges::find(chosen.residents, lowered.kernels[kernel].output.buffer,
                                         &Resident::buffer);
    REQUIRE(found != chosen.residents.end());
    CHECK(found->kernels.first == kernel);
    CHECK(found->kernels.last == 2);
    CHECK(found->bytes == 4096);  // 4,000 in blocks of 2 KiB
    return found->address;
  };
  CHECK(std::abs(resident_from(0) - resident_from(1)) >= 4096);
}

TEST_CASE("spilled tensors share the spill buffer when their live ranges allow", "[scheduling]") {
  // Three results of 256 KiB live over kernels 0-1, 1-2 and 2-3, so the third replaces the first.
  const Target target = paper_target({"vtcm.size=64KiB"});
  // With fuse-elementwise they would be recomputed instead.
  const LoweredGraph lowered = lower_graph(negations(4, DataType::i32, {64 * kKiB}), target,
                                           {all_but(Optimisation::fuse_elementwise)});
  const Residents chosen = choose_residents(lowered, place_buffers(lowered, target.vtcm, {}));
  CHECK(chosen.residents.empty());
  Numbers offsets;
  for (const int kernel : {0, 1, 2}) {
    offsets.push_back(chosen.spill_offsets[lowered.kernels[kernel].output.buffer]);
  }
  CHECK(offsets == Numbers{0, 256 * kKiB, 0});
  CHECK(chosen.spill_fill_buffer_size == 512 * kKiB);
  REQUIRE(chosen.spills.size() == 3);
  CHECK_THAT(chosen.spills[0].reason, ContainsSubstring("it is larger than"));
}

TEST_CASE("weights are fetched once, during an earlier kernel", "[scheduling]") {
  const Target target = paper_target();
  const LoweredGraph lowered = lower_graph(products(4, 4096, 64, 64), target);
  // The kernels before which a kernel's weights are queued.
  const auto queued_before = [&](const Schedule& schedule, int user) {
    std::vector<int> positions;
    for (int position = 0; position < 4; ++position) {
      for (const Transfer& transfer : schedule.kernels[position].transfers) {
        if (transfer.buffer == lowered.kernels[user].inputs[matrix_weights].buffer) {
          CHECK(transfer.place.vtcm_bytes == 64 * 64);
          CHECK(transfer.place.vtcm_address ==
                schedule.kernels[user].places[matrix_weights].vtcm_address);
          positions.push_back(position);
        }
      }
    }
    return positions;
  };
  // A kernel takes over 4,096 cycles, and its constants under 1,000 to arrive, so one kernel ahead
  // is enough. The first kernel streams its own, and the second's must queue behind those.
  const Schedule early = schedule_kernels(lowered, target);
  CHECK(queued_before(early, 0).empty());
  CHECK(queued_before(early, 1) == std::vector{1});
  CHECK(queued_before(early, 2) == std::vector{1});
  CHECK(queued_before(early, 3) == std::vector{2});
  const Schedule late = schedule_kernels(lowered, target, all_but(Optimisation::prefetch));
  CHECK(queued_before(late, 2).empty());
  CHECK(late.kernels[2].tiling.operands[matrix_weights].staged);
}

}  // namespace
}  // namespace vnpu::compiler::hand_made
