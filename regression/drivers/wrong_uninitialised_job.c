// A ring entry is filled field by field in heap memory that was never zeroed.
// Finding: uninitialised-read

#include "driver.h"

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  volatile struct vnpu_job* r = (void*)0x81000000;
  wr(VNPU_JOB_RING_LOW, PA(r));
  struct vnpu_job j = model_job(args[0], in, out[0]);
  r->commands = j.commands;
  r->command_bytes = j.command_bytes;
  r->arguments = j.arguments;
  r->argument_count = 4;
  r->vtcm_bytes = j.vtcm_bytes;
  /* page_table, context, vtcm_base, flags, extra_cores and reserved are whatever DRAM held */
  fence();
  wr(VNPU_JOB_DOORBELL, ++submitted); /* BUG */
  hex("status", finish());
  return verdict(out[0]);
}
