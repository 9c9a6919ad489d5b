#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/onnx/import.hpp"

// Turns a parsed ONNX model, or a cut of it, into the graph IR before any pass.

namespace onnx {
class ModelProto;
}

namespace vnpu::compiler {

/// Fills in `graph`. `constants` count as initialisers. Throws UnsupportedModel, or another
/// InputError, whose message does not name the file.
void translate_model(onnx::ModelProto model, const std::string& path, const ImportOptions& options,
                     const std::vector<Tensor>& constants, Graph& graph);

}  // namespace vnpu::compiler
