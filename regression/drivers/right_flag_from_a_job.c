// A job writes a flag after its first result, and the CPU takes that result at once.

#include "driver.h"

int main(void) {
  prepare();
  static struct {
    struct vnpu_command_dma_copy first;
    struct vnpu_command_dma_fill flag;
    struct vnpu_command_dma_copy second;
    struct vnpu_command_end end;
  } stream;
  static volatile uint32_t ready;
  stream.first = (struct vnpu_command_dma_copy){
      VNPU_OPCODE_DMA_COPY, .bytes = 64,       .rows = 1,
      .planes = 1,          .source = PA(src), .destination = PA(dst)};
  stream.flag = (struct vnpu_command_dma_fill){
      VNPU_OPCODE_DMA_FILL,     .ordered = 1, .bytes = 4, .rows = 1, .planes = 1, .pattern = 1,
      .destination = PA(&ready)};
  stream.second = stream.first;
  stream.second.ordered = 1;
  stream.second.bytes = 32768;
  stream.second.destination = PA(dst + 4096);
  stream.end.opcode = VNPU_OPCODE_END;
  irq_off();
  submit((struct vnpu_job){.commands = PA(&stream), .command_bytes = sizeof stream});
  while (ready == 0) {
  }
  const bool is_right = same(src, dst, 64);
  finish();
  return !is_right;
}
