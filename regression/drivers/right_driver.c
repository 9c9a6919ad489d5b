// Power, DMA, a model through the ring (physical, then IOMMU, wrapping).

#include "driver.h"

int main(void) {
  up();
  pattern(src, 4096, 1);
  describe(&desc[0], 0, PA(src), 4096, VNPU_DESCRIPTOR_DESTINATION_VTCM);
  desc[0].next = PA(&desc[1]);
  describe(&desc[1], PA(dst), 0, 4096, VNPU_DESCRIPTOR_SOURCE_VTCM | VNPU_DESCRIPTOR_ORDERED);
  dma_start(0, desc);
  if (!await(DMA_DONE) || !same(src, dst, 4096)) die("dma");
  const uint32_t id[] = {VNPU_ID_COMMAND_SET,  VNPU_ID_VTCM_BYTES,   VNPU_ID_VECTOR_UNITS,
                         VNPU_ID_DMA_CHANNELS, VNPU_ID_ACCUMULATORS, VNPU_ID_SPARSITY};
  for (int i = 0; i < 6; ++i)
    if (H->fingerprint[i] != rd(id[i])) {
      hex("feature", i);
      die("fingerprint");
    }
  if (H->spill_fill_buffer_size > sizeof spill) die("spill");
  ring_up();
  memcpy(in, model_input, sizeof in);
  int bad = 0;
  for (int i = 0; i < 6; ++i) {
    if (i == 3) wr(VNPU_IOMMU_CONTROL, 1);
    struct vnpu_job j = i < 3 ? model_job(args[i], in, out[i]) : mapped_job(args[i], in, out[i]);
    fence();
    if (i >= 3) wr(VNPU_IOMMU_INVALIDATE, 1);
    submit(j);
    if (finish() != VNPU_JOB_STATUS_DONE) die("job");
    hex("cycles", rd(VNPU_JOB_CYCLES_LOW));
    bad |= verdict(out[i]);
  }
  return bad;
}
