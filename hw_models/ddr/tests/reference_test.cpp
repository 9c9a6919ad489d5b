// The model against two cycle-accurate simulators: DRAMsim3 (Li et al., commit 2981759) and
// Ramulator 2.1 (Luo et al., commit c5b1c3a), each with one channel, one rank, open pages, all-bank
// refresh and queues of 32 entries. `vnpu_dram_test "[reference]" -s` prints every figure.
#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <string_view>

#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"
#include "hw_models/ddr/trace_player.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/target/loader.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::hw {
namespace {

constexpr uint64_t kAligned = 256 * kMiB;
constexpr uint64_t kStaggered = kAligned + (40 * kKiB);
constexpr uint64_t kRequests = 60000;
constexpr std::string_view kFourAligned = "four read streams, aligned";

struct Pattern {
  std::string_view name;
  uint64_t streams;  // of three, the last writes
  uint64_t gap;      // between streams
  uint64_t stride;   // 0 for random addresses
  bool all_writes;
  // Fractions of the peak.
  double plain_dramsim3, plain_ramulator, interleaved_dramsim3, lpddr5_ramulator;
};

constexpr std::array<Pattern, 10> kPatterns = {{
    {"sequential read", 1, 0, 64, false, 0.667, 0.615, 0.950, 0.792},
    {"sequential write", 1, 0, 64, true, 0.665, 0.613, 0.947, 0.784},
    {"two reads, one write, aligned", 3, kAligned, 64, false, 0.355, 0.410, 0.703, 0.377},
    {"two reads, one write, staggered", 3, kStaggered, 64, false, 0.668, 0.685, 0.925, 0.495},
    {kFourAligned, 4, kAligned, 64, false, 0.234, 0.384, 0.832, 0.342},
    {"four read streams, staggered", 4, kStaggered, 64, false, 0.950, 0.950, 0.947, 0.514},
    {"stride 256 B", 1, 0, 256, false, 0.950, 0.949, 0.475, 0.912},
    {"stride 1 KiB", 1, 0, 1024, false, 0.944, 0.948, 0.475, 0.910},
    {"stride 8 KiB", 1, 0, 8192, false, 0.446, 0.434, 0.476, 0.270},
    {"random reads", 1, 0, 0, false, 0.445, 0.434, 0.445, 0.685},
}};

Target example_target(const std::string& name) {
  return load_target(testing::source_path("examples/targets/" + name + ".toml"));
}

double fraction_of_peak(const Target& target, const Pattern& pattern) {
  std::mt19937_64 random(1);
  TracePlayer player(target.ddr);
  for (uint64_t index = 0; index < kRequests; ++index) {
    const uint64_t stream = index % pattern.streams;
    player.offer(pattern.stride == 0
                     ? random() % kGiB / 64 * 64
                     : (stream * pattern.gap) + (index / pattern.streams * pattern.stride),
                 pattern.all_writes || (pattern.streams == 3 && stream == 2));
  }
  return player.finish().bytes_per_s / peak_ddr_bytes_per_s(target);
}

double stream_bytes_per_s(const Target& target, uint64_t request_bytes) {
  TracePlayer player(target.ddr);
  for (uint64_t offset = 0; offset < 4 * kMiB; offset += request_bytes) {
    player.offer(offset, false, request_bytes);
  }
  return player.finish().bytes_per_s;
}

TEST_CASE("bandwidth is within 0.07 of the reference simulators' in 27 of 30 cells",
          "[reference]") {
  const Target plain = example_target("ddr4_plain");
  const Target interleaved = load_target("edge16");
  const Target lpddr5 = example_target("lpddr5");
  int close_cells = 0;
  const auto compare = [&](const Target& target, const Pattern& pattern, double one, double other) {
    const double ours = fraction_of_peak(target, pattern);
    const double error = ours - std::clamp(ours, std::min(one, other), std::max(one, other));
    CAPTURE(target.name, std::string(pattern.name), ours, one, other);
    // 0.15 is as far as the two simulators are from each other. The next test is about the one cell
    // that is farther.
    const bool is_of_unlike_queues = &target == &interleaved && pattern.name == kFourAligned;
    CHECK(std::abs(error) <= (is_of_unlike_queues ? 0.2 : 0.15));
    close_cells += std::abs(error) <= 0.07 ? 1 : 0;
  };
  for (const Pattern& pattern : kPatterns) {
    compare(plain, pattern, pattern.plain_dramsim3, pattern.plain_ramulator);
    compare(interleaved, pattern, pattern.interleaved_dramsim3, pattern.interleaved_dramsim3);
    compare(lpddr5, pattern, pattern.lpddr5_ramulator, pattern.lpddr5_ramulator);
  }
  CHECK(close_cells >= 27);
}

// These streams fight over four banks, so bandwidth follows the number of requests among which the
// controller can look for row hits. Behind its queue of 32, DRAMsim3 has another of 8 commands for
// each bank, and so sees 64 here. The model has only the one queue.
TEST_CASE("with as many requests in sight, four aligned streams are within 0.07 too",
          "[reference]") {
  const Pattern& pattern = *std::ranges::find(kPatterns, kFourAligned, &Pattern::name);
  CHECK(fraction_of_peak(load_target("edge16", {"ddr.queue_bursts=64"}), pattern) ==
        Approx(pattern.interleaved_dramsim3).margin(0.07));
}

TEST_CASE("idle latencies are within 10% of the reference simulators", "[reference]") {
  const auto check = [](const Target& target, double hit_ns, double closed_ns, double conflict_ns) {
    Dram dram(target.ddr);
    int64_t now_ps = 0;
    const auto latency_ns = [&](uint64_t offset) {
      now_ps += 500'000;
      dram.submit({.offset = offset, .bytes = 64, .arrival_ps = now_ps});
      const Dram::Completion done = dram.take_completion(kNeverPs).value_or(Dram::Completion{});
      return static_cast<double>(done.done_ps - now_ps) / 1000;
    };
    CHECK(latency_ns(0) == Approx(closed_ns).epsilon(0.1));
    CHECK(latency_ns(256) == Approx(hit_ns).epsilon(0.1));
    CHECK(latency_ns(kAligned) == Approx(conflict_ns).epsilon(0.1));
  };
  check(load_target("edge16"), 16.9, 30.6, 44.4);
  check(example_target("lpddr5"), 26.3, 45.0, 63.8);
}

TEST_CASE("sm8650 streams the 60 GB/s that were measured on the chip", "[reference]") {
  const Target target = load_target("sm8650");
  CHECK(stream_bytes_per_s(target, 64) == Approx(60e9).epsilon(0.1));
  CHECK(stream_bytes_per_s(target, 4 * kKiB) == Approx(60e9).epsilon(0.1));
}

TEST_CASE("a stream in long runs takes about as long as in single lines", "[reference]") {
  for (const Target& target : {load_target("edge16"), load_target("sm8350"),
                               example_target("ddr4_plain"), example_target("lpddr5")}) {
    const double lines = stream_bytes_per_s(target, 64);
    for (const uint64_t bytes : {256, 1024, 4096}) {
      CAPTURE(target.name, bytes);
      CHECK(stream_bytes_per_s(target, bytes) == Approx(lines).epsilon(0.05));
    }
  }
}

TEST_CASE("so, more roughly, does a copy", "[reference]") {
  const Target target = load_target(GENERATE("edge16", "sm8350", "sm8650"));
  const auto copy_bytes_per_s = [&](uint64_t request_bytes) {
    TracePlayer player(target.ddr);
    for (uint64_t at = 0; at < 4 * kMiB; at += request_bytes) {
      const uint64_t stream = at / 4096 % 2;
      player.offer((stream * kStaggered) + (at / 8192 * 4096) + (at % 4096), stream == 1,
                   request_bytes);
    }
    return player.finish().bytes_per_s;
  };
  CAPTURE(target.name);
  CHECK(copy_bytes_per_s(4096) == Approx(copy_bytes_per_s(64)).epsilon(0.25));
}

}  // namespace
}  // namespace vnpu::hw
