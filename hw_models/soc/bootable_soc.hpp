#pragma once

#include <cstdint>
#include <systemc>

#include "hw_models/cpu/cpu.hpp"
#include "hw_models/cpu/peripherals.hpp"
#include "hw_models/cpu/uart.hpp"
#include "hw_models/soc/soc.hpp"

// The whole system on chip, which runs firmware.

namespace vnpu::hw {

/// The SoC with its RV32 control CPU. The NPU's watchdog resets the CPU and its devices too.
struct BootableSoc : Soc {
  sc_core::sc_signal<bool> timer_interrupt{"timer_interrupt"};
  sc_core::sc_signal<bool> software_interrupt{"software_interrupt"};
  sc_core::sc_signal<bool> uart_interrupt{"uart_interrupt"};

  Cpu cpu;
  MachineTimer timer{"timer"};
  Uart uart{"uart"};
  ExitRegister exit_register{"exit_register"};

  BootableSoc(const sc_core::sc_module_name& name, const Target& target, const NpuOptions& options,
              uint32_t reset_pc, CpuOptions cpu_options = {})
      : Soc(name, target, options), cpu("cpu", target.cpu, reset_pc, cpu_options) {
    bus.map_device(VNPU_TIMER_BASE, VNPU_TIMER_SIZE, checkers.before(timer.socket, "timer"));
    bus.map_device(VNPU_UART_BASE, VNPU_UART_SIZE, checkers.before(uart.socket, "uart"));
    bus.map_device(VNPU_EXIT_BASE, VNPU_EXIT_SIZE,
                   checkers.before(exit_register.socket, "exit_register"));
    cpu.socket.bind(checkers.before(bus.socket, "cpu"));
    cpu.external_interrupt.bind(interrupt);
    cpu.timer_interrupt.bind(timer_interrupt);
    cpu.software_interrupt.bind(software_interrupt);
    cpu.local_interrupt.bind(uart_interrupt);
    cpu.reset.bind(watchdog_reset);
    timer.interrupt.bind(timer_interrupt);
    timer.software_interrupt.bind(software_interrupt);
    timer.reset.bind(watchdog_reset);
    uart.interrupt.bind(uart_interrupt);
    uart.reset.bind(watchdog_reset);
  }
};

}  // namespace vnpu::hw
