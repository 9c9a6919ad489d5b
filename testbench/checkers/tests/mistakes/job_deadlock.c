// Its job waits for a counter that nothing signals.

#include "spec/commands/vnpu_commands.h"
#include "testbench/checkers/tests/mistakes/rig.h"

static const struct {
  struct vnpu_command_wait wait;
  struct vnpu_command_end end;
} stream = {{VNPU_OPCODE_WAIT, .engine = VNPU_ENGINE_MATRIX, .counter = 3, .value = 7},
            {VNPU_OPCODE_END}};

static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_job job;
static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_completion completion;

int main(void) {
  bring_up();
  job = (struct vnpu_job){.commands = board_physical(&stream), .command_bytes = sizeof stream};
  NPU(VNPU_JOB_RING_LOW) = (uint32_t)board_physical(&job);
  NPU(VNPU_JOB_COMPLETION_LOW) = (uint32_t)board_physical(&completion);
  NPU(VNPU_JOB_RING_ENTRIES) = 1;
  NPU(VNPU_INTERRUPT_ENABLE) = VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK;
  UNMASK_NPU_LINE();
  board_barrier();
  NPU(VNPU_JOB_DOORBELL) = 1;
  WAIT_FOR_INTERRUPT();
  return 0;
}
