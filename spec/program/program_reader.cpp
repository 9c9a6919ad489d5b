#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "spec/program/notes.hpp"
#include "spec/program/program_file.hpp"
#include "spec/program/verdict.hpp"
#include "spec/support/error.hpp"

namespace vnpu {
namespace {

/// A file that vnpu_file_validate has accepted.
struct ValidFile {
  std::span<const std::uint8_t> bytes;
  vnpu_file_header header{};

  [[nodiscard]] std::span<const std::uint8_t> section(vnpu_section which) const {
    return bytes.subspan(header.sections[which].offset, header.sections[which].bytes);
  }

  template <typename Container>
  [[nodiscard]] Container copy(vnpu_section which) const {
    return Container(section(which).begin(), section(which).end());
  }
};

std::int64_t as_signed(std::uint64_t value) { return static_cast<std::int64_t>(value); }

TensorInfo read_tensor(const ValidFile& file, std::uint32_t index) {
  const vnpu_file_tensor entry = vnpu_file_tensor_at(file.bytes.data(), &file.header, index);
  const auto name = file.section(VNPU_SECTION_NAMES).subspan(entry.name_offset, entry.name_bytes);
  TensorInfo tensor{.name = std::string(name.begin(), name.end())};
  if (entry.type > static_cast<std::uint32_t>(DataType::mask)) {
    throw InputError(fmt::format("tensor '{}' has the unknown type {}", tensor.name, entry.type));
  }
  tensor.type = static_cast<DataType>(entry.type);
  for (std::size_t axis = 0; axis < entry.rank; ++axis) {
    std::int64_t extent = 0;
    const std::size_t offset = (entry.first_dimension + axis) * sizeof extent;
    std::memcpy(&extent, &file.section(VNPU_SECTION_DIMENSIONS)[offset], sizeof extent);
    if (extent < 0) {
      throw InputError(fmt::format("tensor '{}' has the negative extent {}", tensor.name, extent));
    }
    tensor.shape.push_back(extent);
  }
  if (bytes_of(tensor) != as_signed(entry.bytes)) {
    throw InputError(fmt::format("tensor '{}' states {} bytes, but its type and shape make {}",
                                 tensor.name, entry.bytes, bytes_of(tensor)));
  }
  return tensor;
}

ProgramNotes read_notes(const ValidFile& file) {
  const auto text = file.copy<std::string>(VNPU_SECTION_NOTES);
  try {
    return text.empty() ? ProgramNotes{} : notes_from_json(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in its notes, {}", error.what()));
  }
}

Program read_program(const ValidFile& file) {
  const vnpu_file_header& header = file.header;
  const auto feature = [&](vnpu_feature which) { return as_signed(header.fingerprint[which]); };
  Program program{.fingerprint = {.command_set_version = feature(VNPU_FEATURE_COMMAND_SET),
                                  .vtcm_bytes = feature(VNPU_FEATURE_VTCM_BYTES),
                                  .vector_units = feature(VNPU_FEATURE_VECTOR_UNITS),
                                  .dma_channels = feature(VNPU_FEATURE_DMA_CHANNELS),
                                  .accumulators = feature(VNPU_FEATURE_ACCUMULATORS),
                                  .sparsity = feature(VNPU_FEATURE_SPARSITY),
                                  .cores = feature(VNPU_FEATURE_CORES)},
                  .commands = file.copy<std::vector<std::uint8_t>>(VNPU_SECTION_COMMANDS),
                  .constant_bytes = as_signed(header.constant_bytes),
                  .memory = {.peak_vtcm_bytes = as_signed(header.peak_vtcm_bytes),
                             .spill_bytes = as_signed(header.spill_bytes),
                             .fill_bytes = as_signed(header.fill_bytes),
                             .spill_fill_buffer_size = as_signed(header.spill_fill_buffer_size)},
                  .notes = read_notes(file),
                  .cache = {.tensors = header.cache_count, .most_length = header.most_length}};
  for (std::uint32_t i = 0; i < header.input_count + header.output_count; ++i) {
    (i < header.input_count ? program.inputs : program.outputs).push_back(read_tensor(file, i));
  }
  return program;
}

std::string malformed(const std::string& name, const std::string& reason) {
  return fmt::format("{} breaks the program file format: {}. Check the tool that wrote it", name,
                     reason);
}

}  // namespace

std::string explain(const vnpu_file_verdict& verdict, const std::string& name) {
  switch (verdict.error) {
    case VNPU_FILE_VALID:
      return name + " is valid";
    case VNPU_FILE_NOT_A_PROGRAM:
      return name +
             " is not a vnpu program: it does not start with the magic number. Make one with "
             "`vnpu compile`, and transfer it as binary";
    case VNPU_FILE_UNKNOWN_VERSION:
      return fmt::format("{} has format version {}, but this vnpu reads version {}. {}", name,
                         verdict.found, verdict.required,
                         verdict.found > verdict.required
                             ? "Use a newer vnpu, or compile the model again with this one"
                             : "Compile the model again");
    case VNPU_FILE_TRUNCATED:
      return fmt::format("{} is truncated: it has {} bytes and needs {}. Copy or compile it again",
                         name, verdict.found, verdict.required);
    case VNPU_FILE_BAD_CHECKSUM:
      return fmt::format(
          "{} is corrupt: its checksum is {:#010x}, but its header says {:#010x}. Copy or compile "
          "it again",
          name, verdict.found, verdict.required);
    case VNPU_FILE_MALFORMED:
      break;
  }
  return malformed(name, fmt::format("{} is {}, and must be {} {}", verdict.subject, verdict.found,
                                     verdict.relation, verdict.required));
}

bool looks_like_program(std::span<const std::uint8_t> file) {
  const std::uint64_t magic = VNPU_FILE_MAGIC;
  return file.size() >= sizeof magic && std::memcmp(file.data(), &magic, sizeof magic) == 0;
}

Program parse_program(std::span<const std::uint8_t> file, const std::string& name) {
  bool has_constants = false;
  Program program = parse_program_outline(file, name, has_constants);
  ValidFile valid{.bytes = file};
  std::memcpy(&valid.header, file.data(), sizeof valid.header);
  program.constants = valid.copy<std::vector<std::uint8_t>>(VNPU_SECTION_CONSTANTS);
  return program;
}

Program parse_program_outline(std::span<const std::uint8_t> file, const std::string& name,
                              bool& has_constants) {
  ValidFile valid{.bytes = file};
  const vnpu_file_verdict verdict = vnpu_file_validate(file.data(), file.size(), &valid.header);
  if (verdict.error != VNPU_FILE_VALID) {
    throw InputError(explain(verdict, name));
  }
  if (file.size() != valid.header.file_bytes) {
    throw InputError(malformed(name, fmt::format("it has {} bytes, but its header says {}",
                                                 file.size(), valid.header.file_bytes)));
  }
  has_constants = valid.section(VNPU_SECTION_CONSTANTS).size() == valid.header.constant_bytes;
  try {
    return read_program(valid);
  } catch (const InputError& error) {
    throw InputError(malformed(name, error.what()));
  }
}

}  // namespace vnpu
