#include "testbench/harness/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <tuple>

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

/// Of the heap's first buffers. Beyond this they may be a cache, of which little is ever written.
constexpr std::int64_t kMostDenseBytes = 32 * kMiB;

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

void check_inputs(const Program& program, const Job& job) {
  const std::span<const Bytes> inputs = job.inputs;
  if (inputs.size() + job.resident_inputs != program.inputs.size()) {
    throw InputError(fmt::format("the program has {} inputs, but {} were given",
                                 program.inputs.size() - job.resident_inputs, inputs.size()));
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

/// Puts the programs' files at the start of DDR, as a boot loader would, each with its constants
/// after it. Absent ones keep their room, so that every address is the same in all modes.
DriverSession load_programs(HostBench& bench, std::span<const Program* const> programs,
                            const Target& target, const RunOptions& options) {
  std::vector<Bytes> files;
  std::vector<std::int64_t> starts{0};
  std::int64_t buffers = 0;
  const auto constants_start = [&](std::size_t index) {
    return round_up(std::ssize(files[index]), kBufferAlignment);
  };
  for (const Program* program : programs) {
    files.push_back(serialise(*program, {.constants = false, .notes = false}));
    const std::int64_t end =
        checked_add(starts.back() + constants_start(files.size() - 1), program->constant_bytes);
    buffers = std::max(buffers, buffer_bytes(*program));
    if (checked_add(end, buffers) >= target.ddr.size_bytes) {
      throw InputError(fmt::format(
          "the program needs {} of DDR for its commands and constants and {} for its "
          "inputs, outputs and spills, but target {} has {}. Raise it with --set ddr.size=...",
          format_bytes(end), format_bytes(buffers), target.name,
          format_bytes(target.ddr.size_bytes)));
    }
    starts.push_back(round_up(end, kBufferAlignment));
  }
  const auto load_image = [&](std::size_t index) {
    const Program& program = *programs[index];
    const vnpu_region image =
        bench.ddr(starts[index], constants_start(index) + program.constant_bytes);
    std::ranges::copy(files[index], image.cpu);
    bench.soc().memory.ddr.lend(image.physical + constants_start(index), program.constants);
    return image;
  };
  const std::int64_t all_buffers = std::max<std::int64_t>(std::ssize(programs), 2) * buffers;
  const vnpu_region heap =
      bench.ddr(starts.back(),
                std::clamp<std::int64_t>(target.ddr.size_bytes - starts.back(), 0,
                                         options.side_by_side * (all_buffers + kHeapReserveBytes)));
  if (options.mode != hw::Mode::timing) {
    std::ignore =
        bench.soc().memory.ddr.bytes_to_fill(heap.physical, std::min(buffers, kMostDenseBytes));
  }
  DriverSession session(*programs[0], options,
                        {.image = load_image(0), .heap = bench.through_cache(heap)});
  for (std::size_t index = 1; index < programs.size(); ++index) {
    session.add_program(*programs[index], load_image(index));
  }
  return session;
}

/// All of them, unless other jobs run beside the first.
int watched_cores(const Program& program, const Target& target, const RunOptions& options) {
  const std::int64_t each = program.fingerprint.cores;
  if (options.side_by_side == 1) {
    return static_cast<int>(target.cores);
  }
  if (options.side_by_side < 1 || options.side_by_side * each > target.cores) {
    throw InputError(fmt::format("{} jobs side by side need {} cores, but target {} has {}",
                                 options.side_by_side, options.side_by_side * each, target.name,
                                 target.cores));
  }
  return static_cast<int>(each);
}

void add_observers(hw::NpuCore& npu, const std::vector<hw::Observer*>& observers, int cores) {
  for (hw::Observer* observer : observers) {
    for (int core = 0; core < cores; ++core) {
      npu.add_observer(*observer, core);
    }
  }
}

/// They watch the NPU for as long as this lives.
class ObserversOfJob {
 public:
  ObserversOfJob(hw::NpuCore& npu, std::vector<hw::Observer*> observers, int cores)
      : npu_(npu), observers_(std::move(observers)) {
    add_observers(npu_, observers_, cores);
  }
  ~ObserversOfJob() {
    std::ranges::for_each(observers_, [&](hw::Observer* each) { npu_.remove_observer(*each); });
  }
  ObserversOfJob(const ObserversOfJob&) = delete;
  ObserversOfJob& operator=(const ObserversOfJob&) = delete;

 private:
  hw::NpuCore& npu_;
  std::vector<hw::Observer*> observers_;
};

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void run_series(std::span<const Program* const> programs, const Target& target,
                const RunOptions& options, const std::function<void(const RunJob&)>& application) {
  check_limits(options);
  const int cores = watched_cores(*programs.front(), target, options);
  HostBench bench(target,
                  {.mode = options.mode,
                   .jitter_seed = options.jitter_seed,
                   .threads = options.threads,
                   .check_protocol = options.check_protocol,
                   .factories = options.factories,
                   .garbage_seed = options.garbage_seed},
                  options.cpu);
  hw::NpuCore& npu = bench.soc().npu;
  add_observers(npu, options.observers, cores);
  if (options.fault_injector != nullptr) {
    npu.set_fault_injector(*options.fault_injector);
  }
  if (!options.instruments.empty()) {
    bench.attach(options.instruments);
  }

  DriverSession session = load_programs(bench, programs, target, options);
  const Program* running = nullptr;
  std::optional<Supervisor> supervisor;
  const RunJob run_job = [&](const Job& job) {
    const auto start = std::chrono::steady_clock::now();
    running = programs[job.program];
    if (options.mode != hw::Mode::timing) {
      check_inputs(*running, job);
    }
    std::vector<hw::Observer*> observers = job.observers;
    observers.push_back(
        &supervisor.emplace(*running, options,
                            Supervisor::Simulation{.engines = [&] { return npu.engines(); },
                                                   .stop = sc_core::sc_pause}));
    const ObserversOfJob watching(npu, std::move(observers), cores);
    RunResult result = session.run(job);
    result.host_seconds = seconds_since(start);
    return result;
  };
  const auto has_diagnosis = [&] { return supervisor && supervisor->diagnosis(); };
  const OrderlyStop orderly_stop;
  try {
    if (bench.run([&](const vnpu_platform& platform) {
          session.start(platform);
          application(run_job);
        })) {
      return;
    }
  } catch (const DeviceFailure&) {
    if (!has_diagnosis()) {
      throw;
    }
  }
  if (bench.was_stopped()) {
    throw RunStopped();
  }
  if (!has_diagnosis()) {
    throw InternalError("the simulation ended while the driver was still waiting");
  }
  if (interruption_requested()) {
    throw Interrupted(describe(*supervisor->diagnosis(), *running));
  }
  throw DeviceFailure(describe(*supervisor->diagnosis(), *running));
}

RunResult run_program(const Program& program, const Target& target, std::span<const Bytes> inputs,
                      const RunOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  RunResult result;
  run_series(std::array{&program}, target, options, [&](const RunJob& run_job) {
    result = run_job(only_job(program, inputs));
    result.host_seconds = seconds_since(start);
  });
  return result;
}

}  // namespace vnpu::testbench
