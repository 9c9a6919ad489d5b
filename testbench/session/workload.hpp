#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/graph/graph.hpp"
#include "testbench/report/report.hpp"
#include "testbench/session/options.hpp"
#include "testbench/session/validation.hpp"
#include "testbench/tensor_io/tensor_files.hpp"

// Loads a program, or compiles a model into one.
namespace vnpu::testbench {

/// The estimate depends on no input, so the first run that needs it makes it for all.
struct SharedEstimate {
  std::mutex mutex;
  std::optional<compiler::Estimate> estimate;
  double seconds = 0;
};

/// What every run and estimate of a session starts from.
struct Workload {
  Program program;
  Report report;  // with the target, and the program without its constants
  bool is_from_model = false;
  std::optional<compiler::Graph> graph;     // of a model, for --check
  std::optional<compiler::Graph> imported;  // the same before the passes
  InputFiles input_files;
  size_t extra_outputs = 0;  // how many of the last outputs are not the model's own
  Expectations expectations;
  double read_s = 0;  // spent on reading the program file and the user's cost tables
  std::unique_ptr<SharedEstimate> shared_estimate = std::make_unique<SharedEstimate>();

  [[nodiscard]] const Target& target() const { return report.target->target; }
};

/// `unused` is as `may_be_absent`, and leaves those of a compiled program in its file.
enum class Weights : uint8_t { required, may_be_absent, unused };

struct Loading {
  Weights weights = Weights::may_be_absent;
  bool must_be_program = false;
  bool keeps_branches = false;  // as in compiler::ImportOptions
  /// Sees a model before it is compiled, and may refuse it.
  std::function<void(const compiler::Graph&, const Target&)> check;
  /// Changes a model before it is compiled.
  std::function<void(compiler::Graph&)> edit;
};

/// The files of --input, and the option input_values.
InputFiles read_input_files(const SessionOptions& given);

InputFiles as_input_files(const Tensors& tensors);

/// Those that state their type and shape, for the importer.
std::map<std::string, compiler::Tensor> typed_inputs(const InputFiles& files);

/// Reads the target, the options' files and the model or program, and compiles a model.
/// With the option `roofline` a model is only outlined, and its program has nothing but notes.
Workload load_workload(const std::string& path, const SessionOptions& given,
                       const Loading& loading = {});

/// Imports the model of `first` as --check would, and does not compile it. Gives nothing if it came
/// from a pipe, or has gone or changed.
std::optional<Workload> import_again(const Workload& first, SessionOptions options);

/// Adds the estimate, and its caveats as notes.
void add_estimate(const Workload& workload, Report& report);

}  // namespace vnpu::testbench
