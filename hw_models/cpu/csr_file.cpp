#include "hw_models/cpu/csr_file.hpp"

#include <utility>

namespace vnpu::hw::rv32 {
namespace {

constexpr uint32_t kStatusEnable = 1U << 3;
constexpr uint32_t kStatusWasEnabled = 1U << 7;
constexpr uint32_t kStatusWasMachineMode = 3U << 11;
constexpr uint32_t kRv32imac = 0x40001105;
constexpr uint32_t kAllInterrupts = bit_of(Cause::external_interrupt) |
                                    bit_of(Cause::software_interrupt) |
                                    bit_of(Cause::timer_interrupt) | bit_of(Cause::local_interrupt);
constexpr uint32_t kUpperHalf = 0x80;  // in the number of a counter

/// Registers that the privileged specification lets a simple core tie to zero.
bool is_tied_to_zero(uint32_t number) {
  const auto within = [&](uint32_t first, uint32_t last) {
    return first <= number && number <= last;
  };
  return number == 0x310 || number == 0x320 ||            // mstatush, mcountinhibit
         within(0x323, 0x33f) ||                          // event selectors
         within(0xb03, 0xb1f) || within(0xb83, 0xb9f) ||  // further counters
         within(0xf11, 0xf15);                            // identity, mhartid
}

uint32_t half_of(uint64_t counter, uint32_t number) {
  return static_cast<uint32_t>((number & kUpperHalf) != 0 ? counter >> 32 : counter);
}

void set_half(uint64_t& offset, uint64_t executed, uint32_t number, uint32_t value) {
  const int shift = (number & kUpperHalf) != 0 ? 32 : 0;
  const uint64_t kept = (executed + offset) & ~(uint64_t{0xffffffff} << shift);
  offset = (kept | (uint64_t{value} << shift)) - executed;
}

}  // namespace

std::string_view name_of(Cause cause) {
  switch (cause) {
    case Cause::fetch_fault:
      return "instruction access fault";
    case Cause::illegal_instruction:
      return "illegal instruction";
    case Cause::breakpoint:
      return "ebreak";
    case Cause::load_misaligned:
      return "misaligned load";
    case Cause::store_misaligned:
      return "misaligned store";
    case Cause::load_fault:
      return "load access fault";
    case Cause::store_fault:
      return "store access fault";
    case Cause::environment_call:
      return "ecall";
    case Cause::software_interrupt:
      return "software interrupt";
    case Cause::local_interrupt:
      return "local interrupt";
    case Cause::timer_interrupt:
      return "timer interrupt";
    case Cause::external_interrupt:
      break;
  }
  return "external interrupt";
}

std::optional<uint32_t> CsrFile::read(uint32_t number, uint64_t executed) const {
  // clang-format off
  switch (number) {
    case 0x300:
      return kStatusWasMachineMode | (interrupts_enabled ? kStatusEnable : 0) |
             (were_enabled ? kStatusWasEnabled : 0);
    case 0x301: return kRv32imac;
    case 0x304: return mie;
    case 0x305: return mtvec;
    case 0x340: return mscratch;
    case 0x341: return mepc;
    case 0x342: return mcause;
    case 0x343: return mtval;
    case 0x344: return mip;
    case 0xb00: case 0xb80: case 0xc00: case 0xc80: return half_of(executed + cycle_offset, number);
    case 0xb02: case 0xb82: case 0xc02: case 0xc82: return half_of(executed + retired_offset, number);
    default: return is_tied_to_zero(number) ? std::optional(0U) : pmp.read(number);
  }
  // clang-format on
}

bool CsrFile::write(uint32_t number, uint32_t value, uint64_t executed) {
  // clang-format off
  switch (number) {
    case 0x300:
      interrupts_enabled = (value & kStatusEnable) != 0;
      were_enabled = (value & kStatusWasEnabled) != 0;
      break;
    case 0x304: mie = value & kAllInterrupts; break;
    case 0x305: mtvec = (value & 3) < 2 ? value : mtvec; break;  // direct or vectored
    case 0x340: mscratch = value; break;
    case 0x341: mepc = value & ~1U; break;
    case 0x342: mcause = value; break;
    case 0x343: mtval = value; break;
    case 0xb00: case 0xb80: set_half(cycle_offset, executed, number, value); break;
    case 0xb02: case 0xb82: set_half(retired_offset, executed, number, value); break;
    default:
      pmp.write(number, value);
      return number < 0xc00 && read(number, executed).has_value();
  }
  // clang-format on
  return true;
}

void CsrFile::suppress_increment(uint32_t number) {
  cycle_offset -= (number & ~kUpperHalf) == 0xb00 ? 1 : 0;
  retired_offset -= (number & ~kUpperHalf) == 0xb02 ? 1 : 0;
}

uint32_t CsrFile::enter_trap(const Trap& trap) {
  mepc = trap.pc;
  mcause = static_cast<uint32_t>(trap.cause);
  mtval = trap.value;
  were_enabled = std::exchange(interrupts_enabled, false);
  const bool is_vectored = (mtvec & 1) != 0 && is_interrupt(trap.cause);
  return (mtvec & ~3U) + (is_vectored ? 4 * mcause : 0);
}

uint32_t CsrFile::leave_trap() {
  interrupts_enabled = std::exchange(were_enabled, true);
  return mepc;
}

}  // namespace vnpu::hw::rv32
