#include "testbench/harness/host_cpu.hpp"

#include <limits>
#include <utility>

#include "hw_models/common/payloads.hpp"

namespace vnpu::testbench {
namespace {

/// Observers and test code run on the firmware's stack too.
constexpr std::size_t kFirmwareStackBytes = std::size_t{1} << 20;

bool hands_memory_over(std::uint32_t offset) {
  const RegisterInfo* info = find_register(offset % VNPU_REGISTER_WINDOW_BYTES);
  return info != nullptr &&
         (info->id == Register::job_doorbell || info->id == Register::dma_control ||
          info->id == Register::iommu_invalidate);
}

HostCpu& cpu_of(void* context) { return *static_cast<HostCpu*>(context); }

}  // namespace

HostCpu::HostCpu(const sc_core::sc_module_name& name, std::uint64_t register_base,
                 Firmware firmware)
    : sc_module(name), register_base_(register_base), firmware_(std::move(firmware)) {
  SC_THREAD(run);
  set_stack_size(kFirmwareStackBytes);
}

bool HostCpu::has_returned() const {
  if (exception_) {
    std::rethrow_exception(exception_);
  }
  return returned_;
}

void HostCpu::run() {
  ticks_per_us_ = sc_core::sc_time(1, sc_core::SC_US).value();
  if (cache_ != nullptr && observer_ != nullptr) {
    cache_->set_observer(
        observer_->observe_instructions({.has_cache = true, .shows_every_access = false}));
  }
  try {
    firmware_(platform());
    returned_ = true;
  } catch (const sc_core::sc_unwind_exception&) {
    throw;
  } catch (...) {
    exception_ = std::current_exception();
  }
}

vnpu_platform HostCpu::platform() {
  vnpu_platform hooks{
      .context = this,
      .read_register =
          [](void* cpu, std::uint32_t offset) {
            return cpu_of(cpu).access(tlm::TLM_READ_COMMAND, offset, 0);
          },
      .write_register =
          [](void* cpu, std::uint32_t offset, std::uint32_t value) {
            cpu_of(cpu).access(tlm::TLM_WRITE_COMMAND, offset, value);
          },
      .now_us = [](void* cpu) { return cpu_of(cpu).now_us(); },
      .delay_us = [](void*, std::uint32_t duration) { sc_core::wait(duration, sc_core::SC_US); },
      .wait_for_interrupt = [](void* cpu,
                               std::uint64_t deadline) { cpu_of(cpu).sleep_until(deadline); },
      // Without a HostCache, memory is coherent and each access is complete when it returns.
      .clean_cache = [](void*, const void*, std::size_t) {},
      .invalidate_cache = [](void*, const void*, std::size_t) {},
      .barrier = [](void*) {},
  };
  if (cache_ != nullptr) {
    hooks.clean_cache = [](void* cpu, const void* start, std::size_t bytes) {
      cpu_of(cpu).cache_->clean(start, bytes);
    };
    hooks.invalidate_cache = [](void* cpu, const void* start, std::size_t bytes) {
      cpu_of(cpu).cache_->invalidate(start, bytes);
    };
    hooks.barrier = [](void* cpu) { cpu_of(cpu).cache_->barrier(); };
  }
  return hooks;
}

std::uint32_t HostCpu::access(tlm::tlm_command command, std::uint32_t offset, std::uint32_t value) {
  if (cache_ != nullptr && command == tlm::TLM_WRITE_COMMAND && hands_memory_over(offset)) {
    cache_->report_stores();
  }
  tlm::tlm_generic_payload payload;
  hw::set_access(payload, command, register_base_ + offset, &value, sizeof value);
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  socket->b_transport(payload, delay);
  wait(delay);
  return payload.is_response_ok() ? value : ~std::uint32_t{0};  // as most buses answer an error
}

std::uint64_t HostCpu::now_us() const { return sc_core::sc_time_stamp().value() / ticks_per_us_; }

void HostCpu::sleep_until(std::uint64_t deadline_us) {
  if (interrupt.read() || deadline_us <= now_us()) {
    return;
  }
  // A deadline beyond the end of SystemC's time is none.
  const bool has_deadline =
      deadline_us <= std::numeric_limits<std::uint64_t>::max() / ticks_per_us_;
  if (observer_ != nullptr) {
    observer_->cpu_slept({.external = true, .timer = has_deadline});
  }
  if (has_deadline) {
    wait(sc_core::sc_time::from_value(deadline_us * ticks_per_us_) - sc_core::sc_time_stamp(),
         interrupt.posedge_event());
  } else {
    wait(interrupt.posedge_event());
  }
  if (observer_ != nullptr) {
    observer_->cpu_woke();
  }
}

}  // namespace vnpu::testbench
