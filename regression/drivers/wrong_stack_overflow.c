// A 70 KiB local overflows the 64 KiB stack into .bss.
// Finding: stack-overflow

#include "driver.h"

static volatile uint32_t state[2048] __attribute__((section(".last,\"aw\",@nobits#")));

FN void preprocess(void) { /* BUG */
  uint8_t big[70 * 1024];
  pattern(big, sizeof big, 7);
  __asm__ volatile("" ::"r"(big) : "memory");
}

int main(void) {
  up();
  state[2000] = 1;
  preprocess();
  hex("state", state[2000]);
  return state[2000] != 1;
}
