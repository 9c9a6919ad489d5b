// A descriptor on the stack keeps whatever was there in its next and its strides.
// Finding: uninitialised-read

#include "driver.h"

FN void copy(void) {
  _Alignas(16) volatile struct vnpu_descriptor local;
  local.flags = 0;
  local.bytes = 64;
  local.rows = local.planes = 1;
  local.source = PA(src);
  local.destination = PA(dst);
  dma_start(0, (const void*)&local); /* BUG */
  dma_wait(0);
}

int main(void) {
  prepare();
  copy();
  return 0;
}
