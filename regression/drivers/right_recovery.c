// A fault and a hang are provoked and recovered from, and their buffers are used again.
// Options: --waive device-error,job-deadlock

#include "driver.h"

static const struct {
  struct vnpu_command_wait wait;
  struct vnpu_command_end end;
} hang = {{VNPU_OPCODE_WAIT, .engine = VNPU_ENGINE_DMA, .counter = 5, .value = 1},
          {VNPU_OPCODE_END}};

int main(void) {
  prepare();
  struct vnpu_job cramped = model_job(args[0], in, out[0]);
  cramped.vtcm_bytes = 64;
  submit(cramped);
  if (finish() != VNPU_JOB_STATUS_FAULTED) die("no fault");
  wr(VNPU_ERROR_STATUS, 1);

  submit((struct vnpu_job){.commands = PA(&hang), .command_bytes = sizeof hang});
  run_model(1);
  out[1][64] = 1;  // beside the queued job's output
  delay_us(300);
  if (rd(VNPU_JOB_COMPLETED) != 1) die("no hang");
  reset();
  submitted = 0;
  out[1][0] = 1;
  memcpy(in, model_input, sizeof in);
  run_model(1);
  finish();
  return verdict(out[1]);
}
