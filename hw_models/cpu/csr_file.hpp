#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace vnpu::hw::rv32 {

/// Values of mcause.
enum class Cause : uint32_t {
  fetch_fault = 1,
  illegal_instruction = 2,
  breakpoint = 3,
  load_fault = 5,
  store_fault = 7,
  environment_call = 11,
  timer_interrupt = 0x80000007,
  external_interrupt = 0x8000000b,
};

constexpr bool is_interrupt(Cause cause) { return static_cast<uint32_t>(cause) >> 31 != 0; }
/// An interrupt's bit in mie and mip.
constexpr uint32_t bit_of(Cause cause) { return 1U << (static_cast<uint32_t>(cause) & 31); }
std::string_view name_of(Cause cause);

struct Trap {
  Cause cause = Cause::illegal_instruction;
  uint32_t pc = 0;
  uint32_t value = 0;  // for mtval: the faulting address, or the illegal instruction
};

struct CsrName {
  uint32_t number;
  std::string_view name;
};

/// Those that a debugger shows.
inline constexpr std::array<CsrName, 13> kCsrNames = {{{0x300, "mstatus"},
                                                       {0x301, "misa"},
                                                       {0x304, "mie"},
                                                       {0x305, "mtvec"},
                                                       {0x340, "mscratch"},
                                                       {0x341, "mepc"},
                                                       {0x342, "mcause"},
                                                       {0x343, "mtval"},
                                                       {0x344, "mip"},
                                                       {0xb00, "mcycle"},
                                                       {0xb02, "minstret"},
                                                       {0xb80, "mcycleh"},
                                                       {0xb82, "minstreth"}}};

/// The control and status registers of a hart that has machine mode only.
struct CsrFile {
  bool interrupts_enabled = false;  // mstatus.MIE
  bool were_enabled = false;        // mstatus.MPIE
  uint32_t mie = 0;
  uint32_t mip = 0;  // follows the interrupt lines
  uint32_t mtvec = 0;
  uint32_t mscratch = 0;
  uint32_t mepc = 0;
  uint32_t mcause = 0;
  uint32_t mtval = 0;
  // The counters, less the number of instructions executed, which the hart counts anyway.
  uint64_t cycle_offset = 0;
  uint64_t retired_offset = 0;

  /// Nothing if there is no such register.
  [[nodiscard]] std::optional<uint32_t> read(uint32_t number, uint64_t executed) const;
  /// False if there is no such register, or it is read-only.
  bool write(uint32_t number, uint32_t value, uint64_t executed);

  /// Both return the next pc.
  uint32_t enter_trap(const Trap& trap);
  uint32_t leave_trap();
};

}  // namespace vnpu::hw::rv32
