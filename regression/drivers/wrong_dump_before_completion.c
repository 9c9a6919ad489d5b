// Semihosting is given a result that the job may not have written yet.
// Finding: read-before-completion

#include "driver.h"

#define HOST_CALL \
  ".option push; .option norvc; slli x0, x0, 0x1f; ebreak; srai x0, x0, 7; .option pop"

int main(void) {
  prepare();
  run_model(0);
  delay_us(200);
  register uint32_t call __asm__("a0") = 3;  // SYS_WRITEC
  register const volatile void* byte __asm__("a1") = out[0] + 3;
  __asm__ volatile(HOST_CALL : "+r"(call) : "r"(byte) : "memory"); /* BUG */
  finish();
  return 0;
}
