#include "hw_models/cpu/hart.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace vnpu::hw::rv32 {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kDecodedEntries = 1U << 14;
constexpr uint32_t kPendingInterruptsCsr = 0x344;
constexpr uint32_t kTimeCsr = 0xc01;
constexpr uint32_t kTimeHighCsr = 0xc81;

/// In 64 bits no product or quotient of two registers overflows.
int64_t as_signed(uint32_t value) { return static_cast<int32_t>(value); }
uint32_t low_word(int64_t value) { return static_cast<uint32_t>(value); }
uint32_t quotient(int64_t left, int64_t right) { return low_word(right == 0 ? -1 : left / right); }
uint32_t residue(int64_t left, int64_t right) { return low_word(right == 0 ? left : left % right); }
uint32_t is_less(int64_t left, int64_t right) { return left < right ? 1 : 0; }

uint32_t atomic_result(Opcode opcode, uint32_t old, uint32_t operand) {
  // clang-format off
  switch (opcode) {
    using enum Opcode;
    case amoadd:  return old + operand;
    case amoxor:  return old ^ operand;
    case amoand:  return old & operand;
    case amoor:   return old | operand;
    case amomin:  return low_word(std::min(as_signed(old), as_signed(operand)));
    case amomax:  return low_word(std::max(as_signed(old), as_signed(operand)));
    case amominu: return std::min(old, operand);
    case amomaxu: return std::max(old, operand);
    default:      return operand;
  }
  // clang-format on
}

}  // namespace

Hart::Hart(HartBus& bus) : bus_(bus), decoded_(kDecodedEntries) {}

void Hart::reset(uint32_t start_pc) {
  x = {};
  pc = start_pc;
  calls.clear();
  reservation_.reset();
  if (data_path) {
    data_path->discard();
  }
  csr = {.cycle_offset = 0 - executed_, .retired_offset = 0 - executed_};
}

void Hart::set_window(uint32_t base, std::span<uint8_t> memory) {
  reaches_ = {};
  window_base_ = base;
  window_ = memory.first(std::min<uint64_t>(memory.size(), (uint64_t{1} << 32) - base));
}

[[gnu::always_inline]] inline uint8_t* Hart::reach(uint32_t address, uint32_t bytes, Pmp::Use use) {
  const Reach& known = reaches_[static_cast<size_t>(use)];
  if (const uint64_t offset = address - known.base; offset + bytes <= known.bytes) [[likely]] {
    return known.memory + offset;
  }
  return move_reach(address, bytes, use);
}

uint8_t* Hart::move_reach(uint32_t address, uint32_t bytes, Pmp::Use use) {
  uint8_t* memory = direct(address, bytes);
  const std::optional<Pmp::Range> range = csr.pmp.permitted_range(address, bytes, use);
  if (memory == nullptr || !range) {
    return nullptr;
  }
  const auto base = static_cast<uint32_t>(std::max<uint64_t>(range->begin, window_base_));
  reaches_[static_cast<size_t>(use)] = {memory - (address - base), base,
                                        std::min(range->end, window_base_ + window_.size()) - base};
  return memory;
}

uint32_t Hart::stop(Stop reason, uint32_t next) {
  stop_ = reason;
  limit_ = 0;
  return next;
}

uint32_t Hart::raise(Cause cause, uint32_t value) {
  --csr.retired_offset;
  return stop(Stop::trapped, enter_handler({cause, pc, value}));
}

uint32_t Hart::enter_handler(const Trap& trap) {
  last_trap_ = trap;
  reservation_.reset();
  calls.trap(trap.pc, x[kStackPointer]);
  if (observer != nullptr) {
    observer->entered_handler();
    if (trap.cause == Cause::external_interrupt) {
      observer->noticed_interrupt();
    }
  }
  return csr.enter_trap(trap);
}

uint32_t Hart::leave_handler() {
  calls.leave(csr.mepc, x[kStackPointer]);
  reservation_.reset();
  if (observer != nullptr) {
    observer->left_handler(csr.mepc == last_trap_.pc);
  }
  return csr.leave_trap();
}

std::optional<Cause> Hart::due_interrupt() const {
  for (const Cause cause : kInterrupts) {
    if (csr.interrupts_enabled && (csr.mip & csr.mie & bit_of(cause)) != 0) {
      return cause;
    }
  }
  return std::nullopt;
}

void Hart::take_interrupt(Cause cause) { pc = enter_handler({cause, pc, 0}); }

template <typename Value>
[[gnu::always_inline]] inline Value Hart::read_window(uint8_t* memory, uint32_t address) {
  if (observer != nullptr) {
    observer->loading(address, sizeof(Value), site());
  }
  Value value = 0;
  if (data_path) [[unlikely]] {
    data_path->load(memory, {reinterpret_cast<uint8_t*>(&value), sizeof value});
  } else {
    std::memcpy(&value, memory, sizeof value);
  }
  return value;
}

template <typename Value>
[[gnu::always_inline]] inline void Hart::write_window(uint8_t* memory, uint32_t address,
                                                      Value value) {
  if (observer != nullptr) {
    Value old = 0;
    std::memcpy(&old, memory, sizeof old);
    if (data_path) [[unlikely]] {
      data_path->peek(memory, {reinterpret_cast<uint8_t*>(&old), sizeof old});
    }
    observer->storing({address, sizeof value, value, old == value}, site());
  }
  if (data_path) [[unlikely]] {
    data_path->store(memory, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
  } else {
    std::memcpy(memory, &value, sizeof value);
  }
}

inline uint32_t Hart::link(const Instruction& jump, uint32_t target, uint32_t next) {
  if (jump.rd == kLinkRegister) {
    calls.call(next, x[kStackPointer]);
  } else if (jump.rd == 0 && jump.rs1 == kLinkRegister) {
    calls.leave(target, x[kStackPointer]);
  } else if (jump.rd == 0) {
    calls.jump(next, target);
  }
  x[jump.rd] = next;
  return target;
}

void Hart::follow_stack(const Instruction& instruction) {
  using enum Opcode;
  const Opcode opcode = instruction.opcode;
  const bool adds = opcode == addi || opcode == add || opcode == sub || opcode == andi;
  observer->stack_moved(x[kStackPointer], adds && instruction.rs1 == kStackPointer, site());
}

void Hart::order_accesses(const Instruction& fence) {
  if (fence.opcode == Opcode::fence_i) {
    return data_path ? data_path->write_back() : void();  // instructions come from memory
  }
  const Barrier barrier{static_cast<uint8_t>(fence.immediate >> 4 & 15),
                        static_cast<uint8_t>(fence.immediate & 15)};
  if (observer != nullptr) {
    observer->barrier(barrier);
  }
  if (data_path && barrier.publishes()) {
    data_path->drain();
  }
}

/// Nothing outside the window is cached, so there it does nothing.
void Hart::manage_cache(CacheOperation operation, uint32_t address) {
  uint8_t* memory = direct(address, 1);
  if (memory != nullptr && observer != nullptr) {
    observer->managing_cache(operation, address, site());
  }
  if (memory != nullptr && data_path) {
    data_path->manage(operation, memory);
  }
}

template <typename Value>
[[gnu::always_inline]] inline uint32_t Hart::load(uint8_t rd, uint32_t address, uint32_t next) {
  Value value = 0;
  if (uint8_t* memory = reach(address, sizeof value, Pmp::Use::read)) [[likely]] {
    value = read_window<Value>(memory, address);
  } else if (uint32_t word = 0; csr.pmp.permits(address, sizeof value, Pmp::Use::read) &&
                                bus_.transfer({address, sizeof value, false}, word)) {
    value = static_cast<Value>(word);
    stop(Stop::yielded, next);
  } else {
    return raise(Cause::load_fault, address);
  }
  x[rd] = low_word(value);
  return next;
}

template <typename Value>
[[gnu::always_inline]] inline uint32_t Hart::store(uint32_t value, uint32_t address,
                                                   uint32_t next) {
  if (uint8_t* memory = reach(address, sizeof(Value), Pmp::Use::write)) [[likely]] {
    write_window(memory, address, static_cast<Value>(value));
    return next;
  }
  value = static_cast<Value>(value);
  return csr.pmp.permits(address, sizeof(Value), Pmp::Use::write) &&
                 bus_.transfer({address, sizeof(Value), true}, value)
             ? stop(Stop::yielded, next)
             : raise(Cause::store_fault, address);
}

/// Only the window supports atomic accesses; devices do not.
uint32_t Hart::atomic(const Instruction& instruction, uint32_t next) {
  const Opcode opcode = instruction.opcode;
  const uint32_t address = x[instruction.rs1];
  const bool only_loads = opcode == Opcode::lr;
  if (address % 4 != 0) {
    return raise(only_loads ? Cause::load_misaligned : Cause::store_misaligned, address);
  }
  uint8_t* memory = reach(address, 4, only_loads ? Pmp::Use::read : Pmp::Use::write);
  if (memory == nullptr) {
    return raise(only_loads ? Cause::load_fault : Cause::store_fault, address);
  }
  // aq and rl order the accesses to memory, but not those to devices.
  constexpr uint32_t kRelease = 1;
  constexpr uint32_t kAcquire = 2;
  const auto order = [&](uint32_t bit) {
    constexpr uint8_t kMemory = Barrier::kRead | Barrier::kWrite;
    if ((instruction.immediate & bit) != 0 && observer != nullptr) {
      observer->barrier({kMemory, kMemory});
    }
  };
  order(kRelease);
  const auto old = read_window<uint32_t>(memory, address);
  const bool fails =
      opcode == Opcode::sc && std::exchange(reservation_, std::nullopt) != std::pair(address, old);
  if (only_loads) {
    reservation_ = {address, old};
  } else if (!fails) {
    write_window(memory, address, atomic_result(opcode, old, x[instruction.rs2]));
  }
  order(kAcquire);
  x[instruction.rd] = opcode == Opcode::sc ? static_cast<uint32_t>(fails) : old;
  return next;
}

inline uint32_t Hart::branch(bool taken, uint32_t offset, uint32_t next) {
  if (!taken) {
    return next;
  }
  return offset == 0 ? stop(Stop::spinning, pc) : pc + offset;
}

uint32_t Hart::access_csr(const Instruction& instruction, uint32_t bits) {
  using enum Opcode;
  const Opcode opcode = instruction.opcode;
  const uint32_t number = instruction.immediate;
  const bool has_immediate = opcode == csrrwi || opcode == csrrsi || opcode == csrrci;
  const uint32_t operand = has_immediate ? instruction.rs1 : x[instruction.rs1];
  std::optional<uint32_t> old = csr.read(number, executed_);
  if (number == kTimeCsr || number == kTimeHighCsr) {
    old = static_cast<uint32_t>(bus_.timer_ticks() >> (number == kTimeCsr ? 0 : 32));
  }
  if (!old) {
    return raise(Cause::illegal_instruction, bits);
  }
  if (const bool replaces = opcode == csrrw || opcode == csrrwi; replaces || instruction.rs1 != 0) {
    const uint32_t changed = opcode == csrrs || opcode == csrrsi ? *old | operand : *old & ~operand;
    if (!csr.write(number, replaces ? operand : changed, executed_)) {
      return raise(Cause::illegal_instruction, bits);
    }
    csr.suppress_increment(number);
  }
  if (number == kPendingInterruptsCsr && (*old & bit_of(Cause::external_interrupt)) != 0 &&
      observer != nullptr) {
    observer->noticed_interrupt();
  }
  x[instruction.rd] = *old;
  return stop(Stop::yielded, pc + 4);
}

[[gnu::always_inline]] inline uint32_t Hart::execute(const Instruction& instruction,
                                                     uint32_t bits) {
  const uint32_t next = pc + (is_compressed(bits) ? 2 : 4);
  const uint32_t a = x[instruction.rs1];
  const uint32_t b = x[instruction.rs2];
  const uint32_t immediate = instruction.immediate;
  uint32_t& result = x[instruction.rd];
  // clang-format off
  switch (instruction.opcode) {
    using enum Opcode;
    case auipc:   result = pc + immediate; break;
    case jal:     link(instruction, pc + immediate, next); return branch(true, immediate, next);
    case jalr:    return link(instruction, (a + immediate) & ~1U, next);
    case beq:     return branch(a == b, immediate, next);
    case bne:     return branch(a != b, immediate, next);
    case blt:     return branch(as_signed(a) < as_signed(b), immediate, next);
    case bge:     return branch(as_signed(a) >= as_signed(b), immediate, next);
    case bltu:    return branch(a < b, immediate, next);
    case bgeu:    return branch(a >= b, immediate, next);
    case lb:      return load<int8_t>(instruction.rd, a + immediate, next);
    case lh:      return load<int16_t>(instruction.rd, a + immediate, next);
    case lw:      return load<uint32_t>(instruction.rd, a + immediate, next);
    case lbu:     return load<uint8_t>(instruction.rd, a + immediate, next);
    case lhu:     return load<uint16_t>(instruction.rd, a + immediate, next);
    case sb:      return store<uint8_t>(b, a + immediate, next);
    case sh:      return store<uint16_t>(b, a + immediate, next);
    case sw:      return store<uint32_t>(b, a + immediate, next);
    case addi:    result = a + immediate; break;
    case slti:    result = is_less(as_signed(a), as_signed(immediate)); break;
    case sltiu:   result = is_less(a, immediate); break;
    case xori:    result = a ^ immediate; break;
    case ori:     result = a | immediate; break;
    case andi:    result = a & immediate; break;
    case slli:    result = a << (immediate & 31); break;
    case srli:    result = a >> (immediate & 31); break;
    case srai:    result = low_word(as_signed(a) >> (immediate & 31)); break;
    case add:     result = a + b; break;
    case sub:     result = a - b; break;
    case sll:     result = a << (b & 31); break;
    case slt:     result = is_less(as_signed(a), as_signed(b)); break;
    case sltu:    result = is_less(a, b); break;
    case bit_xor: result = a ^ b; break;
    case srl:     result = a >> (b & 31); break;
    case sra:     result = low_word(as_signed(a) >> (b & 31)); break;
    case bit_or:  result = a | b; break;
    case bit_and: result = a & b; break;
    case mul:     result = a * b; break;
    case mulh:    result = low_word((as_signed(a) * as_signed(b)) >> 32); break;
    case mulhsu:  result = low_word((as_signed(a) * b) >> 32); break;
    case mulhu:   result = static_cast<uint32_t>((uint64_t{a} * b) >> 32); break;
    case div:     result = quotient(as_signed(a), as_signed(b)); break;
    case divu:    result = quotient(a, b); break;
    case rem:     result = residue(as_signed(a), as_signed(b)); break;
    case remu:    result = residue(a, b); break;
    case csrrw: case csrrs: case csrrc: case csrrwi: case csrrsi: case csrrci:
                  return access_csr(instruction, bits);
    case ecall:   return raise(Cause::environment_call, 0);
    case ebreak:  return on_ebreak() ? stop(Stop::yielded, next) : raise(Cause::breakpoint, 0);
    case mret:    return stop(Stop::yielded, leave_handler());
    case wfi:     return stop(Stop::sleeping, next);
    case fence: case fence_i:
                  order_accesses(instruction); break;
    case cbo:     if (!csr.pmp.permits(a, 1, Pmp::Use::read)) { return raise(Cause::store_fault, a); }
                  manage_cache(static_cast<CacheOperation>(immediate), a); break;
    case lr: case sc: case amoswap: case amoadd: case amoxor: case amoand: case amoor:
    case amomin: case amomax: case amominu: case amomaxu:
                  return atomic(instruction, next);
    case illegal: return raise(Cause::illegal_instruction, is_compressed(bits) ? bits & 0xffff : bits);
  }
  // clang-format on
  return next;
}

/// In halves, since a compressed instruction may be the last thing in its memory or PMP entry.
std::optional<uint32_t> Hart::fetch_in_halves() {
  stop(Stop::yielded, pc);
  std::array<uint32_t, 2> halves{};
  for (uint32_t half = 0; half < (is_compressed(halves[0]) ? 1 : 2); ++half) {
    const uint32_t address = pc + (2 * half);
    const bool is_permitted = csr.pmp.permits(address, 2, Pmp::Use::execute);
    if (const uint8_t* memory = direct(address, 2); is_permitted && memory != nullptr) {
      std::memcpy(&halves[half], memory, 2);
    } else if (!is_permitted || !bus_.transfer({address, 2, false}, halves[half])) {
      pc = raise(Cause::fetch_fault, address);
      return std::nullopt;
    }
  }
  return halves[0] | (halves[1] << 16);
}

Hart::Stop Hart::run(uint64_t budget) {
  stop_ = Stop::yielded;
  reaches_ = {};
  for (limit_ = executed_ + budget; executed_ < limit_; ++executed_) {
    uint32_t bits = 0;
    if (const uint8_t* memory = reach(pc, sizeof bits, Pmp::Use::execute)) [[likely]] {
      std::memcpy(&bits, memory, sizeof bits);
    } else if (const std::optional<uint32_t> fetched = fetch_in_halves()) {
      bits = *fetched;
    } else {
      continue;
    }
    Decoded& decoded = decoded_[(pc / 2) % kDecodedEntries];
    if (decoded.bits != bits) [[unlikely]] {
      decoded = {bits, decode(bits)};
    }
    const uint32_t next = execute(decoded.instruction, bits);
    if (decoded.instruction.rd == kStackPointer && observer != nullptr) [[unlikely]] {
      follow_stack(decoded.instruction);
    }
    pc = next;
    x[0] = 0;
  }
  return stop_;
}

std::optional<DataAccess> Hart::access_of(uint32_t bits) const {
  const Instruction instruction = decode(bits);
  const uint32_t base = x[instruction.rs1];
  const uint32_t address = base + instruction.immediate;
  // clang-format off
  switch (instruction.opcode) {
    using enum Opcode;
    case lb: case lbu: return DataAccess{address, 1, false};
    case lh: case lhu: return DataAccess{address, 2, false};
    case lw:           return DataAccess{address, 4, false};
    case sb:           return DataAccess{address, 1, true};
    case sh:           return DataAccess{address, 2, true};
    case sw:           return DataAccess{address, 4, true};
    case lr:           return DataAccess{base, 4, false};
    case sc: case amoswap: case amoadd: case amoxor: case amoand: case amoor:
    case amomin: case amomax: case amominu: case amomaxu:
                       return DataAccess{base, 4, true};
    default:           return std::nullopt;
  }
  // clang-format on
}

}  // namespace vnpu::hw::rv32
