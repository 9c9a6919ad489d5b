"""Random RV32IMAC programs that print their whole state, to compare one core with another."""

import random

_DATA_WORDS = 1024
_EDGES = (0, 1, 2, 31, 32, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFF, 0x8000)

# x2 points into the data, x3 gathers every result, and x4 belongs to the trap handler.
_FREE = (0, 1, *range(5, 32))

_REGISTER_OPERATIONS = (
    *("add", "sub", "sll", "slt", "sltu", "xor", "srl", "sra", "or", "and"),
    *("mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu"),
)

_ATOMICS = ("swap", "add", "xor", "and", "or", "min", "max", "minu", "maxu")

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

    def atomic(self, rd: int) -> str:
        base, order = self.random.randrange(8, 16), self.random.choice(("", ".aq", ".rl", ".aqrl"))
        point = f"addi x{base}, x2, {4 * self.random.randrange(4)}"
        change = f"amo{self.random.choice(_ATOMICS)}.w{order} x{rd}, x{self.register()}, (x{base})"
        between = self.random.choice(("nop", "nop", "ecall", f"mv x{base}, x2", "sw x3, 0(x2)"))
        commit = f"sc.w{order} x{rd}, x{self.register()}, (x{base})"
        pair = f"lr.w{order} x5, (x{base}); add x3, x3, x5; {between}; {commit}"
        return f"{point}; {self.random.choice((change, change, pair, commit))}"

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
        """Arithmetic and atomics with any function code, and opcodes that the core lacks."""
        opcode = self.random.choice((0x33, 0x13, 0x2F, 0x53, 0x07, 0x3B))
        function = self.random.choice((0, 1, 0x20, self.random.getrandbits(7)))
        operands = self.random.getrandbits(13)
        if opcode == 0x2F:  # its address is in x2, as the two boards differ outside their memory
            operands = operands & ~(31 << 3) | 2 << 3
        return f".word {function << 25 | operands << 12 | rd << 7 | opcode:#x}"


def _ending(g: _Generator, data: list[str]) -> list[str]:
    lines = ["la x4, registers", *(f"sw x{number}, {4 * number}(x4)" for number in range(32))]
    lines += [_PRINT_STATE, _HANDLER, ".data; .balign 4096", *data, "data:"]
    lines += [f".word {g.word()}" for _ in range(_DATA_WORDS)]
    return [*lines, "registers: .fill 32, 4; end:"]


def program(seed: int, steps: int) -> str:
    """Assembly for `rv32.build`. It prints its data and then its registers, a word a line."""
    g = _Generator(seed)
    kinds = [g.constant, g.with_immediate, g.shift, g.stack, g.control_register, g.trap]
    kinds += [g.raw_bits, g.atomic, *[g.arithmetic] * 4, *[g.memory] * 3, *[g.jump] * 3]
    lines = ["la x2, handler; csrw mtvec, x2; la x2, data + 2048"]
    lines += [f"li x{number}, {g.word()}" for number in (3, 4, *_FREE)]
    for _ in range(steps):
        rd = g.register()
        lines.append(g.random.choice(kinds)(rd))
        lines.append(f"slli x4, x3, 5; add x3, x3, x4; add x3, x3, x{rd}")
    return "\n".join(lines + _ending(g, []))


def protection_program(seed: int, probes: int) -> str:
    """Sets the PMP at random over a page of `ret` instructions, and loads, stores and calls there.

    It prints as `program` does. Its data then hold, for each step, the trap or the CSR's value.
    """
    g = _Generator(seed)
    lines = ["la x2, note; csrw mtvec, x2; la x2, data; la x8, page; li x9, 0x8067"]

    def address(entry: int, word: int) -> str:
        return f"srli x5, x8, 2; addi x5, x5, {word}; csrw pmpaddr{entry}, x5"

    def configuration(entry: int) -> int:
        # Write permission alone is reserved, and a range from 0 would hold the program.
        matching = g.random.choice((0, 2, 3, 3, 1 if entry > 0 else 2))
        return (
            g.random.choice((0, 0x80, 0x80)) | matching << 3 | g.random.choice((0, 1, 3, 4, 5, 7))
        )

    for _ in range(2):  # the second round meets the locks of the first
        words = sorted(g.random.sample(range(1, 256), 16))
        lines += [address(entry, word) for entry, word in enumerate(words)]
        for group in range(4):
            value = sum(configuration(4 * group + each) << 8 * each for each in range(4))
            lines.append(f"li x5, {value}; csrw pmpcfg{group}, x5")
        names = [f"pmpcfg{n}" for n in range(4)] + [f"pmpaddr{n}" for n in range(16)]
        steps = [f"csrr x3, {name}" for name in names]
        for _ in range(probes):
            use = g.random.choice(("lw x6", "lbu x6", "sw x9", "amoor.w x6, x0", "jalr x1"))
            steps.append(f"addi x5, x8, {4 * g.random.randrange(256)}; {use}, 0(x5)")
        for step in steps:
            # Where an AMO may not read, QEMU 7.2 raises a load fault, against the specification.
            blur = "snez x4, x3; slli x4, x4, 25; or x3, x3, x4" if "amo" in step else "nop"
            lines.append(f"li x3, 0; la x1, 1f; {step}; 1: {blur}; sw x3, (x2); addi x2, x2, 4")
    note = "j 2f; .balign 4; note: csrr x3, mtval; csrr x4, mcause; slli x4, x4, 24; or x3, x3, x4"
    lines.append(f"{note}; csrw mepc, x1; mret; 2: li x1, 0; li x6, 0; li x7, 0")
    lines += [f"li x{number}, 0" for number in range(10, 32)]
    return "\n".join(lines + _ending(g, ["page: .fill 1024, 4, 0x8067"]))
