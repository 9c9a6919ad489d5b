#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

// Reads the ELF files of firmware.

namespace vnpu::testbench {

/// An RV32 executable, as far as a loader and a debugger need it.
struct ElfImage {
  struct Segment {
    uint32_t address = 0;       // physical
    uint32_t memory_bytes = 0;  // at least as many as `bytes`; the rest is .bss
    std::vector<uint8_t> bytes;
    bool is_writable = true;
  };
  struct Symbol {
    std::string name;
    uint32_t address = 0;
    uint32_t bytes = 0;  // 0 for a plain label
    bool is_function = false;
  };

  uint32_t entry = 0;
  std::vector<Segment> segments;
  std::vector<Symbol> symbols;  // global ones first

  /// The function or object that holds `address`, or else the label before it. Null if none.
  [[nodiscard]] const Symbol* symbol_at(uint32_t address) const;
  [[nodiscard]] const Symbol* find_symbol(const std::string& name) const;
  /// "0x80000124 (main+0x14)".
  [[nodiscard]] std::string describe(uint32_t address) const;
};

/// An InputError says what is wrong with a file that the control CPU could not run.
ElfImage read_elf(const std::string& path);

/// The same for a file in memory.
ElfImage parse_elf(std::span<const uint8_t> file);

}  // namespace vnpu::testbench
