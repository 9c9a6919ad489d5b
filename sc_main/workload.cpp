#include "sc_main/workload.hpp"

#include <fmt/core.h>

#include <chrono>

#include "compiler/compiler.hpp"
#include "compiler/onnx/import.hpp"
#include "sc_main/options.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::cli {
namespace {

int64_t parse_extent(std::string_view text) {
  const int64_t extent = parse_integer(text);
  if (extent < 1) {
    throw InputError(fmt::format("an extent must be at least 1, not {}", extent));
  }
  return extent;
}

compiler::Shape parse_shape(const std::string& text) {
  compiler::Shape shape;
  for (const std::string& extent :
       split(to_lower(text), text.find(',') == std::string::npos ? 'x' : ',')) {
    shape.push_back(parse_extent(extent));
  }
  return shape;
}

compiler::ImportOptions import_options(const Arguments& arguments,
                                       const testbench::InputFiles& files, Weights weights) {
  using compiler::Precision;
  const std::map<std::string, Precision> precisions = {
      {"fp16", Precision::fp16}, {"bf16", Precision::bf16}, {"fp32", Precision::fp32}};
  compiler::ImportOptions options{.precision = precisions.at(arguments.value(kPrecisionOption)),
                                  .allow_absent_data = weights == Weights::may_be_absent};
  for (const auto& [name, text] : arguments.assignments(kShapeOption)) {
    options.shapes[name] = with_context("--shape " + name, [&] { return parse_shape(text); });
  }
  for (const auto& [name, text] : arguments.assignments(kDimensionOption)) {
    options.dimensions[name] = with_context("--dim " + name, [&] { return parse_extent(text); });
  }
  for (const auto& [name, file] : files) {
    if (!file.is_raw) {
      options.inputs[name] = file.tensor;
    }
  }
  return options;
}

void note_import_choices(const compiler::Graph& graph, std::vector<std::string>& notes) {
  notes.insert(notes.end(), graph.assumptions.begin(), graph.assumptions.end());
  for (const std::string& name : graph.bound_inputs) {
    notes.push_back(
        fmt::format("input '{}' decides a shape, so it is fixed at compile time", name));
  }
  if (!graph.absent_files.empty()) {
    notes.push_back(fmt::format("weights are absent ({}), so the program runs in timing mode only",
                                join(graph.absent_files)));
  }
}

void compile_model(compiler::Bytes model, const Arguments& arguments, Weights weights,
                   Workload& workload) {
  testbench::Report& report = workload.report;
  const auto start = std::chrono::steady_clock::now();
  workload.graph = compiler::import_model(std::move(model), report.path,
                                          import_options(arguments, workload.input_files, weights));
  report.program = compiler::compile(*workload.graph, report.target->target);
  report.program.notes.precision = arguments.value(kPrecisionOption);
  report.compile_s =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  note_import_choices(*workload.graph, report.notes);
}

void refuse_compiler_options(const Arguments& arguments, const std::string& path) {
  for (const Option& option : {kShapeOption, kDimensionOption, kPrecisionOption}) {
    if (arguments.has(option)) {
      throw InputError(fmt::format("'{}' is already compiled; give {} to `vnpu compile` instead",
                                   path, option.names));
    }
  }
}

std::vector<std::string> input_names(const Workload& workload) {
  std::vector<std::string> names;
  if (workload.graph) {
    names = workload.graph->bound_inputs;
  }
  for (const TensorInfo& input : workload.report.program.inputs) {
    names.push_back(input.name);
  }
  return names;
}

}  // namespace

std::vector<Option> workload_options(const std::vector<Option>& others) {
  std::vector<Option> options = {kModelOption, kTargetOption,    kSetOption,      kInputOption,
                                 kShapeOption, kDimensionOption, kPrecisionOption};
  options.insert(options.end(), others.begin(), others.end());
  return options;
}

Workload load_workload(const Arguments& arguments, Weights weights) {
  Workload workload;
  testbench::Report& report = workload.report;
  report.path = arguments.value(kModelOption);
  report.options = arguments.given_options();
  report.target = resolve_target(arguments.value(kTargetOption), arguments.values(kSetOption));
  for (const auto& [name, path] : arguments.assignments(kInputOption)) {
    workload.input_files[name] = testbench::read_input_file(path);
  }
  compiler::Bytes file = read_file(report.path);
  if (looks_like_program(file) || to_lower(report.path).ends_with(".vnpu")) {
    report.program = parse_program(file, report.path);
    refuse_compiler_options(arguments, report.path);
  } else {
    compile_model(std::move(file), arguments, weights, workload);
  }
  testbench::require_known_inputs(workload.input_files, input_names(workload));
  return workload;
}

void add_estimate(testbench::Report& report) {
  report.estimate = compiler::estimate(report.program, report.target->target);
  const std::vector<std::string>& caveats = report.estimate->caveats;
  report.notes.insert(report.notes.end(), caveats.begin(), caveats.end());
}

}  // namespace vnpu::cli
