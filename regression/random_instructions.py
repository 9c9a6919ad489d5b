"""Random RV32IMC programs that print their whole state, to compare one core with another."""

import random

_DATA_WORDS = 1024
_EDGES = (0, 1, 2, 31, 32, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFF, 0x8000)

# x2 points into the data, x3 gathers every result, and x4 belongs to the trap handler.
_FREE = (0, 1, *range(5, 32))

_REGISTER_OPERATIONS = (
    *("add", "sub", "sll", "slt", "sltu", "xor", "srl", "sra", "or", "and"),
    *("mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu"),
)

# Folds the cause, the value and the place of each trap into x3, and skips the instruction.
_HANDLER = """
.balign 4
handler:
    csrr x4, mcause;  add x3, x3, x4
    addi x4, x4, -3;  beqz x4, 1f     /* after an ebreak, mtval may be 0 or the pc */
    csrr x4, mtval;   xor x3, x3, x4
1:  csrr x4, mepc;    add x3, x3, x4
    addi x4, x4, 4;   csrw mepc, x4
    mret
"""

_PRINT_STATE = """
    la a0, data;  la a1, end;  li a2, VNPU_UART_BASE
1:  lw a3, 0(a0);  li a4, 8
2:  srli a5, a3, 28;  slli a3, a3, 4;  la t0, digits;  add a5, a5, t0;  lbu a5, 0(a5)
    sb a5, 0(a2);  addi a4, a4, -1;  bnez a4, 2b
    li a5, 10;  sb a5, 0(a2);  addi a0, a0, 4;  bne a0, a1, 1b
    finish
digits: .ascii "0123456789abcdef"
"""


class _Generator:
    """Each method gives one step, which may change x{rd}. The assembler compresses what it can."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def register(self) -> int:
        # Most compressed instructions reach only x8 to x15.
        return self.random.choice(self.random.choice((_FREE, range(8, 16))))

    def source(self, rd: int) -> int:
        return self.random.choice((rd, self.register()))

    def word(self) -> int:
        return self.random.choice((self.random.choice(_EDGES), self.random.getrandbits(32)))

    def immediate(self) -> int:
        limit = self.random.choice((32, 2048))
        return self.random.randrange(-limit, limit)

    def constant(self, rd: int) -> str:
        upper = self.random.choice(("lui", "auipc"))
        forms = (f"li x{rd}, {self.word()}", f"{upper} x{rd}, {self.word() >> 12}")
        return self.random.choice(forms)

    def arithmetic(self, rd: int) -> str:
        left, right = self.source(rd), self.register()
        operation = self.random.choice(_REGISTER_OPERATIONS)
        fresh = f"li x{left}, {self.word()}; li x{right}, {self.word()}; "
        return self.random.choice(("", fresh)) + f"{operation} x{rd}, x{left}, x{right}"

    def with_immediate(self, rd: int) -> str:
        operation = self.random.choice(("addi", "slti", "sltiu", "xori", "ori", "andi"))
        return f"{operation} x{rd}, x{self.source(rd)}, {self.immediate()}"

    def shift(self, rd: int) -> str:
        operation = self.random.choice(("slli", "srli", "srai"))
        return f"{operation} x{rd}, x{self.source(rd)}, {self.random.randrange(32)}"

    def memory(self, rd: int) -> str:
        base = self.random.choice((2, self.random.randrange(8, 16)))
        operation = self.random.choice(("lb", "lbu", "lh", "lhu", "lw", "lw", "sb", "sh", "sw"))
        offset = self.random.choice((self.immediate(), 4 * self.random.randrange(64)))
        return f"mv x{base}, x2; {operation} x{rd}, {min(offset, 2044)}(x{base})"

    def stack(self, rd: int) -> str:
        step = 16 * self.random.randrange(-31, 32)
        above = 4 * self.random.randrange(256)
        return f"addi x2, x2, {step}; addi x{rd}, x2, {above}; addi x2, x2, {-step}"

    def jump(self, rd: int) -> str:
        condition = self.random.choice(("beq", "bne", "blt", "bge", "bltu", "bgeu"))
        other = self.random.choice((0, rd, self.register()))
        link = self.random.choice((0, 1, rd))
        odd = self.random.randrange(2)
        leap = self.random.choice(
            (
                f"{condition} x{rd}, x{other}, 1f",
                self.random.choice((f"jal x{link}, 1f", "c.jal 1f", "c.j 1f")),
                f"la x5, 1f + {odd}; jalr x{link}, 0(x5)",
                f"la x5, 1f; {self.random.choice(('c.jr', 'c.jalr'))} x5",
            )
        )
        gap = f".fill {self.random.randrange(self.random.choice((8, 8, 120, 900)))}, 2, 0x0185"
        forward = f"{leap}; {gap}; 1:"  # the gap is of c.addi x3, 1
        backward = f"j 2f; 1: j 3f; {gap}; 2: {leap.replace('1f', '1b')}; 3:"
        return self.random.choice((forward, backward))

    def control_register(self, rd: int) -> str:
        operation = self.random.choice(("csrrw", "csrrs", "csrrc"))
        name = self.random.choice(("mscratch", "mtval", "mcause", "mhartid", "0x7c5"))
        with_register = f"{operation} x{rd}, {name}, x{self.register()}"
        with_constant = f"{operation}i x{rd}, {name}, {self.random.randrange(32)}"
        if name == "mhartid":  # QEMU goes by the operand's value, not its number, to spot a write
            return with_constant
        return self.random.choice((with_register, with_constant))

    def trap(self, rd: int) -> str:
        wide = ("ecall", ".word 0x00100073", "fence", "fence.i", ".word 0", f"lw x{rd}, 0(x0)")
        return self.random.choice((*wide, f"sw x{rd}, 8(x0)"))

    def raw_bits(self, rd: int) -> str:
        """Arithmetic with any function code, and opcodes of extensions that the core lacks."""
        opcode = self.random.choice((0x33, 0x13, 0x2F, 0x53, 0x07, 0x3B))
        function = self.random.choice((0, 1, 0x20, self.random.getrandbits(7)))
        operands = self.random.getrandbits(13)
        return f".word {function << 25 | operands << 12 | rd << 7 | opcode:#x}"


def program(seed: int, steps: int) -> str:
    """Assembly for `rv32.build`. It prints its data and then its registers, a word a line."""
    g = _Generator(seed)
    kinds = [g.constant, g.with_immediate, g.shift, g.stack, g.control_register, g.trap]
    kinds += [g.raw_bits, *[g.arithmetic] * 4, *[g.memory] * 3, *[g.jump] * 3]
    lines = ["la x2, handler; csrw mtvec, x2; la x2, data + 2048"]
    lines += [f"li x{number}, {g.word()}" for number in (3, 4, *_FREE)]
    for _ in range(steps):
        rd = g.register()
        lines.append(g.random.choice(kinds)(rd))
        lines.append(f"slli x4, x3, 5; add x3, x3, x4; add x3, x3, x{rd}")
    lines += ["la x4, registers", *(f"sw x{number}, {4 * number}(x4)" for number in range(32))]
    lines += [_PRINT_STATE, _HANDLER, ".data; .balign 4096; data:"]
    lines += [f".word {g.word()}" for _ in range(_DATA_WORDS)]
    lines += ["registers: .fill 32, 4; end:"]
    return "\n".join(lines)
