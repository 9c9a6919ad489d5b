#include "testbench/session/value_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/passes/range_limits.hpp"
#include "compiler/passes/validation/loss_search.hpp"
#include "compiler/passes/validation/pass_check.hpp"
#include "compiler/passes/validation/precision_loss.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/report/check_report.hpp"
#include "testbench/session/compiler_options.hpp"
#include "testbench/session/instrumentation.hpp"
#include "testbench/session/simulation_options.hpp"

namespace vnpu::testbench {
namespace {

using Values = std::vector<compiler::Bytes>;

compiler::PassOptions pass_options(const SessionOptions& given) {
  const compiler::ImportOptions importing = import_options(given);
  return {importing.precision, importing.optimisations, importing.keep_wide};
}

struct NotFiniteOutput {
  std::string description;
  std::string name;
  bool is_all_nan = false;
};

std::vector<NotFiniteOutput> find_outputs_not_finite(const Program& program,
                                                     const Values& outputs) {
  std::vector<NotFiniteOutput> found;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const TensorInfo& output = program.outputs[index];
    if (!is_float(output.type)) {
      continue;
    }
    std::vector<float> values(outputs[index].size() / size_of(output.type));
    compiler::load_reals(output.type, outputs[index].data(), values);
    const auto count =
        std::ranges::count_if(values, [](float value) { return !std::isfinite(value); });
    if (count > 0) {
      found.push_back({fmt::format("{} of the {} values of '{}' are infinite or NaN", count,
                                   values.size(), output.name),
                       output.name,
                       std::ranges::all_of(values, [](float value) { return std::isnan(value); })});
    }
  }
  return found;
}

/// Runs the model again with every layer's result kept, and reports the first that is wrong.
void trace_mismatch(const Workload& workload, const SessionOptions& given, const Values& inputs,
                    Report& report) {
  const Target& target = workload.target();
  const std::unique_ptr<SeededFaults> faults = quiet_faults(given);
  RunOptions options = simulation_options(given);
  options.instruments.assign(faults ? 1 : 0, faults.get());
  compiler::CompileOptions compiling = compile_options(given);
  compiling.after_stage = nullptr;
  compiling.dump_problem = nullptr;
  try {
    const Program program = compiler::compile(compiler::with_every_result(*workload.graph),
                                              share_of_one_job(target, given), compiling);
    report.simulation->first_difference = compiler::find_first_difference(
        *workload.graph, inputs, run_program(program, target, inputs, options).outputs);
    if (!report.simulation->first_difference) {
      report.notes.emplace_back(
          "every layer is right in a second run that writes each result to DDR, so suspect what "
          "happens between layers: placement, waits, or a fault that did not recur");
    }
  } catch (const std::runtime_error& error) {
    report.notes.push_back(
        fmt::format("the run that looks for the first wrong layer failed: {}", error.what()));
  }
}

/// Measures the loss against `exact`, and finds the cause of a large one.
PrecisionReport judge_precision(const compiler::Graph& imported, const SessionOptions& given,
                                const Values& inputs, const Values& exact, const Values& outputs) {
  const compiler::PassOptions options = pass_options(given);
  PrecisionReport report{.precision = precision_of(given),
                         .outputs = compiler::measure_losses(imported, exact, outputs),
                         .max_loss = given.max_loss};
  compiler::set_limits(imported, options, inputs, exact, report.outputs);
  for (compiler::OutputLoss& output : report.outputs) {
    output.limit = std::min(output.limit, given.max_loss.value_or(output.limit));
  }
  if (report.first_large_loss() != nullptr) {
    report.cause = compiler::find_loss_cause(imported, options, inputs, exact, report.outputs);
  }
  return report;
}

void check_model(const Workload& workload, const SessionOptions& given, const Values& inputs,
                 Report& report) {
  Simulation& simulation = *report.simulation;
  const compiler::Graph& imported = *workload.imported;
  compiler::PassOptions in_f32 = pass_options(given);
  in_f32.stays_f32 = true;
  std::future<compiler::PassCheck> checking =
      std::async(given.threads == 1 ? std::launch::deferred : std::launch::async,
                 [&] { return compiler::check_passes(imported, pass_table(in_f32), inputs); });
  simulation.check = compiler::check_outputs(*workload.graph, inputs, simulation.result.outputs);
  const compiler::PassCheck passes = checking.get();
  simulation.pass_fault = passes.fault;
  if (simulation.outputs_differ()) {
    trace_mismatch(workload, given, inputs, report);
  } else if (!passes.fault && compiler::is_narrowed(imported, *workload.graph)) {
    simulation.precision = judge_precision(imported, given, inputs, passes.imported_outputs,
                                           simulation.result.outputs);
  }
}

/// A plain run keeps no graph, so this reads the model again. It gives nothing if it cannot, or if
/// --precision has narrowed nothing.
std::optional<PrecisionReport> judge_plain_run(const Workload& workload,
                                               const SessionOptions& given, const Values& inputs,
                                               const Values& outputs) {
  const std::optional<Workload> again = import_again(workload, given);
  if (!again || !compiler::is_narrowed(*again->imported, *again->graph)) {
    return std::nullopt;
  }
  return judge_precision(*again->imported, given, inputs,
                         compiler::run_reference(*again->imported, inputs), outputs);
}

/// For a run whose loss has not been measured.
std::optional<std::string> suspicion(const ProgramNotes& notes, const OverflowWatcher& watcher,
                                     const std::vector<NotFiniteOutput>& not_finite) {
  if (!watcher.overflows().empty()) {
    return watcher.warning();
  }
  if (!not_finite.empty() && !notes.narrowings.empty()) {
    return not_finite.front().description +
           "; `vnpu run --check` on the model tells whether --precision is the cause";
  }
  return compiler::range_warning(notes.range_loss);
}

/// The one that says most.
std::optional<std::string> choose_warning(const Simulation& simulation, const ProgramNotes& notes,
                                          const OverflowWatcher& watcher,
                                          const std::vector<NotFiniteOutput>& not_finite) {
  if (!simulation.precision) {
    if (auto warning =
            simulation.check ? watcher.warning() : suspicion(notes, watcher, not_finite)) {
      return warning;
    }
  } else if (simulation.precision->cause) {
    return describe_loss(*simulation.precision);
  } else if (std::ranges::any_of(simulation.overflows, &LayerOverflow::is_upward)) {
    // A model's own 16 bits overflow in the imported graph too, so no loss shows.
    return watcher.cause() +
           (not_finite.empty() ? "; on these inputs, the outputs lose little by that" : "");
  }
  const auto all_nan = std::ranges::find(not_finite, true, &NotFiniteOutput::is_all_nan);
  if (all_nan != not_finite.end() && simulation.check && !simulation.check_failed()) {
    return fmt::format(
        "every value of '{}' is NaN, in the model as imported too, so its check shows nothing; try "
        "other inputs",
        all_nan->name);
  }
  return std::nullopt;
}

}  // namespace

void check_values(const Workload& workload, const SessionOptions& given, const Values& inputs,
                  const OverflowWatcher& watcher, Report& report) {
  Simulation& simulation = *report.simulation;
  if (simulation.mode == hw::Mode::timing) {
    return;
  }
  const ProgramNotes& notes = workload.program.notes;
  const Values& outputs = simulation.result.outputs;
  simulation.overflows = watcher.overflows();
  const std::vector<NotFiniteOutput> not_finite =
      find_outputs_not_finite(workload.program, outputs);
  for (const NotFiniteOutput& output : not_finite) {
    report.notes.push_back(output.description +
                           (simulation.overflows.empty() ? "" : overflow_advice(notes)));
  }
  if (workload.graph) {
    check_model(workload, given, inputs, report);
  } else if (workload.is_from_model && notes.precision != "fp32" &&
             suspicion(notes, watcher, not_finite)) {
    simulation.precision = judge_plain_run(workload, given, inputs, outputs);
  }
  if (const auto warning = choose_warning(simulation, notes, watcher, not_finite)) {
    simulation.warnings.push_back(*warning);
  }
}

}  // namespace vnpu::testbench
