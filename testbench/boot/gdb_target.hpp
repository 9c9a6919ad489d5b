#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hw_models/cpu/cpu.hpp"

// The packets of GDB's remote protocol that describe, read and write a stopped CPU.

namespace vnpu::testbench::gdb {

/// Takes a hexadecimal number and the separator after it. 0 if there is none.
uint32_t take_number(std::string_view& text);
std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view digits);

/// Empty for what is not supported.
std::string answer(hw::Cpu& cpu, std::string_view packet);

}  // namespace vnpu::testbench::gdb
