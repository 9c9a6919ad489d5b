// Takes vnpu's own driver and runtime down every path that has a barrier, a cache operation or an
// invalidation of the IOMMU. It expects a model with one input and one output at PROGRAM.

#include "firmware/driver/access.h"
#include "firmware/runtime/runtime.h"
#include "firmware/rv32/board.h"

#define HEAP (VNPU_DDR_BASE + 0x01000000u)
#define HEAP_BYTES (1u << 20)
#define IMAGE (VNPU_DDR_BASE + 0x02000000u)
#define PROGRAM (VNPU_DDR_BASE + 0x03000000u)
#define TIMEOUT_US 10000u
#define MOST_TENSOR_BYTES 16384u
#define READ_WRITE (VNPU_PAGE_READ | VNPU_PAGE_WRITE)

#define REQUIRE(holds) ((holds) ? (void)0 : board_exit(__LINE__))
#define MUST(call) REQUIRE((call) == VNPU_OK)

struct run {
  struct vnpu_buffer tensors[2];
  struct vnpu_buffer* bindings[2];
  struct vnpu_request request;
};

static struct vnpu_runtime runtime;
static struct vnpu_space client;
static struct vnpu_model model;
static uint8_t input[MOST_TENSOR_BYTES];
static uint8_t expected[MOST_TENSOR_BYTES];
static uint8_t actual[MOST_TENSOR_BYTES];

/// An interrupt would order the CPU's accesses, and hide the lack of a barrier.
static void never_sleep(void* context, uint64_t deadline_us) {
  (void)context;
  (void)deadline_us;
}

static void prepare(struct run* run, uint32_t priority) {
  for (uint32_t i = 0; i < 2; ++i) {
    run->bindings[i] = &run->tensors[i];
    MUST(vnpu_buffer_allocate(&run->tensors[i], &client, vnpu_model_tensor_bytes(&model, i),
                              READ_WRITE));
  }
  MUST(vnpu_buffer_write(&run->tensors[0], 0, input, (size_t)run->tensors[0].bytes));
  run->request = (struct vnpu_request){
      .model = &model, .tensors = run->bindings, .priority = priority, .timeout_us = TIMEOUT_US};
}

static void compare(const struct vnpu_buffer* buffer, const uint8_t* bytes) {
  MUST(vnpu_buffer_read(buffer, 0, actual, (size_t)buffer->bytes));
  REQUIRE(__builtin_memcmp(actual, bytes, (size_t)buffer->bytes) == 0);
}

static void release(struct run* run) {
  MUST(vnpu_buffer_release(&run->tensors[0]));
  MUST(vnpu_buffer_release(&run->tensors[1]));
}

/// Preempts a job, changes part of an output, and maps a buffer while a job runs.
static void run_jobs(void) {
  static struct run low;
  static struct run high;
  static struct vnpu_buffer spare;
  static struct vnpu_buffer late;
  prepare(&low, 0);
  prepare(&high, 1);
  MUST(vnpu_submit(&runtime, &low.request));
  MUST(vnpu_submit(&runtime, &high.request));
  MUST(vnpu_wait(&runtime, &low.request, TIMEOUT_US));
  REQUIRE(low.request.preemptions == 1);
  MUST(vnpu_buffer_read(&high.tensors[1], 0, expected, (size_t)high.tensors[1].bytes));
  MUST(vnpu_buffer_write(&low.tensors[1], 0, expected, 4));
  compare(&low.tensors[1], expected);

  // The same addresses now lead to other pages.
  release(&high);
  MUST(vnpu_buffer_allocate(&spare, &runtime.own_space, 1, READ_WRITE));
  prepare(&high, 0);
  MUST(vnpu_submit(&runtime, &high.request));
  runtime.device.platform.delay_us(NULL, 1);
  MUST(vnpu_buffer_allocate(&late, &client, 1, READ_WRITE));
  MUST(vnpu_wait(&runtime, &high.request, TIMEOUT_US));
  compare(&high.tensors[1], expected);
  release(&high);
}

/// The job ends unnoticed, so only the reset tells that its output is the CPU's again.
static void cancel_job(void) {
  static struct run run;
  prepare(&run, 0);
  MUST(vnpu_submit(&runtime, &run.request));
  runtime.device.platform.delay_us(NULL, 200);
  vnpu_cancel(&runtime, &run.request);
  compare(&run.tensors[1], expected);
}

static void run_chain(void) {
  static struct vnpu_buffer chain;
  static struct vnpu_buffer filled;
  MUST(
      vnpu_buffer_allocate(&chain, &runtime.own_space, sizeof(struct vnpu_descriptor), READ_WRITE));
  MUST(vnpu_buffer_allocate(&filled, &runtime.own_space, 256, READ_WRITE));
  const struct vnpu_descriptor fill = {.flags = VNPU_DESCRIPTOR_FILL,
                                       .bytes = 256,
                                       .rows = 1,
                                       .planes = 1,
                                       .source = 0x07070707,
                                       .destination = filled.address};
  MUST(vnpu_buffer_write(&chain, 0, &fill, sizeof fill));
  MUST(vnpu_dma_start(&runtime.device, 0, chain.address));
  MUST(vnpu_dma_wait(&runtime.device, 0, TIMEOUT_US));
  __builtin_memset(expected, 7, 256);
  compare(&filled, expected);
}

int main(void) {
  // The CPU has used the heap before, and loads the program itself.
  __builtin_memset((void*)HEAP, 0x55, HEAP_BYTES);
  const size_t program_bytes = (size_t)((const struct vnpu_file_header*)PROGRAM)->file_bytes;
  __builtin_memcpy((void*)IMAGE, (const void*)PROGRAM, program_bytes);
  for (uint32_t i = 0; i < sizeof input; ++i) {
    input[i] = (uint8_t)(i * 37 % 61);
  }

  struct vnpu_platform platform = board_platform;
  platform.wait_for_interrupt = never_sleep;
  const struct vnpu_runtime_config config = {.memory = board_region(HEAP, HEAP_BYTES)};
  MUST(vnpu_runtime_start(&runtime, &platform, &config));
  MUST(vnpu_space_open(&client, &runtime.heap, VNPU_ISOLATED));
  MUST(vnpu_model_load(&model, &client, board_region(IMAGE, program_bytes), 0));
  run_jobs();
  cancel_job();
  run_chain();
  return vnpu_runtime_stop(&runtime);
}
