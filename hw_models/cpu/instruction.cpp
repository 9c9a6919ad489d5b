#include "hw_models/cpu/instruction.hpp"

#include <array>

namespace vnpu::hw::rv32 {
namespace {

using enum Opcode;
using ByFunct3 = std::array<Opcode, 8>;

/// The bits of an instruction, from which fields are picked.
struct Bits {
  uint32_t word;

  /// Bits `high` to `low`, moved to start at bit `to`.
  constexpr uint32_t operator()(int high, int low, int to = 0) const {
    return ((word >> low) & ((1U << (high - low + 1)) - 1)) << to;
  }
  /// Bit `from`, copied into bit `to` and all above it.
  [[nodiscard]] constexpr uint32_t sign(int from, int to) const {
    return (0U - ((word >> from) & 1)) << to;
  }
};

Instruction instruction(Opcode opcode, uint32_t rd, uint32_t rs1, uint32_t rs2,
                        uint32_t immediate = 0) {
  return {opcode, static_cast<uint8_t>(rd), static_cast<uint8_t>(rs1), static_cast<uint8_t>(rs2),
          immediate};
}

Opcode immediate_operation(Bits b) {
  const Opcode opcode = ByFunct3{addi, slli, slti, sltiu, xori, srli, ori, andi}[b(14, 12)];
  if ((opcode != slli && opcode != srli) || b(31, 25) == 0) {
    return opcode;
  }
  return opcode == srli && b(31, 25) == 0x20 ? srai : illegal;
}

Opcode register_operation(Bits b) {
  switch (b(31, 25)) {
    case 0x00:
      return ByFunct3{add, sll, slt, sltu, bit_xor, srl, bit_or, bit_and}[b(14, 12)];
    case 0x01:
      return ByFunct3{mul, mulh, mulhsu, mulhu, Opcode::div, divu, rem, remu}[b(14, 12)];
    case 0x20:
      return ByFunct3{sub, illegal, illegal, illegal, illegal, sra}[b(14, 12)];
    default:
      return illegal;
  }
}

Opcode atomic_operation(Bits b) {
  if (b(14, 12) != 2) {
    return illegal;
  }
  if (b(28, 27) == 0) {
    return ByFunct3{amoadd, amoxor, amoor, amoand, amomin, amomax, amominu, amomaxu}[b(31, 29)];
  }
  const Opcode reserve = b(24, 20) == 0 ? lr : illegal;
  return b(31, 29) == 0 ? ByFunct3{illegal, amoswap, reserve, sc}[b(28, 27)] : illegal;
}

Opcode system_operation(Bits b) {
  switch (b.word) {
    case 0x00000073:
      return ecall;
    case 0x00100073:
      return ebreak;
    case 0x30200073:
      return mret;
    case 0x10500073:
      return wfi;
    default:
      return ByFunct3{illegal, csrrw, csrrs, csrrc, illegal, csrrwi, csrrsi, csrrci}[b(14, 12)];
  }
}

Instruction decode_full(Bits b) {
  const uint32_t rd = b(11, 7);
  const uint32_t rs1 = b(19, 15);
  const uint32_t rs2 = b(24, 20);
  const uint32_t funct3 = b(14, 12);
  const uint32_t immediate = b.sign(31, 11) | b(30, 20);
  switch (b(6, 0)) {
    case 0x37:
      return instruction(addi, rd, 0, 0, b(31, 12, 12));
    case 0x17:
      return instruction(auipc, rd, 0, 0, b(31, 12, 12));
    case 0x6f:
      return instruction(jal, rd, 0, 0,
                         b.sign(31, 20) | b(19, 12, 12) | b(20, 20, 11) | b(30, 21, 1));
    case 0x67:
      return instruction(ByFunct3{jalr}[funct3], rd, rs1, 0, immediate);
    case 0x63:
      return instruction(ByFunct3{beq, bne, illegal, illegal, blt, bge, bltu, bgeu}[funct3], 0, rs1,
                         rs2, b.sign(31, 12) | b(7, 7, 11) | b(30, 25, 5) | b(11, 8, 1));
    case 0x03:
      return instruction(ByFunct3{lb, lh, lw, illegal, lbu, lhu}[funct3], rd, rs1, 0, immediate);
    case 0x23:
      return instruction(ByFunct3{sb, sh, sw}[funct3], 0, rs1, rs2,
                         b.sign(31, 11) | b(30, 25, 5) | b(11, 7));
    case 0x13:
      return instruction(immediate_operation(b), rd, rs1, 0, immediate);
    case 0x33:
      return instruction(register_operation(b), rd, rs1, rs2);
    case 0x2f:
      return instruction(atomic_operation(b), rd, rs1, rs2, b(26, 25));
    case 0x0f:
      return instruction(
          ByFunct3{fence, fence_i, rd == 0 && b(31, 20) <= 2 ? cbo : illegal}[funct3], 0, rs1, 0,
          b(31, 20));
    case 0x73:
      return instruction(system_operation(b), rd, rs1, 0, b(31, 20));
    default:
      return {};
  }
}

Instruction decode_quadrant_0(Bits b) {
  const uint32_t base = 8 + b(9, 7);
  const uint32_t data = 8 + b(4, 2);
  const uint32_t offset = b(5, 5, 6) | b(12, 10, 3) | b(6, 6, 2);
  switch (b(15, 13)) {
    case 0:  // c.addi4spn
      return instruction(b(12, 5) == 0 ? illegal : addi, data, kStackPointer, 0,
                         b(10, 7, 6) | b(12, 11, 4) | b(5, 5, 3) | b(6, 6, 2));
    case 2:
      return instruction(lw, data, base, 0, offset);
    case 6:
      return instruction(sw, 0, base, data, offset);
    default:
      return {};
  }
}

Instruction decode_compressed_arithmetic(Bits b, uint32_t immediate) {
  const uint32_t rd = 8 + b(9, 7);
  const Opcode opcode =
      std::array{srli, srai, andi, std::array{sub, bit_xor, bit_or, bit_and}[b(6, 5)]}[b(11, 10)];
  return instruction(opcode != andi && b(12, 12) != 0 ? illegal : opcode, rd, rd, 8 + b(4, 2),
                     immediate);
}

Instruction decode_quadrant_1(Bits b) {
  const uint32_t rd = b(11, 7);
  const uint32_t immediate = b.sign(12, 5) | b(6, 2);
  switch (b(15, 13)) {
    case 0:
      return instruction(addi, rd, rd, 0, immediate);
    case 2:  // c.li
      return instruction(addi, rd, 0, 0, immediate);
    case 3:  // c.addi16sp, c.lui
      if (immediate == 0) {
        return {};
      }
      return rd == kStackPointer
                 ? instruction(addi, rd, rd, 0,
                               b.sign(12, 9) | b(4, 3, 7) | b(5, 5, 6) | b(2, 2, 5) | b(6, 6, 4))
                 : instruction(addi, rd, 0, 0, immediate << 12);
    case 4:
      return decode_compressed_arithmetic(b, immediate);
    case 1:  // c.jal
    case 5:  // c.j
      return instruction(jal, b(15, 15) == 0 ? kLinkRegister : 0, 0, 0,
                         b.sign(12, 11) | b(8, 8, 10) | b(10, 9, 8) | b(6, 6, 7) | b(7, 7, 6) |
                             b(2, 2, 5) | b(11, 11, 4) | b(5, 3, 1));
    default:  // c.beqz, c.bnez
      return instruction(b(13, 13) == 0 ? beq : bne, 0, 8 + b(9, 7), 0,
                         b.sign(12, 8) | b(6, 5, 6) | b(2, 2, 5) | b(11, 10, 3) | b(4, 3, 1));
  }
}

Instruction decode_quadrant_2(Bits b) {
  const uint32_t rd = b(11, 7);
  const uint32_t rs2 = b(6, 2);
  const bool bit_12 = b(12, 12) != 0;
  switch (b(15, 13)) {
    case 0:
      return instruction(bit_12 ? illegal : slli, rd, rd, 0, rs2);
    case 2:
      return instruction(rd == 0 ? illegal : lw, rd, kStackPointer, 0,
                         b(3, 2, 6) | b(12, 12, 5) | b(6, 4, 2));
    case 4:
      if (rs2 != 0) {  // c.add, c.mv
        return instruction(add, rd, bit_12 ? rd : 0, rs2);
      }
      if (rd != 0) {  // c.jalr, c.jr
        return instruction(jalr, bit_12 ? kLinkRegister : 0, rd, 0);
      }
      return instruction(bit_12 ? ebreak : illegal, 0, 0, 0);
    case 6:
      return instruction(sw, 0, kStackPointer, rs2, b(8, 7, 6) | b(12, 9, 2));
    default:
      return {};
  }
}

}  // namespace

Instruction decode(uint32_t bits) {
  return std::array{decode_quadrant_0, decode_quadrant_1, decode_quadrant_2,
                    decode_full}[bits & 3](Bits{bits});
}

}  // namespace vnpu::hw::rv32
