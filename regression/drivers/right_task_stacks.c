// Work runs on a stack in a variable, below the main one.

#include "driver.h"

_Alignas(16) uint8_t task_stack[2048];

void task(void) {
  run_model(0);
  finish();
}

int main(void) {
  prepare();
  __asm__ volatile("mv s1, sp; la sp, task_stack + 2048; call task; mv sp, s1" ::
                       : "s1", "ra", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "t0", "t1",
                         "t2", "t3", "t4", "t5", "t6", "memory");
  return verdict(out[0]);
}
