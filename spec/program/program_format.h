/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
#pragma once

// The layout of a program file (.vnpu), and its validation, in freestanding C for both firmware and
// tools. docs/reference/program-format.md describes it. All numbers are little-endian.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VNPU_FILE_MAGIC UINT64_C(0x1a0a0d55504e5689)  // "\x89VNPU\r\n\x1a"
#define VNPU_FILE_VERSION 1u

/// The alignment of the commands and the constants within the file. A file that is loaded at a
/// multiple of this runs in place, and an IOMMU can give the two sections separate pages.
#define VNPU_FILE_PAGE_BYTES 4096u
#define VNPU_FILE_MAX_TENSORS 4093u  // inputs and outputs: each is an argument of the job
#define VNPU_FILE_MAX_CORES 16u
#define VNPU_FILE_MAX_RANK 32u
#define VNPU_FILE_MAX_BUFFER_BYTES (UINT64_C(1) << 44)

/// A job's arguments are device addresses, in this order. The outputs follow the inputs.
#define VNPU_ARGUMENT_CONSTANTS 0u
#define VNPU_ARGUMENT_SPILL 1u
#define VNPU_ARGUMENT_FIRST_TENSOR 2u

/// The values that a program and a device must share.
enum vnpu_feature {
  VNPU_FEATURE_COMMAND_SET,
  VNPU_FEATURE_VTCM_BYTES,
  VNPU_FEATURE_VECTOR_UNITS,
  VNPU_FEATURE_DMA_CHANNELS,
  VNPU_FEATURE_ACCUMULATORS,
  VNPU_FEATURE_SPARSITY,
  VNPU_FEATURE_CORES,  // the device may have more
  VNPU_FEATURE_COUNT
};

/// The sections, in their order in the file.
enum vnpu_section {
  VNPU_SECTION_TENSORS,     // a vnpu_file_tensor for each input, then for each output
  VNPU_SECTION_DIMENSIONS,  // the tensors' shapes, 8 bytes an axis
  VNPU_SECTION_NAMES,       // the tensors' names, in UTF-8 and without terminators
  VNPU_SECTION_NOTES,       // JSON for reports, or empty
  VNPU_SECTION_COMMANDS,
  VNPU_SECTION_CONSTANTS,  // empty if they are absent
  VNPU_SECTION_COUNT
};

struct vnpu_file_range {
  uint64_t offset;  // from the start of the file
  uint64_t bytes;
};

struct vnpu_file_header {
  uint64_t magic;
  uint32_t version;
  uint32_t checksum;  // Adler-32 of everything after this field
  uint64_t file_bytes;
  uint64_t fingerprint[VNPU_FEATURE_COUNT];
  uint64_t constant_bytes;  // even if the file omits the constants
  uint64_t peak_vtcm_bytes;
  uint64_t spill_bytes;
  uint64_t fill_bytes;
  uint64_t spill_fill_buffer_size;
  uint32_t input_count;
  uint32_t output_count;
  uint32_t cache_count;  // trailing outputs that are a cache; if any, a job has a length
  uint32_t most_length;
  struct vnpu_file_range sections[VNPU_SECTION_COUNT];
};

#define VNPU_FILE_CHECKED_FROM offsetof(struct vnpu_file_header, file_bytes)

struct vnpu_file_tensor {
  uint64_t bytes;
  uint32_t type;  // a DataType of the command set
  uint32_t rank;
  uint32_t first_dimension;  // an index into the dimensions section
  uint32_t name_offset;      // within the names section
  uint32_t name_bytes;
  uint32_t reserved;  // 0
};

enum vnpu_file_error {
  VNPU_FILE_VALID,
  VNPU_FILE_NOT_A_PROGRAM,
  VNPU_FILE_UNKNOWN_VERSION,
  VNPU_FILE_TRUNCATED,
  VNPU_FILE_BAD_CHECKSUM,
  VNPU_FILE_MALFORMED,  // intact, but its writer broke a rule of the format
};

/// The first thing that is wrong with a file.
struct vnpu_file_verdict {
  enum vnpu_file_error error;
  const char* subject;   // such as "the size of the constants section"
  const char* relation;  // how `found` must compare with `required`, such as "at most"
  uint64_t found;
  uint64_t required;
};

/// Validates the file at the start of `image`, and copies out its header. The image may hold
/// arbitrary bytes, at any alignment. Bytes past the header's `file_bytes` are not read.
struct vnpu_file_verdict vnpu_file_validate(const void* image, size_t image_bytes,
                                            struct vnpu_file_header* header);

/// An entry of a valid file's tensor table.
struct vnpu_file_tensor vnpu_file_tensor_at(const void* image,
                                            const struct vnpu_file_header* header, uint32_t index);

#define VNPU_ADLER32_START 1u

/// Continues the checksum of RFC 1950, as Python's zlib.adler32 does.
uint32_t vnpu_adler32(uint32_t checksum, const void* data, size_t bytes);

#ifdef __cplusplus
}
#endif
