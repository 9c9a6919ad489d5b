#include "testbench/serve/serve.hpp"

#include <fmt/core.h>

#include <exception>
#include <memory>
#include <systemc>
#include <utility>

#include "spec/support/quantity.hpp"
#include "testbench/harness/simulation_context.hpp"
#include "testbench/probe/phrases.hpp"
#include "testbench/serve/transport.hpp"

namespace vnpu::testbench {
namespace {

/// Checkers and traces run on the transport's stack.
constexpr std::size_t kTransportStackBytes = std::size_t{1} << 20;

/// A kernel driver that misses an interrupt does not hang, since its timeout saves it. It has
/// missed one if it leaves the device alone for so long after a job.
constexpr std::int64_t kOversleptPs = 50 * kMillisecondPs;

/// Runs a transport, and watches for the limits and for a guest that oversleeps.
class ServingThread : public sc_core::sc_module, public Instrument {
 public:
  ServingThread(const sc_core::sc_module_name& name, const ServeOptions& options)
      : sc_module(name), options_(options) {
    SC_THREAD(run);
    set_stack_size(kTransportStackBytes);
  }

  void set_transport(GuestTransport& transport) { transport_ = &transport; }
  [[nodiscard]] bool has_returned() const { return has_returned_; }
  [[nodiscard]] bool has_guest_overslept() const { return has_guest_overslept_; }
  [[nodiscard]] const std::string& exceeded_limit() const { return exceeded_limit_; }
  [[nodiscard]] const std::exception_ptr& exception() const { return exception_; }

 private:
  SC_HAS_PROCESS(ServingThread);

  void run() {
    try {
      while (transport_->step()) {
        if (options_.timeout_s &&
            static_cast<double>(probe().now_ps()) > *options_.timeout_s * 1e12) {
          exceed(fmt::format("the guest is still running after {} of simulated time (--timeout)",
                             format_duration(*options_.timeout_s)));
          break;
        }
      }
    } catch (const sc_core::sc_unwind_exception&) {
      throw;
    } catch (...) {
      exception_ = std::current_exception();
    }
    has_returned_ = true;
    sc_core::sc_pause();
  }

  void job_started(std::int64_t /*cycle*/) override { commands_ = 0; }
  void command_issued(const hw::IssuedCommand& /*command*/, std::int64_t /*cycle*/) override {
    if (++commands_ > options_.max_commands.value_or(INT64_MAX)) {
      exceed(fmt::format("a job is still at work after {} commands (--max-commands)",
                         format_count(*options_.max_commands)));
    }
  }

  void job_finished(const vnpu_completion& /*record*/, std::int64_t /*cycle*/) override {
    unnoticed_end_ps_ = unnoticed_end_ps_.value_or(probe().now_ps());
  }
  void register_accessed(const hw::RegisterAccess& /*access*/, std::int64_t /*cycle*/) override {
    if (const std::optional<std::int64_t> end_ps = std::exchange(unnoticed_end_ps_, {})) {
      has_guest_overslept_ |= probe().now_ps() - *end_ps > kOversleptPs;
    }
  }

  void exceed(std::string limit) {
    exceeded_limit_ = std::move(limit);
    sc_core::sc_pause();
  }

  const ServeOptions& options_;
  GuestTransport* transport_ = nullptr;
  std::int64_t commands_ = 0;
  std::string exceeded_limit_;
  std::exception_ptr exception_;
  std::optional<std::int64_t> unnoticed_end_ps_;
  bool has_guest_overslept_ = false;
  bool has_returned_ = false;
};

std::optional<UnixListener> listen_if_named(const std::string& path) {
  return path.empty() ? std::nullopt : std::optional<UnixListener>(std::in_place, path);
}

std::string work_phrase(const Probe& probe) {
  return "\n  at " + time_phrase(probe.now_ps()) + busy_engines_phrase(probe, "  ");
}

}  // namespace

PlatformEnd serve(const Target& target, const ServeOptions& options) {
  const bool is_proxy = options.protocol == ServeOptions::Protocol::proxy;
  const UnixListener listener(options.socket);
  const std::optional<UnixListener> qtest = listen_if_named(options.qtest_socket);
  const std::optional<UnixListener> monitor = listen_if_named(options.qmp_socket);
  GuestCpu cpu(options.symbol_file);

  SimulationContext context;
  ServingThread thread("transport", options);
  std::vector<Instrument*> instruments = options.instruments;
  instruments.push_back(&thread);
  PciNpu npu("pci", target, options.npu, is_proxy, instruments, monitor ? &cpu : nullptr);

  options.on_listening();
  UnixConnection connection = *listener.accept(kWithoutLimit);
  const std::unique_ptr<GuestTransport> transport =
      is_proxy ? make_proxy_transport(std::move(connection), npu, *qtest,
                                      monitor ? &*monitor : nullptr, cpu, options.log)
               : make_vfio_transport(std::move(connection), npu, options.log);
  thread.set_transport(*transport);
  sc_core::sc_start();

  if (thread.has_guest_overslept() || !thread.exceeded_limit().empty()) {
    cpu.mark_as_failed();
  }
  PlatformEnd end{.outcome = PlatformEnd::Outcome::failed,
                  .simulated_s = sc_core::sc_time_stamp().to_seconds()};
  if (npu.probe().finish(true) == Ending::stopped) {
    end.outcome = PlatformEnd::Outcome::stopped;
  } else if (!thread.exceeded_limit().empty()) {
    end.failure = thread.exceeded_limit() + work_phrase(npu.probe());
  } else if (npu.has_work()) {
    end.failure = "QEMU ended while the NPU was at work" + work_phrase(npu.probe());
  } else {
    end.outcome = PlatformEnd::Outcome::exited;
  }
  // The proxy would go on without its device.
  cpu.quit();
  if (!thread.has_returned()) {
    context.unwind_threads();
  }
  if (thread.exception()) {
    std::rethrow_exception(thread.exception());
  }
  return end;
}

}  // namespace vnpu::testbench
