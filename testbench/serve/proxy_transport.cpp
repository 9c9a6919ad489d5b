// x-pci-proxy-dev, in lockstep. At each access the model catches up with the guest's clock. Then an
// alarm is set that stops the guest at the model's next event, so the guest is never far ahead.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "spec/pci.h"
#include "spec/registers/structures.h"
#include "spec/support/error.hpp"
#include "testbench/serve/proxy_messages.hpp"
#include "testbench/serve/qtest_machine.hpp"
#include "testbench/serve/transport.hpp"

namespace vnpu::testbench {
namespace {

/// Each alarm costs several round trips, so an interrupt may come late: by the larger of this time,
/// and this fraction of the time since the guest's last access.
constexpr std::int64_t kShortestAlarmPs = 10 * kMicrosecondPs;
constexpr std::int64_t kAlarmFraction = 128;

/// A CPU that leaves the device alone for so long counts as asleep. The checkers then stop sampling
/// it, so an NPU with nothing to do needs no alarms.
constexpr std::int64_t kAsleepAfterPs = kMillisecondPs / 2;

constexpr int kSilentSecondsOfDeadlock = 5;

UnixConnection accept_from_qemu(const UnixListener& listener) {
  std::optional<UnixConnection> connection = listener.accept(std::chrono::seconds(1));
  if (!connection) {
    throw InputError(fmt::format("QEMU has not connected to {0}; give it -chardev socket,path={0}",
                                 listener.path()));
  }
  return std::move(*connection);
}

class ProxyTransport : public GuestTransport {
 public:
  ProxyTransport(UnixConnection connection, PciNpu& npu, const UnixListener& qtest,
                 const UnixListener* monitor, GuestCpu& cpu, TextSink log)
      : connection_(std::move(connection)),
        npu_(npu),
        qtest_(qtest),
        monitor_(monitor),
        cpu_(cpu),
        log_(std::move(log)) {}

  bool step() override {
    std::optional<WireMessage> received;
    ProxyMessage message;
    with_context("a malformed message", [&] {
      received = connection_.receive(proxy_message_bytes);
      if (received) {
        message = decode_proxy_message(received->bytes, received->descriptors.size());
      }
    });
    if (!received) {
      return false;
    }
    if (!machine_) {
      machine_.emplace(accept_from_qemu(qtest_));
      if (monitor_ != nullptr) {
        cpu_.connect(accept_from_qemu(*monitor_));
      }
    }
    if (const std::optional<std::uint64_t> answer = serve(message, *received)) {
      connection_.send(proxy_reply(*answer));
    }
    if (std::exchange(is_qemu_silent_, false)) {
      await_silent_qemu();
    }
    return true;
  }

 private:
  std::optional<std::uint64_t> serve(const ProxyMessage& message, const WireMessage& received) {
    using enum ProxyMessage::Command;
    const auto offset = static_cast<std::uint32_t>(message.address);
    switch (message.command) {
      case memory_map:
        map_memory(message, received);
        return std::nullopt;
      case config_read:
        return npu_.config().read(offset, message.bytes);
      case config_write:
        npu_.config().write(offset, message.bytes, static_cast<std::uint32_t>(message.value));
        deliver_interrupts();
        settle();
        return 0;
      case bar_read:
      case bar_write:
        return serve_access(message);
      case reset:  // QEMU resets its HPET and interrupt controllers too
        npu_.reset();
        intx_ = false;
        alarm_ps_.reset();
        return 0;
      default:  // an irqfd reaches the guest only under KVM
        return std::nullopt;
    }
  }

  void map_memory(const ProxyMessage& message, const WireMessage& received) {
    npu_.memory().clear();
    for (std::size_t index = 0; index < message.ranges.size(); ++index) {
      if (!npu_.memory().map(message.ranges[index], received.descriptors[index])) {
        throw InputError(fmt::format("the guest's memory has two ranges at {:#x}",
                                     message.ranges[index].address));
      }
    }
  }

  std::uint64_t serve_access(const ProxyMessage& message) {
    const std::uint64_t offset = message.address - npu_.config().bar_address(VNPU_PCI_REGISTER_BAR);
    const bool is_register = offset < VNPU_PCI_REGISTER_BAR_BYTES;
    std::uint64_t value = ~std::uint64_t{0};
    if (!npu_.is_in_use()) {
      if (!is_register) {
        return value;
      }
      start_clocks();
    }
    cpu_.has_run();
    if (const std::optional<std::int64_t> guest_ps = machine_->now_ps()) {
      npu_.run_until(start_ps_ + *guest_ps);
    }
    if (is_register) {
      report_awake(message, offset);
      if (message.command == ProxyMessage::Command::bar_write) {
        npu_.write(offset, message.bytes, message.value);
      } else {
        value = npu_.read(offset, message.bytes);
      }
      last_access_ps_ = npu_.now_ps();
    } else {
      alarm_ps_.reset();
      report_if_asleep();
    }
    deliver_interrupts();
    set_alarm();
    settle();
    return value;
  }

  void settle() { is_qemu_silent_ = !machine_->settle(); }

  /// QEMU's main loop has been waiting to stop the guest. It goes on now that the access has its
  /// reply, unless that was an alarm: it then holds a lock that the alarm's timer needs to return.
  void await_silent_qemu() {
    for (int seconds = 0;
         !connection_.await_input(std::chrono::seconds(1)) && !machine_->settle();) {
      if (++seconds == kSilentSecondsOfDeadlock) {
        throw InputError(
            "QEMU has deadlocked, as it can if gdb or its monitor interrupts the guest while the "
            "NPU is at work; stop at a breakpoint instead");
      }
    }
    log_("note: QEMU stopped the guest during an access, so its times may not repeat\n");
  }

  void start_clocks() {
    if (!npu_.memory().is_shared()) {
      throw InputError("the guest's memory is not shared; give it a memory-backend-memfd");
    }
    machine_->start_clock();
    start_ps_ = npu_.now_ps();
  }

  /// The checkers see the CPU only at an access or an alarm. It has taken our interrupt if it
  /// reads the sources with interrupts off while INTx is high.
  void report_awake(const ProxyMessage& message, std::uint64_t offset) {
    if (std::exchange(is_asleep_, false)) {
      npu_.probe().cpu_woke();
    }
    if (intx_ && message.command == ProxyMessage::Command::bar_read &&
        offset == VNPU_INTERRUPT_STATE && cpu_.has_interrupts_off()) {
      npu_.probe().cpu_interrupted();
    }
  }

  void report_if_asleep() {
    if (!is_asleep_ && npu_.now_ps() - last_access_ps_ >= kAsleepAfterPs) {
      is_asleep_ = true;
      npu_.probe().cpu_slept({.external = true, .timer = true});
    }
  }

  void deliver_interrupts() {
    const PciConfig& config = npu_.config();
    if (std::exchange(intx_, config.asserts_intx()) != config.asserts_intx()) {
      machine_->set_intx(intx_);
    }
    if (const std::optional<MsiWrite> msi = config.msi(); npu_.take_rising_edge() && msi) {
      machine_->write_msi(*msi);
    }
  }

  void set_alarm() {
    const std::optional<std::int64_t> event_ps = npu_.next_event_ps();
    if (!event_ps) {
      return;
    }
    const std::int64_t now_ps = npu_.now_ps();
    const std::int64_t time_ps =
        std::max(*event_ps,
                 now_ps + std::max(kShortestAlarmPs, (now_ps - last_access_ps_) / kAlarmFraction));
    if (!alarm_ps_ || time_ps < *alarm_ps_) {
      alarm_ps_ = time_ps;
      machine_->set_alarm(time_ps - start_ps_, npu_.config().bar_address(VNPU_PCI_ALARM_BAR));
    }
  }

  UnixConnection connection_;
  PciNpu& npu_;
  const UnixListener& qtest_;
  const UnixListener* monitor_;
  GuestCpu& cpu_;
  TextSink log_;
  std::optional<QtestMachine> machine_;

  // In the model's time.
  std::int64_t start_ps_ = 0;  // when the HPET was 0
  std::int64_t last_access_ps_ = 0;
  std::optional<std::int64_t> alarm_ps_;

  bool intx_ = false;
  bool is_asleep_ = false;
  bool is_qemu_silent_ = false;
};

}  // namespace

std::unique_ptr<GuestTransport> make_proxy_transport(UnixConnection connection, PciNpu& npu,
                                                     const UnixListener& qtest,
                                                     const UnixListener* monitor, GuestCpu& cpu,
                                                     TextSink log) {
  return std::make_unique<ProxyTransport>(std::move(connection), npu, qtest, monitor, cpu,
                                          std::move(log));
}

}  // namespace vnpu::testbench
