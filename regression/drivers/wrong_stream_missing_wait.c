// A hand-written job copies in on channel 0 and out on channel 1 with no signal or wait.
// Finding: stream-hazard

#include "driver.h"

static struct {
  struct vnpu_command_dma_copy a, b;
  struct vnpu_command_end e;
} s;

int main(void) {
  up();
  ring_up();
  pattern(src, 4096, 3);
  s.a = (struct vnpu_command_dma_copy){VNPU_OPCODE_DMA_COPY, .destination_space = VNPU_SPACE_VTCM,
                                       .bytes = 4096,        .rows = 1,
                                       .planes = 1,          .source = PA(src)};
  s.b = (struct vnpu_command_dma_copy){
      VNPU_OPCODE_DMA_COPY,  .channel = 1, .source_space = VNPU_SPACE_VTCM,
      .bytes = 4096,         .rows = 1,    .planes = 1,
      .destination = PA(dst)};
  s.e.opcode = VNPU_OPCODE_END;
  const struct vnpu_job job = {.commands = PA(&s), .command_bytes = sizeof s, .vtcm_bytes = 4096};
  submit(job); /* BUG */
  hex("status", finish());
  bool ok = same(src, dst, 4096);
  put(ok ? "right\n" : "WRONG\n");
  return !ok;
}
