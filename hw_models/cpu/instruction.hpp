#pragma once

#include <cstdint>

// Decodes the control CPU's RISC-V instructions.

namespace vnpu::hw::rv32 {

// The numbers of ra and sp.
inline constexpr uint8_t kLinkRegister = 1;
inline constexpr uint8_t kStackPointer = 2;

// clang-format off
enum class Opcode : uint8_t {
  illegal,
  auipc, jal, jalr,
  beq, bne, blt, bge, bltu, bgeu,
  lb, lh, lw, lbu, lhu, sb, sh, sw,
  addi, slti, sltiu, xori, ori, andi, slli, srli, srai,
  add, sub, sll, slt, sltu, bit_xor, srl, sra, bit_or, bit_and,
  mul, mulh, mulhsu, mulhu, div, divu, rem, remu,
  csrrw, csrrs, csrrc, csrrwi, csrrsi, csrrci,
  ecall, ebreak, mret, wfi,
  fence, fence_i, cbo,
  lr, sc, amoswap, amoadd, amoxor, amoand, amoor, amomin, amomax, amominu, amomaxu,
};
// clang-format on

/// A compressed instruction is held as the one that it expands to. lui is a form of addi. The
/// immediate of a CSR instruction is the CSR's number, that of a cbo its CacheOperation, and that
/// of an atomic instruction its bits aq and rl.
struct Instruction {
  Opcode opcode = Opcode::illegal;
  uint8_t rd = 0;
  uint8_t rs1 = 0;
  uint8_t rs2 = 0;
  uint32_t immediate = 0;  // sign-extended
};

constexpr bool is_compressed(uint32_t bits) { return (bits & 3) != 3; }

/// RV32IMAC with Zicsr, Zifencei and Zicbom. The upper half of a compressed instruction's bits is
/// ignored.
Instruction decode(uint32_t bits);

}  // namespace vnpu::hw::rv32
