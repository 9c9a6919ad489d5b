#include "hw_models/ddr/dram.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <tuple>

#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"
#include "hw_models/ddr/trace_file.hpp"
#include "spec/support/files.hpp"
#include "spec/target/loader.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::hw {
namespace {

// edge16's DDR4-3200. Address bits: group 6-7, column 8-14, bank 15-16, row from 17.
constexpr int64_t kClockPs = 625;
constexpr uint64_t kGroup = 64;
constexpr uint64_t kColumn = 256;
constexpr uint64_t kBank = 32 * kKiB;
constexpr uint64_t kRow = 128 * kKiB;

struct Line {
  uint64_t offset;
  bool is_write = false;
  int64_t arrival_clocks = 0;
  uint64_t bytes = 64;
};

/// When each line is done, in command clocks.
std::vector<int64_t> done_clocks(const std::vector<Line>& lines) {
  Dram dram(load_target("edge16").ddr);
  std::vector<int64_t> clocks(lines.size());
  for (size_t index = 0; const Line& line : lines) {
    dram.submit(
        {line.offset, line.bytes, line.is_write, line.arrival_clocks * kClockPs, &clocks[index++]});
  }
  while (const auto completion = dram.take_completion(kNeverPs)) {
    *static_cast<int64_t*>(completion->tag) = completion->done_ps / kClockPs;
  }
  return clocks;
}

TEST_CASE("each JEDEC rule gives the time worked out on paper") {
  // A first read is activated at 0, issued at tRCD = 22, and done CL + 4 = 26 later.
  CHECK(done_clocks({{0}, {kColumn}}) == std::vector<int64_t>{48, 48 + 8});  // tCCD_L
  CHECK(done_clocks({{0}, {kGroup}}).back() == 48 + 4);                      // tRRD_S, tCCD_S
  CHECK(done_clocks({{0}, {kBank}}).back() == 48 + 8);                       // tRRD_L
  CHECK(done_clocks({{0}, {kRow}}).back() == 52 + 22 + 48);                  // tRAS, tRP
  CHECK(done_clocks({{0}, {kColumn, false, 100}, {kRow, false, 100}}).back() ==
        100 + 12 + 22 + 48);  // tRTP
  CHECK(done_clocks({{0}, {kGroup}, {2 * kGroup}, {3 * kGroup}, {kBank}}).back() ==
        34 + 48);                                                   // tFAW
  CHECK(done_clocks({{0}, {kColumn, true}}).back() == 48 + 2 + 4);  // read to write
  // A first write is done at 22 + CWL + 4 = 42.
  CHECK(done_clocks({{0, true}, {kColumn}}) == std::vector<int64_t>{42, 42 + 12 + 26});  // tWTR_L
  CHECK(done_clocks({{0, true}, {kGroup}}).back() == 42 + 4 + 26);                       // tWTR_S
  CHECK(done_clocks({{0, true}, {kRow}}).back() == 42 + 24 + 22 + 48);                   // tWR
  // 64 bursts over four groups fill the bus, once the first two groups have started.
  CHECK(done_clocks({{0, false, 0, 4096}}).back() == 22 + 12 + (64 * 4) + 22 - 12);
}

TEST_CASE("a refresh closes the banks and blocks them, however long the idle spell before it") {
  const int64_t due = GENERATE(int64_t{12480}, int64_t{12480} * 1'000'000);
  CHECK(done_clocks({{0, false, due - 23}}).back() == due - 23 + 48);
  CHECK(done_clocks({{0, false, due - 22}}).back() == due + 560 + 48);
  CHECK(done_clocks({{0, false, due - 100}, {0, false, due}}).back() == due + 22 + 560 + 48);
  CHECK(done_clocks({{0}, {0, false, due + 1000}}).back() == due + 1000 + 48);
}

TEST_CASE("row hits overtake a conflict, but not for ever") {
  std::vector<Line> lines = {{0}, {kRow}};
  lines.resize(1000, Line{0});
  const std::vector<int64_t> clocks = done_clocks(lines);
  CHECK(clocks[2] < clocks[1]);
  CHECK(clocks[1] < clocks[400]);

  lines[1].is_write = true;
  const std::vector<int64_t> with_write = done_clocks(lines);
  CHECK(with_write[2] < with_write[1]);
  CHECK(with_write[1] < with_write[400]);
}

DdrTarget random_ddr(std::mt19937_64& random) {
  const auto power = [&](int lowest, int highest) {
    return int64_t{1} << (lowest + random() % (highest - lowest + 1));
  };
  DdrTarget ddr = load_target("sm8650").ddr;
  ddr.channels = 1 + static_cast<int64_t>(random() % 7);
  ddr.width_bits = power(3, 8);
  ddr.burst_length = power(2, 5);
  ddr.bank_groups = power(0, 4);
  ddr.banks_per_group = power(0, 4);
  ddr.row_bytes = power(10, 14);
  ddr.channel_interleave_bytes = power(5, 14);
  ddr.channel_hash = static_cast<int64_t>(random() % 2);
  ddr.bank_hash = static_cast<int64_t>(random() % 2);
  ddr.group_interleave_bytes = power(5, 16);
  ddr.queue_bursts = 1 + static_cast<int64_t>(random() % 64);
  return ddr;
}

TEST_CASE("a range maps to the rows of its bursts, and no row takes more than it holds") {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const DdrTarget ddr = random_ddr(random);
    const AddressMapping mapping(ddr);
    const auto burst = static_cast<uint64_t>(ddr_burst_bytes(ddr));
    using Rows = std::map<std::tuple<int, int, int64_t>, int64_t>;
    const auto add = [&](Rows& rows, uint64_t offset, uint64_t bytes) {
      std::vector<RowAccess> accesses;
      mapping.split(offset, bytes, accesses);
      for (const RowAccess& access : accesses) {
        rows[{access.channel, access.bank, access.row}] += access.bursts;
      }
    };
    const uint64_t offset = random() % kGiB;
    const uint64_t bytes = 1 + (random() % (1000 * burst));
    Rows whole;
    Rows singly;
    add(whole, offset, bytes);
    for (uint64_t at = offset / burst * burst; at < offset + bytes; at += burst) {
      add(singly, at, 1);
    }
    CHECK(whole == singly);

    Rows filled;
    add(filled, 0, ddr.channels * 8 * kMiB);
    CHECK(std::ranges::all_of(filled, [&](const auto& row) {
      return row.second * ddr_burst_bytes(ddr) == ddr.row_bytes;
    }));
  }
}

TEST_CASE("any traffic on any geometry completes, below the peak, whenever the model is asked") {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 100; ++trial) {
    Target target;
    target.ddr = random_ddr(random);
    Dram eager(target.ddr);
    Dram lazy(target.ddr);
    std::vector<int64_t> eager_ps(300, -1);
    std::vector<int64_t> lazy_ps(300, -1);
    const auto collect = [](Dram& dram, int64_t until_ps) {
      while (const auto completion = dram.take_completion(until_ps)) {
        *static_cast<int64_t*>(completion->tag) = completion->done_ps;
      }
    };
    int64_t now_ps = 0;
    double bytes = 0;
    for (size_t index = 0; index < eager_ps.size(); ++index) {
      now_ps += static_cast<int64_t>(random() % 50'000);
      while (eager.next_event_ps() < now_ps) {
        collect(eager, eager.next_event_ps());
      }
      Dram::Request request{random() % kMiB, 1 + (random() % 4096), random() % 3 == 0, now_ps};
      bytes += static_cast<double>(request.bytes);
      request.tag = &eager_ps[index];
      eager.submit(request);
      request.tag = &lazy_ps[index];
      lazy.submit(request);
    }
    collect(eager, kNeverPs);
    collect(lazy, kNeverPs);
    CHECK(eager_ps == lazy_ps);
    CHECK(std::ranges::min(lazy_ps) > 0);
    CHECK(bytes * 1e12 / static_cast<double>(std::ranges::max(lazy_ps)) <=
          peak_ddr_bytes_per_s(target));
  }
}

double rate_with(const std::vector<std::string>& overrides, uint64_t stride, uint64_t bytes) {
  TracePlayer player(load_target("sm8650", overrides).ddr);
  for (uint64_t index = 0; index < 2000; ++index) {
    player.offer(index * stride, false, bytes);
  }
  return player.finish().bytes_per_s;
}

TEST_CASE("channels, hashes and background traffic move the bandwidth the right way") {
  const double four = rate_with({}, 4096, 4096);
  CHECK(rate_with({"ddr.channels=2"}, 4096, 4096) == Approx(four / 2).epsilon(0.05));
  CHECK(rate_with({"ddr.channels=3"}, 4096, 4096) == Approx(four * 3 / 4).epsilon(0.05));
  CHECK(rate_with({}, 2048, 64) > 2 * rate_with({"ddr.channel_hash=0"}, 2048, 64));
  CHECK(rate_with({}, kMiB, 1024) > 2 * rate_with({"ddr.bank_hash=0"}, kMiB, 1024));
  const double taken = four - rate_with({"ddr.background_load=0.2"}, 4096, 4096);
  CHECK(taken > 0.15 * 76.8e9);
  CHECK(taken < 0.4 * 76.8e9);
}

TEST_CASE("a trace file is read as people save it, and a bad line is named") {
  const testing::TemporaryDirectory directory;
  const auto play = [&](const std::string& text) {
    write_file(directory.path("a.trace"), text);
    return play_trace_file(directory.path("a.trace"), load_target("edge16").ddr);
  };
  const TraceResult result =
      play("\xEF\xBB\xBF# lines\r\n0x0 READ\r\n\r\n  13F\twrite \r\n0X20000 Read");
  CHECK(result.requests == 3);
  CHECK(result.statistics.write_bytes == 64);
  CHECK(result.statistics.row_hits + result.statistics.row_conflicts == 2);
  CHECK_THROWS_WITH(play("0 READ\r\n\r\n40 FETCH\n"), ContainsSubstring("a.trace:3: expected"));
  CHECK_THROWS_WITH(play("-40 READ"), ContainsSubstring("hexadecimal"));
  CHECK_THROWS_WITH(play("200000000 READ"), ContainsSubstring("beyond the 8 GiB"));
  CHECK_THROWS_WITH(play("\n"), ContainsSubstring("holds no request"));
}

}  // namespace
}  // namespace vnpu::hw
