// Presents the NPU as a PCI device to a QEMU in another process. docs/guides/linux.md describes it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hw_models/npu/options.hpp"
#include "spec/target/target.hpp"
#include "testbench/platform/platform_report.hpp"
#include "testbench/probe/probe.hpp"

namespace vnpu::testbench {

struct ServeOptions {
  enum class Protocol : std::uint8_t { proxy, vfio_user };

  Protocol protocol = Protocol::proxy;
  std::string socket;
  // The proxy's alone. It needs the first; the others name the place of a finding.
  std::string qtest_socket;
  std::string qmp_socket;
  std::string symbol_file;

  hw::NpuOptions npu;
  std::optional<double> timeout_s;  // of simulated time, from the first access
  std::optional<std::int64_t> max_commands;
  std::vector<Instrument*> instruments;
  std::function<void()> on_listening;
  TextSink log;
};

/// Serves one QEMU, until it closes the connection. Throws InputError if it breaks the protocol.
PlatformEnd serve(const Target& target, const ServeOptions& options);

}  // namespace vnpu::testbench
