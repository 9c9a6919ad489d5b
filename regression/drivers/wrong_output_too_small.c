// The output buffer has 10 bytes (elements), not 40; physical addresses.
// Finding: buffer-overrun

#include "driver.h"

static volatile uint8_t logits[10];
static volatile uint32_t neighbour[8];

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  neighbour[0] = 0;
  submit(model_job(args[0], in, logits)); /* BUG */
  hex("status", finish());
  if (same(logits, model_golden, 40)) put("30 bytes past logits were overwritten\n");
  return 0;
}
