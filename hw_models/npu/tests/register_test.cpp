#include <fstream>
#include <random>
#include <set>

#include "cmake/testing/catch.hpp"
#include "hw_models/npu/tests/rig.hpp"

namespace vnpu::hw::test {

TEST_CASE("the model passes the generated reset and access tests") {
  Rig rig({.settings = {"dma.channels=16", "vector.units=16"}, .boots = false});
  std::ifstream steps(VNPU_REGISTER_TESTS);
  std::set<std::uint32_t> tested;
  std::string name;
  std::string kind;
  for (std::uint32_t offset = 0, value = 0, mask = 0, expected = 0;
       steps >> name >> kind >> std::hex >> offset >> value >> mask >> expected;) {
    if (tested.insert(offset).second && offset == VNPU_JOB_RING_LOW) {
      rig.power_up();  // the blocks before this one are always on
    }
    if (kind == "write") {
      rig.write(offset, value);
    }
    CAPTURE(name, kind, value);
    REQUIRE((rig.read(offset) & mask) == expected);
  }
  CHECK(tested.size() == register_table().size());
}

TEST_CASE("the capability registers describe the target") {
  Rig rig({.settings = {"vector.units=3", "dma.channels=2", "vtcm.size=1MiB"}, .boots = false});
  CHECK(rig.read(VNPU_ID_MAGIC) == VNPU_ID_MAGIC_RESET);
  CHECK(rig.read(VNPU_ID_COMMAND_SET) == kCommandSetVersion);
  CHECK(rig.read(VNPU_ID_VECTOR_UNITS) == 3);
  CHECK(rig.read(VNPU_ID_DMA_CHANNELS) == 2);
  CHECK(rig.read(VNPU_ID_VTCM_BYTES) == 1 << 20);
  CHECK(rig.read(VNPU_ID_ACCUMULATORS) == rig.target.matrix.accumulators);
}

TEST_CASE("a block reads as ones without power and as zeros without its clock") {
  Rig rig({.boots = false});
  CHECK(rig.read(VNPU_JOB_RING_LOW) == ~0U);
  CHECK(rig.last_outcome == AccessOutcome::unpowered);
  rig.write(VNPU_SYSTEM_POWER_REQUEST, VNPU_SYSTEM_POWER_REQUEST_CORE_MASK);
  Rig::pass(1990);
  CHECK(rig.read(VNPU_SYSTEM_POWER_STATUS) == 0);
  Rig::pass(20);
  CHECK(rig.read(VNPU_SYSTEM_POWER_STATUS) == VNPU_SYSTEM_POWER_STATUS_CORE_MASK);
  rig.write(VNPU_JOB_RING_LOW, kRing);
  CHECK(rig.last_outcome == AccessOutcome::unclocked);
  rig.write(VNPU_SYSTEM_CLOCK_REQUEST,
            VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK | VNPU_SYSTEM_CLOCK_REQUEST_MATRIX_MASK);
  Rig::pass(100);
  CHECK(rig.read(VNPU_SYSTEM_CLOCK_STATUS) == VNPU_SYSTEM_CLOCK_STATUS_CORE_MASK);
  CHECK(rig.read(VNPU_JOB_RING_LOW) == 0);
  rig.read(VNPU_DMA_STATUS(0));
  CHECK(rig.last_outcome == AccessOutcome::unclocked);
  rig.set_up_ring();
  CHECK(rig.run(Stream(product(8, 8), command::End{})).fault == VNPU_FAULT_ENGINE_OFF);
}

TEST_CASE("a job stands still without the clock, and is lost with the power") {
  Rig rig;
  rig.submit(rig.job_for(Stream(copy_in(kInput, 0, 65536), command::End{})));
  Rig::pass(500);
  const bool loses_power = GENERATE(false, true);
  rig.write(VNPU_SYSTEM_CLOCK_REQUEST, 0);
  if (loses_power) {
    rig.write(VNPU_SYSTEM_POWER_REQUEST, 0);
  }
  Rig::pass(10000);
  CHECK_FALSE(rig.interrupt.read());
  rig.power_up();
  CHECK(rig.interrupt.read() == !loses_power);
  const bool has_input =
      std::equal(&rig.npu.vtcm()[0], &rig.npu.vtcm()[64], &rig.memory.bytes[kInput]);
  CHECK(has_input == !loses_power);
}

TEST_CASE("the watchdog runs from boot, and resets the device unless it is kicked") {
  Rig rig({.boots = false});
  constexpr std::int64_t kTimeout = VNPU_WATCHDOG_TIMEOUT_US_RESET * 1000;
  rig.power_up();
  Rig::pass(kTimeout / 2);
  CHECK(rig.read(VNPU_WATCHDOG_REMAINING_US) == VNPU_WATCHDOG_TIMEOUT_US_RESET / 2 - 3);
  rig.write(VNPU_WATCHDOG_KICK, VNPU_WATCHDOG_KICK_RESTART_MASK);
  Rig::pass(kTimeout - 1);
  CHECK(rig.read(VNPU_SYSTEM_RESET_CAUSE) == VNPU_SYSTEM_RESET_CAUSE_POWER_ON_MASK);
  Rig::pass(2);
  CHECK(rig.watchdog_reset.read());
  CHECK(rig.read(VNPU_SYSTEM_POWER_STATUS) == 0);
  CHECK(rig.read(VNPU_SYSTEM_RESET_CAUSE) ==
        (VNPU_SYSTEM_RESET_CAUSE_POWER_ON_MASK | VNPU_SYSTEM_RESET_CAUSE_WATCHDOG_MASK));
  Rig::pass(1000);
  CHECK_FALSE(rig.watchdog_reset.read());
}

TEST_CASE("the reset pin holds the device in its state at boot") {
  Rig rig;
  rig.run(Stream(command::End{}));
  rig.reset.write(true);
  Rig::pass(1);
  CHECK_FALSE(rig.interrupt.read());
  rig.write(VNPU_ID_SCRATCH, 1);
  CHECK(rig.last_outcome == AccessOutcome::in_reset);
  rig.reset.write(false);
  Rig::pass(1);
  CHECK(rig.read(VNPU_WATCHDOG_REMAINING_US) == VNPU_WATCHDOG_TIMEOUT_US_RESET);
  rig.power_up();
  rig.set_up_ring();
  CHECK(rig.run(Stream(command::End{})).status == VNPU_JOB_STATUS_DONE);
}

TEST_CASE("the interrupt line follows state and enable") {
  Rig rig;
  const auto line_after = [&](std::uint32_t offset, std::uint32_t value) {
    rig.write(offset, value);
    Rig::pass(1);
    return rig.interrupt.read();
  };
  CHECK_FALSE(line_after(VNPU_INTERRUPT_TEST, VNPU_INTERRUPT_TEST_ERROR_MASK));
  CHECK(line_after(VNPU_INTERRUPT_ENABLE, VNPU_INTERRUPT_ENABLE_ERROR_MASK));
  CHECK(line_after(VNPU_INTERRUPT_STATE, VNPU_INTERRUPT_STATE_JOB_DONE_MASK));
  CHECK_FALSE(line_after(VNPU_INTERRUPT_STATE, VNPU_INTERRUPT_STATE_ERROR_MASK));
  CHECK(line_after(VNPU_INTERRUPT_TEST, VNPU_INTERRUPT_TEST_ERROR_MASK));
  CHECK_FALSE(line_after(VNPU_INTERRUPT_TEST, VNPU_INTERRUPT_TEST_CLEAR_ERROR_MASK));
}

TEST_CASE("a wrong access has its outcome and its response") {
  Rig rig;
  std::uint64_t data = 0;
  const auto outcome = [&](std::uint64_t offset, unsigned int bytes) {
    const auto response = rig.access(tlm::TLM_WRITE_COMMAND, offset, &data, bytes);
    return std::pair{rig.last_outcome, response};
  };
  using enum AccessOutcome;
  CHECK(outcome(VNPU_ID_SCRATCH, 2) == std::pair{bad_width, tlm::TLM_BURST_ERROR_RESPONSE});
  CHECK(outcome(VNPU_ID_SCRATCH + 1, 4) == std::pair{misaligned, tlm::TLM_ADDRESS_ERROR_RESPONSE});
  CHECK(outcome(VNPU_DMA_CONTROL(4), 4) == std::pair{unmapped, tlm::TLM_ADDRESS_ERROR_RESPONSE});
  CHECK(outcome(1ULL << 32, 4) == std::pair{unmapped, tlm::TLM_ADDRESS_ERROR_RESPONSE});
  CHECK(outcome(VNPU_ID_MAGIC, 4) == std::pair{read_only, tlm::TLM_OK_RESPONSE});
  data = 0x100;
  CHECK(outcome(VNPU_INTERRUPT_ENABLE, 4) == std::pair{reserved, tlm::TLM_OK_RESPONSE});
  rig.submit(rig.job_for(Stream(command::End{})));
  CHECK(outcome(VNPU_JOB_RING_LOW, 4) == std::pair{busy, tlm::TLM_OK_RESPONSE});
}

TEST_CASE("debug transport reads any bytes and writes whole words, unobserved") {
  Rig rig;
  rig.last_outcome = AccessOutcome::busy;
  std::array<char, 3> text{};
  tlm::tlm_generic_payload payload;
  payload.set_address(VNPU_ID_MAGIC + 1);
  payload.set_data_ptr(reinterpret_cast<unsigned char*>(text.data()));
  payload.set_data_length(text.size());
  payload.set_read();
  CHECK(rig.host.socket->transport_dbg(payload) == 3);
  CHECK(std::string(text.data(), text.size()) == "NPU");
  payload.set_write();
  CHECK(rig.host.socket->transport_dbg(payload) == 0);

  // The second word is id.cores, which is read-only.
  std::array<std::uint32_t, 2> words{0x1234, 9};
  payload.set_address(VNPU_ID_SCRATCH);
  payload.set_data_ptr(reinterpret_cast<unsigned char*>(words.data()));
  payload.set_data_length(sizeof words);
  CHECK(rig.host.socket->transport_dbg(payload) == 4);
  CHECK(rig.last_outcome == AccessOutcome::busy);
  CHECK(rig.read(VNPU_ID_SCRATCH) == 0x1234);
}

TEST_CASE("a million random register accesses neither crash nor hang the simulator") {
  Rig rig({.settings = {"vtcm.size=256KiB"}});
  std::vector<std::uint32_t> writable;
  for (const RegisterInfo& info : register_table()) {
    const bool is_setting =
        (info.mask_of(FieldAccess::read_write) | info.mask_of(FieldAccess::trigger)) != 0;
    if (is_setting && info.block != RegisterBlock::system && info.index[0] < 4) {
      writable.push_back(info.offset);
    }
  }
  std::mt19937 random(11);
  // Values that mean something, so that jobs and chains really start.
  const std::array<std::uint32_t, 8> plausible{0, 0, 1, 4, kRing, kDescriptors, kTables, kInput};
  std::int64_t completed = 0;
  for (int round = 0; round < 5000; ++round) {
    rig.write(VNPU_WATCHDOG_CONTROL, 0);
    rig.power_up();
    rig.reset_core();
    rig.put(kDescriptors,
            vnpu_descriptor{.next = kDescriptors, .bytes = 64, .rows = 9, .planes = 1});
    rig.submit(rig.job_for(Stream(copy_in(kInput, 0, 9000), product(8, 8), command::End{})));
    for (int i = 0; i < 200; ++i) {
      const bool aimed = random() % 4 == 0;
      const std::uint64_t offset =
          aimed ? writable[random() % writable.size()]
                : random() % VNPU_REGISTER_WINDOW_BYTES & (random() % 8 == 0 ? ~0U : ~3U);
      std::uint64_t data = random() % 4 == 0 ? random() : plausible[random() % plausible.size()];
      rig.access(random() % 3 == 0 ? tlm::TLM_READ_COMMAND : tlm::TLM_WRITE_COMMAND, offset, &data,
                 random() % 16 == 0 ? 1 + random() % 8 : 4);
      if (i % 10 == 0) {
        Rig::pass(1 + random() % 100);
      }
    }
    completed += rig.read(VNPU_JOB_COMPLETED) == 1 ? 1 : 0;
    Rig::pass(3000);
  }
  CHECK(completed > 100);
  CHECK(rig.errors.size() > 100);
  rig.write(VNPU_WATCHDOG_CONTROL, 0);
  rig.power_up();
  rig.reset_core();
  CHECK(rig.run(Stream(product(8, 8), command::End{})).status == VNPU_JOB_STATUS_DONE);
}

}  // namespace vnpu::hw::test
