#include "testbench/serve/serve.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "sc_main/options.hpp"
#include "sc_main/platform.hpp"
#include "sc_main/session_options.hpp"
#include "sc_main/terminal.hpp"
#include "spec/support/error.hpp"
#include "spec/support/interruption.hpp"
#include "testbench/platform/platform_watch.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kSocketOption{.names = "SOCKET",
                               .value = "PATH",
                               .help = "the Unix socket to make, for QEMU's device",
                               .occurs = Occurs::required};

constexpr Option kTransportOption{
    .names = "--transport",
    .value = "proxy|vfio-user",
    .help = "QEMU 7.2's x-pci-proxy-dev, in lockstep; or vfio-user-pci, from QEMU 10.1",
    .default_value = "proxy",
    .is_choice = true};

constexpr Option kQtestOption{
    .names = "--qtest",
    .value = "PATH",
    .help = "a socket for QEMU's qtest, which the proxy needs for time and interrupts"};

constexpr Option kQmpOption{
    .names = "--qmp",
    .value = "PATH",
    .help = "a socket for QEMU's monitor, so that findings give the guest's pc"};

constexpr Option kSymbolsOption{
    .names = "--symbols",
    .value = "FILE",
    .help = "the guest's functions, as in /proc/kallsyms; the file may be written later"};

testbench::ServeOptions serve_options(const Arguments& arguments,
                                      const testbench::PlatformWatch& watch) {
  using Protocol = testbench::ServeOptions::Protocol;
  testbench::ServeOptions options{.protocol = arguments.value(kTransportOption) == "proxy"
                                                  ? Protocol::proxy
                                                  : Protocol::vfio_user,
                                  .socket = arguments.value(kSocketOption),
                                  .qtest_socket = arguments.value(kQtestOption),
                                  .qmp_socket = arguments.value(kQmpOption),
                                  .symbol_file = arguments.value(kSymbolsOption),
                                  .npu = watch.npu_options()};
  if (options.protocol == Protocol::proxy && options.qtest_socket.empty()) {
    throw InputError("the proxy needs --qtest PATH, for the guest's clock and its interrupts");
  }
  if (options.protocol == Protocol::vfio_user &&
      (arguments.has(kQtestOption) || arguments.has(kQmpOption))) {
    throw InputError(
        "--qtest and --qmp are for the proxy; QEMU answers neither during a vfio-user access");
  }
  if (arguments.has(kSymbolsOption) && options.qmp_socket.empty()) {
    throw InputError("--symbols does nothing without --qmp PATH");
  }
  // A guest may run for as long as its user likes, and its driver has its own timeout.
  if (arguments.has(kTimeoutOption)) {
    options.timeout_s = watch.limits().timeout_s;
  }
  if (arguments.has(kMaxCommandsOption)) {
    options.max_commands = watch.limits().max_commands;
  }
  options.log = [](std::string_view text) { print_lines(stderr, text); };
  options.on_listening = [path = options.socket] {
    print_lines(stderr, fmt::format("vnpu: waiting for QEMU on {}\n", path));
  };
  return options;
}

ExitStatus execute_serve(const Arguments& arguments) {
  testbench::PlatformWatch watch(session_options(arguments));
  testbench::ServeOptions options = serve_options(arguments, watch);
  const OrderlyStop orderly_stop;
  const testbench::PlatformReport report = watch.run(options.socket, [&](const auto& instruments) {
    options.instruments = instruments;
    return testbench::serve(watch.target(), options);
  });
  if (report.end.outcome == testbench::PlatformEnd::Outcome::exited) {
    fmt::print(stderr, "vnpu: QEMU ended after {:.3f} us of the NPU's time\n",
               report.end.simulated_s * 1e6);
  }
  return publish_platform(arguments, report);
}

}  // namespace

Subcommand serve_subcommand() {
  return {"serve", "Be a PCI device of a QEMU in another process, for a Linux driver",
          with_platform_options(
              {kSocketOption, kTransportOption, kQtestOption, kQmpOption, kSymbolsOption}),
          execute_serve};
}

}  // namespace vnpu::cli
