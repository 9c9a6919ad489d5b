#include "testbench/boot/elf_image.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

using ElfBytes = std::span<const uint8_t>;

constexpr int64_t kMaxElfBytes = kGiB;
constexpr size_t kMaxSymbolNameBytes = 256;
constexpr const char* kCompilerAdvice =
    "build it with riscv64-unknown-elf-gcc -misa-spec=2.2 -march=rv32imc -mabi=ilp32";

ElfBytes part_of_elf(ElfBytes file, uint64_t offset, uint64_t bytes, const char* what) {
  if (offset + bytes > file.size()) {
    throw InputError(fmt::format("it is truncated or damaged: {} ends at byte {} of {}", what,
                                 offset + bytes, file.size()));
  }
  return file.subspan(offset, bytes);
}

template <typename Record>
std::vector<Record> elf_table(ElfBytes file, uint64_t offset, uint64_t count, const char* what) {
  const ElfBytes bytes = part_of_elf(file, offset, count * sizeof(Record), what);
  std::vector<Record> records(count);
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(records.data()));
  return records;
}

Elf32_Ehdr read_elf_header(ElfBytes file) {
  if (file.size() < SELFMAG || std::memcmp(file.data(), ELFMAG, SELFMAG) != 0) {
    throw InputError("it is not an ELF file; give the linker's output, not a raw or hex image");
  }
  const Elf32_Ehdr header = elf_table<Elf32_Ehdr>(file, 0, 1, "the header").front();
  const auto require = [](bool holds, const std::string& problem) {
    if (!holds) {
      throw InputError(fmt::format("{}; {}", problem, kCompilerAdvice));
    }
  };
  require(header.e_ident[EI_DATA] == ELFDATA2LSB, "it is not little-endian");
  require(header.e_machine == EM_RISCV,
          fmt::format("it is not for RISC-V (its ELF machine is {})", header.e_machine));
  require(header.e_ident[EI_CLASS] == ELFCLASS32, "it is 64-bit, but the control CPU is RV32");
  require((header.e_flags & EF_RISCV_FLOAT_ABI) == EF_RISCV_FLOAT_ABI_SOFT,
          "it uses floating-point registers, which the control CPU lacks");
  if (header.e_type != ET_EXEC) {
    throw InputError("it is an object file or a shared library; link it into a static executable");
  }
  if (header.e_phnum != 0 && header.e_phentsize != sizeof(Elf32_Phdr)) {
    throw InputError("it is damaged: its program headers have the wrong size");
  }
  return header;
}

std::vector<ElfImage::Segment> read_segments(ElfBytes file, const Elf32_Ehdr& header) {
  std::vector<ElfImage::Segment> segments;
  uint64_t total_bytes = 0;
  for (const Elf32_Phdr& entry :
       elf_table<Elf32_Phdr>(file, header.e_phoff, header.e_phnum, "the table of segments")) {
    if (entry.p_type != PT_LOAD || entry.p_memsz == 0) {
      continue;
    }
    const ElfBytes bytes = entry.p_filesz == 0
                               ? ElfBytes()
                               : part_of_elf(file, entry.p_offset, entry.p_filesz, "a segment");
    total_bytes += bytes.size();
    if (entry.p_filesz > entry.p_memsz || total_bytes > 2 * file.size() ||
        uint64_t{entry.p_paddr} + entry.p_memsz > uint64_t{1} << 32) {
      throw InputError(
          fmt::format("it is damaged: the segment at {:#x} has an impossible size", entry.p_paddr));
    }
    segments.push_back(
        {entry.p_paddr, entry.p_memsz, {bytes.begin(), bytes.end()}, (entry.p_flags & PF_W) != 0});
  }
  if (std::ranges::none_of(segments, [&](const ElfImage::Segment& segment) {
        return header.e_entry - segment.address < segment.bytes.size() && header.e_entry % 2 == 0;
      })) {
    throw InputError(
        fmt::format("its entry point, {:#x}, is not an instruction of any segment; check ENTRY in "
                    "the linker script",
                    header.e_entry));
  }
  return segments;
}

std::vector<ElfImage::Symbol> read_symbols(ElfBytes file, const Elf32_Ehdr& header) {
  const auto sections =
      elf_table<Elf32_Shdr>(file, header.e_shoff, header.e_shnum, "the table of sections");
  const auto table = std::ranges::find(sections, uint32_t{SHT_SYMTAB}, &Elf32_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) {
    return {};
  }
  const Elf32_Shdr& strings = sections[table->sh_link];
  const ElfBytes names = part_of_elf(file, strings.sh_offset, strings.sh_size, "the symbol names");
  std::vector<ElfImage::Symbol> symbols;
  for (const Elf32_Sym& entry : elf_table<Elf32_Sym>(
           file, table->sh_offset, table->sh_size / sizeof(Elf32_Sym), "the symbol table")) {
    ElfBytes rest = names.subspan(std::min<size_t>(entry.st_name, names.size()));
    rest = rest.first(std::min(rest.size(), kMaxSymbolNameBytes));
    const std::string name(rest.begin(), std::ranges::find(rest, 0));
    const bool is_assemblers_own = name.empty() || name.starts_with('$') || name.starts_with(".L");
    if (ELF32_ST_TYPE(entry.st_info) <= STT_FUNC && entry.st_shndx != SHN_UNDEF &&
        !is_assemblers_own) {
      symbols.push_back({printable(name), entry.st_value, entry.st_size,
                         ELF32_ST_TYPE(entry.st_info) == STT_FUNC});
    }
  }
  std::ranges::reverse(symbols);  // the file has the local ones first
  return symbols;
}

}  // namespace

const ElfImage::Symbol* ElfImage::symbol_at(uint32_t address) const {
  const auto segment = std::ranges::find_if(
      segments, [&](const Segment& each) { return address - each.address < each.memory_bytes; });
  const Symbol* nearest = nullptr;
  for (const Symbol& symbol : symbols) {
    if (address - symbol.address < symbol.bytes) {
      return &symbol;
    }
    if (segment != segments.end() && segment->address <= symbol.address &&
        symbol.address <= address && (nearest == nullptr || symbol.address > nearest->address)) {
      nearest = &symbol;
    }
  }
  return nearest != nullptr && nearest->bytes == 0 ? nearest : nullptr;
}

const ElfImage::Symbol* ElfImage::find_symbol(const std::string& name) const {
  const auto found = std::ranges::find(symbols, name, &Symbol::name);
  return found == symbols.end() ? nullptr : &*found;
}

std::string ElfImage::describe(uint32_t address) const {
  const Symbol* symbol = symbol_at(address);
  return symbol == nullptr
             ? fmt::format("{:#x}", address)
             : fmt::format("{:#x} ({}+{:#x})", address, symbol->name, address - symbol->address);
}

ElfImage read_elf(const std::string& path) {
  const std::vector<uint8_t> file = read_file(path, kMaxElfBytes);
  return with_context("cannot boot " + path, [&] { return parse_elf(file); });
}

ElfImage parse_elf(std::span<const uint8_t> file) {
  const Elf32_Ehdr header = read_elf_header(file);
  return {header.e_entry, read_segments(file, header), read_symbols(file, header)};
}

}  // namespace vnpu::testbench
