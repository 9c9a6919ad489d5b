// A job starts while a chain may still be filling its input.
// Finding: transfer-race

#include "driver.h"

int main(void) {
  prepare();
  describe(desc, PA(in), PA(model_input), sizeof in, 0);
  dma_start(3, desc);
  delay_us(50);
  const struct vnpu_job job = model_job(args[0], in, out[0]);
  submit(job); /* BUG */
  finish();
  dma_wait(3);
  return verdict(out[0]);
}
