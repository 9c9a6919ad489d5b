#pragma once

#include <vector>

#include "compiler/frontend/onnx/unsupported_model.hpp"

// Inlines a model's local functions.

namespace onnx {
class ModelProto;
}

namespace vnpu::compiler {

/// Replaces every call of a model-local function with its body, in subgraphs too. Inlined nodes and
/// tensors are named "CALL/NAME". Throws InputError for recursion, or if the result has too many
/// nodes. Returns, for each top-level node of the result, the file's own node that it comes from.
std::vector<RefusedNode> inline_functions(onnx::ModelProto& model);

}  // namespace vnpu::compiler
