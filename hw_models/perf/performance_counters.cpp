#include "hw_models/perf/performance_counters.hpp"

namespace vnpu::hw {

void PerformanceCounters::written(const RegisterInfo& /*info*/, std::uint32_t value) {
  if ((value & VNPU_PERF_CONTROL_SNAPSHOT_MASK) != 0) {
    take_snapshot();
  }
  if ((value & VNPU_PERF_CONTROL_CLEAR_MASK) != 0) {
    clear();
  }
}

void PerformanceCounters::take_snapshot() {
  const Usage counted = usage();
  RegisterValues& registers = context_.registers;
  registers.set_pair(VNPU_PERF_CYCLES_LOW, counted.cycles);
  registers.set_pair(VNPU_PERF_COMMANDS_LOW, counted.commands);
  registers.set_pair(VNPU_PERF_READ_BYTES_LOW, counted.read_bytes);
  registers.set_pair(VNPU_PERF_WRITE_BYTES_LOW, counted.write_bytes);
  registers.set_pair(VNPU_PERF_SENT_BYTES_LOW, counted.sent_bytes);
  registers.set_pair(VNPU_PERF_RECEIVED_BYTES_LOW, counted.received_bytes);
  for (std::uint32_t queue = 0; queue < VNPU_QUEUE_COUNT; ++queue) {
    for (std::uint32_t activity = 0; activity < VNPU_ACTIVITY_COUNT; ++activity) {
      registers.set_pair(VNPU_ENGINE_CYCLES_LOW(queue, activity),
                         counted.activity_cycles[queue][activity]);
    }
  }
}

}  // namespace vnpu::hw
