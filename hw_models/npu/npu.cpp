#include "hw_models/npu/npu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "hw_models/npu/core.hpp"
#include "hw_models/npu/memory_port.hpp"
#include "hw_models/npu/pins.hpp"
#include "hw_models/npu/register_bus.hpp"

namespace vnpu::hw {
namespace {

static_assert(std::endian::native == std::endian::little,
              "structures are copied to and from device memory as they are");

/// What the setups of the blocks refer to.
struct Facilities {
  Facilities(Target chip, const NpuOptions& options)
      : target(std::move(chip)),
        jitter(options.jitter_seed),
        workers(options.mode != Mode::timing ? options.threads : 1),
        instrumentation(target.cores) {
    for (int core = 0; core < target.cores; ++core) {
      setups.push_back({target, options.mode, core, instrumentation[core], jitter,
                        arithmetic.emplace_back(workers), options.garbage_seed});
    }
  }

  Target target;
  Jitter jitter;
  Workers workers;
  // These have an element for each core.
  std::vector<Instrumentation> instrumentation;
  std::deque<BackgroundArithmetic> arithmetic;
  std::vector<BlockSetup> setups;
};

void trace_blocks(const sc_core::sc_object& parent, sc_core::sc_trace_file* file) {
  for (const sc_core::sc_object* child : parent.get_child_objects()) {
    if (const auto* block = dynamic_cast<const Block*>(child)) {
      block->trace(file);
    } else if (dynamic_cast<const Core*>(child) != nullptr) {
      trace_blocks(*child, file);
    }
  }
}

}  // namespace

/// The NPU's child modules.
struct NpuCore::Children : Facilities {
  Children(const char* npu_name, const Target& chip, const NpuOptions& options)
      : Facilities(chip, options), wiring(npu_name, options) {
    for (const BlockSetup& setup : setups) {
      connect(cores.emplace_back(fmt::format("core_{}", setup.core).c_str(), setup, clock, wiring),
              setup.core);
    }
    for (Core& core : cores) {
      for (Core& other : cores) {
        core.reach(other);
      }
    }
    // Last, so that it chooses among all the requests of a cycle.
    clock.connect(memory_port, setups.back().core);
    register_bus.clock.bind(clock);
    pins.clock.bind(clock);
    cores.front().system_control.core_reset.bind(pins.first_core_reset);
  }

  void connect(Core& core, int number) {
    for (Peripheral* block : core.peripherals()) {
      register_bus.attach(*block, wiring);
    }
    core.system_control.state.bind(register_bus.system_of(number));

    MemoryPort::CorePorts& port = memory_port.core(number);
    wiring.bind(core.iommu.memory, port.translated);
    wiring.bind(core.iommu.table_walk, port.table_walk);
    port.counted.bind(core.perf.counts);
    core.job_ring.write_fence.bind(port.write_fence);
    core.system_control.write_fence.bind(port.write_fence);

    pins.reset_level.bind(core.system_control.reset_pin);
    core.interrupts->lines.bind(pins.lines_of(number));
    core.job_ring.error_taken.bind(pins.errors);
  }

  Wiring wiring;
  Clock clock{"clock", target.core.clock_hz};
  Pins pins{"pins", setups};
  RegisterBus register_bus{"register_bus", setups};
  MemoryPort memory_port{"memory_port", setups};
  std::deque<Core> cores;
};

NpuCore::NpuCore(const sc_core::sc_module_name& name, const Target& target,
                 const NpuOptions& options)
    : sc_module(name), children_(std::make_unique<Children>(this->name(), target, options)) {
  Pins& pins = children_->pins;
  pins.interrupt.bind(interrupt);
  pins.reset.bind(reset);
  pins.clock_hz.bind(clock_hz);
  pins.watchdog_reset.bind(watchdog_reset);
}

NpuCore::~NpuCore() = default;

void NpuCore::add_observer(Observer& observer) {
  for (int core = 0; core < cores(); ++core) {
    add_observer(observer, core);
  }
}

void NpuCore::add_observer(Observer& observer, int core) {
  children_->instrumentation.at(core).observers.push_back(&observer);
}

void NpuCore::remove_observer(Observer& observer) {
  for (Instrumentation& core : children_->instrumentation) {
    std::erase(core.observers, &observer);
  }
}

void NpuCore::set_fault_injector(FaultInjector& injector) {
  for (Instrumentation& core : children_->instrumentation) {
    core.injector = &injector;
  }
}

void NpuCore::raise_interrupt(std::uint32_t sources) {
  children_->cores.front().interrupts->raise(sources);
}

int NpuCore::cores() const { return static_cast<int>(children_->cores.size()); }

std::int64_t NpuCore::cycle() const { return children_->clock.now(); }

std::vector<EngineStatus> NpuCore::engines() const {
  std::vector<EngineStatus> all;
  for (const Core& core : children_->cores) {
    std::ranges::move(core.engine_statuses(), std::back_inserter(all));
  }
  return all;
}

std::span<std::uint8_t> NpuCore::vtcm(int core) { return children_->cores.at(core).vtcm.bytes(); }

void NpuCore::trace(sc_core::sc_trace_file* file) const { trace_blocks(*this, file); }

tlm::tlm_target_socket<>& NpuCore::inner_registers() { return children_->register_bus.socket; }

tlm::tlm_initiator_socket<>& NpuCore::inner_memory() { return children_->memory_port.memory; }

}  // namespace vnpu::hw
