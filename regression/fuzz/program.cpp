#include <cstddef>
#include <cstring>
#include <vector>

#include "regression/fuzz/target.hpp"
#include "spec/program/program_file.hpp"
#include "spec/program/program_format.h"

namespace vnpu::fuzz {
namespace {

/// With the length and the checksum put right, which no mutation would hit by chance.
std::vector<std::uint8_t> sealed(Input input) {
  std::vector<std::uint8_t> file(input.begin(), input.end());
  if (file.size() >= sizeof(vnpu_file_header)) {
    const std::uint64_t bytes = file.size();
    std::memcpy(&file[offsetof(vnpu_file_header, file_bytes)], &bytes, sizeof bytes);
    const std::uint32_t checksum = vnpu_adler32(VNPU_ADLER32_START, &file[VNPU_FILE_CHECKED_FROM],
                                                bytes - VNPU_FILE_CHECKED_FROM);
    std::memcpy(&file[offsetof(vnpu_file_header, checksum)], &checksum, sizeof checksum);
  }
  return file;
}

}  // namespace

void try_input(Input input) {
  vnpu_file_header header{};
  vnpu_file_validate(input.data(), input.size(), &header);

  const Program program = parse_program(sealed(input));
  expect(without_refusal([&] { return parse_program(serialise(program)); }) == program,
         "a program changed when it was written and read again");
}

}  // namespace vnpu::fuzz
