#include "hw_models/npu/npu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "hw_models/npu/core_clock.hpp"
#include "hw_models/npu/device.hpp"
#include "hw_models/npu/memory_port.hpp"
#include "hw_models/npu/register_port.hpp"

namespace vnpu::hw {

static_assert(std::endian::native == std::endian::little,
              "structures are copied to and from device memory as they are");

/// The blocks, and the processes that join them to the pins.
struct NpuCore::Blocks : sc_core::sc_module, Observer {
  Blocks(const sc_core::sc_module_name& name, NpuCore& owner, const Target& target,
         const NpuOptions& options)
      : sc_module(name),
        pins(owner),
        clock("clock", target.core.clock_hz),
        context(target, options, clock),
        memory(context, clock),
        workers(options.mode != Mode::timing ? options.threads : 1),
        registers(context, cores) {
    for (int core = 0; core < target.cores; ++core) {
      cores.emplace_back(core_contexts.emplace_back(context), memory.bus_of(core), workers, cores);
      core_contexts.back().observers.push_back(core == 0 ? static_cast<Observer*>(this)
                                                         : &later_cores);
    }
    // Last, so that it chooses among all the requests of a cycle.
    context.scheduler.add(memory);
    clock.drive(context.scheduler);
    SC_HAS_PROCESS(Blocks);
    SC_METHOD(drive_outputs);
    sensitive << outputs_changed;
    SC_METHOD(follow_reset);
    SC_METHOD(follow_clock);
  }

  void drive_outputs() {
    pins.interrupt.write(interrupt_level);
    const sc_core::sc_time& time = sc_core::sc_time_stamp();
    if (pins.watchdog_reset.size() > 0) {
      pins.watchdog_reset->write(time < watchdog_pulse_end);
    }
    if (time < watchdog_pulse_end) {
      outputs_changed.notify(watchdog_pulse_end - time);
    }
  }

  void follow_reset() {
    if (pins.reset.size() > 0) {
      for (NpuDevice& core : cores) {
        core.system().set_reset_pin(pins.reset->read());
      }
      next_trigger(pins.reset->value_changed_event());
    }
  }

  void follow_clock() {
    if (pins.clock_hz.size() > 0) {
      if (const double hertz = pins.clock_hz->read(); hertz > 0) {
        clock.set_hertz(hertz);
      }
      next_trigger(pins.clock_hz->value_changed_event());
    }
  }

  void interrupts_changed(const InterruptLines& lines, std::int64_t /*cycle*/) override {
    interrupt_level = lines.line;
    outputs_changed.notify(sc_core::SC_ZERO_TIME);
  }

  void was_reset(ResetCause cause, std::int64_t /*cycle*/) override {
    if (cause == ResetCause::watchdog) {
      watchdog_pulse_end = sc_core::sc_time_stamp() + sc_core::sc_time(1, sc_core::SC_US);
      outputs_changed.notify(sc_core::SC_ZERO_TIME);
      report("/vnpu/npu/watchdog", "the watchdog has reset the device");
    }
  }

  void error_raised(const DeviceError& error, std::int64_t /*cycle*/) override {
    report("/vnpu/npu/error",
           fmt::format("{}, at offset 0x{:x}: {}", error.queue.name(), error.offset, error.detail));
  }

  /// What firmware does wrong is the device's normal business, so it is no warning.
  void report(const char* type, const std::string& text) const {
    SC_REPORT_INFO_VERB(type, fmt::format("{}: {}", pins.name(), text).c_str(), sc_core::SC_HIGH);
  }

  /// Their watchdogs reset only themselves, and not the platform.
  struct LaterCores : Observer {
    explicit LaterCores(Observer& pins) : first(pins) {}

    void interrupts_changed(const InterruptLines& lines, std::int64_t cycle) override {
      first.interrupts_changed(lines, cycle);
    }
    void error_raised(const DeviceError& error, std::int64_t cycle) override {
      first.error_raised(error, cycle);
    }

    Observer& first;
  };

  NpuCore& pins;
  LaterCores later_cores{*this};
  CoreClock clock;
  DeviceContext context;
  MemoryPort memory;
  Workers workers;
  std::deque<CoreContext> core_contexts;
  std::deque<NpuDevice> cores;
  RegisterPort registers;
  sc_core::sc_event outputs_changed;
  bool interrupt_level = false;
  sc_core::sc_time watchdog_pulse_end;
};

NpuCore::NpuCore(const sc_core::sc_module_name& name, const Target& target,
                 const NpuOptions& options)
    : sc_module(name), blocks_(std::make_unique<Blocks>("core", *this, target, options)) {}

NpuCore::~NpuCore() = default;

void NpuCore::add_observer(Observer& observer) {
  for (int core = 0; core < cores(); ++core) {
    add_observer(observer, core);
  }
}

void NpuCore::add_observer(Observer& observer, int core) {
  blocks_->core_contexts.at(core).observers.push_back(&observer);
}

void NpuCore::remove_observer(Observer& observer) {
  for (auto& context : blocks_->core_contexts) {
    std::erase(context.observers, &observer);
  }
}

void NpuCore::set_fault_injector(FaultInjector& injector) {
  for (CoreContext& core : blocks_->core_contexts) {
    core.injector = &injector;
  }
}

void NpuCore::raise_interrupt(std::uint32_t sources) {
  blocks_->cores.front().interrupts().force(sources);
}

int NpuCore::cores() const { return static_cast<int>(blocks_->cores.size()); }

std::int64_t NpuCore::cycle() const { return blocks_->context.scheduler.now(); }

std::vector<EngineStatus> NpuCore::engines() const {
  std::vector<EngineStatus> all;
  for (const NpuDevice& core : blocks_->cores) {
    std::ranges::move(core.engines(), std::back_inserter(all));
  }
  return all;
}

std::span<std::uint8_t> NpuCore::vtcm(int core) { return blocks_->cores.at(core).vtcm().bytes(); }

tlm::tlm_fw_transport_if<>& NpuCore::register_interface() { return blocks_->registers; }

tlm::tlm_bw_transport_if<>& NpuCore::memory_interface() { return blocks_->memory; }

void NpuCore::connect(sc_core::sc_port_b<tlm::tlm_fw_transport_if<>>& memory) {
  blocks_->memory.connect(memory);
}

}  // namespace vnpu::hw
