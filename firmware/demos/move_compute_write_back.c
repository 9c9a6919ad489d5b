// Step 5: a first job. It moves numbers to VTCM, squares them on a vector unit and writes them
// back.

#include "firmware/demos/bring_up.h"
#include "spec/commands/vnpu_commands.h"

#define COUNT 256u
#define LOADED 1u  // counters
#define SQUARED 2u

static int32_t numbers[COUNT];
static _Alignas(BOARD_CACHE_LINE_BYTES) int32_t squares[COUNT];

// clang-format off
static struct {
  struct vnpu_command_dma_copy move_in;
  struct vnpu_command_signal moved;
  struct vnpu_command_vector_begin begin;
  struct vnpu_command_vector_stream operand;
  struct vnpu_command_vector_step steps[3];
  struct vnpu_command_wait until_moved;
  struct vnpu_command_vector_run compute;
  struct vnpu_command_signal computed;
  struct vnpu_command_wait until_computed;
  struct vnpu_command_dma_copy write_back;
  struct vnpu_command_end end;
} stream = {
    {VNPU_OPCODE_DMA_COPY, .destination_space = VNPU_SPACE_VTCM,
     .bytes = sizeof numbers, .rows = 1, .planes = 1},
    {VNPU_OPCODE_SIGNAL, .engine = VNPU_ENGINE_DMA, .counter = LOADED, .value = 1},
    {VNPU_OPCODE_VECTOR_BEGIN},
    {VNPU_OPCODE_VECTOR_STREAM, .slot = 0, .address = 0, .stride = {sizeof(int32_t)}},
    {{VNPU_OPCODE_VECTOR_STEP, 0, VNPU_PRIMITIVE_LOAD, VNPU_DATA_TYPE_I32, .d = 1, .a = 0},
     {VNPU_OPCODE_VECTOR_STEP, 0, VNPU_PRIMITIVE_MULTIPLY, VNPU_DATA_TYPE_I32, .d = 2, .a = 1, .b = 1},
     {VNPU_OPCODE_VECTOR_STEP, 0, VNPU_PRIMITIVE_STORE, VNPU_DATA_TYPE_I32, .a = 0, .b = 2}},
    {VNPU_OPCODE_WAIT, .engine = VNPU_ENGINE_VECTOR, .counter = LOADED, .value = 1},
    {VNPU_OPCODE_VECTOR_RUN, .extent = {COUNT, 1, 1, 1, 1, 1, 1, 1, 1, 1}},
    {VNPU_OPCODE_SIGNAL, .engine = VNPU_ENGINE_VECTOR, .counter = SQUARED, .value = 1},
    {VNPU_OPCODE_WAIT, .engine = VNPU_ENGINE_DMA, .counter = SQUARED, .value = 1},
    {VNPU_OPCODE_DMA_COPY, .source_space = VNPU_SPACE_VTCM,
     .bytes = sizeof squares, .rows = 1, .planes = 1},
    {VNPU_OPCODE_END},
};
// clang-format on

static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_job ring[1];
static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_completion completions[1];

static void run_stream(void) {
  npu_write(VNPU_JOB_RING_LOW, (uint32_t)board_physical(ring));
  npu_write(VNPU_JOB_COMPLETION_LOW, (uint32_t)board_physical(completions));
  npu_write(VNPU_JOB_RING_ENTRIES, 1);
  listen_for(VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK);

  ring[0] = (struct vnpu_job){.commands = board_physical(&stream),
                              .command_bytes = sizeof stream,
                              .vtcm_bytes = sizeof numbers};
  board_clean(ring, sizeof ring);
  board_clean(completions, sizeof completions);
  board_clean(&stream, sizeof stream);
  board_clean(numbers, sizeof numbers);
  board_clean(squares, sizeof squares);
  board_barrier();
  npu_write(VNPU_JOB_DOORBELL, 1);  // the number of jobs submitted so far
  await_interrupt();
  expect(npu_read(VNPU_JOB_COMPLETED) == 1, "a completion record");
  board_invalidate(completions, sizeof completions);
  board_invalidate(squares, sizeof squares);
  expect(completions[0].status == VNPU_JOB_STATUS_DONE, "the job to run to its end");
}

int main(void) {
  stop_watchdog();
  power_on();
  for (uint32_t i = 0; i < COUNT; ++i) {
    numbers[i] = (int32_t)i - 100;
  }
  stream.move_in.source = (int64_t)board_physical(numbers);
  stream.write_back.destination = (int64_t)board_physical(squares);
  run_stream();
  for (uint32_t i = 0; i < COUNT; ++i) {
    expect(squares[i] == numbers[i] * numbers[i], "every square");
  }
  board_print("move, compute and write back passed in ");
  board_print_decimal(npu_read(VNPU_JOB_CYCLES_LOW));
  board_print(" cycles\n");
  return 0;
}
