// The public classes, over the other files of this folder.

#include "testbench/session/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>

#include "compiler/analysis/verifier/verifier.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/files.hpp"
#include "testbench/report/findings_report.hpp"
#include "testbench/report/roofline_report.hpp"
#include "testbench/session/run.hpp"
#include "testbench/session/workload.hpp"
#include "testbench/visual/html_report.hpp"

namespace vnpu {

struct Report::Contents {
  mutable testbench::Report report;
  mutable std::function<testbench::Report()> make_report;  // for a run, until `report` is needed
  mutable std::mutex making;
  std::optional<testbench::Timeline> timeline;
  std::optional<compiler::Findings> findings;  // of `verify`, whose `report` has only the path

  [[nodiscard]] const testbench::Report& made() const {
    if (const std::scoped_lock lock(making); make_report) {
      report = make_report();
      make_report = nullptr;
    }
    return report;
  }
};

std::string Report::text() const {
  const testbench::Report& report = contents_->made();
  const std::optional<compiler::Findings>& findings = contents_->findings;
  return findings ? testbench::to_text(*findings, report.path) : to_text(report);
}

std::string Report::json() const {
  const testbench::Report& report = contents_->made();
  const std::optional<compiler::Findings>& findings = contents_->findings;
  return findings ? testbench::to_json(*findings, report.path) : to_json(report);
}

std::string Report::html() const {
  if (contents_->findings) {
    throw InputError("the report of verify has no page; use its text or its JSON");
  }
  return to_html(contents_->made(), contents_->timeline);
}

struct Session::State {
  SessionOptions options;
  testbench::Workload workload;

  /// The program, for a call that reads its constants.
  [[nodiscard]] const Program& whole_program() const {
    if (options.roofline) {
      throw InputError(fmt::format(
          "'{}' was loaded with the option roofline, for an estimate alone", workload.report.path));
    }
    if (workload.program.lacks_constants() && !workload.report.lacks_constants()) {
      throw InputError(fmt::format("'{}' was loaded without its weights, for an estimate alone",
                                   workload.report.path));
    }
    return workload.program;
  }

  /// Whether the input is compiled in, because it decides a shape or a branch.
  [[nodiscard]] bool holds_value_of(const std::string& name) const {
    return workload.input_files.contains(name) &&
           std::ranges::count(workload.program.inputs, name, &TensorInfo::name) == 0;
  }
};

namespace {

Report report_of(testbench::Report report, std::optional<compiler::Findings> findings = {}) {
  auto contents = std::make_shared<Report::Contents>();
  contents->report = std::move(report);
  contents->findings = std::move(findings);
  return Report(std::move(contents));
}

testbench::Workload load_for(Session::Purpose purpose, const std::string& path,
                             const SessionOptions& options) {
  using testbench::Weights;
  if (purpose == Session::Purpose::run && !options.roofline) {
    return testbench::load_to_run(path, options);
  }
  testbench::Workload workload = testbench::load_workload(
      path, options,
      {.weights = purpose == Session::Purpose::estimate ? Weights::unused : Weights::may_be_absent,
       .must_be_program = purpose == Session::Purpose::verify,
       .keeps_branches = purpose == Session::Purpose::compile});
  if (purpose == Session::Purpose::compile && !workload.is_from_model) {
    throw InputError("'" + path + "' is already compiled; give an ONNX model");
  }
  return workload;
}

}  // namespace

Session::Session(const std::string& path, const SessionOptions& options, Purpose purpose) {
  SessionOptions given = testbench::with_implied_options(options);
  testbench::Workload workload = load_for(purpose, path, given);
  state_ = std::make_shared<const State>(State{std::move(given), std::move(workload)});
}

const std::vector<TensorInfo>& Session::inputs() const { return state_->workload.program.inputs; }

const std::vector<TensorInfo>& Session::outputs() const { return state_->workload.program.outputs; }

Result Session::run(const Tensors& inputs) const {
  const Program& program = state_->whole_program();
  const auto is_compiled_in = [&](const auto& input) {
    return state_->holds_value_of(input.first);
  };
  if (std::ranges::any_of(inputs, is_compiled_in)) {
    SessionOptions options = state_->options;
    Tensors all = inputs;
    all.merge(options.input_values);
    options.input_values = std::move(all);
    return Session(state_->workload.report.path, options).run();
  }
  testbench::FinishedRun finished =
      testbench::run_workload(state_->workload, state_->options, testbench::as_input_files(inputs));
  const testbench::Simulation& simulation = *finished.findings.simulation;
  Tensors outputs;
  for (size_t index = 0; index < simulation.result.outputs.size(); ++index) {
    const TensorInfo& output = program.outputs[index];
    outputs[output.name] = {output.type, output.shape, simulation.result.outputs[index]};
  }
  const auto contents = std::make_shared<Report::Contents>();
  Result result{.outputs = std::move(outputs),
                .cycles = simulation.result.cycles,
                .passed = !simulation.check_failed(),
                .warnings = std::move(finished.warnings),
                .report = Report(contents)};
  contents->timeline = std::move(finished.timeline);
  contents->make_report = [state = state_, run = std::move(finished)] {
    return whole_report(state->workload, run);
  };
  return result;
}

Result Session::estimate() const {
  testbench::Report report = state_->workload.report;
  if (report.is_roofline_only) {
    const int64_t cycles = testbench::layer_by_layer(report);
    return {.cycles = cycles, .report = report_of(std::move(report))};
  }
  add_estimate(state_->workload, report);
  return {.cycles = report.estimate->whole.range.expected_cycles,
          .report = report_of(std::move(report))};
}

Result Session::verify() const {
  const Program& program = state_->whole_program();
  const std::string& path = state_->workload.report.path;
  const Target& target = state_->workload.target();
  std::vector<std::string> warnings;
  if (state_->options.target && !runs_on(program.fingerprint, target)) {
    warnings.push_back(
        fmt::format("'{}' is checked against the hardware that it names, which is not that of {}; "
                    "it will not run there",
                    path, target.name));
  }
  compiler::Findings findings = compiler::verify(program, target);
  return {.passed = findings.clean(),
          .warnings = std::move(warnings),
          .report = report_of({.path = path}, std::move(findings))};
}

Report Session::inspect() const { return report_of(state_->workload.report); }

void Session::save(const std::string& path) const {
  write_file(path, serialise(state_->whole_program()));
}

}  // namespace vnpu
