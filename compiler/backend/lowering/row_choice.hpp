// Operands that the sequencer picks from a table at run time; see RowChoice.
#pragma once

#include <vector>

#include "compiler/backend/lowering/view.hpp"
#include "compiler/ir/graph/graph.hpp"

namespace vnpu::compiler {

struct ChosenRows {
  View indices;
  std::int64_t rows = 1;
  std::int64_t stride_bytes = 0;

  /// For a kernel that reads the indices through `access`, as its input `number`.
  [[nodiscard]] RowChoice through(const Access& access, int number) const {
    return {number, static_cast<int>(access.dimensions.size()), rows, stride_bytes};
  }
};

/// Makes `table` a view of what the indices pick from its axis `axis`, every row standing for row
/// 0. The indices' first axis is the table's `first_axis`.
ChosenRows choose_rows(View& table, int axis, const View& indices, int first_axis = 0);

/// By tensor: the Gather that gives it, if that picks whole matrices from a constant and they serve
/// only as the weights of products. Those fetch them, so the Gather itself does nothing.
std::vector<const Node*> weight_choosers(const Graph& graph);

}  // namespace vnpu::compiler
