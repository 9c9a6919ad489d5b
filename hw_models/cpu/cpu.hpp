#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <systemc>
#include <vector>

#include "hw_models/common/module_log.hpp"
#include "hw_models/cpu/cpu_debugger.hpp"
#include "hw_models/cpu/cpu_observer.hpp"
#include "hw_models/cpu/cpu_options.hpp"
#include "hw_models/cpu/hart.hpp"
#include "hw_models/tlm/optional_port.hpp"
#include "spec/target/target.hpp"

// The RV32 control CPU as a SystemC module: it gives a Hart its time, its bus and its interrupts.

namespace vnpu::hw {

/// The control CPU. It executes an instruction a clock, from memory that it reaches over DMI, and
/// runs ahead of the simulation by up to a quantum. It catches up before any other access.
class Cpu : public sc_core::sc_module, private rv32::HartBus {
 public:
  enum class State : uint8_t { running, sleeping, spinning, locked_up, in_reset };

  tlm_utils::simple_initiator_socket<Cpu> socket{"socket"};
  // Levels, active high.
  sc_core::sc_in<bool> external_interrupt{"external_interrupt"};
  sc_core::sc_in<bool> timer_interrupt{"timer_interrupt"};
  sc_core::sc_in<bool> reset{"reset"};
  OptionalPort<sc_core::sc_signal_in_if<bool>> software_interrupt{"software_interrupt"};
  OptionalPort<sc_core::sc_signal_in_if<bool>> local_interrupt{"local_interrupt"};

  /// Before the first instruction, and again after each reset.
  std::function<void()> on_start = [] {};
  /// After each stretch of instructions.
  std::function<void()> on_progress = [] {};
  /// The first instruction of a trap handler trapped too, so the CPU has stopped until a reset.
  /// The trap is the one that led there.
  std::function<void(const rv32::Trap&)> on_lock_up = [](const rv32::Trap&) {};

  Cpu(const sc_core::sc_module_name& name, const CpuTarget& target, uint32_t reset_pc,
      CpuOptions options = {});

  /// Observers and the debugger must outlive the simulation.
  void add_observer(CpuObserver& observer);
  void set_debugger(CpuDebugger& debugger) { debugger_ = &debugger; }

  /// Its pc is exact whenever another module sees an access of the CPU's.
  [[nodiscard]] rv32::Hart& hart() { return hart_; }
  [[nodiscard]] const rv32::Hart& hart() const { return hart_; }
  [[nodiscard]] State state() const { return state_; }

  [[nodiscard]] uint64_t awake_cycles() const { return hart_.executed() + stall_cycles_; }

  /// Without side effects or time, and through the cache. False unless every byte was moved.
  bool debug_transfer(uint64_t address, std::span<uint8_t> bytes, bool is_write);

  /// Puts what the cache and the store buffer hold in memory.
  void write_back();

 private:
  void live();
  void run_until_reset();
  void execute_stretch();
  void idle(State state);
  void note_trap();
  void catch_up();
  void sample_interrupts();
  WakeSources wake_sources();
  [[nodiscard]] uint64_t cycles_since(uint64_t start_ticks) const;

  bool transfer(const rv32::DataAccess& access, uint32_t& value) override;
  uint64_t timer_ticks() override;
  uint64_t peek_timer(uint32_t offset);
  void request_dmi(uint32_t address);
  void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last);

  template <typename Method, typename... Values>
  void notify(Method method, const Values&... values) {
    for (CpuObserver* observer : observers_) {
      (observer->*method)(values...);
    }
  }

  ModuleLog log_{*this};
  rv32::Hart hart_;
  uint32_t reset_pc_;
  CpuOptions options_;
  double cycle_s_;
  sc_core::sc_time access_time_;
  State state_ = State::running;
  bool reset_seen_ = false;
  sc_core::sc_event wake_;
  uint64_t timed_instructions_ = 0;  // those whose time has been waited for
  uint64_t stall_cycles_ = 0;
  /// The latest trap, and hart_.executed() when its handler was entered.
  std::optional<std::pair<rv32::Trap, uint64_t>> previous_trap_;
  tlm::tlm_generic_payload payload_;
  std::vector<CpuObserver*> observers_;
  CpuDebugger* debugger_ = nullptr;
};

}  // namespace vnpu::hw
