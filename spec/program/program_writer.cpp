#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "spec/program/notes.hpp"
#include "spec/program/program_file.hpp"
#include "spec/program/program_format.h"
#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"

namespace vnpu {
namespace {

static_assert(kConstantsArgument == VNPU_ARGUMENT_CONSTANTS);
static_assert(kSpillArgument == VNPU_ARGUMENT_SPILL);
static_assert(kFirstTensorArgument == VNPU_ARGUMENT_FIRST_TENSOR);
static_assert(kMostCores == VNPU_FILE_MAX_CORES);
static_assert(kBufferAlignment == VNPU_FILE_PAGE_BYTES);

struct TensorTable {
  std::vector<vnpu_file_tensor> entries;
  std::vector<std::int64_t> dimensions;
  std::string names;

  void add(const std::vector<TensorInfo>& tensors) {
    for (const TensorInfo& tensor : tensors) {
      entries.push_back({.bytes = static_cast<std::uint64_t>(bytes_of(tensor)),
                         .type = static_cast<std::uint32_t>(tensor.type),
                         .rank = static_cast<std::uint32_t>(tensor.shape.size()),
                         .first_dimension = static_cast<std::uint32_t>(dimensions.size()),
                         .name_offset = static_cast<std::uint32_t>(names.size()),
                         .name_bytes = static_cast<std::uint32_t>(tensor.name.size())});
      dimensions.insert(dimensions.end(), tensor.shape.begin(), tensor.shape.end());
      names += tensor.name;
    }
  }
};

/// For a field of 32 bits, whose validation could not see the bits that were cut off.
std::uint32_t header_word(std::int64_t value, const char* subject) {
  if (!std::in_range<std::uint32_t>(value)) {
    throw InputError(
        fmt::format("a program file cannot hold this program: {} is {}, but must be from 0 to {}",
                    subject, value, UINT32_MAX));
  }
  return static_cast<std::uint32_t>(value);
}

vnpu_file_header header_of(const Program& program) {
  vnpu_file_header header{.magic = VNPU_FILE_MAGIC, .version = VNPU_FILE_VERSION};
  header.fingerprint[VNPU_FEATURE_COMMAND_SET] = program.fingerprint.command_set_version;
  header.fingerprint[VNPU_FEATURE_VTCM_BYTES] = program.fingerprint.vtcm_bytes;
  header.fingerprint[VNPU_FEATURE_VECTOR_UNITS] = program.fingerprint.vector_units;
  header.fingerprint[VNPU_FEATURE_DMA_CHANNELS] = program.fingerprint.dma_channels;
  header.fingerprint[VNPU_FEATURE_ACCUMULATORS] = program.fingerprint.accumulators;
  header.fingerprint[VNPU_FEATURE_SPARSITY] = program.fingerprint.sparsity;
  header.fingerprint[VNPU_FEATURE_CORES] = program.fingerprint.cores;
  header.constant_bytes = program.constant_bytes;
  header.peak_vtcm_bytes = program.memory.peak_vtcm_bytes;
  header.spill_bytes = program.memory.spill_bytes;
  header.fill_bytes = program.memory.fill_bytes;
  header.spill_fill_buffer_size = program.memory.spill_fill_buffer_size;
  header.input_count = static_cast<std::uint32_t>(program.inputs.size());
  header.output_count = static_cast<std::uint32_t>(program.outputs.size());
  header.cache_count = header_word(program.cache.tensors, "cache_count");
  header.most_length = header_word(program.cache.most_length, "most_length");
  return header;
}

void pad_to(std::vector<std::uint8_t>& file, std::int64_t alignment) {
  file.resize(round_up(std::ssize(file), alignment));
}

template <typename Container>
vnpu_file_range append_section(std::vector<std::uint8_t>& file, const Container& contents) {
  const vnpu_file_range range{.offset = file.size(), .bytes = std::span(contents).size_bytes()};
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(contents.data());
  file.insert(file.end(), bytes, bytes + range.bytes);
  return range;
}

}  // namespace

std::int64_t bytes_of(const TensorInfo& tensor) {
  std::int64_t bytes = size_of(tensor.type);
  for (const std::int64_t extent : tensor.shape) {
    bytes = checked_multiply(bytes, extent, "an input or output");
  }
  return bytes;
}

std::vector<std::uint8_t> serialise(const Program& program, ProgramParts parts) {
  TensorTable table;
  table.add(program.inputs);
  table.add(program.outputs);

  vnpu_file_header header = header_of(program);
  std::vector<std::uint8_t> file(sizeof header);
  header.sections[VNPU_SECTION_TENSORS] = append_section(file, table.entries);
  header.sections[VNPU_SECTION_DIMENSIONS] = append_section(file, table.dimensions);
  header.sections[VNPU_SECTION_NAMES] = append_section(file, table.names);
  if (parts.notes && program.notes != ProgramNotes{}) {
    header.sections[VNPU_SECTION_NOTES] = append_section(file, notes_to_json(program.notes));
  }
  pad_to(file, VNPU_FILE_PAGE_BYTES);
  header.sections[VNPU_SECTION_COMMANDS] = append_section(file, program.commands);
  if (parts.constants && !program.constants.empty()) {
    pad_to(file, VNPU_FILE_PAGE_BYTES);
    header.sections[VNPU_SECTION_CONSTANTS] = append_section(file, program.constants);
  }
  header.file_bytes = file.size();
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = vnpu_adler32(VNPU_ADLER32_START, &file[VNPU_FILE_CHECKED_FROM],
                                 file.size() - VNPU_FILE_CHECKED_FROM);
  std::memcpy(file.data(), &header, sizeof header);
  if (const vnpu_file_verdict verdict = vnpu_file_validate(file.data(), file.size(), &header);
      verdict.error != VNPU_FILE_VALID) {
    throw InputError(
        fmt::format("a program file cannot hold this program: {} is {}, but must be {} {}",
                    verdict.subject, verdict.found, verdict.relation, verdict.required));
  }
  return file;
}

}  // namespace vnpu
