#include "testbench/session/measure_accuracy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/graph/quantisation.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/session/compiler_options.hpp"
#include "testbench/session/simulation_options.hpp"
#include "testbench/session/workload.hpp"

namespace vnpu::testbench {
namespace {

struct StagedImport {
  compiler::Graph unfused;
  compiler::Graph optimised;
};

StagedImport import_in_stages(const std::string& path, compiler::ImportOptions options) {
  StagedImport result;
  options.after_stage = [&, print = options.after_stage](std::string_view name,
                                                         const compiler::Graph& graph) {
    if (print) {
      print(name, graph);
    }
    if (name == "fold-constants") {
      result.unfused = graph;
    }
  };
  result.optimised = compiler::import_model(path, options);
  return result;
}

std::vector<compiler::Bytes> sample_for(const compiler::Graph& graph, const InputFiles& files,
                                        std::vector<std::string>& notes) {
  std::vector<std::string> names = graph.bound_inputs;
  std::vector<compiler::Bytes> inputs;
  for (const compiler::TensorId id : graph.inputs) {
    const compiler::Tensor& tensor = graph.tensors[id];
    const TensorInfo wanted{.name = tensor.name, .type = tensor.type, .shape = tensor.shape};
    if (const auto given = files.find(names.emplace_back(tensor.name)); given != files.end()) {
      inputs.push_back(input_from_file(given->second, wanted));
    } else {
      inputs.push_back(random_input(wanted, 0));
      notes.push_back(
          fmt::format("input '{}' was not given, so it is random; real data has other "
                      "ranges and other errors",
                      tensor.name));
    }
  }
  require_known_inputs(files, names);
  return inputs;
}

/// Says where names did not match the two models' tensors, and where nothing did.
void note_matching(AccuracyReport& report) {
  constexpr size_t kMostLayersNoted = 3;
  const std::vector<compiler::LayerError>& layers = report.errors.layers;
  if (const auto count = std::ranges::count_if(layers, &compiler::LayerError::is_by_structure)) {
    report.notes.push_back(fmt::format(
        "the results of {} of {} layers have other names in the float model, and were matched by "
        "structure and values",
        count, layers.size()));
  }
  size_t merged = 0;
  for (const compiler::LayerError& layer : layers) {
    if (layer.products.size() > 1 && ++merged <= kMostLayersNoted) {
      report.notes.push_back(fmt::format(
          "cannot tell which of the {} products from '{}' to '{}' has the error listed for '{}': "
          "the results between them match nothing in the float model",
          layer.products.size(), layer.products.front(), layer.products.back(), layer.name));
    }
  }
  if (merged > kMostLayersNoted) {
    report.notes.push_back(
        fmt::format("{} more layers stand for several products", merged - kMostLayersNoted));
  }
}

}  // namespace

AccuracyReport measure_accuracy(const std::string& model, const std::string& float_model,
                                const SessionOptions& given) {
  AccuracyReport report{model, float_model, precision_of(given)};
  const Target target = target_of(given).target;
  const compiler::CompileOptions compiling = compile_options(given);
  RunOptions running = simulation_options(given);
  running.mode = hw::Mode::functional;
  InputFiles files = read_input_files(given);

  compiler::ImportOptions importing = import_options(given);
  importing.inputs = typed_inputs(files);
  importing.on_unused_input = [&](const std::string& name) { files.erase(name); };
  const auto [unfused, optimised] = import_in_stages(report.model, importing);
  importing.precision = compiler::Precision::fp32;
  importing.after_stage = nullptr;
  const compiler::Graph wide = import_in_stages(report.float_model, importing).unfused;

  report.notes = optimised.assumptions;
  if (std::ranges::any_of(wide.nodes, [&](const auto& node) { return is_quantise(wide, node); })) {
    report.notes.push_back(
        fmt::format("'{}' is itself quantised; to see what that costs, name the float model second",
                    report.float_model));
  }
  const std::vector<compiler::Bytes> inputs = sample_for(optimised, files, report.notes);
  report.errors = compiler::measure_errors(
      {optimised, unfused, wide}, inputs, [&](const compiler::Graph& observed) {
        const Program program = compiler::compile(observed, target, compiling);
        return run_program(program, target, inputs, running).outputs;
      });
  note_matching(report);
  report.notes.insert(report.notes.end(), optimised.narrowings.begin(), optimised.narrowings.end());
  return report;
}

}  // namespace vnpu::testbench
