// The handler reads state, works, then clears every source, including one that it never saw. No
// timeout.
// Finding: discarded-event

#include "driver.h"

static void bad_isr(void) {
  fired |= rd(VNPU_INTERRUPT_STATE);
  delay_us(100);
  wr(VNPU_INTERRUPT_STATE, 15); /* BUG */
}

int main(void) {
  up();
  isr = bad_isr;
  ring_up();
  memcpy(in, model_input, sizeof in);
  describe(desc, PA(dst), PA(src), 64, 0);
  submit(model_job(args[0], in, out[0]));
  dma_start(0, desc);
  irq_off();
  while (!(fired & JOB_DONE)) {
    __asm__ volatile("wfi");
    irq_on();
    irq_off();
  }
  return 0;
}
