#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/onnx/unsupported_model.hpp"
#include "compiler/ir/graph/graph.hpp"
#include "compiler/passes/keep_wide.hpp"

// The importer's entry points: from an ONNX model to an optimised graph.

namespace vnpu::compiler {

struct ImportOptions {
  Precision precision = Precision::fp16;
  Optimisations optimisations;
  KeepWide keep_wide;
  std::map<std::string, Shape> shapes;             // by input name
  std::map<std::string, std::int64_t> dimensions;  // by symbol
  /// The input values that the user gave, by name; unknown names are ignored. Their shapes fix any
  /// symbolic dimensions that are still open. An input whose values determine a shape is compiled
  /// in; see Graph::bound_inputs.
  std::map<std::string, Tensor> inputs;
  /// For a program that will be given its inputs anew. One that decides an If is then compiled in
  /// only if the If cannot run both branches.
  bool keeps_branches = false;
  /// Whether a missing file of external data, or an initialiser with a shape but no data, gives
  /// absent constants rather than an error.
  bool allow_absent_data = false;
  /// The tensors that become inputs, and those that replace the outputs.
  ModelCut cut;
  /// Called for each of the model's inputs that the cut does not need, and so leaves out.
  std::function<void(const std::string& name)> on_unused_input;
  /// ONNX tensors to append to the outputs, unless they are outputs already.
  std::vector<std::string> extra_outputs;
  /// Called for each tensor that is appended.
  std::function<void(const std::string& name)> on_extra_output;
  /// Called with "import", then after each of pass_names().
  std::function<void(std::string_view stage, const Graph&)> after_stage;
};

/// Throws InputError for a file that is too large to be a model, and names its format if it can.
Bytes read_model_file(const std::string& path);

/// Reads, validates and optimises a model. Throws InputError for one that is invalid or
/// unsupported: an UnsupportedModel if nodes are at fault.
Graph import_model(const std::string& path, const ImportOptions& options = {});

/// The same for a model in memory. External data is looked for beside `path`.
Graph import_model(Bytes model, const std::string& path, const ImportOptions& options);

/// Decodes the contents of a .pb file that holds one ONNX tensor; `path` is for messages.
Tensor parse_onnx_tensor(std::span<const std::uint8_t> bytes, const std::string& path);

/// The text of docs/reference/operators.md.
std::string operator_documentation();

}  // namespace vnpu::compiler
