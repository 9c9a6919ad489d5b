#include "testbench/session/value_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/passes/validation/loss_search.hpp"
#include "compiler/passes/validation/pass_check.hpp"
#include "compiler/passes/validation/precision_loss.hpp"
#include "spec/support/error.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/report/check_report.hpp"
#include "testbench/session/compiler_options.hpp"
#include "testbench/session/instrumentation.hpp"
#include "testbench/session/simulation_options.hpp"
#include "testbench/session/validation.hpp"

namespace vnpu::testbench {
namespace {

using Values = std::vector<compiler::Bytes>;

compiler::PassOptions pass_options(const SessionOptions& given) {
  const compiler::ImportOptions importing = import_options(given);
  return {importing.precision, importing.optimisations, importing.keep_wide};
}

/// Returns whether there are any.
bool note_values_not_finite(const Program& program, Report& report, bool has_overflowed) {
  const Values& outputs = report.simulation->result.outputs;
  const size_t earlier_notes = report.notes.size();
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
      report.notes.push_back(fmt::format("{} of the {} values of '{}' are infinite or NaN{}", count,
                                         values.size(), output.name,
                                         has_overflowed ? overflow_advice(program.notes) : ""));
    }
  }
  return report.notes.size() > earlier_notes;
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
    const Program program =
        compiler::compile(compiler::with_every_result(*workload.graph), target, compiling);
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

/// Reads the model as --check would, and does not compile it.
Workload import_again(const Workload& workload, SessionOptions options) {
  options.check = options.roofline = true;
  options.dump_after = {};
  options.dump_tensor = observed_tensors(options);  // which keeps the same outputs
  options.output_dir = "";
  options.expect = {};
  options.atol = options.rtol = std::nullopt;
  return load_workload(workload.report.path, options, {.weights = Weights::required});
}

/// A plain run keeps no graph, so this reads the model again. It gives nothing if that has gone or
/// changed, or if --precision has narrowed nothing.
std::optional<PrecisionReport> judge_plain_run(const Workload& workload,
                                               const SessionOptions& given, const Values& inputs,
                                               const Values& outputs) try {
  const Workload again = import_again(workload, given);
  if (!again.graph || again.graph->model_hash != workload.program.notes.model_hash ||
      !compiler::is_narrowed(*again.imported, *again.graph)) {
    return std::nullopt;
  }
  return judge_precision(*again.imported, given, inputs,
                         compiler::run_reference(*again.imported, inputs), outputs);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

void check_values(const Workload& workload, const SessionOptions& given, const Values& inputs,
                  const OverflowWatcher& watcher, Report& report) {
  Simulation& simulation = *report.simulation;
  simulation.overflows = watcher.overflows();
  const bool has_overflowed = !simulation.overflows.empty();
  const bool is_suspect =
      note_values_not_finite(workload.program, report, has_overflowed) || has_overflowed;
  if (workload.graph) {
    check_model(workload, given, inputs, report);
  } else if (is_suspect && workload.is_from_model && precision_of(given) != "fp32") {
    simulation.precision = judge_plain_run(workload, given, inputs, simulation.result.outputs);
  }
  if (simulation.precision && simulation.precision->cause) {
    simulation.warnings.push_back(describe_loss(*simulation.precision));
  } else if (has_overflowed && !simulation.precision) {
    simulation.warnings.push_back(watcher.warning().value());
  } else if (std::ranges::any_of(simulation.overflows, &LayerOverflow::is_upward)) {
    simulation.warnings.push_back(watcher.cause() +
                                  "; on these inputs, the outputs lose little by that");
  }
}

}  // namespace vnpu::testbench
