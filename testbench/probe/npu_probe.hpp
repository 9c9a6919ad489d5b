#pragma once

#include <exception>
#include <map>
#include <systemc>
#include <tlm>

#include "hw_models/npu/npu.hpp"
#include "testbench/probe/probe.hpp"

// The Probe of a SystemC platform.

namespace vnpu::testbench {

/// Attaches instruments to an Npu in any SystemC platform. Make it during elaboration, give it to
/// the control CPU as its observer if that has any, and call finish after sc_start.
class NpuProbe : public sc_core::sc_module, public Probe, public hw::CpuObserver {
 public:
  /// The instruments and `firmware` must outlive the probe.
  template <unsigned int BusWidth, unsigned int RegisterBusWidth>
  NpuProbe(const sc_core::sc_module_name& name, hw::Npu<BusWidth, RegisterBusWidth>& npu,
           std::vector<Instrument*> instruments, const FirmwareView* firmware = nullptr)
      : NpuProbe(name, npu, npu.registers.get_base_export(), npu.memory.get_base_port(),
                 std::move(instruments), firmware) {}

  /// If the CPU has a cache, set this to write both that and memory. The debugger's writes use it.
  std::function<bool(std::uint64_t address, std::span<std::uint8_t> bytes)> write_through_cpu;

  /// Lets the instruments report, and says why the simulation ended. `firmware_finished` is false
  /// if the firmware was still running or asleep. The result is then `finished` too, if the
  /// platform ended the run. Rethrows what an action of call_after threw.
  Ending finish(bool firmware_finished);

  [[nodiscard]] std::int64_t now_ps() const override;
  [[nodiscard]] const FirmwareView* firmware() const override { return firmware_; }
  [[nodiscard]] std::optional<std::uint32_t> peek(std::uint32_t offset) const override;
  bool read_memory(std::uint64_t address, std::span<std::uint8_t> bytes) const override;
  [[nodiscard]] std::span<const std::uint8_t> vtcm(int core = 0) const override {
    return npu_.vtcm(core);
  }
  [[nodiscard]] std::vector<hw::EngineStatus> engines() const override { return npu_.engines(); }
  bool write_memory(std::uint64_t address, std::span<const std::uint8_t> bytes) override;
  bool write_vtcm(int core, std::uint64_t address, std::span<const std::uint8_t> bytes) override;
  void write_register(std::uint32_t offset, std::uint32_t value) override;
  void raise_interrupt(std::uint32_t sources) override { npu_.raise_interrupt(sources); }
  void call_after(std::int64_t delay_ps, std::function<void()> action) override;
  /// Calls sc_pause.
  void stop() override;

  void cpu_slept(hw::WakeSources sources) override;
  void cpu_woke() override;
  void cpu_interrupted() override;
  /// That of the first instrument that has one.
  hw::InstructionObserver* observe_instructions(hw::CpuTraits traits) override;

 private:
  using Transport = tlm::tlm_fw_transport_if<>;

  SC_HAS_PROCESS(NpuProbe);

  NpuProbe(const sc_core::sc_module_name& name, hw::NpuCore& npu,
           sc_core::sc_export<Transport>& registers, sc_core::sc_port_b<Transport>& memory,
           std::vector<Instrument*> instruments, const FirmwareView* firmware);

  void start_of_simulation() override;
  void run_due_actions();

  hw::NpuCore& npu_;
  sc_core::sc_export<Transport>& registers_;
  sc_core::sc_port_b<Transport>& memory_;
  std::vector<Instrument*> instruments_;
  const FirmwareView* firmware_;
  std::multimap<sc_core::sc_time, std::function<void()>> actions_;
  sc_core::sc_event action_due_;
  hw::InstructionObserver* instruction_observer_ = nullptr;
  bool stopped_ = false;
  bool finished_ = false;
  std::exception_ptr exception_;
};

}  // namespace vnpu::testbench
