#include "hw_models/vtcm/vtcm.hpp"

#include "hw_models/common/tests/block_bench.hpp"

namespace vnpu::hw::test {
namespace {

/// Makes one access, and notes the cycle in which it ends.
struct VtcmUser : Block {
  VtcmUser(const sc_core::sc_module_name& name, const BlockSetup& given) : Block(name, given) {}

  void begin(std::int64_t cycles, const LineTraffic& traffic) {
    socket.begin(cycles, {&traffic, 1}, 0);
  }
  void step() override {
    if (socket.poll() == Activity::idle && ended < 0) {
      ended = now();
    }
  }

  VtcmSocket socket{"socket", *this};
  std::int64_t ended = -1;
};

struct VtcmAlone : BlockBench {
  VtcmAlone() : BlockBench({"vtcm.banks=4", "vtcm.line_bytes=128"}) {
    first.socket.bind(vtcm.socket(0));
    second.socket.bind(vtcm.socket(1));
    start({&vtcm, &first, &second});
  }

  Vtcm vtcm{"vtcm", setup, {"first", "second"}};
  VtcmUser first{"first", setup};
  VtcmUser second{"second", setup};
  RegisterMaster cpu{"cpu", vtcm};
};

TEST_CASE("VTCM alone: accesses to one bank slow each other, and the counters say so") {
  VtcmAlone bench;
  const bool same_bank = GENERATE(false, true);
  bench.first.begin(100, {.lines = 100, .stride_lines = 0});
  bench.second.begin(
      50, {.address = same_bank ? 4 * 128 : 128, .lines = 50, .stride_lines = 0, .is_write = true});
  VtcmAlone::run_to(10);
  CHECK(bench.cpu.read(VNPU_VTCM_STATUS) == 2 + (same_bank ? VNPU_VTCM_STATUS_CONFLICT_MASK : 0));
  VtcmAlone::run_to(1000);
  // On one bank both go at half speed until the second ends, when the first has 50 lines left.
  CHECK(bench.second.ended == (same_bank ? 100 : 50));
  CHECK(bench.first.ended == (same_bank ? 150 : 100));
  drive(bench.vtcm.counter_control, VNPU_PERF_CONTROL_SNAPSHOT_MASK);
  CHECK(bench.cpu.read(VNPU_VTCM_LINES_READ_LOW) == 100);
  CHECK(bench.cpu.read(VNPU_VTCM_LINES_WRITTEN_LOW) == 50);
  CHECK(bench.cpu.read(VNPU_VTCM_CONFLICTS_LOW) == (same_bank ? 2 : 0));
  CHECK(bench.cpu.read(VNPU_VTCM_CONFLICT_CYCLES_LOW) == (same_bank ? 100 : 0));
  CHECK(bench.cpu.read(VNPU_VTCM_BANKS) == 4);
}

TEST_CASE("VTCM alone: a cancelled access frees its bank") {
  VtcmAlone bench;
  bench.first.begin(100, {.lines = 100, .stride_lines = 0});
  bench.second.begin(100, {.lines = 100, .stride_lines = 0});
  VtcmAlone::run_to(40);
  bench.second.socket.cancel();
  VtcmAlone::run_to(1000);
  CHECK(bench.first.ended == 40 + 80);
}

TEST_CASE(
    "VTCM alone: DMI and debug access reach the same bytes, which only software's reset keeps") {
  VtcmAlone bench;
  std::uint8_t byte = 7;
  tlm::tlm_generic_payload payload;
  set_access(payload, tlm::TLM_WRITE_COMMAND, 1000, &byte, 1);
  CHECK(bench.first.socket->transport_dbg(payload) == 1);
  const auto bytes = bench.second.socket.bytes_of({.vtcm_base = 1000, .vtcm_bytes = 1});
  drive(bench.vtcm.reset, ResetCause::software);
  CHECK(bytes[0] == 7);
  drive(bench.vtcm.reset, ResetCause::power_off);
  const std::span<const std::uint8_t> all = bench.vtcm.bytes();
  const std::vector<std::uint8_t> garbage(all.begin(), all.end());
  CHECK(bytes[0] != 7);
  CHECK(std::ranges::count(garbage, 0) < std::ssize(garbage) / 100);
  drive(bench.vtcm.reset, ResetCause::power_off);
  CHECK_FALSE(std::ranges::equal(all, garbage));
}

}  // namespace
}  // namespace vnpu::hw::test
