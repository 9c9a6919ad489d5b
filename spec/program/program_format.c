#include "spec/program/program_format.h"

#include <stdbool.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the structures are the file's bytes");
_Static_assert(sizeof(struct vnpu_file_header) == 232, "the header has no padding");
_Static_assert(sizeof(struct vnpu_file_tensor) == 32, "a table entry has no padding");

static void copy_from_image(void* destination, const void* image, uint64_t offset, size_t bytes) {
  const uint8_t* from = (const uint8_t*)image + offset;
  for (size_t i = 0; i < bytes; ++i) {
    ((uint8_t*)destination)[i] = from[i];
  }
}

static struct vnpu_file_verdict reject(enum vnpu_file_error error, const char* subject,
                                       uint64_t found, const char* relation, uint64_t required) {
  return (struct vnpu_file_verdict){error, subject, relation, found, required};
}

// The rules below leave the first breach in `verdict`, and say whether all is well so far.

static bool rule(struct vnpu_file_verdict* verdict, bool holds, const char* subject, uint64_t found,
                 const char* relation, uint64_t required) {
  if (!holds && verdict->error == VNPU_FILE_VALID) {
    *verdict = reject(VNPU_FILE_MALFORMED, subject, found, relation, required);
  }
  return verdict->error == VNPU_FILE_VALID;
}

static bool at_most(struct vnpu_file_verdict* verdict, const char* subject, uint64_t found,
                    uint64_t limit) {
  return rule(verdict, found <= limit, subject, found, "at most", limit);
}

static bool at_least(struct vnpu_file_verdict* verdict, const char* subject, uint64_t found,
                     uint64_t limit) {
  return rule(verdict, found >= limit, subject, found, "at least", limit);
}

static bool exactly(struct vnpu_file_verdict* verdict, const char* subject, uint64_t found,
                    uint64_t required) {
  return rule(verdict, found == required, subject, found, "exactly", required);
}

static bool multiple_of(struct vnpu_file_verdict* verdict, const char* subject, uint64_t found,
                        uint32_t power_of_two) {
  return rule(verdict, (found & (power_of_two - 1)) == 0, subject, found, "a multiple of",
              power_of_two);
}

static struct vnpu_file_verdict check_integrity(const void* image, size_t image_bytes,
                                                struct vnpu_file_header* header) {
  *header = (struct vnpu_file_header){0};
  copy_from_image(header, image, 0, image_bytes < sizeof *header ? image_bytes : sizeof *header);
  if (header->magic != VNPU_FILE_MAGIC) {
    return reject(VNPU_FILE_NOT_A_PROGRAM, "the magic number", header->magic, "exactly",
                  VNPU_FILE_MAGIC);
  }
  if (image_bytes >= VNPU_FILE_CHECKED_FROM && header->version != VNPU_FILE_VERSION) {
    return reject(VNPU_FILE_UNKNOWN_VERSION, "the format version", header->version, "exactly",
                  VNPU_FILE_VERSION);
  }
  const uint64_t needed = header->file_bytes > sizeof *header ? header->file_bytes : sizeof *header;
  if (image_bytes < needed) {
    return reject(VNPU_FILE_TRUNCATED, "the length", image_bytes, "at least", needed);
  }
  const uint32_t checksum =
      vnpu_adler32(VNPU_ADLER32_START, (const uint8_t*)image + VNPU_FILE_CHECKED_FROM,
                   (size_t)needed - VNPU_FILE_CHECKED_FROM);
  if (checksum != header->checksum) {
    return reject(VNPU_FILE_BAD_CHECKSUM, "the checksum", checksum, "exactly", header->checksum);
  }
  return (struct vnpu_file_verdict){.error = VNPU_FILE_VALID};
}

static bool check_sections(struct vnpu_file_verdict* verdict,
                           const struct vnpu_file_header* header) {
  static const struct {
    const char* offset;
    const char* size;
    uint32_t alignment;
  } sections[VNPU_SECTION_COUNT] = {
      {"the offset of the tensor table", "the size of the tensor table", 8},
      {"the offset of the dimensions", "the size of the dimensions", 8},
      {"the offset of the names", "the size of the names", 1},
      {"the offset of the notes", "the size of the notes", 1},
      {"the offset of the commands", "the size of the commands", VNPU_FILE_PAGE_BYTES},
      {"the offset of the constants", "the size of the constants", VNPU_FILE_PAGE_BYTES},
  };
  uint64_t end = sizeof *header;
  bool valid = at_least(verdict, "the stated length", header->file_bytes, end);
  for (int i = 0; valid && i < VNPU_SECTION_COUNT; ++i) {
    const struct vnpu_file_range range = header->sections[i];
    valid = at_most(verdict, sections[i].offset, range.offset, header->file_bytes) &&
            at_most(verdict, sections[i].size, range.bytes, header->file_bytes - range.offset);
    if (valid && range.bytes != 0) {
      valid = at_least(verdict, sections[i].offset, range.offset, end) &&
              multiple_of(verdict, sections[i].offset, range.offset, sections[i].alignment);
      end = range.offset + range.bytes;
    }
  }
  return valid;
}

static bool check_sizes(struct vnpu_file_verdict* verdict, const struct vnpu_file_header* header) {
  for (int i = 0; i < VNPU_FEATURE_COUNT; ++i) {
    at_most(verdict, "a value of the fingerprint", header->fingerprint[i], UINT32_MAX);
  }
  at_least(verdict, "the number of cores", header->fingerprint[VNPU_FEATURE_CORES], 1);
  at_most(verdict, "the number of cores", header->fingerprint[VNPU_FEATURE_CORES],
          VNPU_FILE_MAX_CORES);
  const uint64_t stored_constants = header->sections[VNPU_SECTION_CONSTANTS].bytes;
  if (stored_constants != 0) {
    exactly(verdict, "the size of the constants", stored_constants, header->constant_bytes);
  }
  const uint64_t command_bytes = header->sections[VNPU_SECTION_COMMANDS].bytes;
  const uint64_t tensors = (uint64_t)header->input_count + header->output_count;
  return at_least(verdict, "the size of the commands", command_bytes, 1) &&
         at_most(verdict, "the size of the commands", command_bytes, INT32_MAX) &&
         at_most(verdict, "constant_bytes", header->constant_bytes, VNPU_FILE_MAX_BUFFER_BYTES) &&
         at_most(verdict, "spill_fill_buffer_size", header->spill_fill_buffer_size,
                 VNPU_FILE_MAX_BUFFER_BYTES) &&
         at_most(verdict, "spill_bytes", header->spill_bytes, INT64_MAX) &&
         at_most(verdict, "fill_bytes", header->fill_bytes, INT64_MAX) &&
         at_most(verdict, "peak_vtcm_bytes", header->peak_vtcm_bytes,
                 header->fingerprint[VNPU_FEATURE_VTCM_BYTES]) &&
         at_most(verdict, "the number of inputs and outputs", tensors, VNPU_FILE_MAX_TENSORS) &&
         at_most(verdict, "cache_count", header->cache_count, header->output_count) &&
         exactly(verdict, "the size of the tensor table",
                 header->sections[VNPU_SECTION_TENSORS].bytes,
                 tensors * sizeof(struct vnpu_file_tensor));
}

/// Shapes and names may not overlap, so a reader's work is bounded by the length of the file.
static void check_tensors(struct vnpu_file_verdict* verdict, const void* image,
                          const struct vnpu_file_header* header) {
  const uint64_t dimensions = header->sections[VNPU_SECTION_DIMENSIONS].bytes / sizeof(uint64_t);
  uint64_t shapes_end = 0;
  uint64_t names_end = 0;
  for (uint32_t i = 0; i < header->input_count + header->output_count; ++i) {
    const struct vnpu_file_tensor tensor = vnpu_file_tensor_at(image, header, i);
    at_most(verdict, "the size of a tensor", tensor.bytes, VNPU_FILE_MAX_BUFFER_BYTES);
    at_most(verdict, "the rank of a tensor", tensor.rank, VNPU_FILE_MAX_RANK);
    exactly(verdict, "the reserved field of a tensor", tensor.reserved, 0);
    at_least(verdict, "the start of a tensor's shape", tensor.first_dimension, shapes_end);
    at_least(verdict, "the start of a tensor's name", tensor.name_offset, names_end);
    shapes_end = (uint64_t)tensor.first_dimension + tensor.rank;
    names_end = (uint64_t)tensor.name_offset + tensor.name_bytes;
  }
  at_most(verdict, "the end of the last shape", shapes_end, dimensions);
  at_most(verdict, "the end of the last name", names_end,
          header->sections[VNPU_SECTION_NAMES].bytes);
}

struct vnpu_file_verdict vnpu_file_validate(const void* image, size_t image_bytes,
                                            struct vnpu_file_header* header) {
  struct vnpu_file_verdict verdict = check_integrity(image, image_bytes, header);
  if (check_sections(&verdict, header) && check_sizes(&verdict, header)) {
    check_tensors(&verdict, image, header);
  }
  return verdict;
}

struct vnpu_file_tensor vnpu_file_tensor_at(const void* image,
                                            const struct vnpu_file_header* header, uint32_t index) {
  struct vnpu_file_tensor tensor;
  const uint64_t table = header->sections[VNPU_SECTION_TENSORS].offset;
  copy_from_image(&tensor, image, table + (index * sizeof tensor), sizeof tensor);
  return tensor;
}
