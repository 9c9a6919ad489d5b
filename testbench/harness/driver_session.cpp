#include "testbench/harness/driver_session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "spec/program/verdict.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::testbench {
namespace {

std::string feature_phrase(int feature, std::uint64_t value) {
  const auto number = static_cast<std::int64_t>(value);
  switch (feature) {
    case VNPU_FEATURE_COMMAND_SET:
      return fmt::format("command set version {}", number);
    case VNPU_FEATURE_VTCM_BYTES:
      return format_bytes_exactly(number) + " of usable VTCM (vtcm.usable)";
    case VNPU_FEATURE_VECTOR_UNITS:
      return fmt::format("{} vector units (vector.units)", number);
    case VNPU_FEATURE_DMA_CHANNELS:
      return fmt::format("{} DMA channels (dma.channels)", number);
    case VNPU_FEATURE_CORES:
      return fmt::format("{} cores (cores)", number);
    case VNPU_FEATURE_SPARSITY:
      return fmt::format("matrix.sparsity = {}", number);
    default:
      return fmt::format("{} accumulators (matrix.accumulators)", number);
  }
}

std::string other_hardware(const vnpu_model& model, const vnpu_device& device,
                           const std::string& compiled_for) {
  std::string text = "the driver refused the program, which was compiled for other hardware";
  text += compiled_for.empty() ? ":" : " (" + compiled_for + "):";
  for (int feature = 0; feature < VNPU_FEATURE_COUNT; ++feature) {
    if ((model.mismatches >> feature & 1U) == 0) {
      continue;
    }
    if (feature == VNPU_FEATURE_COMMAND_SET) {
      text += fmt::format("\n  it needs {}, but the device has versions {} to {}",
                          feature_phrase(feature, model.header.fingerprint[feature]),
                          device.features[feature], device.newest_command_set);
    } else {
      text += fmt::format("\n  it was compiled for exactly {}, but the device has {}",
                          feature_phrase(feature, model.header.fingerprint[feature]),
                          feature == VNPU_FEATURE_VTCM_BYTES
                              ? format_bytes_exactly(device.features[feature])
                              : std::to_string(device.features[feature]));
    }
  }
  return text +
         "\nCompile it again for this target, or pass the --target and --set it was made for";
}

void add_engines(const vnpu_device& device, int core, std::int64_t uncounted_cycles,
                 std::vector<EngineCounters>& engines) {
  const auto add_units = [&](Engine kind, std::uint32_t units) {
    for (int unit = 0; unit < static_cast<int>(units); ++unit) {
      EngineCounters& engine = engines.emplace_back(EngineCounters{.queue = {kind, unit, core}});
      for (int activity = 0; activity < kActivityCount; ++activity) {
        engine.cycles[activity] = static_cast<std::int64_t>(
            vnpu_activity_cycles(&device, engine.queue.index(), activity));
      }
      engine.cycles[static_cast<int>(Activity::idle)] += uncounted_cycles;
    }
  };
  add_units(Engine::sequencer, 1);
  add_units(Engine::matrix, 1);
  add_units(Engine::vector, device.features[VNPU_FEATURE_VECTOR_UNITS]);
  add_units(Engine::dma, device.features[VNPU_FEATURE_DMA_CHANNELS]);
}

}  // namespace

DriverSession::DriverSession(const Program& program, const RunOptions& options, Memory memory)
    : options_(options), heap_(memory.heap) {
  add_program(program, memory.image);
}

RunResult DriverSession::run(const vnpu_platform& platform, std::span<const Bytes> inputs) {
  start(platform);
  return run(only_job(programs_[0].program, inputs));
}

void DriverSession::add_program(const Program& program, vnpu_region image) {
  programs_.push_back({program, image});
}

// Jobs side by side share the programs' images, and each has an equal part of the heap. The last
// also takes the cores that are left over, so that their watchdogs are stopped.
void DriverSession::start(const vnpu_platform& platform) {
  const auto jobs = static_cast<std::uint32_t>(options_.side_by_side);
  const auto cores = static_cast<std::uint32_t>(programs_.front().program.fingerprint.cores);
  if (jobs > 1) {
    heap_.bytes = heap_.bytes / jobs / VNPU_PAGE_BYTES * VNPU_PAGE_BYTES;
  }
  start_on_cores(platform, 0, jobs > 1 ? cores : 0);
  for (std::uint32_t job = 1; job < jobs; ++job) {
    vnpu_region heap = heap_;
    heap.cpu += job * heap.bytes;
    heap.physical += job * heap.bytes;
    DriverSession& neighbour = *neighbours_.emplace_back(std::make_unique<DriverSession>(
        programs_.front().program, options_, Memory{programs_.front().image, heap}));
    for (std::size_t index = 1; index < programs_.size(); ++index) {
      neighbour.add_program(programs_[index].program, programs_[index].image);
    }
    neighbour.start_on_cores(platform, job * cores, job + 1 < jobs ? cores : 0);
  }
}

void DriverSession::start_on_cores(const vnpu_platform& platform, std::uint32_t first,
                                   std::uint32_t count) {
  const vnpu_runtime_config config{.memory = heap_, .first_core = first, .core_count = count};
  require(vnpu_runtime_start(&runtime_, &platform, &config), "starting the runtime");
  require(vnpu_space_open(&space_, &runtime_.heap, options_.iommu ? VNPU_ISOLATED : VNPU_PHYSICAL),
          "opening an address space");
  for (Loaded& loaded : programs_) {
    load(loaded);
    bind(loaded);
  }
}

RunResult DriverSession::run(const Job& job) {
  submit(job);
  std::vector runtimes{&runtime_};
  for (const auto& neighbour : neighbours_) {
    neighbour->submit(job);
    runtimes.push_back(&neighbour->runtime_);
  }
  const auto wait_for = [&](const vnpu_request& request) {
    while (request.status == VNPU_PENDING) {
      vnpu_runtimes_sleep(runtimes.data(), runtimes.size(),
                          std::numeric_limits<std::uint64_t>::max());
    }
    require(request.status, "running the job");
  };
  wait_for(request_);
  for (const auto& neighbour : neighbours_) {
    wait_for(neighbour->request_);
  }
  RunResult result = collect(job);
  for (const auto& neighbour : neighbours_) {
    result.neighbours.push_back(neighbour->collect(job));
  }
  return result;
}

void DriverSession::submit(const Job& job) {
  Loaded& loaded = programs_.at(job.program);
  const std::size_t written = loaded.program.inputs.size() - job.resident_inputs;
  for (std::size_t i = 0; i < written && options_.mode != hw::Mode::timing; ++i) {
    require(vnpu_buffer_write(loaded.bindings[i], 0, job.inputs[i].data(), job.inputs[i].size()),
            "writing an input");
  }
  request_ = {.model = &loaded.model,
              .tensors = loaded.bindings.data(),
              .timeout_us = static_cast<std::uint64_t>(std::ceil(options_.timeout_s * 1e6)),
              .length = static_cast<std::uint32_t>(job.length)};
  require(vnpu_submit(&runtime_, &request_), "submitting the job");
}

RunResult DriverSession::collect(const Job& job) {
  const Loaded& loaded = programs_.at(job.program);
  return {
      .outputs = job.reads_outputs ? read_outputs(loaded, job.reads_cache) : std::vector<Bytes>(),
      .cycles = static_cast<std::int64_t>(request_.cycles),
      .counters = read_counters(loaded.program.fingerprint.cores)};
}

void DriverSession::load(Loaded& loaded) {
  const Program& program = loaded.program;
  const bool needs_more = program.lacks_constants() && options_.mode != hw::Mode::timing;
  const std::uint32_t flags = needs_more ? 0 : VNPU_LOAD_SEPARATE_CONSTANTS;
  const vnpu_status status = vnpu_model_load(&loaded.model, &space_, loaded.image, flags);
  if (status == VNPU_BAD_PROGRAM) {
    throw InputError(explain(loaded.model.verdict, "the program"));
  }
  if (status == VNPU_OTHER_HARDWARE) {
    throw InputError(other_hardware(loaded.model, runtime_.device, program.notes.target_name));
  }
  if (status == VNPU_NO_CONSTANTS) {
    throw InputError(fmt::format(
        "the driver refused the program: its {} of constants are absent, so it can give no values. "
        "Run it with --mode timing, or compile the model with its weight file beside it",
        format_bytes(program.constant_bytes)));
  }
  require(status, "loading the program");
}

vnpu_buffer* DriverSession::shared_buffer(const Loaded& loaded, std::size_t index) const {
  const Program& program = loaded.program;
  const auto from_end = static_cast<std::int64_t>(loaded.tensors.size() - index);
  for (auto earlier = programs_.begin(); &*earlier != &loaded; ++earlier) {
    const std::vector<TensorInfo>& outputs = earlier->program.outputs;
    if (index < program.inputs.size()) {
      if (const auto same = std::ranges::find(outputs, program.inputs[index]);
          same != outputs.end()) {
        return earlier->bindings.end()[same - outputs.end()];
      }
    } else if (from_end <= std::min(program.cache.tensors, earlier->program.cache.tensors)) {
      return earlier->bindings.end()[-from_end];
    }
  }
  return nullptr;
}

void DriverSession::bind(Loaded& loaded) {
  const Program& program = loaded.program;
  loaded.tensors.resize(program.inputs.size() + program.outputs.size());
  for (std::uint32_t i = 0; i < loaded.tensors.size(); ++i) {
    vnpu_buffer* buffer = shared_buffer(loaded, i);
    if (buffer == nullptr) {
      buffer = &loaded.tensors[i];
      require(
          vnpu_buffer_allocate(buffer, &space_, vnpu_model_tensor_bytes(&loaded.model, i),
                               VNPU_PAGE_READ | (i < program.inputs.size() ? 0 : VNPU_PAGE_WRITE)),
          "allocating the inputs and outputs");
    }
    loaded.bindings.push_back(buffer);
  }
}

std::vector<Bytes> DriverSession::read_outputs(const Loaded& loaded, bool with_cache) const {
  std::vector<Bytes> outputs;
  if (options_.mode != hw::Mode::timing) {
    const Program& program = loaded.program;
    const std::size_t count = program.outputs.size() - (with_cache ? 0 : program.cache.tensors);
    for (const vnpu_buffer* tensor :
         std::span(loaded.bindings).subspan(program.inputs.size(), count)) {
      Bytes& output = outputs.emplace_back(tensor->bytes);
      require(vnpu_buffer_read(tensor, 0, output.data(), output.size()), "reading an output");
    }
  }
  return outputs;
}

Counters DriverSession::read_counters(std::int64_t cores) const {
  Counters counters;
  std::int64_t job_cycles = 0;
  for (int core = 0; core < cores; ++core) {
    const vnpu_device device = vnpu_cores_of(&runtime_.device, core, 1);
    const vnpu_counters taken = vnpu_take_counters(&device);
    const auto number = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
    const CoreCounters& own = counters.cores.emplace_back(
        CoreCounters{number(taken.commands), number(taken.read_bytes), number(taken.write_bytes),
                     number(taken.sent_bytes), number(taken.received_bytes)});
    counters.commands += own.commands;
    counters.read_bytes += own.read_bytes;
    counters.write_bytes += own.write_bytes;
    // The later cores join a job, and begin to count, once the first has read its entry.
    job_cycles = std::max(job_cycles, number(taken.cycles));
    add_engines(device, core, job_cycles - number(taken.cycles), counters.engines);
  }
  return counters;
}

void DriverSession::require(vnpu_status status, const char* step) const {
  if (status == VNPU_OK) {
    return;
  }
  const std::string text = fmt::format("{} failed: {}", step, vnpu_status_text(status));
  if (status == VNPU_NO_MEMORY) {
    throw InputError(fmt::format("{}, of which the program file leaves {}. Raise ddr.size", text,
                                 format_bytes(static_cast<std::int64_t>(heap_.bytes))));
  }
  if (status == VNPU_BAD_ARGUMENT || status == VNPU_BUSY) {
    throw InternalError(text);
  }
  throw DeviceFailure(text);
}

}  // namespace vnpu::testbench
