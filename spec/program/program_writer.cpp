#include <algorithm>
#include <cstring>

#include "spec/program/notes.hpp"
#include "spec/program/program_file.hpp"
#include "spec/program/program_format.h"
#include "spec/support/arithmetic.hpp"

namespace vnpu {
namespace {

static_assert(kConstantsArgument == VNPU_ARGUMENT_CONSTANTS);
static_assert(kSpillArgument == VNPU_ARGUMENT_SPILL);
static_assert(kFirstTensorArgument == VNPU_ARGUMENT_FIRST_TENSOR);
static_assert(kBufferAlignment == VNPU_FILE_PAGE_BYTES);

/// Few enough constants to stay in the host's cache between the copy and the checksum.
constexpr std::size_t kCopyChunkBytes = 64 * kKiB;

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

vnpu_file_header header_of(const Program& program) {
  vnpu_file_header header{.magic = VNPU_FILE_MAGIC, .version = VNPU_FILE_VERSION};
  header.fingerprint[VNPU_FEATURE_COMMAND_SET] = program.fingerprint.command_set_version;
  header.fingerprint[VNPU_FEATURE_VTCM_BYTES] = program.fingerprint.vtcm_bytes;
  header.fingerprint[VNPU_FEATURE_VECTOR_UNITS] = program.fingerprint.vector_units;
  header.fingerprint[VNPU_FEATURE_DMA_CHANNELS] = program.fingerprint.dma_channels;
  header.fingerprint[VNPU_FEATURE_ACCUMULATORS] = program.fingerprint.accumulators;
  header.constant_bytes = program.constant_bytes;
  header.peak_vtcm_bytes = program.memory.peak_vtcm_bytes;
  header.spill_bytes = program.memory.spill_bytes;
  header.fill_bytes = program.memory.fill_bytes;
  header.spill_fill_buffer_size = program.memory.spill_fill_buffer_size;
  header.input_count = static_cast<std::uint32_t>(program.inputs.size());
  header.output_count = static_cast<std::uint32_t>(program.outputs.size());
  return header;
}

void pad_to(std::vector<std::uint8_t>& file, std::int64_t alignment) {
  file.resize(round_up(std::ssize(file), alignment));
}

template <typename Container>
vnpu_file_range append_section(std::vector<std::uint8_t>& file, const Container& contents) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(contents));
  const vnpu_file_range range{.offset = file.size(), .bytes = bytes.size()};
  file.resize(file.size() + bytes.size());
  std::copy_n(bytes.data(), bytes.size(),
              std::as_writable_bytes(std::span(file)).data() + range.offset);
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

ProgramWriter::ProgramWriter(const Program& program, ProgramParts parts)
    : head_(sizeof(vnpu_file_header)) {
  TensorTable table;
  table.add(program.inputs);
  table.add(program.outputs);
  const bool has_notes = parts.notes && program.notes != ProgramNotes{};

  vnpu_file_header header = header_of(program);
  header.sections[VNPU_SECTION_TENSORS] = append_section(head_, table.entries);
  header.sections[VNPU_SECTION_DIMENSIONS] = append_section(head_, table.dimensions);
  header.sections[VNPU_SECTION_NAMES] = append_section(head_, table.names);
  header.sections[VNPU_SECTION_NOTES] =
      append_section(head_, has_notes ? notes_to_json(program.notes) : std::string());
  pad_to(head_, VNPU_FILE_PAGE_BYTES);
  header.sections[VNPU_SECTION_COMMANDS] = append_section(head_, program.commands);
  if (parts.constants && !program.constants.empty()) {
    constants_ = program.constants;
    pad_to(head_, VNPU_FILE_PAGE_BYTES);
  }
  header.sections[VNPU_SECTION_CONSTANTS] = {.offset = head_.size(), .bytes = constants_.size()};
  header.file_bytes = file_bytes();
  std::memcpy(head_.data(), &header, sizeof header);
}

std::int64_t ProgramWriter::file_bytes() const {
  return std::ssize(head_) + std::ssize(constants_);
}

void ProgramWriter::write(std::span<std::uint8_t> file) const {
  if (std::ssize(file) != file_bytes()) {
    throw InternalError("the memory for a program file has the wrong size");
  }
  // Not std::ranges::copy, which in GCC 12 copies from constant bytes one at a time.
  std::uint8_t* next = std::copy_n(head_.data(), head_.size(), file.data());
  std::uint32_t checksum = vnpu_adler32(VNPU_ADLER32_START, &head_[VNPU_FILE_CHECKED_FROM],
                                        head_.size() - VNPU_FILE_CHECKED_FROM);
  for (std::size_t done = 0; done < constants_.size(); done += kCopyChunkBytes) {
    const auto chunk =
        constants_.subspan(done, std::min(kCopyChunkBytes, constants_.size() - done));
    checksum = vnpu_adler32(checksum, chunk.data(), chunk.size());
    next = std::copy_n(chunk.data(), chunk.size(), next);
  }
  std::memcpy(&file[offsetof(vnpu_file_header, checksum)], &checksum, sizeof checksum);
}

std::vector<std::uint8_t> serialise(const Program& program) {
  const ProgramWriter writer(program);
  std::vector<std::uint8_t> file(writer.file_bytes());
  writer.write(file);
  return file;
}

}  // namespace vnpu
