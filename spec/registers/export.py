"""Turn a register map into its C header, reference and access tests, and vnpu.rdl into tables."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from systemrdl.compiler import RDLCompiler
from systemrdl.node import AddrmapNode, FieldNode, RegfileNode, RegNode

INDICES = "ij"
NPU_ENUMS = ("activity", "fault", "job_status")
WORD = 0xFFFFFFFF


def banner(top: AddrmapNode) -> str:
    return f"Generated from spec/registers/{top.inst_name}.rdl. Do not edit."


def blocks_of(top: AddrmapNode, unroll: bool = False) -> list[RegfileNode]:
    return [node for node in top.children(unroll) if isinstance(node, RegfileNode)]


def registers_of(top: AddrmapNode, unroll: bool = False) -> Iterator[tuple[RegfileNode, RegNode]]:
    for block in blocks_of(top, unroll):
        for register in block.registers():
            yield block, register


def identifier(block: RegfileNode, register: RegNode) -> str:
    return f"{block.inst_name}_{register.inst_name}"


def camel(name: str) -> str:
    return name.title().replace("_", "")


def mask_of(field: FieldNode) -> int:
    return ((1 << field.width) - 1) << field.lsb


def reset_of(register: RegNode) -> int:
    resets = ((field.get_property("reset"), field.lsb) for field in register.fields())
    return sum(value << lsb for value, lsb in resets if isinstance(value, int))


def access_of(field: FieldNode) -> str:
    if not field.is_sw_writable:
        return "read_only"
    if field.get_property("singlepulse"):
        return "trigger"
    return "write_one_to_clear" if field.get_property("woclr") else "read_write"


def offset_of(block: RegfileNode, register: RegNode) -> str:
    """A C expression, in the block's indices if it is an array."""
    terms: list[str] = []
    stride = block.array_stride or 0
    for index, count in reversed(list(zip(INDICES, block.array_dimensions or [], strict=False))):
        terms.insert(0, f" + {stride:#x}u * ({index})")
        stride *= count
    return f"{block.raw_address_offset + register.raw_address_offset:#06x}u" + "".join(terms)


def comment(text: str | None) -> list[str]:
    return [f"/* {text} */"] if text else []


def define_register(block: RegfileNode, register: RegNode) -> list[str]:
    name = "VNPU_" + identifier(block, register).upper()
    indices = ", ".join(INDICES[: len(block.array_dimensions or [])])
    lines = comment(register.get_property("desc"))
    lines.append(
        f"#define {name}{f'({indices})' if indices else ''} ({offset_of(block, register)})"
    )
    if reset_of(register):
        lines.append(f"#define {name}_RESET {reset_of(register):#x}u")
    for field in register.fields():
        if field.width < register.get_property("regwidth"):
            prefix = f"{name}_{field.inst_name.upper()}"
            note = "".join(f" {text}" for text in comment(field.get_property("desc")))
            lines.append(f"#define {prefix}_MASK {mask_of(field):#x}u{note}")
            lines.append(f"#define {prefix}_SHIFT {field.lsb}u")
    return lines


def c_header(top: AddrmapNode, enums: list[Any]) -> list[str]:
    # The second licence lets the header go into a Linux kernel module.
    lines = ["/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */", *comment(banner(top))]
    lines += ["#pragma once", "", *comment(top.get_property("desc"))]
    window_bytes = 1 << (top.size - 1).bit_length()
    lines.append(f"#define {top.inst_name.upper()}_REGISTER_WINDOW_BYTES {window_bytes:#x}u")
    for enum in enums:
        prefix = f"VNPU_{enum.type_name.upper()}"
        lines.append("")
        lines += [f"#define {prefix}_{m.name.upper()} {m.value}u /* {m.rdl_desc} */" for m in enum]
        lines.append(f"#define {prefix}_COUNT {len(enum)}u")
        for table, attribute in (("NAMES", "name"), ("DESCRIPTIONS", "rdl_desc")):
            texts = ", ".join(json.dumps(getattr(member, attribute)) for member in enum)
            lines.append(f"#define {prefix}_{table} {{{texts}}}")
    for block in blocks_of(top):
        lines += ["", *comment(f"{block.inst_name}: {block.get_property('desc')}")]
        if block.array_dimensions:
            count = block.array_dimensions[0]
            lines.append(f"#define VNPU_{block.inst_name.upper()}_COUNT {count}u")
        for register in block.registers():
            lines += define_register(block, register)
    return lines


def declare_enum(name: str, values: list[str]) -> str:
    return f"enum class {name} : std::uint8_t {{ {', '.join(values)} }};"


def names_header(top: AddrmapNode, enums: list[Any]) -> list[str]:
    lines = [f"// {banner(top)}", "#pragma once", "#include <cstdint>", "namespace vnpu {"]
    for enum in enums:
        name = camel(enum.type_name)
        lines.append(declare_enum(name, [f"{member.name} = {member.value}" for member in enum]))
        lines.append(f"inline constexpr int k{name}Count = {len(enum)};")
        lines += [f"const char* {what}_of({name} value);" for what in ("name", "description")]
    lines.append(declare_enum("RegisterBlock", [block.inst_name for block in blocks_of(top)]))
    lines.append(declare_enum("Register", [identifier(*pair) for pair in registers_of(top)]))
    return [*lines, "}  // namespace vnpu"]


def field_row(field: FieldNode) -> str:
    enum = field.get_property("encode")
    names = f"k{camel(enum.type_name)}Names" if enum else "{}"
    return f'{{"{field.inst_name}", {mask_of(field):#x}, FieldAccess::{access_of(field)}, {names}}}'


def register_row(top: AddrmapNode, block: RegfileNode, register: RegNode) -> str:
    name = identifier(block, register)
    index = ", ".join(str(i) for i in block.current_idx or [])
    return (
        f'{{"{register.get_rel_path(top)}", Register::{name}, RegisterBlock::{block.inst_name}, '
        f"{{{index}}}, {register.absolute_address:#x}, {reset_of(register):#x}, k{camel(name)}}},"
    )


def table_source(top: AddrmapNode, enums: list[Any]) -> list[str]:
    lines = [f"// {banner(top)}", '#include "spec/registers/register_table.hpp"']
    lines += ['#include "spec/registers/vnpu_registers.h"', "namespace vnpu {"]
    for enum in enums:
        name = camel(enum.type_name)
        for what in ("name", "description"):
            table = f"k{name}{camel(what)}s"
            macro = f"VNPU_{enum.type_name}_{what}s".upper()
            lines.append(f"static constexpr const char* {table}[] = {macro};")
            lines.append(f"const char* {what}_of({name} value) {{ return {table}[int(value)]; }}")
    for block, register in registers_of(top):
        rows = ", ".join(field_row(field) for field in register.fields())
        name = camel(identifier(block, register))
        lines.append(f"static constexpr RegisterField k{name}[] = {{{rows}}};")
    lines.append("static constexpr RegisterInfo kRegisterRows[] = {")
    lines += [register_row(top, *pair) for pair in registers_of(top, unroll=True)]
    lines += ["};", "std::span<const RegisterInfo> register_table() { return kRegisterRows; }"]
    return [*lines, "}  // namespace vnpu"]


def document_field(field: FieldNode) -> str:
    bits = str(field.lsb) if field.width == 1 else f"{field.msb}:{field.lsb}"
    enum = field.get_property("encode")
    note = f"see [{enum.type_name}](#{enum.type_name})" if enum else field.get_property("desc")
    text = f"`{field.inst_name}` [{bits}] {access_of(field).replace('_', ' ')}"
    return f"{text}: {note}" if note else text


def reference(top: AddrmapNode, enums: list[Any]) -> list[str]:
    lines = [f"<!-- {banner(top)} -->", "# Registers", "", str(top.get_property("desc"))]
    for block in blocks_of(top):
        shape = "".join(f"[{count}]" for count in block.array_dimensions or [])
        lines += ["", f"## {block.inst_name}{shape}", "", str(block.get_property("desc")), ""]
        lines += ["| register | offset | reset | fields | meaning |", "| --- " * 5 + "|"]
        for register in block.registers():
            offset = offset_of(block, register).translate(str.maketrans("", "", "u()"))
            fields = "<br>".join(document_field(field) for field in register.fields())
            lines.append(
                f"| `{register.inst_name}` | `{offset}` | `{reset_of(register):#x}` | {fields} "
                f"| {register.get_property('desc') or 'The upper half.'} |"
            )
    for enum in enums:
        lines += ["", f"## {enum.type_name}", "", "| value | name | meaning |", "| --- " * 3 + "|"]
        lines += [f"| {member.value} | `{member.name}` | {member.rdl_desc} |" for member in enum]
    return lines


def access_tests(top: AddrmapNode, _enums: list[Any]) -> list[str]:
    """A step a line: name, read or write, offset, value to write, mask, expected bits.

    A write is followed by a read. Triggers are never fired, and settings are put back.
    """
    lines = []
    for _, register in registers_of(top, unroll=True):
        masks: Counter[str] = Counter()
        for field in register.fields():
            is_live = field.is_hw_writable and not field.is_sw_writable
            masks["live" if is_live else access_of(field)] |= mask_of(field)
        held = reset = reset_of(register)
        steps = [("read", 0, held)]
        for pattern in (0, 0x55555555, 0xAAAAAAAA, WORD, reset):
            value = pattern & ~masks["trigger"]
            held &= ~masks["read_write"] & ~(value & masks["write_one_to_clear"])
            held |= value & masks["read_write"]
            steps.append(("write", value, held))
        lines += [
            f"{register.get_rel_path(top)} {kind} {register.absolute_address:04x} {value:08x} "
            f"{WORD & ~masks['live']:08x} {expected:08x}"
            for kind, value, expected in steps
        ]
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("folder", type=Path, help="where the generated files go")
    arguments = parser.parse_args()
    compiler = RDLCompiler()
    compiler.compile_file(str(arguments.description))
    top = compiler.elaborate().top
    prefix = f"{top.inst_name}_".removeprefix("vnpu_")  # "ddr_" for vnpu_ddr, none for the NPU's
    exports = {
        f"vnpu_{prefix}registers.h": c_header,
        f"{prefix}registers.md": reference,
        f"{prefix}register_tests.txt": access_tests,
    }
    enums = []
    if not prefix:
        enums = [compiler.namespace.lookup_type(name) for name in NPU_ENUMS]
        exports |= {"register_names.hpp": names_header, "register_rows.cpp": table_source}
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, export in exports.items():
        (arguments.folder / name).write_text("\n".join(export(top, enums)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
