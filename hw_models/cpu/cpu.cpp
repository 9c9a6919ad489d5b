#include "hw_models/cpu/cpu.hpp"

#include <cmath>

#include "hw_models/common/payloads.hpp"
#include "spec/address_map.h"

namespace vnpu::hw {
namespace {

/// The most by which an interrupt can be taken late.
constexpr uint64_t kQuantumInstructions = 500;

void prepare(tlm::tlm_generic_payload& payload, uint64_t address, std::span<uint8_t> bytes,
             bool is_write) {
  set_access(payload, is_write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND, address,
             bytes.data(), bytes.size());
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

}  // namespace

Cpu::Cpu(const sc_core::sc_module_name& name, const CpuTarget& target, uint32_t reset_pc,
         CpuOptions options)
    : sc_module(name),
      hart_(*this),
      reset_pc_(reset_pc),
      options_(options),
      cycle_s_(1 / target.clock_hz),
      access_time_(cycle_s_ * static_cast<double>(target.access_cycles), sc_core::SC_SEC) {
  socket.register_invalidate_direct_mem_ptr(this, &Cpu::invalidate_direct_mem_ptr);
  SC_HAS_PROCESS(Cpu);
  SC_THREAD(live);
  SC_METHOD(sample_interrupts);
  sensitive << external_interrupt << timer_interrupt << software_interrupt << local_interrupt
            << reset;
  if (options.data_cache || options.store_buffer) {
    hart_.data_path.emplace(options);
  }
}

void Cpu::add_observer(CpuObserver& observer) {
  observers_.push_back(&observer);
  if (hart_.observer == nullptr) {
    hart_.observer = observer.observe_instructions({.has_cache = options_.data_cache});
  }
}

void Cpu::write_back() {
  if (hart_.data_path) {
    hart_.data_path->write_back();
  }
}

void Cpu::sample_interrupts() {
  const auto pending = [](const auto& line, rv32::Cause cause) {
    return line.size() > 0 && line->read() ? bit_of(cause) : 0;
  };
  hart_.csr.mip = pending(external_interrupt, rv32::Cause::external_interrupt) |
                  pending(timer_interrupt, rv32::Cause::timer_interrupt) |
                  pending(software_interrupt, rv32::Cause::software_interrupt) |
                  pending(local_interrupt, rv32::Cause::local_interrupt);
  reset_seen_ = reset_seen_ || reset.read();
  wake_.notify();
}

void Cpu::live() {
  while (true) {
    state_ = State::in_reset;
    while (reset.read()) {
      wait(wake_);
    }
    reset_seen_ = false;
    previous_trap_.reset();
    hart_.reset(reset_pc_);
    sample_interrupts();
    state_ = State::running;
    request_dmi(reset_pc_);
    log_.info("starts at 0x{:08x}", reset_pc_);
    on_start();
    run_until_reset();
  }
}

void Cpu::run_until_reset() {
  while (!reset_seen_) {
    if (const std::optional<rv32::Cause> cause = hart_.due_interrupt()) {
      if (cause == rv32::Cause::external_interrupt) {
        notify(&CpuObserver::cpu_interrupted);
      }
      hart_.take_interrupt(*cause);
      note_trap();
    }
    execute_stretch();
    on_progress();
  }
}

void Cpu::execute_stretch() {
  if (debugger_ != nullptr && !debugger_->before_instruction()) {
    debugger_ = nullptr;
  }
  const rv32::Hart::Stop stop = hart_.run(debugger_ != nullptr ? 1 : kQuantumInstructions);
  catch_up();
  if (stop == rv32::Hart::Stop::trapped) {
    note_trap();
  } else if (stop == rv32::Hart::Stop::sleeping) {
    idle(State::sleeping);
    if (hart_.observer != nullptr &&
        (hart_.csr.mip & hart_.csr.mie & bit_of(rv32::Cause::external_interrupt)) != 0) {
      hart_.observer->noticed_interrupt();
    }
  } else if (stop == rv32::Hart::Stop::spinning) {
    idle(State::spinning);
  }
}

void Cpu::note_trap() {
  const rv32::Trap& trap = hart_.last_trap();
  log_.debug("{} at 0x{:08x}, mcause 0x{:x}", is_interrupt(trap.cause) ? "interrupt" : "exception",
             trap.pc, static_cast<uint32_t>(trap.cause));
  if (previous_trap_ && !is_interrupt(trap.cause) &&
      previous_trap_->second + 1 == hart_.executed()) {
    on_lock_up(previous_trap_->first);
    idle(State::locked_up);
  }
  previous_trap_ = {trap, hart_.executed()};
}

void Cpu::idle(State state) {
  // A wfi ends on an interrupt that mie allows, even while mstatus keeps it from being taken.
  const auto is_over = [&] {
    const bool is_pending = (hart_.csr.mip & hart_.csr.mie) != 0;
    return reset_seen_ || (is_pending && state == State::sleeping) ||
           (is_pending && state == State::spinning && hart_.csr.interrupts_enabled);
  };
  if (is_over()) {
    return;
  }
  state_ = state;
  log_.debug("{}", state == State::sleeping   ? "waits for an interrupt"
                   : state == State::spinning ? "spins in an empty loop"
                                              : "locks up");
  if (state == State::sleeping) {
    notify(&CpuObserver::cpu_slept, wake_sources());
  }
  const uint64_t start_ticks = sc_core::sc_time_stamp().value();
  while (!is_over()) {
    wait(wake_);
  }
  hart_.csr.cycle_offset += cycles_since(start_ticks);
  log_.debug("wakes after {} cycles", cycles_since(start_ticks));
  state_ = State::running;
  if (state == State::sleeping) {
    notify(&CpuObserver::cpu_woke);
  }
}

WakeSources Cpu::wake_sources() {
  return {.external = (hart_.csr.mie & bit_of(rv32::Cause::external_interrupt)) != 0,
          .timer = (hart_.csr.mie & bit_of(rv32::Cause::timer_interrupt)) != 0 &&
                   peek_timer(VNPU_TIMER_COMPARE) >> 32 != UINT32_MAX};
}

uint64_t Cpu::cycles_since(uint64_t start_ticks) const {
  const sc_core::sc_time start = sc_core::sc_time::from_value(start_ticks);
  return std::llround((sc_core::sc_time_stamp() - start).to_seconds() / cycle_s_);
}

void Cpu::catch_up() {
  if (const uint64_t ahead = hart_.executed() - timed_instructions_; ahead != 0) {
    timed_instructions_ = hart_.executed();
    wait(static_cast<double>(ahead) * cycle_s_, sc_core::SC_SEC);
  }
}

bool Cpu::transfer(const rv32::DataAccess& access, uint32_t& value) {
  catch_up();
  if (reset_seen_) {
    return true;  // the access belongs to a time after the reset, which will discard its result
  }
  const uint64_t start_ticks = sc_core::sc_time_stamp().value();
  sc_core::sc_time delay;
  prepare(payload_, access.address, {reinterpret_cast<uint8_t*>(&value), access.bytes},
          access.is_write);
  socket->b_transport(payload_, delay);
  const bool ok = payload_.is_response_ok();
  log_.trace("{} 0x{:08x} at 0x{:08x}{}", access.is_write ? "stores" : "loads", value,
             access.address, ok ? "" : ": bus error");
  if (payload_.is_dmi_allowed()) {
    request_dmi(access.address);
  }
  wait(delay + access_time_);
  const uint64_t stalled = cycles_since(start_ticks);
  stall_cycles_ += stalled;
  hart_.csr.cycle_offset += stalled;
  return ok;
}

uint64_t Cpu::timer_ticks() {
  catch_up();
  return peek_timer(VNPU_TIMER_TIME);
}

uint64_t Cpu::peek_timer(uint32_t offset) {
  uint64_t value = 0;
  debug_transfer(VNPU_TIMER_BASE + offset, {reinterpret_cast<uint8_t*>(&value), sizeof value},
                 false);
  return value;
}

bool Cpu::debug_transfer(uint64_t address, std::span<uint8_t> bytes, bool is_write) {
  uint8_t* memory =
      (address | bytes.size()) > UINT32_MAX ? nullptr : hart_.direct(address, bytes.size());
  if (memory != nullptr && is_write && hart_.observer != nullptr) {
    hart_.observer->filled(address, bytes.size());
  }
  if (memory != nullptr && hart_.data_path) {
    is_write ? hart_.data_path->poke(memory, bytes) : hart_.data_path->peek(memory, bytes);
    return true;
  }
  tlm::tlm_generic_payload payload;
  prepare(payload, address, bytes, is_write);
  return socket->transport_dbg(payload) == bytes.size();
}

void Cpu::request_dmi(uint32_t address) {
  tlm::tlm_generic_payload payload;
  prepare(payload, address, {}, false);
  if (tlm::tlm_dmi dmi; socket->get_direct_mem_ptr(payload, dmi) && dmi.is_read_write_allowed()) {
    const uint64_t last = std::min<uint64_t>(dmi.get_end_address(), UINT32_MAX);
    hart_.set_window(static_cast<uint32_t>(dmi.get_start_address()),
                     {dmi.get_dmi_ptr(), last - dmi.get_start_address() + 1});
  }
}

void Cpu::invalidate_direct_mem_ptr(sc_dt::uint64 /*first*/, sc_dt::uint64 /*last*/) {
  hart_.set_window(0, {});
}

}  // namespace vnpu::hw
