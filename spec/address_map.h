/* The SoC's physical address map, and the registers of the control CPU's own small devices. It
 * serves C, C++, assembly and linker scripts. All these registers are 32 bits wide. */
#pragma once

/* Writing a value ends the simulation with that exit code. */
#define VNPU_EXIT_BASE 0x00100000
#define VNPU_EXIT_SIZE 0x1000
#define VNPU_EXIT_CODE 0x0

/* The machine timer, laid out as a RISC-V CLINT. Each 64-bit value is two registers, the low one
 * first. The timer interrupt is pending while TIME >= COMPARE; COMPARE resets to all ones. */
#define VNPU_TIMER_BASE 0x02000000
#define VNPU_TIMER_SIZE 0x10000
#define VNPU_TIMER_SOFTWARE_INTERRUPT 0x0 /* msip: bit 0 is the interrupt */
#define VNPU_TIMER_COMPARE 0x4000
#define VNPU_TIMER_TIME 0xbff8
#define VNPU_TIMER_HZ 10000000

/* A 16550, with registers four bytes apart. Byte accesses work too. */
#define VNPU_UART_BASE 0x10000000
#define VNPU_UART_SIZE 0x1000
#define VNPU_UART_DATA 0x0
#define VNPU_UART_INTERRUPT_ENABLE 0x4
#define VNPU_UART_INTERRUPT_ENABLE_RECEIVED 0x01
#define VNPU_UART_INTERRUPT_ENABLE_EMPTY 0x02
#define VNPU_UART_INTERRUPT_ID 0x8 /* when read */
#define VNPU_UART_FIFO_CONTROL 0x8 /* when written */
#define VNPU_UART_LINE_CONTROL 0xc
#define VNPU_UART_LINE_CONTROL_DIVISOR 0x80 /* the first two registers are the divisor latch */
#define VNPU_UART_MODEM_CONTROL 0x10
#define VNPU_UART_STATUS 0x14
#define VNPU_UART_STATUS_RECEIVED 0x01
#define VNPU_UART_STATUS_READY 0x60 /* both bits are set when a character can be written */
#define VNPU_UART_MODEM_STATUS 0x18
#define VNPU_UART_SCRATCH 0x1c
#define VNPU_UART_INTERRUPT 16 /* its bit in the CPU's mie and mip */

/* The NPU's registers. Its interrupt is the CPU's machine external interrupt. */
#define VNPU_NPU_BASE 0x40000000
#define VNPU_NPU_SIZE 0x1000000

/* The registers of the DDR controller and its channels: spec/registers/vnpu_ddr_registers.h. */
#define VNPU_DDR_REGISTERS_BASE 0x58000000
#define VNPU_DDR_REGISTERS_SIZE 0x4000

/* DDR, at the same address for the CPU and the NPU. It is ddr.size long, of which a 32-bit CPU
 * reaches the first 2 GiB. */
#define VNPU_DDR_BASE 0x80000000
