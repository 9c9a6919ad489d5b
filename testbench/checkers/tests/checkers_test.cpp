// With a driver on the host. The mistakes of RV32 firmware are in test_debugging.py.

#include "testbench/checkers/checkers.hpp"

#include "spec/support/error.hpp"
#include "testbench/probe/cycle_finder.hpp"
#include "testbench/probe/tests/probed_runs.hpp"

namespace vnpu::testbench {
namespace {

std::string checks_found(const Checkers& checkers) {
  std::string names;
  for (const Finding& finding : checkers.findings()) {
    names += (names.empty() ? "" : " ") + std::string(info_of(finding.check).name);
  }
  return names;
}

void poll_for(const vnpu_device* device, int milliseconds) {
  for (int i = 0; i < 100 * milliseconds; ++i) {
    vnpu_read(device, VNPU_JOB_COMPLETED);
    vnpu_kick_watchdog(device);
    device->platform.delay_us(device->platform.context, 10);
  }
}

TEST_CASE_METHOD(CopyRun, "the runtime triggers no checker, and checkers cost no cycle") {
  options.mode = GENERATE(hw::Mode::full, hw::Mode::timing, hw::Mode::functional);
  options.iommu = GENERATE(false, true);
  const Checkers checkers;
  CHECK(run(checkers.instruments()).cycles == run({}).cycles);
  CHECK(checks_found(checkers).empty());
}

TEST_CASE("a policy waives a check or makes it fatal") {
  CheckPolicy policy;
  const auto three_mistakes = [](const vnpu_device* device) {
    for (int i = 0; i < 2; ++i) {
      vnpu_write(device, VNPU_ID_MAGIC, 1);
    }
    vnpu_write(device, VNPU_INTERRUPT_ENABLE, 0x10);
  };
  SECTION("by default they warn, once for each place") {
    const Checkers checkers(policy);
    CHECK(drive(checkers.instruments(), three_mistakes));
    CHECK(checks_found(checkers) == "read-only-write reserved-write");
    CHECK(checkers.findings().at(0).count == 2);
    CHECK(checkers.findings().at(0).firmware.empty());
    CHECK(checkers.fatal() == nullptr);
  }
  SECTION("waived") {
    policy.set("Read_Only_Write, no-clock", Severity::waived);
    const Checkers checkers(policy);
    CHECK(drive(checkers.instruments(), three_mistakes));
    CHECK(checks_found(checkers) == "reserved-write");
  }
  SECTION("fatal") {
    policy.set("all", Severity::fatal);
    const Checkers checkers(policy);
    CHECK_FALSE(drive(checkers.instruments(), three_mistakes));
    CHECK(checks_found(checkers) == "read-only-write");
    CHECK(checkers.fatal() != nullptr);
  }
  CHECK_THROWS_WITH(policy.set("no-powr", Severity::fatal),
                    ContainsSubstring("did you mean 'no-power'"));
}

TEST_CASE("a read-only field beside a flag may be written back, but not changed") {
  const Checkers checkers;
  drive(checkers.instruments(), [&](const vnpu_device* device) {
    vnpu_write(device, VNPU_IOMMU_FAULT_STATUS, VNPU_IOMMU_FAULT_STATUS_VALID_MASK);
    CHECK(checks_found(checkers).empty());
    vnpu_write(device, VNPU_IOMMU_FAULT_STATUS, VNPU_IOMMU_FAULT_STATUS_WRITE_MASK);
  });
  REQUIRE(checks_found(checkers) == "read-only-write");
  CHECK(checkers.findings()[0].subject == "iommu.fault_status (write)");
}

TEST_CASE("an access just after the request for power is told to wait") {
  const Checkers checkers;
  drive(checkers.instruments(), [](const vnpu_device* device) {
    vnpu_power_down(device);
    vnpu_write(device, VNPU_SYSTEM_POWER_REQUEST, VNPU_SYSTEM_POWER_REQUEST_CORE_MASK);
    vnpu_read(device, VNPU_JOB_STATUS);
  });
  REQUIRE(checks_found(checkers) == "no-power");
  CHECK(checkers.findings()[0].fix == "poll system.power_status until core is 1");
}

TEST_CASE("a reset forgets a channel's descriptor address") {
  const Checkers checkers;
  drive(checkers.instruments(), [](const vnpu_device* device) {
    vnpu_write(device, VNPU_DMA_DESCRIPTOR_LOW(1), VNPU_DDR_BASE);
    vnpu_reset(device);
    vnpu_write(device, VNPU_DMA_CONTROL(1), VNPU_DMA_CONTROL_START_MASK);
    vnpu_dma_wait(device, 1, 10);
  });
  CHECK(checks_found(checkers) == "dma-no-address");
}

TEST_CASE("polling is endless only after 50 ms without a change") {
  const Checkers checkers;
  CHECK_FALSE(drive(checkers.instruments(), [&](const vnpu_device* device) {
    poll_for(device, 49);
    vnpu_write(device, VNPU_ID_SCRATCH, 1);
    poll_for(device, 49);
    CHECK(checks_found(checkers).empty());
    poll_for(device, 2);
  }));
  REQUIRE(checks_found(checkers) == "endless-polling");
  CHECK_THAT(checkers.findings()[0].fix, ContainsSubstring("job.doorbell is 0"));
}

TEST_CASE("a masked interrupt is no mistake in a short sleep") {
  const Checkers checkers;
  CHECK_FALSE(drive(checkers.instruments(), [&](const vnpu_device* device) {
    vnpu_write(device, VNPU_INTERRUPT_TEST, VNPU_INTERRUPT_TEST_ERROR_MASK);
    vnpu_wait_for_interrupt(device, vnpu_deadline_us(device, 50));
    CHECK(checks_found(checkers).empty());
    vnpu_wait_for_interrupt(device, UINT64_MAX);
  }));
  CHECK(checks_found(checkers) == "masked-interrupt deadlock");
}

TEST_CASE_METHOD(CopyRun, "a job's deadlock is named before the driver's timeout") {
  program = program_of(target, "wait engine=matrix counter=2 value=9", kBytes, kBytes);
  const Checkers checkers;
  CHECK_THROWS_AS(run(checkers.instruments()), DeviceFailure);
  REQUIRE(checks_found(checkers) == "job-deadlock");
  CHECK(checkers.findings()[0].time_ps < kMillisecondPs);
  CHECK_THAT(checkers.findings()[0].problem,
             ContainsSubstring("matrix: waits for counter 2 to reach 9 (it is 0)"));
}

TEST_CASE("a cycle's length is found behind any tail, and a straight chain has none") {
  for (std::int64_t tail = 0; tail < 20; ++tail) {
    for (std::int64_t length = 1; length < 20; ++length) {
      CycleFinder finder;
      std::int64_t found = 0;
      std::int64_t step = 0;
      for (; found == 0 && step < 200; ++step) {
        found = finder.visit(step < tail ? step : tail + ((step - tail) % length));
      }
      REQUIRE(found == length);
      REQUIRE(step > tail + length);
    }
  }
}

}  // namespace
}  // namespace vnpu::testbench
