// A request's way into and out of its queue.

#include "firmware/runtime/internal.h"

static bool is_well_formed(const struct vnpu_runtime* runtime, const struct vnpu_request* request) {
  const struct vnpu_model* model = request->model;
  if (model == NULL || model->image.space == NULL || model->image.space->heap != &runtime->heap ||
      request->priority >= VNPU_PRIORITY_COUNT || request->timeout_us == 0 ||
      request->length > model->header.most_length) {
    return false;
  }
  for (uint32_t i = 0; i < vnpu_model_tensor_count(model); ++i) {
    if (request->tensors == NULL || request->tensors[i] == NULL ||
        request->tensors[i]->space != model->image.space ||
        request->tensors[i]->bytes < vnpu_model_tensor_bytes(model, i)) {
      return false;
    }
  }
  return true;
}

static void count_users(const struct vnpu_request* request, int change) {
  request->model->image.users += change;
  for (uint32_t i = 0; i < vnpu_model_tensor_count(request->model); ++i) {
    request->tensors[i]->users += change;
  }
}

static enum vnpu_status admit(struct vnpu_runtime* runtime, struct vnpu_request* request) {
  if (runtime->health != VNPU_OK) {
    return runtime->health;
  }
  if (!is_well_formed(runtime, request)) {
    return VNPU_BAD_ARGUMENT;
  }
  const uint64_t spill_bytes = request->model->header.spill_fill_buffer_size;
  return spill_bytes == 0 ? VNPU_OK
                          : vnpu_buffer_allocate(&request->spill, request->model->image.space,
                                                 spill_bytes, VNPU_PAGE_READ | VNPU_PAGE_WRITE);
}

enum vnpu_status vnpu_submit(struct vnpu_runtime* runtime, struct vnpu_request* request) {
  if (request->status == VNPU_PENDING) {
    return VNPU_BUSY;
  }
  *request = (struct vnpu_request){.model = request->model,
                                   .tensors = request->tensors,
                                   .priority = request->priority,
                                   .timeout_us = request->timeout_us,
                                   .length = request->length};
  request->status = admit(runtime, request);
  if (request->status != VNPU_OK) {
    return request->status;
  }
  request->status = VNPU_PENDING;
  count_users(request, 1);
  struct vnpu_level* level = &runtime->levels[request->priority];
  *(level->last != NULL ? &level->last->next : &level->first) = request;
  level->last = request;
  vnpu_runtime_poll(runtime);
  return VNPU_OK;
}

void vnpu_finish(struct vnpu_runtime* runtime, struct vnpu_request* request,
                 enum vnpu_status status) {
  struct vnpu_level* level = &runtime->levels[request->priority];
  struct vnpu_request* before = NULL;
  if (request == level->first) {
    level->first = request->next;
    level->residence = VNPU_NOT_SUSPENDED;
    vnpu_buffer_release(&level->saved_vtcm);
    runtime->running = runtime->running == level ? NULL : runtime->running;
  } else {
    for (before = level->first; before->next != request;) {
      before = before->next;
    }
    before->next = request->next;
  }
  level->last = level->last == request ? before : level->last;
  vnpu_buffer_release(&request->spill);
  count_users(request, -1);
  request->status = status;
}

void vnpu_finish_all(struct vnpu_runtime* runtime, enum vnpu_status status) {
  for (uint32_t priority = 0; priority < VNPU_PRIORITY_COUNT; ++priority) {
    while (runtime->levels[priority].first != NULL) {
      vnpu_finish(runtime, runtime->levels[priority].first, status);
    }
  }
}

void vnpu_cancel(struct vnpu_runtime* runtime, struct vnpu_request* request) {
  if (request->status != VNPU_PENDING) {
    return;
  }
  if (runtime->running != NULL && runtime->running->first == request) {
    vnpu_recover(runtime, VNPU_CANCELLED);
  } else {
    vnpu_finish(runtime, request, VNPU_CANCELLED);
  }
  vnpu_runtime_poll(runtime);
}
