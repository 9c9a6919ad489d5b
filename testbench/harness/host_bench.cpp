#include "testbench/harness/host_bench.hpp"

#include <utility>

namespace vnpu::testbench {

HostBench::HostBench(const Target& target, const hw::NpuOptions& options, hw::CpuOptions cpu)
    : soc_("soc", target, options),
      cpu_("cpu", VNPU_NPU_BASE, [this](const vnpu_platform& platform) {
        // The pause takes effect when this thread yields, and so also if the firmware throws.
        struct PauseAtExit {
          ~PauseAtExit() { sc_core::sc_pause(); }
        } const pause;
        firmware_(platform);
      }) {
  cpu_.socket.bind(soc_.bus.socket);
  cpu_.interrupt.bind(soc_.interrupt);
  if (cpu.data_cache || cpu.store_buffer) {
    cpu_.set_cache(cache_.emplace(cpu.store_buffer));
    soc_.npu.add_observer(*cache_);
  }
}

vnpu_region HostBench::ddr(std::int64_t offset, std::int64_t bytes) const {
  const std::uint64_t address = std::uint64_t{VNPU_DDR_BASE} + offset;
  const std::span<std::uint8_t> memory = soc_.memory.ddr.bytes(address, bytes);
  return {.cpu = memory.data(), .physical = address, .bytes = memory.size()};
}

void HostBench::attach(const std::vector<Instrument*>& instruments) {
  cpu_.set_observer(probe_.emplace("probe", soc_.npu, instruments));
}

bool HostBench::run(HostCpu::Firmware firmware) {
  firmware_ = std::move(firmware);
  sc_core::sc_start();
  was_stopped_ = probe_ && probe_->finish(cpu_.has_ended()) == Ending::stopped;
  if (!cpu_.has_ended()) {
    context_.unwind_threads();
  }
  return cpu_.has_returned();
}

}  // namespace vnpu::testbench
