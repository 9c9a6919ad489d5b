#include "compiler/backend/placement/packer.hpp"

#include <random>

#include "cmake/testing/catch.hpp"
#include "compiler/backend/placement/backtracking.hpp"
#include "compiler/backend/placement/buffer_table.hpp"
#include "compiler/backend/placement/tests/random_problems.hpp"

namespace vnpu::compiler {
namespace {

/// Tries every address for every buffer.
bool can_be_packed(const PackingProblem& problem, PackingProblem& placed, Addresses& addresses) {
  if (addresses.size() == problem.buffers.size()) {
    return true;
  }
  placed.buffers.push_back(problem.buffers[addresses.size()]);
  addresses.push_back(0);
  for (; addresses.back() < std::ranges::max(problem.ceiling_bytes); ++addresses.back()) {
    if (packing_fault(placed, addresses).empty() && can_be_packed(problem, placed, addresses)) {
      return true;
    }
  }
  placed.buffers.pop_back();
  addresses.pop_back();
  return false;
}

/// Cuts a rectangle into pieces, which therefore fill it exactly.
std::vector<PackedBuffer> cut_up(std::mt19937& random, int steps, int bytes, std::size_t count) {
  std::vector<PackedBuffer> pieces{{{0, steps - 1}, bytes}};
  while (pieces.size() < count) {
    PackedBuffer& piece = pieces[random() % pieces.size()];
    PackedBuffer other = piece;
    if (draw(random, 0, 1) == 0 && piece.bytes > 1) {
      other.bytes = draw(random, 1, static_cast<int>(piece.bytes) - 1);
      piece.bytes -= other.bytes;
    } else if (piece.steps.first < piece.steps.last) {
      other.steps.first = draw(random, piece.steps.first + 1, piece.steps.last);
      piece.steps.last = other.steps.first - 1;
    } else {
      continue;
    }
    pieces.push_back(other);
  }
  return pieces;
}

TEST_CASE("The validator finds each kind of fault") {
  const PackingProblem problem{.buffers = {{{0, 1}, 4}, {{1, 2}, 4}, {{2, 2}, 2}},
                               .ceiling_bytes = {16, 16, 12},
                               .space = {.page_bytes = 8, .block_bytes = 2}};
  CHECK(packing_fault(problem, {0, 4, 0}).empty());
  CHECK_THAT(packing_fault(problem, {0, 2, 0}), ContainsSubstring("0 and 1 overlap"));
  CHECK_THAT(packing_fault(problem, {0, 6, 0}), ContainsSubstring("page boundary"));
  CHECK_THAT(packing_fault(problem, {0, 12, 0}), ContainsSubstring("ceiling of step 2"));
  CHECK_THAT(packing_fault(problem, {0, 4, 1}), ContainsSubstring("block"));
  CHECK_THAT(packing_fault(problem, {0, 4, kNoAddress}), ContainsSubstring("block"));
}

TEST_CASE("The search packs exactly the small problems that can be packed") {
  std::mt19937 random(GENERATE(1, 2));
  int packable = 0;
  for (int trial = 0; trial < 300; ++trial) {
    PackingProblem problem{.space = {.page_bytes = std::int64_t{4} * draw(random, 0, 1)}};
    for (int step = 0; step < 5; ++step) {
      problem.ceiling_bytes.push_back(draw(random, 7, 9));
    }
    std::vector<SearchBuffer> searched;
    for (int count = 0; count < 6; ++count) {
      const int first = draw(random, 0, 4);
      const StepRange steps{first, std::min(first + draw(random, 0, 2), 4)};
      problem.buffers.push_back({steps, draw(random, 1, 4)});
      searched.push_back(
          {steps, problem.buffers.back().bytes, least_during(problem.ceiling_bytes, steps)});
    }
    PackingProblem placed{.ceiling_bytes = problem.ceiling_bytes, .space = problem.space};
    Addresses addresses;
    const auto found = search_addresses(searched, problem.space, 1'000'000);
    REQUIRE(found.has_value() == can_be_packed(problem, placed, addresses));
    REQUIRE((!found || packing_fault(problem, *found).empty()));
    packable += found ? 1 : 0;
  }
  CHECK(packable > 50);
  CHECK(packable < 250);
}

TEST_CASE("The pieces of a rectangle are put together again, where first fit fails") {
  std::mt19937 random(GENERATE(range(1, 6)));
  const std::vector<PackedBuffer> pieces = cut_up(random, 60, 1000, 60);
  const Addresses addresses = pack_buffers(pieces, 1000, 100'000'000);
  CHECK(packed_height(pieces, addresses) == 1000);
  CHECK(packed_height(pieces, pack_buffers(pieces, 1000, 0)) > 1000);
  CHECK(addresses == pack_buffers(pieces, 1000, 100'000'000));
  // With too little capacity, the answer is still the lowest.
  CHECK(packed_height(pieces, pack_buffers(pieces, 900, 100'000'000)) == 1000);
}

TEST_CASE("Squeezing moves the buffers in the way") {
  Packer packer({3, 3}, {});
  const int low = packer.add({{0, 0}, 1});
  const int middle = packer.add({{0, 1}, 1});
  const int wide = packer.add({{1, 1}, 2});
  REQUIRE((packer.fit(low) && packer.fit(middle)));
  CHECK_FALSE(packer.fit(wide));
  AddressSearches searches;
  CHECK(packer.squeeze(wide, 1000, searches));
  CHECK(packer.address(middle) != 1);
  CHECK_FALSE(packer.squeeze(packer.add({{1, 1}, 1}), 1000, searches));
}

TEST_CASE("Buffers that are streamed together start in different banks if there is room") {
  const std::int64_t ceiling = GENERATE(8, 10);
  Packer packer({ceiling, ceiling, ceiling}, {.row_bytes = 4, .block_bytes = 2});
  const int input = packer.add({{0, 1}, 4});
  const int output = packer.add({{1, 2}, 4});
  REQUIRE((packer.fit(input) && packer.fit(output)));
  packer.stagger_banks();
  CHECK(packer.address(input) == 0);
  CHECK(packer.address(output) == ceiling - 4);
}

TEST_CASE("A table reads the same however it was saved") {
  const BufferTable table(
      GENERATE("id,lower,upper,size\na,0,10,4\nb,10,20,8\n",
               "ID, Lower, Upper, Size\r\n\r\na, 0, 10, 4\r\nb,10,20,8",
               "Buffers\n\nid;lower;upper;size;\n\"a\";0;10;4;\n;;;;\nb;10;20;8;\n",
               "id\tlower\tupper\tsize\toffset\ra\t0\t10\t4\t99\r# note\rb\t10\t20\t8\t99\r"));
  CHECK(table.to_csv({1, 2}) == "id,lower,upper,size,offset\na,0,10,4,1\nb,10,20,8,2\n");
  CHECK(peak_live_bytes(table.buffers()) == 8);
}

TEST_CASE("A table keeps its other columns, its quoted text and its empty buffers") {
  const BufferTable table("size,id,note,upper,lower\n0,none,,5,0\n4.0,\"a,\"\"b\"\"\",x,5,0\n");
  REQUIRE(table.buffers().size() == 1);
  CHECK(table.to_csv({7}) ==
        "size,id,note,upper,lower,offset\n0,none,,5,0,0\n4.0,\"a,\"\"b\"\"\",x,5,0,7\n");
}

TEST_CASE("A size may have an exponent, if it is whole") {
  CHECK(BufferTable("id;lower;upper;size\na;0;1;2,048E+03\n").buffers()[0].bytes == 2048);
  CHECK_THROWS_WITH(BufferTable("id,lower,upper,size\na,0,1,1.25E+01"), ContainsSubstring("12.5"));
}

TEST_CASE("A bad table is refused with the line and the cause") {
  const auto read = [](const std::string& rows) { BufferTable("id,lower,upper,size\n" + rows); };
  CHECK_THROWS_WITH(BufferTable("id,lower,size\n"), ContainsSubstring("missing: upper"));
  CHECK_THROWS_WITH(read("a,5,2,1"), ContainsSubstring("line 2: upper (2) is less than lower (5)"));
  CHECK_THROWS_WITH(read("\r\na,0,2,-1"), ContainsSubstring("line 3: size is -1"));
  CHECK_THROWS_WITH(read("a,0,2,1.000"), ContainsSubstring("line 2: size"));
  CHECK_THROWS_WITH(read("a,0,2,1,024"), ContainsSubstring("5 fields"));
  CHECK_THROWS_WITH(read("a,0,2,1.05E+06"), ContainsSubstring("may have been rounded"));
  CHECK_THROWS_WITH(read("#1,0,2,"), ContainsSubstring("'size' has no value"));
  CHECK_THROWS_WITH(read("a,0,2"), ContainsSubstring("'size' has no value"));
  CHECK_THROWS_WITH(read("a,0,2,1\na,0,2,1"), ContainsSubstring("already on line 2"));
  CHECK_THROWS_WITH(read("\"a,0,2,1"), ContainsSubstring("never closed"));
  std::string many;
  for (std::size_t id = 0; id <= kMostTableBuffers; ++id) {
    many += std::to_string(id) + ",0,1,1\n";
  }
  CHECK_THROWS_WITH(read(many), ContainsSubstring("more than 10000"));
}

}  // namespace
}  // namespace vnpu::compiler
