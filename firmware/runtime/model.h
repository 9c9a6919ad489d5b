#pragma once

// A program file, checked and mapped for one client.

#include "firmware/runtime/memory.h"

VNPU_BEGIN_C

/// Accepts a file whose constants are absent, and takes for them whatever follows it in memory,
/// from the next page on. The caller has put them there, or wants only the timing.
#define VNPU_LOAD_SEPARATE_CONSTANTS 0x1u

struct vnpu_model {
  struct vnpu_file_header header;
  struct vnpu_file_verdict verdict;  // after VNPU_BAD_PROGRAM: what is wrong
  uint32_t mismatches;               // after VNPU_OTHER_HARDWARE: a bit for each vnpu_feature
  struct vnpu_buffer image;          // read-only to jobs
  uint64_t constants_offset;
};

/// Validates the file at the start of `image` and holds its fingerprint against the device's. It
/// runs in place: `image` starts on a page and stays untouched until the model is unloaded. Several
/// clients may load the same image.
enum vnpu_status vnpu_model_load(struct vnpu_model* model, struct vnpu_space* space,
                                 struct vnpu_region image, uint32_t flags);

/// VNPU_BUSY while a job uses it.
enum vnpu_status vnpu_model_unload(struct vnpu_model* model);

/// Inputs and outputs together. The inputs are numbered first.
uint32_t vnpu_model_tensor_count(const struct vnpu_model* model);
uint64_t vnpu_model_tensor_bytes(const struct vnpu_model* model, uint32_t index);

VNPU_END_C
