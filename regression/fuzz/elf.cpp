#include "regression/fuzz/target.hpp"
#include "testbench/boot/elf_image.hpp"

namespace vnpu::fuzz {

void try_input(Input input) {
  const testbench::ElfImage elf = testbench::parse_elf(input);
  for (const testbench::ElfImage::Segment& segment : elf.segments) {
    expect(segment.bytes.size() <= segment.memory_bytes, "a segment is larger than its memory");
  }
  expect(!elf.describe(elf.entry).empty(), "the entry point has no description");
}

}  // namespace vnpu::fuzz
