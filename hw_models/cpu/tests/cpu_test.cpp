// The CPU as a TLM initiator. Its instructions are compared with QEMU's in regression/tests.
#include "hw_models/cpu/cpu.hpp"

#include <tlm_utils/simple_target_socket.h>

#include <cstring>

#include "cmake/testing/catch.hpp"
#include "cmake/testing/simulation.hpp"

namespace vnpu::hw {
namespace {

constexpr CpuTarget kGigahertzCpu{.clock_hz = 1e9, .access_cycles = 10};
constexpr uint32_t kCounterWord = 8;
constexpr uint32_t kTurns = 1000;

/// Counts to 1000 in memory, then sleeps.
constexpr std::array<uint32_t, 9> kCountingProgram = {
    0x3e800113,  // li x2, 1000
    0x02002083,  // lw x1, 32(x0)
    0x00108093,  // addi x1, x1, 1
    0x02102023,  // sw x1, 32(x0)
    0xfe209ae3,  // bne x1, x2, -12
    0x10500073,  // wfi
};
constexpr uint64_t kInstructions = 2 + (4 * kTurns);

struct CpuPlatform : sc_core::sc_module {
  tlm_utils::simple_target_socket<CpuPlatform> socket{"socket"};
  sc_core::sc_signal<bool> low{"low"};
  sc_core::sc_signal<bool> reset{"reset"};
  Cpu cpu{"cpu", kGigahertzCpu, 0};
  std::vector<uint32_t> words{kCountingProgram.begin(), kCountingProgram.end()};
  bool offers_dmi = true;
  int transports = 0;

  explicit CpuPlatform(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_b_transport(this, &CpuPlatform::b_transport);
    socket.register_get_direct_mem_ptr(this, &CpuPlatform::get_direct_mem_ptr);
    cpu.socket.bind(socket);
    cpu.external_interrupt.bind(low);
    cpu.timer_interrupt.bind(low);
    cpu.reset.bind(reset);
  }

  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(words.data()); }

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) {
    ++transports;
    uint8_t* place = bytes() + payload.get_address();
    std::memcpy(payload.is_read() ? payload.get_data_ptr() : place,
                payload.is_read() ? place : payload.get_data_ptr(), payload.get_data_length());
    payload.set_dmi_allowed(offers_dmi);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
    dmi.set_dmi_ptr(bytes());
    dmi.set_end_address(sizeof kCountingProgram - 1);
    dmi.allow_read_write();
    return offers_dmi;
  }
};

double now_ns() { return sc_core::sc_time_stamp().to_seconds() * 1e9; }

TEST_CASE("over DMI an instruction takes a clock, and a sleeping CPU leaves no event") {
  const testing::FreshSimulation simulation;
  CpuPlatform platform("platform");
  sc_core::sc_start();
  CHECK(platform.words[kCounterWord] == kTurns);
  CHECK(platform.transports == 0);
  CHECK(platform.cpu.state() == Cpu::State::sleeping);
  CHECK(now_ns() == Approx(kInstructions));
}

TEST_CASE("without DMI each fetch, load and store is a transaction that stalls the CPU") {
  const testing::FreshSimulation simulation;
  CpuPlatform platform("platform");
  platform.offers_dmi = false;
  sc_core::sc_start();
  CHECK(platform.words[kCounterWord] == kTurns);
  CHECK(platform.transports == 2 * (kInstructions + kTurns));
  CHECK(now_ns() == Approx(kInstructions + (10 * platform.transports)));
}

TEST_CASE("the CPU follows a memory that revokes DMI and moves") {
  const testing::FreshSimulation simulation;
  CpuPlatform platform("platform");
  sc_core::sc_start(1200, sc_core::SC_NS);
  platform.socket->invalidate_direct_mem_ptr(0, UINT64_MAX);
  const std::vector<uint32_t> old_place =
      std::exchange(platform.words, std::vector<uint32_t>(platform.words));
  sc_core::sc_start();
  CHECK(old_place[kCounterWord] < kTurns);
  CHECK(platform.words[kCounterWord] == kTurns);
  CHECK(platform.transports <= 2);
}

TEST_CASE("a reset holds the CPU, which then runs code that has been rewritten") {
  const testing::FreshSimulation simulation;
  CpuPlatform platform("platform");
  sc_core::sc_start();
  platform.words[0] = 0x7d000113;  // li x2, 2000
  platform.reset.write(true);
  sc_core::sc_start();
  CHECK(platform.cpu.state() == Cpu::State::in_reset);
  platform.reset.write(false);
  sc_core::sc_start();
  CHECK(platform.words[kCounterWord] == 2000);
}

}  // namespace
}  // namespace vnpu::hw
