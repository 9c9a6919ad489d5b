// The import that the fuzz targets for models share.
#pragma once

#include "compiler/ir/graph/graph.hpp"
#include "regression/fuzz/target.hpp"

namespace vnpu::fuzz {

/// Imports and optimises a model. Throws InputError for one that would be slow.
compiler::Graph import_quickly(Input input);

}  // namespace vnpu::fuzz
