#include "testbench/session/run.hpp"

#include <fmt/core.h>

#include <functional>

#include "spec/support/error.hpp"
#include "spec/support/progress.hpp"
#include "testbench/energy/event_meter.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/hazards/hazard_detector.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/gaps.hpp"
#include "testbench/session/instrumentation.hpp"
#include "testbench/session/recording.hpp"
#include "testbench/session/run_limits.hpp"
#include "testbench/session/simulation_options.hpp"
#include "testbench/session/simulation_progress.hpp"
#include "testbench/session/validation.hpp"
#include "testbench/session/value_checks.hpp"
#include "testbench/session/what_if.hpp"

namespace vnpu::testbench {
namespace {

/// With those of the options that need values refused in timing mode.
RunOptions checked_run_options(const SessionOptions& given) {
  RunOptions options = simulation_options(given);
  if ((!observed_tensors(given).empty() || given.check) && options.mode == hw::Mode::timing) {
    throw InputError(fmt::format("{} needs values, and timing mode computes none; use --mode full",
                                 given.check ? "--check" : "--expect or --dump-tensor"));
  }
  if (given.what_if && options.mode == hw::Mode::functional) {
    throw InputError("--what-if needs cycles, and functional mode has none; use --mode timing");
  }
  return options;
}

/// Timing mode uses no values, but a file that does not suit its input is refused all the same.
std::vector<compiler::Bytes> gather_inputs(const InputFiles& files, const Program& program,
                                           Report& report) {
  const Simulation& simulation = *report.simulation;
  std::vector<compiler::Bytes> inputs;
  for (const TensorInfo& input : program.inputs) {
    compiler::Bytes& bytes = inputs.emplace_back();
    const auto given = files.find(input.name);
    if (given != files.end()) {
      const InputFile& file = given->second;
      bytes = input_from_file(file, input);
      if (!file.is_raw && file.tensor.type != input.type) {
        report.notes.push_back(fmt::format("input '{}' was converted from {} to {}", input.name,
                                           name_of(file.tensor.type), name_of(input.type)));
      }
    } else if (simulation.mode != hw::Mode::timing) {
      bytes = random_input(input, simulation.seed);
      report.notes.push_back(fmt::format("input '{}' was not given, so it is random (seed {})",
                                         input.name, simulation.seed));
    }
  }
  return inputs;
}

std::vector<std::string> disturbances_of(const SessionOptions& given) {
  std::vector<std::string> names;
  const auto add_if = [&](bool is_given, const char* name) {
    if (is_given) {
      names.emplace_back(name);
    }
  };
  add_if(given.jitter.has_value(), "--jitter");
  add_if(given.iommu, "--iommu");
  add_if(!given.inject.empty(), "--inject");
  add_if(given.factories != nullptr, "your own modules");
  return names;
}

void simulate(const Workload& workload, FinishedRun& run,
              const std::vector<compiler::Bytes>& inputs, RunOptions options,
              Recording& recording) {
  const Program& program = workload.program;
  const Target& target = workload.target();
  Report& report = run.findings;
  Simulation& simulation = *report.simulation;
  LayerMeter meter(program.notes);
  options.observers.push_back(&meter);
  WorkMeter work_meter(program);
  options.observers.push_back(&work_meter);
  EventMeter event_meter(program.notes, target);
  options.observers.push_back(&event_meter);
  CauseMeter cause_meter(program, target);
  if (simulation.is_timed()) {
    options.observers.push_back(&cause_meter);
  }
  SimulationProgress progress(program, target);
  if (progress_is_shown()) {
    options.observers.push_back(&progress);
  }
  if (auto* recorder = recording.start(target, program.memory.peak_vtcm_bytes)) {
    recorder->watch(program);
    meter.on_charge = std::bind_front(&TimelineRecorder::layer_charged, recorder);
    options.observers.push_back(recorder);
  }
  recording.record([&] { simulation.result = run_program(program, target, inputs, options); });
  simulation.usage = meter.usage();
  simulation.work = work_meter.layers();
  run.events = event_meter.layers();
  run.profiles = cause_meter.layers();
  if (simulation.usage.used_stand_in) {
    report.notes.emplace_back(
        "the program's course depends on data, for which timing mode used 0; full mode may differ");
  }
  if (options.iommu) {
    report.notes.emplace_back("the cycles include the IOMMU's page walks; the estimate does not");
  }
  if (options.jitter_seed) {
    report.notes.emplace_back("the cycles include the delays of --jitter; the estimate does not");
  }
  if (options.factories != nullptr) {
    report.notes.emplace_back("the cycles include your own modules; the estimate does not");
  }
  if (options.side_by_side > 1) {
    report.notes.emplace_back(
        "the cycles include waits for the other jobs' use of DDR; the estimate does not");
  }
  if (!simulation.is_timed()) {
    report.notes.emplace_back("functional mode is loosely timed, so its cycles predict nothing");
  }
}

/// The estimator has no data, so it may fail on a program that has just run.
void try_to_add_estimate(const Workload& workload, Report& report) {
  try {
    add_estimate(workload, report);
    if (is_within_range(report).has_value()) {
      const std::vector<std::string> gaps = find_suspect_gaps(report);
      report.notes.insert(report.notes.end(), gaps.begin(), gaps.end());
    }
  } catch (const InputError& error) {
    report.notes.push_back(fmt::format("there is no estimate: {}", error.what()));
  }
}

void write_output_directory(const Workload& workload, const SessionOptions& given, Report& report) {
  if (report.simulation->mode == hw::Mode::timing) {
    report.notes.emplace_back("timing mode computes no values, so no outputs were written");
    return;
  }
  const std::vector<compiler::Bytes>& outputs = report.simulation->result.outputs;
  write_outputs(*given.output_dir, workload.program.outputs,
                {outputs.begin(), outputs.end() - static_cast<ptrdiff_t>(workload.extra_outputs)});
  dump_tensors(given, workload.program, report);
}

/// What a run has besides its workload. Making one checks the options that it is made from.
struct RunSetting {
  explicit RunSetting(const SessionOptions& given)
      : instrumentation(given, given.check),
        options(checked_run_options(given)),
        seed(seed_of(given)),
        recording(given, options.mode) {}

  Instrumentation instrumentation;
  RunOptions options;
  int64_t seed;
  Recording recording;
};

}  // namespace

SessionOptions with_implied_options(SessionOptions options) {
  if (options.max_loss && !(*options.max_loss >= 0)) {
    throw InputError(fmt::format("--max-loss must not be negative, but is {}", *options.max_loss));
  }
  options.check = options.check || options.max_loss.has_value();
  return options;
}

Workload load_to_run(const std::string& path, const SessionOptions& given) {
  const RunOptions options = RunSetting(given).options;
  return load_workload(
      path, given,
      {.weights = options.mode == hw::Mode::timing ? Weights::may_be_absent : Weights::required,
       .check = [&](const compiler::Graph& graph, const Target& target) {
         refuse_hopeless_run(graph, target, options);
       }});
}

FinishedRun run_workload(const Workload& workload, const SessionOptions& given, InputFiles inputs) {
  RunSetting setting(given);
  const Program& program = workload.program;
  require_known_inputs(inputs, tensor_names(program.inputs));
  inputs.insert(workload.input_files.begin(), workload.input_files.end());

  FinishedRun run;
  Report& report = run.findings;
  if (given.max_loss && !workload.graph) {
    throw InputError(
        fmt::format("--max-loss needs a model to compare with, but '{}' is already compiled",
                    workload.report.path));
  }
  if (given.check && !workload.graph) {
    report.notes.emplace_back(
        "a compiled program has no model to compare with, so --check looked only for hazards");
  }
  Simulation& simulation = report.simulation.emplace(Simulation{
      .mode = setting.options.mode, .seed = setting.seed, .disturbances = disturbances_of(given)});
  const std::vector<compiler::Bytes> values = gather_inputs(inputs, program, report);
  std::optional<OverflowWatcher> overflows;
  std::optional<HazardDetector> detector;
  setting.instrumentation.run(
      [&](const Instrumentation::Instruments& instruments) {
        RunOptions options = setting.options;
        options.instruments = instruments;
        overflows.emplace().follow(program.notes);
        options.observers.push_back(&*overflows);
        if (given.check) {
          options.observers.push_back(&detector.emplace(program));
        }
        simulate(workload, run, values, options, setting.recording);
      },
      &program.notes);

  if (given.check) {
    simulation.hazards = detector->findings();
  }
  check_values(workload, given, values, *overflows, report);
  simulation.expectations = workload.expectations.compare(simulation.result.outputs);
  if (given.what_if) {
    simulation.diagnosis = diagnose(program, workload.target(), run.profiles);
    try_changes(workload, given, *simulation.diagnosis);
  }
  if (given.output_dir) {
    write_output_directory(workload, given, report);
  }
  run.warnings = setting.instrumentation.warnings();
  for (const std::string& warning : simulation.warnings) {
    run.warnings.push_back(fmt::format("warning: {}\n", warning));
    if (given.on_log) {
      given.on_log(run.warnings.back());
    }
  }
  run.timeline = setting.recording.take_timeline();
  return run;
}

Report whole_report(const Workload& workload, const FinishedRun& run) {
  Report report = workload.report;
  report.notes.insert(report.notes.end(), run.findings.notes.begin(), run.findings.notes.end());
  Simulation& simulation = report.simulation.emplace(*run.findings.simulation);
  if (simulation.is_timed()) {
    std::vector<int64_t> cycles;
    for (const LayerUsage& layer : simulation.usage.layers) {
      cycles.push_back(layer.cycles);
    }
    simulation.energy =
        run_energy(run.events, cycles, *report.target, workload.program.fingerprint.cores);
    if (!simulation.diagnosis) {
      simulation.diagnosis = diagnose(workload.program, workload.target(), run.profiles);
    }
  }
  try_to_add_estimate(workload, report);
  return report;
}

}  // namespace vnpu::testbench
