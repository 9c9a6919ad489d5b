#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/ir/graph/graph.hpp"

// The tensors and nodes that the user keeps out of --precision.

namespace vnpu::compiler {

struct KeepWide {
  std::vector<std::string> patterns;  // each is NAME[+][=f32|=bf16], and NAME may have wildcards
  bool must_match = true;             // false for one of the several graphs of a model
};

struct WideChoice {
  DataType type = DataType::f32;
  bool spreads = false;   // to all that grows with the result, as far as the next normalisation
  bool operands = false;  // the node was named, and not only its result
};

struct WideChoices {
  std::map<std::string, WideChoice> nodes;    // by ONNX node
  std::map<std::string, WideChoice> sources;  // by input or constant
};

/// What the patterns match among Graph::model_names. Throws InputError for one that must match and
/// does not.
WideChoices find_choices(const KeepWide& keep_wide, const Graph& graph);

/// A pattern that matches `name`, can be printed, and may be given suffixes.
std::string pattern_for(const std::string& name);

/// "--keep-wide a --keep-wide 'b c'", as a shell needs it.
std::string as_arguments(const std::vector<std::string>& patterns);

}  // namespace vnpu::compiler
