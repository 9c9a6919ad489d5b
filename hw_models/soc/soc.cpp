#include "hw_models/soc/soc.hpp"

namespace vnpu::hw {

Soc::Soc(const sc_core::sc_module_name& name, const Target& target, const NpuOptions& options)
    : sc_module(name),
      memory("memory_system", target, options.check_protocol),
      npu("npu", target, options),
      checkers(options.check_protocol) {
  bus.map_device(VNPU_NPU_BASE, VNPU_NPU_SIZE, checkers.before(npu.registers, "npu_registers"));
  bus.map_bridge(VNPU_DDR_BASE, target.ddr.size_bytes,
                 checkers.before(memory.interconnect.socket, "cpu_memory"));
  bus.map_device(VNPU_DDR_REGISTERS_BASE, VNPU_DDR_REGISTERS_SIZE,
                 checkers.before(memory.ddr.registers, "ddr_registers"));
  npu.memory.bind(checkers.before(memory.interconnect.socket, "npu_memory"));
  npu.interrupt.bind(interrupt);
  npu.reset.bind(reset);
  npu.watchdog_reset.bind(watchdog_reset);
  if (options.garbage_seed) {
    memory.ddr.fill_with_garbage(*options.garbage_seed);
  }
}

}  // namespace vnpu::hw
