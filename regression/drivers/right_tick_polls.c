// A timer's handler polls job.completed; the NPU's line is masked in the CPU.

#include "driver.h"

static volatile uint32_t completed;

__attribute__((interrupt("machine"), aligned(4))) static void tick(void) {
  completed = rd(VNPU_JOB_COMPLETED);
  arm_timer(ticks() + 20);
}

int main(void) {
  prepare();
  __asm__ volatile("csrc mie, %0; csrw mtvec, %1" ::"r"(0x800), "r"(tick));
  run_model(0);
  arm_timer(ticks() + 20);
  while (completed == 0) {
  }
  return verdict(out[0]);
}
