#include <fmt/core.h>

#include "compiler/analysis/reference/work.hpp"
#include "compiler/frontend/onnx/attribute_rules.hpp"
#include "compiler/frontend/onnx/import.hpp"
#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/passes/passes.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::compiler {

std::string operator_documentation() {
  std::string text = fmt::format(
      R"(# ONNX operators

<!-- Generated from compiler/frontend/onnx. To update: VNPU_UPDATE_DOCS=1 build/release/tests/onnx_test -->

vnpu supports these operators, in opsets {} to {}. A model with any other operator is refused, with
a list of the unsupported nodes. [Importing](importing.md) says how the compiler represents them.

An input that "decides a shape" must be known at compile time: it must follow from constants,
from shapes, or from values given with `--input`. A *tap* is one position of a kernel's window.

| operator | constraints |
| --- | --- |
)",
      kOldestOpset, kNewestOpset);
  for (const auto& [name, definition] : onnx_operators()) {
    text += fmt::format("| {} | {} |\n", name, definition.constraint);
  }
  text += attribute_documentation();
  text += "\n## Limits\n\n| quantity | maximum |\n| --- | --- |\n";
  for (const auto& [what, limit] : {
           std::pair{"bytes in the model file, excluding external data", kModelByteLimit},
           {"nodes, with functions inlined", kNodeLimit},
           {"nesting depth of functions and subgraphs", kNestingLimit},
           {"nodes that unrolling repeats, in all loops together", kUnrollingLimit},
           {"tensors in all sequences together", kSequenceLimit},
           {"axes of a tensor", kRankLimit},
           {"the extent of an axis", kExtentLimit},
           {"elements of a tensor", kElementLimit},
           {"output channels or columns of a product", kColumnLimit},
           {"a window's size, stride, dilation or padding", kWindowLimit},
           {"elements of a tensor that decides a shape", kShapeValueLimit},
           {"bytes of all the values that decide shapes and branches", kShapeValueByteLimit},
           {"bytes by which a folded constant may exceed its inputs", kFoldingGrowthLimit},
           {"steps, such as multiply-adds, to fold one constant", kFoldingStepLimit},
       }) {
    text += fmt::format("| {} | {} |\n", what, format_count(limit));
  }
  return text;
}

}  // namespace vnpu::compiler
