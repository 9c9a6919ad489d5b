"""Turn commands.toml into a freestanding C header, for firmware that writes its own commands."""

import argparse
import re
import tomllib
from pathlib import Path

from spec.commands.generate import BANNER, Field, Table, fields_of, identifier

C_TYPES = {"u16": "uint16_t", "u32": "uint32_t", "i32": "int32_t", "i64": "int64_t"}

PREAMBLE = """#pragma once

#include <stdint.h>

// Each structure is a whole command as it stands in the stream, if `additions` is 0: no scalar
// register is added to a field. The padding at its end must be 0, as it is in static storage.
"""


def constant(name: str) -> str:
    return "VNPU_" + re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()


def declare_field(field: Field) -> str:
    extent = "" if field.count is None else f"[{field.count}]"
    comment = f"{constant(field.storage)}_*" if field.is_enum else field.doc
    declaration = f"  {C_TYPES.get(field.storage, 'uint8_t')} {field.name}{extent};"
    return f"{declaration}  // {comment}\n" if comment else f"{declaration}\n"


def declare_command(command: Table) -> str:
    name = identifier(command)
    return (
        f"\n#define {constant('opcode_' + name)} {command['opcode']:#04x}u\n"
        f"struct __attribute__((packed, aligned(4))) vnpu_command_{name} {{\n"
        "  uint8_t opcode;\n  uint8_t additions;\n"
        + "".join(map(declare_field, fields_of(command)))
        + "};\n"
    )


def header(table: Table) -> str:
    text = BANNER + PREAMBLE
    for name, enum in table["enums"].items():
        text += "\n"
        for code, (value, _) in enumerate(enum["values"]):
            text += f"#define {constant(name)}_{value.upper()} {code}u\n"
    return text + "".join(map(declare_command, table["commands"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("header", type=Path)
    arguments = parser.parse_args()
    table = tomllib.loads(arguments.table.read_text(encoding="utf-8"))
    arguments.header.parent.mkdir(parents=True, exist_ok=True)
    arguments.header.write_text(header(table), encoding="utf-8")


if __name__ == "__main__":
    main()
