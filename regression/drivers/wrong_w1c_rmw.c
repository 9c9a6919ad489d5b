// The handler acknowledges with state |= DMA_DONE, which also clears a pending job_done.
// Finding: discarded-event

#include "driver.h"

static void bad_isr(void) {
  uint32_t s = rd(VNPU_INTERRUPT_STATE);
  if (s & DMA_DONE) {
    fired |= DMA_DONE;
    delay_us(100);                                                 /* a slow callback */
    wr(VNPU_INTERRUPT_STATE, rd(VNPU_INTERRUPT_STATE) | DMA_DONE); /* BUG */
  } else if (s & JOB_DONE) {
    fired |= JOB_DONE;
    wr(VNPU_INTERRUPT_STATE, JOB_DONE);
  }
}

int main(void) {
  up();
  isr = bad_isr;
  ring_up();
  memcpy(in, model_input, sizeof in);
  describe(desc, PA(dst), PA(src), 64, 0);
  submit(model_job(args[0], in, out[0]));
  dma_start(0, desc);
  if (!await(JOB_DONE)) die("job_done never came");
  return 0;
}
