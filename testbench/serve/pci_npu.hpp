// The NPU as a PCI function, with the guest's memory behind our interconnect and DDR.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <cstdint>
#include <optional>
#include <systemc>
#include <tlm>
#include <utility>
#include <vector>

#include "hw_models/ddr/ddr.hpp"
#include "hw_models/interconnect/interconnect.hpp"
#include "hw_models/npu/npu.hpp"
#include "testbench/probe/npu_probe.hpp"
#include "testbench/serve/guest_memory.hpp"
#include "testbench/serve/memory_bridge.hpp"
#include "testbench/serve/pci_config.hpp"

namespace vnpu::testbench {

/// A transport calls it from an SC_THREAD, since most calls let time pass.
class PciNpu : public sc_core::sc_module {
 public:
  PciNpu(const sc_core::sc_module_name& name, const Target& target, const hw::NpuOptions& options,
         bool has_alarm_bar, const std::vector<Instrument*>& instruments, const FirmwareView* cpu);

  [[nodiscard]] PciConfig& config() { return config_; }
  [[nodiscard]] GuestMemory& memory() { return memory_; }
  [[nodiscard]] NpuProbe& probe() { return probe_; }

  /// Accesses of up to 8 bytes to the register BAR. A read that fails gives all ones, as on PCI.
  std::uint64_t read(std::uint64_t offset, std::uint32_t bytes);
  void write(std::uint64_t offset, std::uint32_t bytes, std::uint64_t value);
  /// Resets configuration space too.
  void reset();

  /// Whether a register has been accessed since the last reset. Until then a transport lets no time
  /// pass, or the watchdog would bite while the guest boots.
  [[nodiscard]] bool is_in_use() const { return is_in_use_; }
  [[nodiscard]] bool has_work() const;
  /// Whether the line has risen since the last call.
  bool take_rising_edge() { return std::exchange(has_risen_, false); }

  /// Does nothing if that time has passed.
  void run_until(std::int64_t time_ps);
  [[nodiscard]] std::int64_t now_ps() const { return probe_.now_ps(); }
  /// Nothing if the model has nothing to do until the next access.
  [[nodiscard]] std::optional<std::int64_t> next_event_ps() const;

 private:
  SC_HAS_PROCESS(PciNpu);

  std::uint64_t access(tlm::tlm_command command, std::uint64_t offset, std::uint32_t bytes,
                       std::uint64_t value);
  void follow_interrupt();

  bool has_alarm_bar_;
  PciConfig config_;
  GuestMemory memory_;
  sc_core::sc_signal<bool> interrupt_{"interrupt"};
  sc_core::sc_signal<bool> reset_{"reset"};
  tlm_utils::simple_initiator_socket<PciNpu> registers_{"registers"};
  hw::Npu<> npu_;
  hw::Interconnect interconnect_;
  GuestMemoryBridge bridge_;
  hw::Ddr ddr_;
  NpuProbe probe_;
  bool is_in_use_ = false;
  bool has_risen_ = false;
};

}  // namespace vnpu::testbench
