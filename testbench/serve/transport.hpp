// The ways in which a QEMU in another process reaches the NPU.
#pragma once

#include <memory>

#include "testbench/probe/probe.hpp"
#include "testbench/serve/guest_cpu.hpp"
#include "testbench/serve/pci_npu.hpp"
#include "testbench/serve/unix_socket.hpp"

namespace vnpu::testbench {

/// A protocol, and the rule by which the model's time follows the guest's.
class GuestTransport {
 public:
  virtual ~GuestTransport() = default;

  /// Serves one message, or lets some time pass. Call it from an SC_THREAD. False once QEMU has
  /// closed the connection. Throws InputError for what it can neither serve nor refuse.
  virtual bool step() = 0;
};

/// QEMU 7.2's x-pci-proxy-dev, with the clocks in lockstep. QEMU must have connected to `qtest`,
/// and to `monitor` if there is one, before it sends its first message.
std::unique_ptr<GuestTransport> make_proxy_transport(UnixConnection connection, PciNpu& npu,
                                                     const UnixListener& qtest,
                                                     const UnixListener* monitor, GuestCpu& cpu,
                                                     TextSink log);

/// vfio-user, for QEMU 10.1 and later. It cannot see the guest's clock. `log` gets a line for each
/// message that is refused.
std::unique_ptr<GuestTransport> make_vfio_transport(UnixConnection connection, PciNpu& npu,
                                                    TextSink log);

}  // namespace vnpu::testbench
