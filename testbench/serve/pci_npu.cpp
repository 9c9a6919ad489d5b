#include "testbench/serve/pci_npu.hpp"

#include <algorithm>
#include <cmath>

#include "hw_models/common/payloads.hpp"

namespace vnpu::testbench {

PciNpu::PciNpu(const sc_core::sc_module_name& name, const Target& target,
               const hw::NpuOptions& options, bool has_alarm_bar,
               const std::vector<Instrument*>& instruments, const FirmwareView* cpu)
    : sc_module(name),
      has_alarm_bar_(has_alarm_bar),
      config_(has_alarm_bar),
      npu_("npu", target, options),
      interconnect_("interconnect", target.interconnect),
      bridge_("guest_memory", memory_, config_, target.ddr.size_bytes),
      ddr_("ddr", target.ddr, 0),
      probe_("probe", npu_, instruments, cpu) {
  registers_.bind(npu_.registers);
  npu_.interrupt.bind(interrupt_);
  npu_.reset.bind(reset_);
  npu_.memory.bind(interconnect_.socket);
  interconnect_.memory_socket.bind(bridge_.socket);
  bridge_.ddr.bind(ddr_.socket);
  if (options.jitter_seed) {
    interconnect_.set_jitter(*options.jitter_seed);
  }
  SC_METHOD(follow_interrupt);
  sensitive << interrupt_;
  dont_initialize();
}

void PciNpu::follow_interrupt() {
  config_.set_interrupt_pending(interrupt_.read());
  has_risen_ |= interrupt_.read();
}

std::uint64_t PciNpu::read(std::uint64_t offset, std::uint32_t bytes) {
  return access(tlm::TLM_READ_COMMAND, offset, bytes, 0);
}

void PciNpu::write(std::uint64_t offset, std::uint32_t bytes, std::uint64_t value) {
  access(tlm::TLM_WRITE_COMMAND, offset, bytes, value);
}

std::uint64_t PciNpu::access(tlm::tlm_command command, std::uint64_t offset, std::uint32_t bytes,
                             std::uint64_t value) {
  is_in_use_ = true;
  tlm::tlm_generic_payload payload;
  hw::set_access(payload, command, offset, &value, bytes);
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  registers_->b_transport(payload, delay);
  wait(delay);
  return payload.is_response_ok() ? value : ~std::uint64_t{0};
}

void PciNpu::reset() {
  if (std::exchange(is_in_use_, false)) {
    for (const bool level : {true, false}) {
      reset_.write(level);
      run_until(now_ps() + kMicrosecondPs);
    }
  }
  config_ = PciConfig(has_alarm_bar_);
  has_risen_ = false;
}

bool PciNpu::has_work() const {
  return std::ranges::any_of(npu_.engines(), [](const hw::EngineStatus& engine) {
    return engine.activity != Activity::idle;
  });
}

void PciNpu::run_until(std::int64_t time_ps) {
  if (time_ps > now_ps()) {
    wait(static_cast<double>(time_ps - now_ps()), sc_core::SC_PS);
  }
}

std::optional<std::int64_t> PciNpu::next_event_ps() const {
  if (!sc_core::sc_pending_activity()) {
    return std::nullopt;
  }
  // A later event is approached in steps of an hour, so that the sum cannot overflow.
  const double seconds = std::min(sc_core::sc_time_to_pending_activity().to_seconds(), 3600.0);
  return now_ps() + std::llround(seconds * 1e12);
}

}  // namespace vnpu::testbench
