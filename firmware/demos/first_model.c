// Runs a compiled model through the runtime. Whoever boots this loads the program file and
// the inputs, back to back, at the addresses below, and finds the outputs there likewise.

#include "firmware/runtime/runtime.h"
#include "firmware/rv32/board.h"

#define MIB (1u << 20)
#define INPUTS (VNPU_DDR_BASE + 0x01000000u)
#define OUTPUTS (VNPU_DDR_BASE + 0x02000000u)
#define HEAP (VNPU_DDR_BASE + 0x03000000u)
#define PROGRAM (VNPU_DDR_BASE + 0x10000000u)
#define PROGRAM_ROOM (1024u * MIB)
#define MAX_TENSORS 16u
#define TIMEOUT_US 10000000u

static struct vnpu_runtime runtime;
static struct vnpu_space client;
static struct vnpu_model model;
static struct vnpu_buffer tensors[MAX_TENSORS];

static void check(enum vnpu_status status, const char* step) {
  if (status != VNPU_OK) {
    board_print(step);
    board_print(" failed: ");
    board_print(vnpu_status_text(status));
    board_print("\n");
    board_exit((int)status);
  }
}

/// Copies a run of tensors between their buffers and the area at `start`.
static void exchange(uint32_t first, uint32_t end, uintptr_t start) {
  size_t offset = 0;
  for (uint32_t i = first; i < end; ++i) {
    const size_t bytes = (size_t)tensors[i].bytes;
    uint8_t* area = (uint8_t*)start + offset;
    offset += bytes;
    check(offset <= OUTPUTS - INPUTS ? VNPU_OK : VNPU_NO_MEMORY, "fitting the tensors in 16 MiB");
    check(start == INPUTS ? vnpu_buffer_write(&tensors[i], 0, area, bytes)
                          : vnpu_buffer_read(&tensors[i], 0, area, bytes),
          "copying a tensor");
  }
}

int main(void) {
  const struct vnpu_runtime_config config = {.memory = board_region(HEAP, PROGRAM - HEAP)};
  check(vnpu_runtime_start(&runtime, &board_platform, &config), "starting the runtime");
  check(vnpu_space_open(&client, &runtime.heap, VNPU_ISOLATED), "opening an address space");
  check(vnpu_model_load(&model, &client, board_region(PROGRAM, PROGRAM_ROOM), 0),
        "loading the program");

  const uint32_t count = vnpu_model_tensor_count(&model);
  check(count <= MAX_TENSORS ? VNPU_OK : VNPU_NO_MEMORY, "binding more than 16 tensors");
  struct vnpu_buffer* bindings[MAX_TENSORS];
  for (uint32_t i = 0; i < count; ++i) {
    bindings[i] = &tensors[i];
    check(vnpu_buffer_allocate(&tensors[i], &client, vnpu_model_tensor_bytes(&model, i),
                               VNPU_PAGE_READ | VNPU_PAGE_WRITE),
          "allocating a tensor");
  }
  exchange(0, model.header.input_count, INPUTS);

  struct vnpu_request request = {.model = &model, .tensors = bindings, .timeout_us = TIMEOUT_US};
  check(vnpu_submit(&runtime, &request), "submitting");
  check(vnpu_wait(&runtime, &request, 2 * TIMEOUT_US), "running");
  exchange(model.header.input_count, count, OUTPUTS);

  board_print("the model ran in ");
  board_print_decimal(request.cycles);
  board_print(" cycles\n");
  return vnpu_runtime_stop(&runtime);
}
