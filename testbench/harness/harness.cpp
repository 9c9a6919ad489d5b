#include "testbench/harness/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "spec/program/program_file.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/interruption.hpp"
#include "spec/support/quantity.hpp"
#include "testbench/harness/driver_session.hpp"
#include "testbench/harness/host_bench.hpp"
#include "testbench/harness/supervisor.hpp"

namespace vnpu::testbench {
namespace {

/// SystemC's time ends after 2^64 ps, which is about 18 times this.
constexpr double kLongestTimeoutSeconds = 1e6;

/// For the runtime's own structures, page tables, and rounding buffers up to pages.
constexpr std::int64_t kHeapReserveBytes = 64 * kMiB;

void check_limits(const RunOptions& options) {
  if (options.max_commands < 1) {
    throw InputError(
        fmt::format("--max-commands is {}; it must be at least 1", options.max_commands));
  }
  const bool timeout_in_range =
      options.timeout_s > 0 && options.timeout_s <= kLongestTimeoutSeconds;
  if (!timeout_in_range) {
    throw InputError(fmt::format("--timeout is {} s; it must be above 0 and at most {} s",
                                 options.timeout_s, kLongestTimeoutSeconds));
  }
}

void check_inputs(const Program& program, std::span<const Bytes> inputs) {
  if (inputs.size() != program.inputs.size()) {
    throw InputError(fmt::format("the program has {} inputs, but {} were given",
                                 program.inputs.size(), inputs.size()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (std::ssize(inputs[i]) != bytes_of(program.inputs[i])) {
      throw InputError(fmt::format("input '{}' needs {} bytes, but {} were given",
                                   program.inputs[i].name, bytes_of(program.inputs[i]),
                                   inputs[i].size()));
    }
  }
}

std::int64_t buffer_bytes(const Program& program) {
  std::int64_t bytes = program.memory.spill_fill_buffer_size;
  for (const auto* tensors : {&program.inputs, &program.outputs}) {
    for (const TensorInfo& tensor : *tensors) {
      bytes = checked_add(bytes, bytes_of(tensor), "the memory for inputs and outputs");
    }
  }
  return bytes;
}

/// Puts the program's file at the start of DDR, as a boot loader would, and the constants after it
/// without a copy. Absent ones keep their room, so that every address is the same in all modes.
DriverSession::Memory load_image(HostBench& bench, const Program& program, const Target& target) {
  const Bytes file = serialise(program, {.constants = false, .notes = false});
  const std::int64_t constants_start = round_up(std::ssize(file), kBufferAlignment);
  const std::int64_t image_bytes = checked_add(constants_start, program.constant_bytes);
  const std::int64_t buffers = buffer_bytes(program);
  if (checked_add(image_bytes, buffers) >= target.ddr.size_bytes) {
    throw InputError(fmt::format(
        "the program needs {} of DDR for its commands and constants and {} for its inputs, outputs "
        "and spills, but target {} has {}. Raise it with --set ddr.size=...",
        format_bytes(image_bytes), format_bytes(buffers), target.name,
        format_bytes(target.ddr.size_bytes)));
  }
  const vnpu_region image = bench.ddr(0, image_bytes);
  std::copy_n(file.data(), file.size(), image.cpu);
  bench.soc().memory.ddr.lend(image.physical + constants_start, program.constants);
  const std::int64_t heap_start = round_up(image_bytes, kBufferAlignment);
  const std::int64_t heap_bytes = std::clamp<std::int64_t>(target.ddr.size_bytes - heap_start, 0,
                                                           (2 * buffers) + kHeapReserveBytes);
  return {.image = image, .heap = bench.ddr(heap_start, heap_bytes)};
}

}  // namespace

RunResult run_program(const Program& program, const Target& target, std::span<const Bytes> inputs,
                      const RunOptions& options) {
  check_limits(options);
  if (options.mode != hw::Mode::timing) {
    check_inputs(program, inputs);
  }
  const auto start = std::chrono::steady_clock::now();
  HostBench bench(
      target,
      {.mode = options.mode, .jitter_seed = options.jitter_seed, .threads = options.threads});
  hw::NpuCore& npu = bench.soc().npu;
  Supervisor supervisor(program, options,
                        {.engines = [&] { return npu.engines(); }, .stop = sc_core::sc_pause});
  npu.add_observer(supervisor);
  for (hw::Observer* observer : options.observers) {
    npu.add_observer(*observer);
  }
  if (options.fault_injector != nullptr) {
    npu.set_fault_injector(*options.fault_injector);
  }
  if (!options.instruments.empty()) {
    bench.attach(options.instruments);
  }

  DriverSession session(program, options, load_image(bench, program, target));
  RunResult result;
  const OrderlyStop orderly_stop;
  try {
    if (bench.run([&](const vnpu_platform& platform) { result = session.run(platform, inputs); })) {
      result.host_seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      return result;
    }
  } catch (const DeviceFailure&) {
    if (!supervisor.diagnosis()) {
      throw;
    }
  }
  if (bench.was_stopped()) {
    throw RunStopped();
  }
  if (!supervisor.diagnosis()) {
    throw InternalError("the simulation ended while the driver was still waiting");
  }
  if (interruption_requested()) {
    throw Interrupted(describe(*supervisor.diagnosis(), program));
  }
  throw DeviceFailure(describe(*supervisor.diagnosis(), program));
}

RunResult run_program(std::span<const std::uint8_t> file, const Target& target,
                      std::span<const Bytes> inputs, const RunOptions& options) {
  return run_program(parse_program(file), target, inputs, options);
}

}  // namespace vnpu::testbench
