// Makes a finding at the end of tail calls, after a switch of tasks and back, in a handler, and
// in deep recursion. Each writes a different read-only register.

#include "driver.h"

FN void misuse(uint32_t offset) { wr(offset, 1); }
FN void tail_inner(uint32_t offset) { misuse(offset); }
FN void tail_outer(uint32_t offset) { tail_inner(offset); }

// Only ra and sp differ between these tasks.
__attribute__((naked, noinline)) static void switch_task(void** save, void* to) {
  __asm__(
      "addi sp, sp, -16; sw ra, 0(sp); sw sp, 0(a0); mv sp, a1; lw ra, 0(sp); addi sp, sp, 16; "
      "ret");
}
static void *main_stack, *task_stack;
static _Alignas(16) uintptr_t task_memory[128];

FN void task(void) {
  misuse(VNPU_ID_VERSION);
  switch_task(&task_stack, main_stack);
}

FN void yield_then_misuse(void) {
  task_memory[124] = (uintptr_t)task;
  switch_task(&main_stack, &task_memory[124]);
  misuse(VNPU_ID_CORES);
}

FN void handler(void) {
  default_isr();
  misuse(VNPU_ID_VTCM_BYTES);
}

FN void recurse(int depth) {
  depth == 0 ? misuse(VNPU_ID_DMA_CHANNELS) : recurse(depth - 1);
  fence();
}

int main(void) {
  up();
  tail_outer(VNPU_ID_MAGIC);
  yield_then_misuse();
  isr = handler;
  wr(VNPU_INTERRUPT_TEST, JOB_DONE);
  await(JOB_DONE);
  recurse(300);
  tail_inner(VNPU_ID_VECTOR_UNITS);
  return 0;
}
