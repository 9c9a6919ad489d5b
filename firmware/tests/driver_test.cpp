#include "cmake/testing/catch.hpp"
#include "firmware/driver/ring.h"
#include "firmware/tests/mock_device.hpp"

namespace vnpu {
namespace {

using Log = std::vector<std::string>;

struct ProbedDevice {
  MockDevice mock{4096};
  vnpu_device device{};

  vnpu_status probe() {
    const vnpu_platform platform = mock.platform();
    return vnpu_probe(&device, &platform);
  }

  ProbedDevice() {
    REQUIRE(probe() == VNPU_OK);
    mock.log.clear();
  }
};

TEST_CASE_METHOD(ProbedDevice,
                 "probing reads the capabilities, and refuses what it does not know") {
  CHECK(std::vector(std::begin(device.features), std::end(device.features)) ==
        std::vector<std::uint32_t>{1, MockDevice::kVtcmBytes, 3, 2, 1024, 0, 1});
  ++mock.registers[VNPU_ID_VERSION];
  CHECK(probe() == VNPU_UNKNOWN_DEVICE);
  mock.registers[VNPU_ID_MAGIC] = UINT32_MAX;
  CHECK(probe() == VNPU_NO_DEVICE);
  CHECK(mock.log.empty());  // nothing was written to a stranger
}

TEST_CASE_METHOD(ProbedDevice, "probing notices a bus that drops writes") {
  vnpu_platform platform = mock.platform();
  platform.write_register = [](void*, std::uint32_t, std::uint32_t) {};
  CHECK(vnpu_probe(&device, &platform) == VNPU_NO_DEVICE);
}

TEST_CASE_METHOD(ProbedDevice, "power comes before the clocks, and goes after them") {
  CHECK(vnpu_power_up(&device) == VNPU_OK);
  CHECK(vnpu_power_down(&device) == VNPU_OK);
  CHECK(mock.log == Log{"system.power_request", "system.clock_request", "system.clock_request",
                        "system.power_request"});
}

TEST_CASE_METHOD(ProbedDevice, "every wait ends at its timeout") {
  SECTION("for power") {
    mock.has_power_supply = false;
    CHECK(vnpu_power_up(&device) == VNPU_TIMEOUT);
    CHECK(mock.log == Log{"system.power_request"});
  }
  SECTION("for a reset") {
    mock.registers[VNPU_SYSTEM_RESET_STATUS] = VNPU_SYSTEM_RESET_STATUS_BUSY_MASK;
    CHECK(vnpu_reset(&device) == VNPU_TIMEOUT);
  }
  SECTION("for DMA, under an interrupt line that is stuck high") {
    mock.registers[VNPU_DMA_STATUS(1)] = VNPU_DMA_STATUS_BUSY_MASK;
    mock.registers[VNPU_INTERRUPT_STATE] = VNPU_INTERRUPT_STATE_ERROR_MASK;
    CHECK(vnpu_dma_wait(&device, 1, VNPU_SETTLE_TIMEOUT_US) == VNPU_TIMEOUT);
  }
  CHECK(mock.now_us == VNPU_SETTLE_TIMEOUT_US);
}

TEST_CASE_METHOD(ProbedDevice, "a DMA chain starts only after its address is set") {
  CHECK(vnpu_dma_start(&device, 2, 64) == VNPU_BAD_ARGUMENT);
  CHECK(vnpu_dma_start(&device, 1, 0) == VNPU_BAD_ARGUMENT);
  CHECK(vnpu_dma_start(&device, 1, 72) == VNPU_BAD_ARGUMENT);
  CHECK(vnpu_dma_start(&device, 1, MockDevice::kMemoryBase + 64) == VNPU_OK);
  CHECK(mock.log ==
        Log{"dma[1].descriptor_low", "dma[1].descriptor_high", "barrier", "dma[1].control"});
  CHECK(mock.pair(VNPU_DMA_DESCRIPTOR_LOW(1), VNPU_DMA_DESCRIPTOR_HIGH(1)) ==
        MockDevice::kMemoryBase + 64);
  mock.registers[VNPU_DMA_STATUS(1)] = VNPU_DMA_STATUS_BUSY_MASK;
  CHECK(vnpu_dma_start(&device, 1, 64) == VNPU_BUSY);
  mock.while_asleep = [&] { mock.registers[VNPU_DMA_STATUS(1)] = VNPU_DMA_STATUS_FAILED_MASK; };
  CHECK(vnpu_dma_wait(&device, 1, 10) == VNPU_DEVICE_FAULT);
}

TEST_CASE_METHOD(ProbedDevice, "only the interrupts that were asked for are cleared") {
  const std::uint32_t done = VNPU_INTERRUPT_STATE_JOB_DONE_MASK;
  mock.registers[VNPU_INTERRUPT_STATE] = done | VNPU_INTERRUPT_STATE_ERROR_MASK;
  CHECK(vnpu_take_interrupts(&device, done | VNPU_INTERRUPT_STATE_DMA_DONE_MASK) == done);
  CHECK(mock.registers[VNPU_INTERRUPT_STATE] == VNPU_INTERRUPT_STATE_ERROR_MASK);
}

TEST_CASE_METHOD(ProbedDevice, "an error is decoded, and taken once") {
  mock.registers[VNPU_ERROR_STATUS] = VNPU_ERROR_STATUS_VALID_MASK;
  mock.registers[VNPU_ERROR_CAUSE] = (VNPU_FAULT_BUS << VNPU_ERROR_CAUSE_CODE_SHIFT) |
                                     (VNPU_QUEUE_DMA(1) << VNPU_ERROR_CAUSE_QUEUE_SHIFT);
  mock.registers[VNPU_ERROR_ADDRESS_HIGH] = 2;
  mock.registers[VNPU_ERROR_ADDRESS_LOW] = 3;
  mock.registers[VNPU_ERROR_POSITION] = 44;
  const vnpu_error error = vnpu_take_error(&device);
  CHECK(error.fault == VNPU_FAULT_BUS);
  CHECK(error.queue == VNPU_QUEUE_DMA(1));
  CHECK(error.address == 0x200000003);
  CHECK(error.position == 44);
  CHECK(vnpu_take_error(&device).fault == VNPU_FAULT_NONE);
}

TEST_CASE_METHOD(ProbedDevice, "the ring orders memory against the doorbell, fills and wraps") {
  vnpu_ring ring{};
  CHECK(vnpu_ring_start(&ring, &device, mock.region(), 3) == VNPU_BAD_ARGUMENT);
  CHECK(vnpu_ring_start(&ring, &device, mock.region(), 64) == VNPU_BAD_ARGUMENT);
  REQUIRE(vnpu_ring_start(&ring, &device, mock.region(), 2) == VNPU_OK);
  ring.submitted = ring.collected = mock.registers[VNPU_JOB_COMPLETED] = UINT32_MAX;

  mock.log.clear();
  const vnpu_job first{.tag = 7};
  const vnpu_job second{.tag = 8};
  CHECK(vnpu_ring_submit(&ring, &first) == VNPU_OK);
  CHECK(mock.log == Log{"clean", "clean", "barrier", "job.doorbell"});
  CHECK(vnpu_ring_submit(&ring, &second) == VNPU_OK);
  CHECK(vnpu_ring_submit(&ring, &second) == VNPU_BUSY);
  CHECK(mock.registers[VNPU_JOB_DOORBELL] == 1);
  const std::uint64_t jobs = mock.pair(VNPU_JOB_RING_LOW, VNPU_JOB_RING_HIGH);
  CHECK(mock.at<vnpu_job>(jobs + sizeof(vnpu_job)).tag == 7);
  CHECK(mock.at<vnpu_job>(jobs).tag == 8);

  vnpu_completion completion{};
  CHECK_FALSE(vnpu_ring_collect(&ring, &completion));
  mock.registers[VNPU_JOB_COMPLETED] = 1000;  // more than were submitted
  CHECK_FALSE(vnpu_ring_collect(&ring, &completion));
  mock.registers[VNPU_JOB_COMPLETED] = 1;
  const std::uint64_t records = mock.pair(VNPU_JOB_COMPLETION_LOW, VNPU_JOB_COMPLETION_HIGH);
  mock.at<vnpu_completion>(records + sizeof completion) = {.tag = 7,
                                                           .status = VNPU_JOB_STATUS_DONE};
  mock.log.clear();
  CHECK(vnpu_ring_collect(&ring, &completion));
  CHECK(mock.log == Log{"barrier", "invalidate"});
  CHECK(completion.tag == 7);
  CHECK(vnpu_ring_collect(&ring, &completion));
  CHECK(completion.status == VNPU_JOB_STATUS_PENDING);  // the device never wrote this one
  CHECK_FALSE(vnpu_ring_collect(&ring, &completion));
}

}  // namespace
}  // namespace vnpu
