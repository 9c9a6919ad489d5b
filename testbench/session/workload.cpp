#include "testbench/session/workload.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "compiler/frontend/onnx/import.hpp"
#include "compiler/notes.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/mapped_file.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/text.hpp"
#include "testbench/session/compiler_options.hpp"
#include "testbench/session/option_table.hpp"
#include "testbench/session/option_values.hpp"
#include "testbench/session/simulation_options.hpp"

namespace vnpu::testbench {
namespace {

void note_import_choices(const compiler::Graph& graph, std::vector<std::string>& notes) {
  notes.insert(notes.end(), graph.assumptions.begin(), graph.assumptions.end());
  for (const std::string& name : graph.bound_inputs) {
    notes.push_back(fmt::format(
        "input '{}' decides a shape or a branch, so it is fixed at compile time", name));
  }
  if (!graph.absent_files.empty()) {
    notes.push_back(fmt::format("weights are absent ({}), so the program runs in timing mode only",
                                join(graph.absent_files)));
  }
}

/// The graph is shown with its nodes numbered, but the passes take those of one name for one
/// operator.
void keep_imported_graph(compiler::ImportOptions& importing, Workload& workload) {
  importing.after_stage = [&workload, show = importing.after_stage](std::string_view stage,
                                                                    const compiler::Graph& graph) {
    show(stage, graph);
    if (stage == "import") {
      for (compiler::Node& node : workload.imported.emplace(graph).nodes) {
        node.name = node.onnx_nodes.empty() ? node.name : node.onnx_nodes.back();
      }
    }
  };
}

void compile_model(compiler::Bytes model, const SessionOptions& given, const Loading& loading,
                   Workload& workload) {
  Report& report = workload.report;
  const compiler::CompileOptions compiling = compile_options(given);
  compiler::ImportOptions importing = import_options(given);
  importing.extra_outputs = observed_tensors(given);
  importing.on_extra_output = [&](const std::string& name) {
    ++workload.extra_outputs;
    report.notes.push_back(
        fmt::format("'{}' was made an output, which changes fusion and cycles", name));
  };
  importing.on_unused_input = [&](const std::string& name) {
    if (workload.input_files.erase(name) > 0) {
      report.notes.push_back(fmt::format("the cut does not need input '{}'", name));
    }
  };
  importing.allow_absent_data = loading.weights != Weights::required;
  importing.inputs = typed_inputs(workload.input_files);
  importing.keeps_branches = loading.keeps_branches;
  if (given.check) {
    keep_imported_graph(importing, workload);
  }
  const Progress progress("compiling");
  workload.graph = compiler::import_model(std::move(model), report.path, importing);
  if (loading.edit) {
    loading.edit(*workload.graph);
  }
  if (loading.check) {
    loading.check(*workload.graph, workload.target());
  }
  const Target share = share_of_one_job(workload.target(), given);
  workload.program = given.roofline ? Program{.fingerprint = fingerprint_of(share),
                                              .notes = compiler::outline(*workload.graph, share)}
                                    : compiler::compile(*workload.graph, share, compiling);
  workload.program.notes.precision = precision_of(given);
  workload.is_from_model = true;
  report.compile_s = progress.elapsed_s();
  note_import_choices(*workload.graph, report.notes);
}

/// Reads the program that the file holds. If that is a model instead, returns its bytes.
std::optional<compiler::Bytes> read_unless_model(const SessionOptions& given,
                                                 const Loading& loading, Workload& workload) {
  const std::string& path = workload.report.path;
  if (given.contents) {
    if (!loading.must_be_program && !looks_like_program(*given.contents)) {
      return *given.contents;
    }
    workload.program = parse_program(*given.contents, path);
  } else if (loading.must_be_program) {
    workload.program = parse_program(read_file(path), path);
  } else if (!to_lower(path).ends_with(".vnpu")) {
    compiler::Bytes file = compiler::read_model_file(path);
    if (!looks_like_program(file)) {
      return file;
    }
    workload.program = parse_program(file, path);
  } else if (loading.weights == Weights::unused) {
    workload.program =
        parse_program_outline(MappedFile(path).bytes(), path, workload.report.omits_constants);
  } else {
    workload.program = parse_program(MappedFile(path).bytes(), path);
  }
  return std::nullopt;
}

/// Every run copies the report, so the constants stay out of it.
void put_program_in_report(Workload& workload) {
  compiler::Bytes constants = std::exchange(workload.program.constants, {});
  workload.report.program = workload.program;
  workload.report.omits_constants |= !constants.empty();
  workload.program.constants = std::move(constants);
}

std::vector<std::string> input_names(const Workload& workload) {
  if (!workload.graph) {
    return tensor_names(workload.program.inputs);
  }
  std::vector<std::string> names = workload.graph->bound_inputs;
  for (const compiler::TensorId id : workload.graph->inputs) {
    names.push_back(workload.graph->tensors[id].name);
  }
  return names;
}

}  // namespace

InputFiles read_input_files(const SessionOptions& given) {
  InputFiles files;
  for (const std::string& text : given.input) {
    InputFiles more;
    if (to_lower(text).ends_with(".npz") && (file_exists(text) || text.find('=') == text.npos)) {
      more = read_input_archive(text);
    } else {
      const auto [name, path] = split_assignment("--input", "NAME=FILE", text);
      more[name] = read_input_file(path, name);
    }
    files.merge(more);
    if (!more.empty()) {
      throw InputError(fmt::format("--input names '{}' twice", more.begin()->first));
    }
  }
  InputFiles all = as_input_files(given.input_values);
  all.merge(files);
  return all;
}

InputFiles as_input_files(const Tensors& tensors) {
  InputFiles files;
  for (const auto& [name, tensor] : tensors) {
    files[name] = input_from_memory({name, tensor.type, tensor.shape}, tensor.bytes);
  }
  return files;
}

std::map<std::string, compiler::Tensor> typed_inputs(const InputFiles& files) {
  std::map<std::string, compiler::Tensor> tensors;
  for (const auto& [name, file] : files) {
    if (!file.is_raw) {
      tensors[name] = file.tensor;
    }
  }
  return tensors;
}

Workload load_workload(const std::string& path, const SessionOptions& given,
                       const Loading& loading) {
  Workload workload;
  Report& report = workload.report;
  report.path = path;
  report.is_roofline_only = given.roofline;
  report.options = reported_options(given);
  report.target = target_of(given);
  workload.input_files = read_input_files(given);
  std::optional<compiler::Bytes> model;
  {
    const Progress progress("reading");
    if (const std::optional<std::string>& tables = given.cost_tables) {
      report.cost_tables = compiler::parse_cost_tables(read_text_file(*tables, kMiB), *tables);
    }
    workload.read_s = progress.elapsed_s();
    model = read_unless_model(given, loading, workload);
    workload.read_s = model ? workload.read_s : progress.elapsed_s();
  }
  if (model) {
    compile_model(std::move(*model), given, loading, workload);
  } else if (const std::string option = given_compiler_option(given); !option.empty()) {
    throw InputError(
        fmt::format("'{}' is already compiled; give {} to `vnpu compile` instead", path, option));
  }
  require_known_inputs(workload.input_files, input_names(workload));
  workload.expectations = Expectations(given, workload.program);
  if (!given.check) {
    workload.graph.reset();  // its weights are no longer needed
  }
  put_program_in_report(workload);
  return workload;
}

std::optional<Workload> import_again(const Workload& first, SessionOptions options) try {
  const std::string& path = first.report.path;
  if (std::error_code error; !options.contents && !std::filesystem::is_regular_file(path, error)) {
    return std::nullopt;
  }
  options.check = options.roofline = true;
  options.dump_after = {};
  Workload again;
  again.report.path = path;
  again.report.target = first.report.target;
  again.input_files = first.input_files;
  compile_model(options.contents ? *options.contents : compiler::read_model_file(path), options,
                {.weights = Weights::required}, again);
  if (again.graph->model_hash != first.program.notes.model_hash) {
    return std::nullopt;
  }
  return again;
} catch (const InputError&) {
  return std::nullopt;
}

void add_estimate(const Workload& workload, Report& report) {
  SharedEstimate& shared = *workload.shared_estimate;
  const std::scoped_lock lock(shared.mutex);
  if (!shared.estimate) {
    const Progress progress("estimating");
    const Target& target = workload.target();
    const std::optional<compiler::CostTables>& tables = workload.report.cost_tables;
    shared.estimate = compiler::estimate(
        workload.program, target,
        tables ? compiler::Corrections(target, *tables) : compiler::Corrections(target));
    shared.seconds = workload.read_s + progress.elapsed_s();
  }
  report.estimate = shared.estimate;
  report.estimate_s = shared.seconds;
  const std::vector<std::string>& caveats = report.estimate->caveats;
  report.notes.insert(report.notes.end(), caveats.begin(), caveats.end());
}

}  // namespace vnpu::testbench
