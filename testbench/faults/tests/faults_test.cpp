#include <bit>

#include "spec/support/error.hpp"
#include "testbench/faults/seeded_faults.hpp"
#include "testbench/probe/tests/probed_runs.hpp"

namespace vnpu::testbench {
namespace {

struct FaultyRun : CopyRun {
  std::string log;

  RunResult inject(const std::string& rule, std::uint64_t seed = 0) {
    log.clear();
    SeededFaults faults({parse_fault_rule(rule)}, seed, append_to(log));
    return run({&faults, &line});
  }

  /// When a job ended, and when the line last rose.
  struct LineWatch : Instrument {
    std::int64_t finished_ps = 0;
    std::int64_t rose_ps = 0;
    int rises = 0;
    bool high = false;

    void job_finished(const vnpu_completion& /*record*/, std::int64_t /*cycle*/) override {
      finished_ps = probe().now_ps();
    }
    void interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) override {
      if (lines.line && !high) {
        ++rises;
        rose_ps = probe().now_ps();
      }
      high = lines.line;
    }
  } line;
};

TEST_CASE_METHOD(FaultyRun, "a bus error faults the job") {
  CHECK_THROWS_WITH(inject("bus-error,in=data,at=2"), ContainsSubstring("faulted (bus, on dma 0)"));
  CHECK_THAT(log, ContainsSubstring("injected [bus-error]") && ContainsSubstring("(data, for dma"));
  CHECK_THROWS_WITH(inject("bus-error,in=commands"), ContainsSubstring("(bus, on sequencer)"));
}

TEST_CASE_METHOD(FaultyRun, "a bit flip changes one bit, which the seed chooses") {
  const Bytes first = inject("bit-flip", 1).outputs.at(0);
  int flipped = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    flipped += std::popcount(static_cast<unsigned>(first[i] ^ inputs[0][i]));
  }
  CHECK(flipped == 1);
  CHECK(inject("bit-flip", 1).outputs.at(0) == first);
  CHECK(inject("bit-flip", 2).outputs.at(0) != first);
}

TEST_CASE_METHOD(FaultyRun, "a hung engine runs into the driver's timeout") {
  CHECK_THROWS_WITH(inject("engine-hang,at=2"), ContainsSubstring("the NPU hung"));
  CHECK_THAT(log, ContainsSubstring("dma 0, at stream offset"));
}

TEST_CASE_METHOD(FaultyRun, "the runtime outlasts a lost, late or spurious interrupt") {
  SECTION("lost") {
    CHECK(inject("lost-interrupt").outputs == inputs);
    CHECK(line.rises == 0);
  }
  SECTION("late") {
    CHECK(inject("late-interrupt,delay=250us").outputs == inputs);
    CHECK(line.rose_ps - line.finished_ps == Approx(250 * kMicrosecondPs).epsilon(1e-4));
  }
  SECTION("spurious") {
    CHECK(inject("spurious-interrupt").outputs == inputs);
    CHECK(line.rises == 2);
  }
}

TEST_CASE("a rate is a probability") {
  SeededFaults faults({parse_fault_rule("Bus_Error, rate = 0.25, at=1001")}, 7);
  int strikes = 0;
  for (int chance = 1; chance <= 11000; ++chance) {
    strikes += faults.fails({}) ? 1 : 0;
    REQUIRE((chance > 1000 || strikes == 0));
  }
  CHECK(strikes == Approx(2500).margin(200));  // the standard deviation is 43
  CHECK(faults.tallies().at(0).strikes == strikes);
}

TEST_CASE("a bad fault rule is explained") {
  CHECK_THROWS_WITH(parse_fault_rule("bus-eror"), ContainsSubstring("did you mean 'bus-error'"));
  CHECK_THROWS_WITH(parse_fault_rule("bit-flip,rate=2"), ContainsSubstring("from 0 to 1"));
  CHECK_THROWS_WITH(parse_fault_rule("bit-flip,at=0"), ContainsSubstring("counts from 1"));
  CHECK_THROWS_WITH(parse_fault_rule("bit-flip,0.1"), ContainsSubstring("KEY=VALUE"));
  CHECK_THROWS_WITH(parse_fault_rule("engine-hang,in=data"), ContainsSubstring("no setting 'in'"));
  CHECK_THROWS_AS(parse_fault_rule(""), InputError);
}

}  // namespace
}  // namespace vnpu::testbench
