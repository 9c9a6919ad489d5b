// Step 6: run a compiled model with nothing but the registers. Whoever boots this loads the program
// file and the inputs, back to back, at the addresses below, and finds the outputs there likewise.

#include "firmware/demos/bring_up.h"
#include "spec/program/program_format.h"

#define INPUTS (VNPU_DDR_BASE + 0x01000000u)
#define OUTPUTS (VNPU_DDR_BASE + 0x02000000u)
#define SPILL (VNPU_DDR_BASE + 0x03000000u)
#define PROGRAM (VNPU_DDR_BASE + 0x10000000u)
#define MAX_TENSORS 16u
#define MODEL_TIMEOUT_US 10000000u

static const struct vnpu_file_header* const header = (const struct vnpu_file_header*)PROGRAM;

static void check_program(void) {
  expect(header->magic == VNPU_FILE_MAGIC && header->version == VNPU_FILE_VERSION, "a program");
  const uint64_t* needs = header->fingerprint;
  expect(needs[VNPU_FEATURE_COMMAND_SET] >= npu_read(VNPU_ID_COMMAND_SET) &&
             needs[VNPU_FEATURE_COMMAND_SET] <= npu_read(VNPU_ID_NEWEST_COMMAND_SET) &&
             needs[VNPU_FEATURE_VTCM_BYTES] == npu_read(VNPU_ID_VTCM_BYTES) &&
             needs[VNPU_FEATURE_VECTOR_UNITS] == npu_read(VNPU_ID_VECTOR_UNITS) &&
             needs[VNPU_FEATURE_DMA_CHANNELS] == npu_read(VNPU_ID_DMA_CHANNELS) &&
             needs[VNPU_FEATURE_ACCUMULATORS] == npu_read(VNPU_ID_ACCUMULATORS) &&
             needs[VNPU_FEATURE_SPARSITY] == npu_read(VNPU_ID_SPARSITY),
         "a program for this hardware");
  expect(needs[VNPU_FEATURE_CORES] == 1 && header->cache_count == 0, "one core, and no cache");
  expect(header->sections[VNPU_SECTION_CONSTANTS].bytes == header->constant_bytes, "the weights");
  expect(header->input_count + header->output_count <= MAX_TENSORS, "at most 16 tensors");
  expect(header->spill_fill_buffer_size <= PROGRAM - SPILL, "room for the spills");
}

static uint64_t arguments[VNPU_ARGUMENT_FIRST_TENSOR + MAX_TENSORS];

/// Lays tensors `first` to `end` back to back from `start`, and returns their total size.
static uint32_t place_tensors(uint32_t first, uint32_t end, uint32_t start) {
  const struct vnpu_file_tensor* tensors =
      (const void*)(PROGRAM + (uintptr_t)header->sections[VNPU_SECTION_TENSORS].offset);
  uint64_t bytes = 0;
  for (uint32_t i = first; i < end; ++i) {
    arguments[VNPU_ARGUMENT_FIRST_TENSOR + i] = start + bytes;
    bytes += tensors[i].bytes;
  }
  expect(bytes <= OUTPUTS - INPUTS, "tensors of at most 16 MiB");
  return (uint32_t)bytes;
}

static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_job ring[1];
static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_completion completions[1];

static void submit(uint32_t tensor_count) {
  const struct vnpu_file_range* sections = header->sections;
  arguments[VNPU_ARGUMENT_CONSTANTS] = PROGRAM + sections[VNPU_SECTION_CONSTANTS].offset;
  arguments[VNPU_ARGUMENT_SPILL] = SPILL;
  ring[0] = (struct vnpu_job){.commands = PROGRAM + sections[VNPU_SECTION_COMMANDS].offset,
                              .command_bytes = (uint32_t)sections[VNPU_SECTION_COMMANDS].bytes,
                              .arguments = board_physical(arguments),
                              .argument_count = VNPU_ARGUMENT_FIRST_TENSOR + tensor_count,
                              .vtcm_bytes = (uint32_t)header->peak_vtcm_bytes};
  completions[0].status = VNPU_JOB_STATUS_PENDING;
  board_clean(arguments, sizeof arguments);
  board_clean(ring, sizeof ring);
  board_clean(completions, sizeof completions);

  npu_write(VNPU_JOB_RING_LOW, (uint32_t)board_physical(ring));
  npu_write(VNPU_JOB_COMPLETION_LOW, (uint32_t)board_physical(completions));
  npu_write(VNPU_JOB_RING_ENTRIES, 1);
  npu_write(VNPU_INTERRUPT_ENABLE, VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK);
  board_barrier();
  npu_write(VNPU_JOB_DOORBELL, 1);
}

static void await_completion(void) {
  const uint64_t deadline = board_now_us() + MODEL_TIMEOUT_US;
  while (npu_read(VNPU_JOB_COMPLETED) != 1) {
    expect(board_now_us() < deadline, "the job to complete");
    board_sleep_until(deadline);
    npu_write(VNPU_INTERRUPT_STATE, npu_read(VNPU_INTERRUPT_STATE));
  }
  board_barrier();
  board_invalidate(completions, sizeof completions);
  expect(completions[0].status == VNPU_JOB_STATUS_DONE, "the job to run to its end");
}

int main(void) {
  stop_watchdog();
  power_on();
  check_program();
  const uint32_t count = header->input_count + header->output_count;
  place_tensors(0, header->input_count, INPUTS);
  const uint32_t output_bytes = place_tensors(header->input_count, count, OUTPUTS);
  submit(count);
  await_completion();
  board_invalidate((const void*)OUTPUTS, output_bytes);  // before the CPU may read them

  board_print("the model ran in ");
  board_print_decimal(npu_read(VNPU_JOB_CYCLES_LOW));
  board_print(" cycles\n");
  return 0;
}
