#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "hw_models/cpu/pmp.hpp"

// The control CPU's control and status registers (CSRs), and the causes of its traps.

namespace vnpu::hw::rv32 {

/// Values of mcause.
enum class Cause : uint32_t {
  fetch_fault = 1,
  illegal_instruction = 2,
  breakpoint = 3,
  load_misaligned = 4,
  load_fault = 5,
  store_misaligned = 6,
  store_fault = 7,
  environment_call = 11,
  software_interrupt = 0x80000003,
  timer_interrupt = 0x80000007,
  external_interrupt = 0x8000000b,
  local_interrupt = 0x80000010,  // the first of those that are left to the platform
};

/// The most urgent first.
inline constexpr std::array kInterrupts = {Cause::external_interrupt, Cause::software_interrupt,
                                           Cause::timer_interrupt, Cause::local_interrupt};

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
inline constexpr auto kCsrNames = std::to_array<CsrName>({
    {0x300, "mstatus"},   {0x301, "misa"},      {0x304, "mie"},       {0x305, "mtvec"},
    {0x340, "mscratch"},  {0x341, "mepc"},      {0x342, "mcause"},    {0x343, "mtval"},
    {0x344, "mip"},       {0x3a0, "pmpcfg0"},   {0x3a1, "pmpcfg1"},   {0x3a2, "pmpcfg2"},
    {0x3a3, "pmpcfg3"},   {0x3b0, "pmpaddr0"},  {0x3b1, "pmpaddr1"},  {0x3b2, "pmpaddr2"},
    {0x3b3, "pmpaddr3"},  {0x3b4, "pmpaddr4"},  {0x3b5, "pmpaddr5"},  {0x3b6, "pmpaddr6"},
    {0x3b7, "pmpaddr7"},  {0x3b8, "pmpaddr8"},  {0x3b9, "pmpaddr9"},  {0x3ba, "pmpaddr10"},
    {0x3bb, "pmpaddr11"}, {0x3bc, "pmpaddr12"}, {0x3bd, "pmpaddr13"}, {0x3be, "pmpaddr14"},
    {0x3bf, "pmpaddr15"}, {0xb00, "mcycle"},    {0xb02, "minstret"},  {0xb80, "mcycleh"},
    {0xb82, "minstreth"},
});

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
  Pmp pmp{};

  /// Nothing if there is no such register.
  [[nodiscard]] std::optional<uint32_t> read(uint32_t number, uint64_t executed) const;
  /// False if there is no such register, or it is read-only.
  bool write(uint32_t number, uint32_t value, uint64_t executed);
  /// After an instruction's write: that takes the place of the increment of the whole counter.
  void suppress_increment(uint32_t number);

  /// Both return the next pc.
  uint32_t enter_trap(const Trap& trap);
  uint32_t leave_trap();
};

}  // namespace vnpu::hw::rv32
