#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <systemc>

#include "firmware/driver/platform.h"
#include "hw_models/cpu/cpu_observer.hpp"
#include "testbench/harness/host_cache.hpp"

// A SystemC module that runs the driver as the host's own code.
namespace vnpu::testbench {

/// Stands in for the control CPU: runs firmware that was compiled for the host in an SC_THREAD, and
/// turns its platform hooks into transactions. The firmware's own instructions take no time, and it
/// reaches memory through host pointers.
class HostCpu : public sc_core::sc_module {
 public:
  using Firmware = std::function<void(const vnpu_platform&)>;

  tlm_utils::simple_initiator_socket<HostCpu> socket{"socket"};
  sc_core::sc_in<bool> interrupt{"interrupt"};

  /// `register_base` is the NPU's address as `socket` sees it.
  HostCpu(const sc_core::sc_module_name& name, std::uint64_t register_base, Firmware firmware);

  /// It hears of each sleep, and must outlive the simulation.
  void set_observer(hw::CpuObserver& observer) { observer_ = &observer; }

  /// The hooks for the cache and the barrier then act on it. It must outlive the simulation.
  void set_cache(HostCache& cache) { cache_ = &cache; }

  /// Whether the firmware has returned or thrown.
  [[nodiscard]] bool has_ended() const { return returned_ || exception_; }
  /// Whether the firmware has returned. If it threw instead, so does this.
  [[nodiscard]] bool has_returned() const;

 private:
  SC_HAS_PROCESS(HostCpu);

  void run();
  vnpu_platform platform();
  std::uint32_t access(tlm::tlm_command command, std::uint32_t offset, std::uint32_t value);
  [[nodiscard]] std::uint64_t now_us() const;
  void sleep_until(std::uint64_t deadline_us);

  std::uint64_t register_base_;
  Firmware firmware_;
  hw::CpuObserver* observer_ = nullptr;
  HostCache* cache_ = nullptr;
  std::uint64_t ticks_per_us_ = 0;
  bool returned_ = false;
  std::exception_ptr exception_;
};

}  // namespace vnpu::testbench
