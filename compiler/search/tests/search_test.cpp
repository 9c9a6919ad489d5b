// The search, on graphs for which paper shows which choice must win.

#include <atomic>
#include <stdexcept>
#include <thread>

#include "cmake/testing/catch.hpp"
#include "compiler/search/helper_threads.hpp"
#include "compiler/search/plan_search.hpp"
#include "compiler/search/spill_free_size.hpp"
#include "compiler/tests/hand_made.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/interruption.hpp"

namespace vnpu::compiler::hand_made {
namespace {

/// A negation whose result would spill is otherwise computed again by its reader.
Optimisations without_recomputing() { return all_but(Optimisation::fuse_elementwise); }

TEST_CASE("the search changes nothing where nothing can be gained", "[search]") {
  // All fits, and only the matrix unit works, so every band would only add a fill and a drain.
  const SearchResult found = search_choices(products(3, 64, 64, 64), paper_target(), {});
  CHECK_FALSE(found.spills);
  CHECK(found.choices.bands.empty());
  CHECK_FALSE(found.choices.slices);
  CHECK_FALSE(found.choices.list_scheduling);
}

TEST_CASE("the search bands layers whose results would spill", "[search]") {
  // Each of two results of 256 KiB would go to DDR and back, in 41,000 cycles in all. Sixteen bands
  // cost 16 x 3 x 64 = 3,072 cycles of filling and draining.
  const Graph graph = products(3, 4096, 64, 64);
  const Target target = paper_target({"vtcm.size=128KiB"});
  const auto spilled_bytes = [&](const Optimisations& optimisations) {
    const SearchResult found = search_choices(graph, target, {optimisations});
    const std::int64_t bytes = build(graph, found.choices, target).spill_traffic_bytes();
    CHECK(found.spills == (bytes > 0));
    return bytes;
  };
  CHECK(spilled_bytes({}) == 0);
  CHECK(spilled_bytes(all_but(Optimisation::depth_first)) == 2 * 2 * 256 * kKiB);
}

TEST_CASE("precision is relaxed only for a tensor that then fits", "[search]") {
  const auto narrowed = [](std::int64_t elements, std::optional<DataType> type) {
    return search_choices(negations(2, DataType::f32, {elements}),
                          paper_target({"vtcm.size=128KiB"}),
                          {.optimisations = without_recomputing(), .relaxed_type = type})
        .choices.narrowed;
  };
  // As f32 and as f16 the tensor between the layers has 32 and 16 KiB, 128 and 64, or 512 and 256.
  CHECK(narrowed(8 * kKiB, DataType::f16).empty());
  CHECK(narrowed(32 * kKiB, DataType::f16) == std::set<std::string>{"0"});
  CHECK(narrowed(128 * kKiB, DataType::f16).empty());
  CHECK(narrowed(32 * kKiB, std::nullopt).empty());
}

TEST_CASE("the size that avoids spills holds the tensor and the tiles, and no more", "[search]") {
  // One row cannot be banded. Its 192 KiB must fit the three quarters of VTCM that are not
  // reserved for tiles, which takes 256 KiB. The answer may be a 32nd too high.
  const std::int64_t bytes =
      spill_free_vtcm_bytes(negations(2, DataType::i32, {48 * kKiB}),
                            paper_target({"vtcm.size=40KiB"}), without_recomputing());
  CHECK(bytes >= 256 * kKiB);
  CHECK(bytes <= 264 * kKiB);
}

TEST_CASE("the search's draft is finished to the program that its choices give", "[search]") {
  // Nothing is banded, so the MILP has spills to work on.
  GraphWriter writer;
  TensorId x = writer.input(DataType::u8, {512, 64});
  for (const std::string block : {"a", "b", "c"}) {
    const TensorId wide = writer.product(block + "1", x, 192);
    x = writer.add(block + "3", writer.product(block + "2", wide, 64), x);
  }
  const Graph graph = writer.finish();
  const Target target = paper_target({"vtcm.size=128KiB", GENERATE("cores=1", "cores=2")});
  HelperThreads helpers(3);
  SearchResult found = search_choices(
      graph, target, {.optimisations = all_but(Optimisation::depth_first), .helpers = &helpers});
  CHECK(resume_build(std::move(found.draft), graph, found.choices, target).program.commands ==
        build(graph, found.choices, target).program.commands);
}

TEST_CASE("work done ahead shows only if it is asked for", "[search]") {
  HelperThreads helpers(GENERATE(1, 3));
  const auto fail = []() -> int { throw std::runtime_error("failed"); };
  const EarlyResult<int> unwanted(&helpers, fail);
  EarlyResult<int> failing(&helpers, fail);
  EarlyResult<int> seven(&helpers, [] { return 7; });
  CHECK(seven.get() == 7);
  CHECK_THROWS_WITH(failing.get(), "failed");
}

TEST_CASE("a helper is interrupted when its work is no longer wanted", "[search]") {
  HelperThreads helpers(2);
  std::atomic<bool> has_begun = false;
  bool has_ended = false;
  {
    const EarlyResult<int> endless(&helpers, [&] {
      for (has_begun = true; !interruption_requested();) {
        std::this_thread::yield();
      }
      has_ended = true;
      return 0;
    });
    while (!has_begun) {
      std::this_thread::yield();
    }
  }
  CHECK(has_ended);
  CHECK_FALSE(interruption_requested());
}

}  // namespace
}  // namespace vnpu::compiler::hand_made
