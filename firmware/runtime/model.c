#include "firmware/runtime/model.h"

_Static_assert(VNPU_FILE_PAGE_BYTES % VNPU_PAGE_BYTES == 0, "a file is mapped in place");
_Static_assert(VNPU_ARGUMENT_FIRST_TENSOR + VNPU_FILE_MAX_TENSORS + 1 <= VNPU_MAX_ARGUMENTS,
               "every valid file fits a job");

static bool device_has(const struct vnpu_device* device, uint32_t feature, uint64_t needed) {
  const uint32_t present = device->features[feature];
  switch (feature) {
    case VNPU_FEATURE_COMMAND_SET:  // `present` is the oldest version that it runs
      return needed == present || (needed > present && needed <= device->newest_command_set);
    case VNPU_FEATURE_CORES:
      return needed <= present;
    default:
      return needed == present;
  }
}

enum vnpu_status vnpu_model_load(struct vnpu_model* model, struct vnpu_space* space,
                                 struct vnpu_region image, uint32_t flags) {
  *model = (struct vnpu_model){0};
  const struct vnpu_file_header* header = &model->header;
  model->verdict = vnpu_file_validate(image.cpu, image.bytes, &model->header);
  if (model->verdict.error != VNPU_FILE_VALID) {
    return VNPU_BAD_PROGRAM;
  }
  for (uint32_t feature = 0; feature < VNPU_FEATURE_COUNT; ++feature) {
    if (!device_has(space->heap->device, feature, header->fingerprint[feature])) {
      model->mismatches |= 1U << feature;
    }
  }
  if (model->mismatches != 0) {
    return VNPU_OTHER_HARDWARE;
  }

  uint64_t end = header->file_bytes;
  const struct vnpu_file_range constants = header->sections[VNPU_SECTION_CONSTANTS];
  model->constants_offset =
      constants.bytes != 0 ? constants.offset : vnpu_align_up(end, VNPU_FILE_PAGE_BYTES);
  if (constants.bytes != header->constant_bytes) {
    if ((flags & VNPU_LOAD_SEPARATE_CONSTANTS) == 0) {
      return VNPU_NO_CONSTANTS;
    }
    end = model->constants_offset + header->constant_bytes;
    if (end > image.bytes) {
      return VNPU_BAD_ARGUMENT;
    }
  }
  return vnpu_buffer_import(&model->image, space, vnpu_subregion(image, 0, (size_t)end),
                            VNPU_PAGE_READ);
}

enum vnpu_status vnpu_model_unload(struct vnpu_model* model) {
  return vnpu_buffer_release(&model->image);
}

uint32_t vnpu_model_tensor_count(const struct vnpu_model* model) {
  return model->header.input_count + model->header.output_count;
}

uint64_t vnpu_model_tensor_bytes(const struct vnpu_model* model, uint32_t index) {
  return index < vnpu_model_tensor_count(model)
             ? vnpu_file_tensor_at(model->image.cpu, &model->header, index).bytes
             : 0;
}
