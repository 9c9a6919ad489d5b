// A platform that is not vnpu's own: two NPUs on its bus and memory, each with a driver on the host
// and the checkers attached. docs/embedding.md walks through it.

#include <fmt/core.h>

#include <array>
#include <memory>

#include "examples/foreign_platform/foreign_bus.hpp"
#include "examples/foreign_platform/my_driver.h"
#include "spec/program/program_file.hpp"
#include "spec/support/files.hpp"
#include "spec/target/loader.hpp"
#include "testbench/checkers/checkers.hpp"
#include "testbench/harness/driver_session.hpp"
#include "testbench/harness/host_cpu.hpp"
#include "testbench/probe/npu_probe.hpp"

namespace foreign {
namespace {

using namespace vnpu;
using namespace vnpu::testbench;

constexpr std::size_t kNpus = 2;
constexpr std::size_t kBytesPerNpu = 64 * kMiB;

/// An NPU with a 64-bit memory port and 32-bit registers, its CPU and its checkers.
struct Tile : sc_core::sc_module {
  sc_core::sc_signal<bool> interrupt{"interrupt"};
  hw::Npu<kBusBits, 32> npu;
  HostCpu cpu;
  Checkers checkers;
  NpuProbe probe;

  Tile(const sc_core::sc_module_name& name, hw::Mode mode, HostCpu::Firmware firmware)
      : sc_module(name),
        npu("npu", load_target(kDefaultTarget), {.mode = mode}),
        cpu("cpu", 0, std::move(firmware)),
        checkers(
            {},
            [this](const Finding& found) { fmt::print("{}: {}", basename(), describe(found)); }),
        probe("probe", npu, checkers.instruments()) {
    npu.interrupt.bind(interrupt);
    cpu.interrupt.bind(interrupt);
    cpu.socket.bind(npu.registers);
    cpu.set_observer(probe);
  }
};

class Platform {
 public:
  using Firmware = std::function<void(std::size_t index, const vnpu_platform&)>;

  Memory memory{"memory", kNpus* kBytesPerNpu};

  /// The first NPU is timed and uses nb_transport; the second is functional and uses DMI.
  explicit Platform(const Firmware& firmware) {
    for (std::size_t index = 0; index < kNpus; ++index) {
      tiles_[index] = std::make_unique<Tile>(fmt::format("npu{}", index).c_str(),
                                             index == 0 ? hw::Mode::full : hw::Mode::functional,
                                             [this, firmware, index](const vnpu_platform& hooks) {
                                               firmware(index, hooks);
                                               if (++finished_ == kNpus) {
                                                 sc_core::sc_pause();
                                               }
                                             });
      tiles_[index]->npu.memory.bind(bus_.masters[index]);
    }
    bus_.memory.bind(memory.socket);
  }

  vnpu_region memory_of(std::size_t index) {
    const std::size_t offset = index * kBytesPerNpu;
    return {&memory.bytes[offset], kMemoryBase + offset, kBytesPerNpu};
  }

  /// Whether all firmware returned. Rethrows what any of it threw.
  bool run() {
    sc_core::sc_start(10, sc_core::SC_SEC);
    bool returned = true;
    for (const auto& tile : tiles_) {
      tile->probe.finish(tile->cpu.has_ended());
      returned = tile->cpu.has_returned() && returned;
    }
    return returned;
  }

  [[nodiscard]] bool has_findings() const { return !tiles_[0]->checkers.findings().empty(); }

 private:
  Bus bus_{"bus", kNpus};
  std::array<std::unique_ptr<Tile>, kNpus> tiles_;
  std::size_t finished_ = 0;
};

/// Each NPU first runs the program while its commands cannot be read, and then again once they can.
int run_model(const std::string& program_path, const std::string& input_path,
              const std::string& output_prefix) {
  const Bytes file = read_file(program_path, kBytesPerNpu / 2);
  const Program program = parse_program(file, program_path);
  const std::array inputs = {read_file(input_path)};
  if (program.inputs.size() != 1 || std::ssize(inputs[0]) != bytes_of(program.inputs[0])) {
    throw InputError("this example takes a program of one input, and exactly that input's bytes");
  }
  const auto commands = std::ranges::search(file, program.commands).begin() - file.begin();

  Platform platform([&](std::size_t index, const vnpu_platform& hooks) {
    const vnpu_region region = platform.memory_of(index);
    std::ranges::copy(file, region.cpu);
    const RunOptions options{.timeout_s = 1};
    const auto attempt = [&] {
      const DriverSession::Memory parts{
          .image = vnpu_subregion(region, 0, file.size()),
          .heap = vnpu_subregion(region, kBytesPerNpu / 2, kBytesPerNpu / 2)};
      return DriverSession(program, options, parts).run(hooks, inputs);
    };

    const std::uint64_t bad_address = region.physical - kMemoryBase + commands;
    platform.memory.bad_addresses.push_back(bad_address);
    try {
      attempt();
    } catch (const DeviceFailure& failure) {
      fmt::print("npu{}: with bad memory, {}\n", index, failure.what());
    }
    std::erase(platform.memory.bad_addresses, bad_address);

    // Once all of the memory is sound it offers DMI.
    hooks.delay_us(hooks.context, 1000);
    const RunResult result = attempt();
    write_file(fmt::format("{}{}.raw", output_prefix, index), result.outputs.at(0));
    fmt::print("npu{}: finished in {} cycles\n", index, result.cycles);
  });
  const bool finished = platform.run();
  fmt::print("memory: {} transactions, {} errors, {} DMI revocations\n",
             platform.memory.transactions, platform.memory.errors, platform.memory.revocations);
  return finished ? 0 : 3;
}

int run_my_driver() {
  Platform platform([&](std::size_t index, const vnpu_platform& hooks) {
    if (index == 0) {
      my_driver_copy(&hooks, platform.memory_of(index));
    }
  });
  platform.run();
  return platform.has_findings() ? 1 : 0;
}

}  // namespace
}  // namespace foreign

int sc_main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    if (arguments.size() == 4 && arguments[0] == "model") {
      return foreign::run_model(arguments[1], arguments[2], arguments[3]);
    }
    if (arguments.size() == 1 && arguments[0] == "my-driver") {
      return foreign::run_my_driver();
    }
    fmt::print(stderr,
               "usage: {0} model PROGRAM.vnpu INPUT.raw OUTPUT_PREFIX\n       {0} my-driver\n",
               "foreign_platform");
  } catch (const vnpu::InputError& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  return 2;
}
