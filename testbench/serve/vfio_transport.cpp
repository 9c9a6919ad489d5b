// vfio-user. QEMU answers nothing else during an access, so the guest's clock cannot be read, and
// the model runs by itself in slices between messages.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "spec/support/error.hpp"
#include "testbench/serve/transport.hpp"
#include "testbench/serve/vfio_messages.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::int64_t kVfioSlicePs = 100 * kMicrosecondPs;
/// The host time before each slice. While the NPU is idle its clock is a hundred times slower than
/// the host's, so that an emulated guest can keep up with the watchdog.
constexpr HostDuration kIdlePause = std::chrono::milliseconds(10);
constexpr HostDuration kWorkingPause = std::chrono::microseconds(100);
/// Enough for power, clocks or a reset to settle, since the guest times those by the host's clock.
constexpr std::int64_t kVfioAccessPs = 20 * kMicrosecondPs;
constexpr int kMostLoggedRefusals = 20;

/// A well-formed request that cannot be carried out.
struct VfioRefusal : InputError {
  VfioRefusal(int errno_value, const std::string& why) : InputError(why), number(errno_value) {}
  int number;
};

/// Whatever the client has sent, a write to it must neither wait nor raise SIGPIPE.
void prepare_eventfd(const OwnedDescriptor& file) {
  struct stat status {};
  if (fstat(file.number(), &status) != 0 || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
      fcntl(file.number(), F_SETFL, O_NONBLOCK) != 0) {
    throw InputError("the file descriptor of an interrupt is no eventfd");
  }
}

class VfioTransport : public GuestTransport {
 public:
  VfioTransport(UnixConnection connection, PciNpu& npu, TextSink log)
      : connection_(std::move(connection)), npu_(npu), log_(std::move(log)) {}

  bool step() override {
    if (!connection_.await_input(pause())) {
      npu_.run_until(npu_.now_ps() + kVfioSlicePs);
      deliver_interrupts();
      return true;
    }
    std::optional<WireMessage> received = with_context(
        "a malformed message", [&] { return connection_.receive(vfio_message_bytes); });
    if (!received) {
      return false;
    }
    WireBytes body;
    int error = 0;
    try {
      body = serve(decode_vfio_message(received->bytes, received->descriptors.size()), *received);
    } catch (const InputError& problem) {
      const auto* refusal = dynamic_cast<const VfioRefusal*>(&problem);
      error = refusal != nullptr ? refusal->number : EINVAL;
      if (!has_agreed_) {
        connection_.send(vfio_reply(received->bytes, {}, error));
        throw;
      }
      if (++refusals_ <= kMostLoggedRefusals) {
        log_(fmt::format("note: refused a vfio-user message: {}\n", problem.what()));
      }
    }
    deliver_interrupts();
    connection_.send(vfio_reply(received->bytes, body, error));
    return true;
  }

 private:
  [[nodiscard]] HostDuration pause() const {
    const std::optional<std::int64_t> event_ps = npu_.next_event_ps();
    if (!npu_.is_in_use() || !event_ps) {
      return kWithoutLimit;
    }
    if (!npu_.has_work()) {
      return kIdlePause;
    }
    return *event_ps <= npu_.now_ps() + kVfioSlicePs ? HostDuration{0} : kWorkingPause;
  }

  WireBytes serve(const VfioMessage& message, WireMessage& received) {
    using enum VfioMessage::Command;
    if (has_agreed_ == (message.command == version)) {
      throw InputError("a vfio-user client must send its version first, and once");
    }
    OwnedDescriptor file;
    if (!received.descriptors.empty()) {
      file = std::move(received.descriptors.front());
    }
    const GuestRange& range = message.range;
    switch (message.command) {
      case version:
        return agree_on_version(message);
      case dma_map:
        if (!npu_.memory().map(range, file)) {
          throw VfioRefusal(EEXIST, fmt::format("{:#x} is already mapped", range.address));
        }
        return {};
      case dma_unmap:
        if (!npu_.memory().unmap(range)) {
          throw InputError(fmt::format("unmapping {:#x} would split a range", range.address));
        }
        return wire_bytes(24U, 0U, range.address, range.bytes);
      case device_info:
        return wire_bytes(16U, 3U /* resets, and is PCI */, kVfioRegions, kVfioInterruptKinds);
      case region_info: {
        const std::uint64_t bytes = vfio_region_bytes(message.index);
        return wire_bytes(32U, bytes != 0 ? 3U /* read and write */ : 0U, message.index, 0U, bytes,
                          std::uint64_t{0});
      }
      case interrupt_info: {
        const std::uint32_t flags = message.index == kVfioIntx ? 7U /* eventfd, masks itself */
                                                               : 9U /* eventfd, fixed size */;
        return wire_bytes(16U, flags, message.index, vfio_vectors(message.index));
      }
      case set_interrupts:
        set_interrupt(message, std::move(file));
        return {};
      case region_read:
      case region_write:
        return serve_access(message);
      case reset:
        npu_.reset();
        return {};
    }
    throw VfioRefusal(
        ENOTSUP, fmt::format("command {} is not supported", static_cast<int>(message.command)));
  }

  WireBytes agree_on_version(const VfioMessage& message) {
    if (message.major_version != 0) {
      throw VfioRefusal(ENOTSUP, fmt::format("the client speaks version {} of vfio-user, not 0",
                                             message.major_version));
    }
    has_agreed_ = true;
    return wire_bytes(std::uint16_t{0}, std::uint16_t{0}, R"({"capabilities":{}})");
  }

  WireBytes serve_access(const VfioMessage& message) {
    const bool is_write = message.command == VfioMessage::Command::region_write;
    WireBytes reply = wire_bytes(message.offset, message.index, message.bytes);
    if (message.index == kVfioConfigRegion) {
      for (std::uint32_t index = 0; index < message.bytes; ++index) {
        const auto offset = static_cast<std::uint32_t>(message.offset + index);
        if (is_write) {
          npu_.config().write(offset, 1, message.data[index]);
        } else {
          reply.push_back(static_cast<std::uint8_t>(npu_.config().read(offset, 1)));
        }
      }
      return reply;
    }
    std::uint64_t value = 0;
    if (is_write) {
      std::memcpy(&value, message.data.data(), message.bytes);
      npu_.write(message.offset, message.bytes, value);
    } else {
      value = npu_.read(message.offset, message.bytes);
      for (std::uint32_t index = 0; index < message.bytes; ++index) {
        reply.push_back(static_cast<std::uint8_t>(value >> (8 * index)));
      }
    }
    npu_.run_until(npu_.now_ps() + kVfioAccessPs);
    return reply;
  }

  void set_interrupt(const VfioMessage& message, OwnedDescriptor file) {
    using enum VfioMessage::InterruptAction;
    if (message.action == assign || message.action == disable) {
      if (file) {
        prepare_eventfd(file);
      }
      triggers_.at(message.index) = std::move(file);
      is_intx_masked_ &= message.index != kVfioIntx;
    } else if (message.action == mask || message.action == unmask) {
      is_intx_masked_ = message.action == mask;
    } else if (message.action == trigger) {
      signal(message.index);
    }
  }

  void signal(std::uint32_t kind) const {
    const std::uint64_t one = 1;
    std::ignore = write(triggers_.at(kind).number(), &one, sizeof one);
  }

  void deliver_interrupts() {
    if (npu_.take_rising_edge() && npu_.config().msi()) {
      signal(kVfioMsi);
    }
    if (npu_.config().asserts_intx() && triggers_[kVfioIntx] &&
        !std::exchange(is_intx_masked_, true)) {
      signal(kVfioIntx);
    }
  }

  UnixConnection connection_;
  PciNpu& npu_;
  TextSink log_;
  std::array<OwnedDescriptor, kVfioInterruptKinds> triggers_;
  bool is_intx_masked_ = false;
  bool has_agreed_ = false;
  int refusals_ = 0;
};

}  // namespace

std::unique_ptr<GuestTransport> make_vfio_transport(UnixConnection connection, PciNpu& npu,
                                                    TextSink log) {
  return std::make_unique<VfioTransport>(std::move(connection), npu, std::move(log));
}

}  // namespace vnpu::testbench
