#include "compiler/backend/placement/placement.hpp"

#include <fmt/core.h>
#include <interfaces/highs_c_api.h>

#include <ctime>

#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"
#include "compiler/backend/placement/joint_milp.hpp"
#include "compiler/backend/placement/live_ranges.hpp"
#include "compiler/backend/placement/residency_milp.hpp"
#include "compiler/backend/placement/tests/random_problems.hpp"
#include "spec/support/files.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kBlock = kVtcmBlockBytes;
constexpr VtcmTarget kBankedVtcm{.banks = 32, .line_bytes = 128, .page_bytes = 128 * kBlock};

ResidencyProblem small_problem(std::mt19937& random, int tensors) {
  constexpr int kSteps = 7;
  ResidencyProblem problem;
  for (int step = 0; step < kSteps; ++step) {
    problem.capacity_bytes.push_back(draw(random, 5, 8) * kBlock);
  }
  for (int count = 0; count < tensors; ++count) {
    ResidencyTensor tensor{draw(random, 1, 5) * kBlock, draw(random, 0, 2) > 0};
    for (int step = draw(random, 0, 4); step < kSteps && tensor.uses.size() < 3;) {
      tensor.uses.push_back({step, std::min(step + draw(random, 0, 3) / 3, kSteps - 1)});
      step = tensor.uses.back().last + draw(random, 1, 3);
    }
    problem.tensors.push_back(tensor);
  }
  return problem;
}

bool fits_capacity(const ResidencyProblem& problem, const KeptGaps& kept) {
  return std::ranges::equal(occupied_bytes(problem, kept), problem.capacity_bytes,
                            std::less_equal{});
}

/// Tries every address for every live range from `next` on.
bool has_addresses(const ResidencyProblem& problem, const BlockSpace& space,
                   std::vector<LiveRange> ranges, std::size_t next = 0) {
  if (next == ranges.size()) {
    return true;
  }
  for (; ranges[next].address < std::ranges::max(problem.capacity_bytes);
       ranges[next].address += kBlock) {
    const std::vector<LiveRange> placed(ranges.begin(),
                                        ranges.begin() + static_cast<int>(next) + 1);
    if (live_range_fault(problem, space, placed).empty() &&
        has_addresses(problem, space, ranges, next + 1)) {
      return true;
    }
  }
  return false;
}

/// Tries every set of gaps.
template <typename Allowed>
std::int64_t least_by_enumeration(const ResidencyProblem& problem, Allowed allowed) {
  KeptGaps kept = none_kept(problem);
  std::int64_t least = moved_bytes(problem, kept);
  for (bool carry = false; !carry;) {
    carry = true;
    for (std::vector<bool>& gaps : kept) {
      for (std::size_t gap = 0; carry && gap < gaps.size(); ++gap) {
        carry = gaps[gap];
        gaps[gap].flip();
      }
    }
    if (moved_bytes(problem, kept) < least && fits_capacity(problem, kept) && allowed(kept)) {
      least = moved_bytes(problem, kept);
    }
  }
  return least;
}

double optimum_of_mps(const std::string& mps) {
  const testing::TemporaryDirectory folder;
  const std::string path = folder.path("problem.mps");
  write_file(path, mps);
  void* highs = Highs_create();
  Highs_setBoolOptionValue(highs, "output_flag", 0);
  Highs_setIntOptionValue(highs, "threads", 1);
  CHECK(Highs_readModel(highs, path.c_str()) == kHighsStatusOk);
  CHECK(Highs_run(highs) == kHighsStatusOk);
  const double optimum = Highs_getObjectiveValue(highs);
  Highs_destroy(highs);
  return optimum;
}

/// Greedy keeps the short-lived tensor of 3 blocks, and so spills and fills the one of 4.
ResidencyProblem greedy_trap() {
  return {.tensors = {{3 * kBlock, true, {{1, 1}, {2, 2}}}, {4 * kBlock, true, {{0, 0}, {3, 3}}}},
          .capacity_bytes = std::vector<std::int64_t>(4, 6 * kBlock)};
}

TEST_CASE("Bytes moved and occupied follow a worked case") {
  const ResidencyProblem problem{
      .tensors = {{10, true, {{0, 0}, {1, 2}, {4, 4}, {5, 5}}}, {1, false, {{0, 0}, {3, 3}}}},
      .capacity_bytes = std::vector<std::int64_t>(6, 100)};
  CHECK(moved_bytes(problem, {{true, true, true}, {false}}) == 1);
  CHECK(moved_bytes(problem, {{true, false, false}, {true}}) == 30);
  CHECK(occupied_bytes(problem, {{true, false, true}, {true}}) ==
        std::vector<std::int64_t>{11, 11, 11, 1, 10, 10});
  CHECK(occupied_bytes(problem, {{true, true, false}, {false}}) ==
        std::vector<std::int64_t>{10, 10, 10, 10, 10, 0});
}

TEST_CASE("The MILP escapes a trap for the greedy method, and proves its answer") {
  CHECK(
      place_tensors(greedy_trap(), kBankedVtcm, {.method = PlacementMethod::greedy}).moved_bytes ==
      8 * kBlock);
  const Placement solved = place_tensors(greedy_trap(), kBankedVtcm, {});
  CHECK(solved.moved_bytes == 6 * kBlock);
  CHECK(solved.least_moved_bytes == 6 * kBlock);
}

TEST_CASE("A dumped problem has the same optimum, in blocks, also when everything fits") {
  ResidencyProblem problem = greedy_trap();
  const bool is_roomy = GENERATE(false, true);
  problem.capacity_bytes.assign(4, (is_roomy ? 7 : 6) * kBlock);
  std::vector<std::string> dumps;
  place_tensors(problem, kBankedVtcm,
                {.dump_problem = [&](const std::string& mps) { dumps.push_back(mps); }});
  REQUIRE(dumps.size() == 1);
  CHECK(optimum_of_mps(dumps[0]) == Approx(is_roomy ? 0 : 6));
}

TEST_CASE("A dumped problem keeps its relaxed columns") {
  // Each column is at most 1.5: the whole ones reach 1, and the relaxed one all of it.
  Milp milp{.name = "halves"};
  for (const bool is_relaxed : {false, true, false}) {
    const int column = milp.add({.name = fmt::format("x{}", milp.columns.size()),
                                 .cost = -1,
                                 .upper = 2,
                                 .is_relaxed = is_relaxed});
    milp.rows.push_back({.terms = {{column, 2}}, .upper = 3});
  }
  CHECK(optimum_of_mps(to_mps(milp)) == Approx(-3.5));
}

TEST_CASE("Residency equals exhaustive search") {
  std::mt19937 random(GENERATE(1, 2));
  int beat_greedy = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const ResidencyProblem problem = small_problem(random, 6);
    const KeptGaps greedy = keep_greedily(problem);
    const SolvedResidency solved = solve_residency(problem, greedy, {});
    const std::int64_t least = least_by_enumeration(problem, [](const KeptGaps&) { return true; });
    REQUIRE(fits_capacity(problem, solved.kept));
    REQUIRE(moved_bytes(problem, solved.kept) == least);
    REQUIRE(solved.least_moved_bytes == least);
    beat_greedy += least < moved_bytes(problem, greedy) ? 1 : 0;
  }
  CHECK(beat_greedy > 0);
}

TEST_CASE("Placement with addresses and pages equals exhaustive search") {
  std::mt19937 random(GENERATE(3, 4));
  const BlockSpace space{.page_bytes = 4 * kBlock, .block_bytes = kBlock};
  int addresses_mattered = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const ResidencyProblem problem = small_problem(random, 5);
    const std::int64_t least = least_by_enumeration(problem, [&](const KeptGaps& kept) {
      return has_addresses(problem, space, live_ranges_of(kept));
    });
    const Placement joint = solve_jointly(problem, space, {}, {}).value_or(Placement{});
    REQUIRE(live_range_fault(problem, space, joint.live_ranges).empty());
    REQUIRE(joint.moved_bytes == least);
    const Placement placed = place_tensors(problem, {.page_bytes = space.page_bytes}, {});
    REQUIRE(placed.moved_bytes == least);
    REQUIRE(placed.least_moved_bytes == least);
    addresses_mattered +=
        solve_residency(problem, none_kept(problem), {}).least_moved_bytes < least ? 1 : 0;
  }
  CHECK(addresses_mattered > 0);
}

TEST_CASE("On networks that are solved in parts, each method improves on the one before") {
  std::mt19937 random(GENERATE(range(1, 4)));
  const ResidencyProblem problem = random_network(random, 150, GENERATE(400, 700));
  const auto place = [&](const PlacementOptions& options) {
    const Placement placement = place_tensors(problem, kBankedVtcm, options);
    CHECK(placement.moved_bytes == moved_bytes(problem, gaps_of(problem, placement.live_ranges)));
    return placement;
  };
  const Placement first_fit = place({.method = PlacementMethod::greedy, .backtracking = false});
  const Placement greedy = place({.method = PlacementMethod::greedy});
  int dumps = 0;
  const Placement solved = place({.dump_problem = [&](const std::string&) { ++dumps; }});
  CHECK(dumps > 1);
  CHECK(greedy.moved_bytes <= first_fit.moved_bytes);
  CHECK(solved.moved_bytes < greedy.moved_bytes);
  CHECK(solved.least_moved_bytes <= solved.moved_bytes);
  CHECK(solved.least_moved_bytes > 0);
  CHECK(std::ranges::equal(solved.live_ranges, place({}).live_ranges, {}, &LiveRange::address,
                           &LiveRange::address));
}

TEST_CASE("A live range that begins with a fill is clear of the step before, where space allows") {
  const std::int64_t capacity = GENERATE(4, 8) * kBlock;
  const ResidencyProblem problem{
      .tensors = {{4 * kBlock, true, {{0, 0}, {1, 1}}}, {4 * kBlock, false, {{2, 2}, {3, 3}}}},
      .capacity_bytes = std::vector<std::int64_t>(4, capacity)};
  const Placement placement = place_tensors(problem, kBankedVtcm, {});
  REQUIRE(placement.live_ranges.size() == 2);
  CHECK(placement.live_ranges[0].address + placement.live_ranges[1].address ==
        capacity - 4 * kBlock);
}

TEST_CASE("Bytes moved by each method, and its processor time", "[.][figures]") {
  std::mt19937 random(1);
  const int steps = GENERATE(300, 3000);
  const int capacity_blocks = GENERATE(400, 700);
  const ResidencyProblem problem = random_network(random, steps, capacity_blocks);
  fmt::print("| {} | {}", steps, capacity_blocks);
  Placement placement;
  for (const PlacementOptions& options :
       {PlacementOptions{.method = PlacementMethod::greedy, .backtracking = false},
        PlacementOptions{.method = PlacementMethod::greedy}, PlacementOptions{}}) {
    const std::clock_t start = std::clock();
    placement = place_tensors(problem, kBankedVtcm, options);
    fmt::print(" | {} in {:.1f} ms", placement.moved_bytes / kBlock,
               1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  fmt::print(" | {} |\n", placement.least_moved_bytes / kBlock);
}

}  // namespace
}  // namespace vnpu::compiler
