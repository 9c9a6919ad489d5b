#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <systemc>
#include <tlm>
#include <vector>

#include "hw_models/common/fault_injector.hpp"
#include "hw_models/common/observer.hpp"
#include "hw_models/npu/options.hpp"
#include "hw_models/tlm/optional_port.hpp"
#include "spec/target/target.hpp"

// The NPU as a SystemC module. docs/internals/hardware.md describes the blocks inside it.

namespace vnpu::hw {

/// All of an NPU that does not depend on the width of its buses. Instantiate Npu.
class NpuCore : public sc_core::sc_module {
 public:
  template <typename Interface>
  using OptionalPort = hw::OptionalPort<Interface>;

  /// A level, active high.
  sc_core::sc_out<bool> interrupt{"interrupt"};
  /// Active high. The device starts in its reset state without it.
  OptionalPort<sc_core::sc_signal_in_if<bool>> reset{"reset"};
  /// The core clock as a frequency, so that a cycle costs no event. The engines' clocks keep their
  /// ratios to it. Unbound, or until it is positive, the target's core.clock_hz applies.
  OptionalPort<sc_core::sc_signal_in_if<double>> clock_hz{"clock_hz"};
  /// High for a microsecond when the first core's watchdog has reset it, for the rest of the
  /// platform.
  OptionalPort<sc_core::sc_signal_inout_if<bool>> watchdog_reset{"watchdog_reset"};

  ~NpuCore() override;

  /// Observers and the injector must outlive the simulation.
  void add_observer(Observer& observer);
  /// For the events of one core, and of the jobs that come from its ring.
  void add_observer(Observer& observer, int core);
  /// Between jobs. The observer need then live no longer.
  void remove_observer(Observer& observer);
  void set_fault_injector(FaultInjector& injector);
  /// Sets bits of the first core's interrupt.state, as if their sources had fired.
  void raise_interrupt(std::uint32_t sources);

  // These have no side effects on the simulation.
  [[nodiscard]] int cores() const;
  [[nodiscard]] std::int64_t cycle() const;
  /// Of each core: the sequencer, the matrix unit, the vector units, then the DMA channels.
  [[nodiscard]] std::vector<EngineStatus> engines() const;
  /// Usable VTCM, for debuggers. With several threads, ask again before each write.
  [[nodiscard]] std::span<std::uint8_t> vtcm(int core = 0);
  /// Adds the state of every block to a waveform.
  void trace(sc_core::sc_trace_file* file) const override;

 protected:
  /// `target` must be one that load_target accepts.
  NpuCore(const sc_core::sc_module_name& name, const Target& target, const NpuOptions& options);

  /// The sockets of the register bus and of the memory port.
  tlm::tlm_target_socket<>& inner_registers();
  tlm::tlm_initiator_socket<>& inner_memory();

 private:
  struct Children;

  std::unique_ptr<Children> children_;
};

/// The signals take the names of their modules, whatever `name` is.
inline void sc_trace(sc_core::sc_trace_file* file, const NpuCore& npu,
                     const std::string& /*name*/) {
  npu.trace(file);
}

/// The NPU: its cores, each with its IOMMU. Widths are in bits, and do not affect timing.
template <unsigned int BusWidth = 32, unsigned int RegisterBusWidth = BusWidth>
class Npu : public NpuCore {
 public:
  /// Addresses are offsets into the register map: VNPU_REGISTER_WINDOW_BYTES for each core.
  tlm::tlm_target_socket<RegisterBusWidth> registers{"registers"};
  /// To device memory, at physical addresses.
  tlm::tlm_initiator_socket<BusWidth> memory{"memory"};

  Npu(const sc_core::sc_module_name& name, const Target& target, const NpuOptions& options = {})
      : NpuCore(name, target, options) {
    // The widths may differ, so these are bound by their ports and exports.
    registers.get_base_export().bind(inner_registers().get_base_export());
    inner_registers().get_base_port().bind(registers.get_base_port());
    inner_memory().get_base_port().bind(memory.get_base_port());
    memory.get_base_export().bind(inner_memory().get_base_export());
  }
};

}  // namespace vnpu::hw
