#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/graph/graph.hpp"
#include "compiler/passes/keep_wide.hpp"
#include "spec/support/arithmetic.hpp"

// The graph passes. No pass lets the value of an external constant affect the graph's structure. A
// model therefore takes the same cycles with and without its weight file, unless its weights are
// sparse.

namespace vnpu::compiler {

/// How much larger than its inputs a folded constant may be.
inline constexpr std::int64_t kFoldingGrowthLimit = 512 * kMiB;

/// Evaluates nodes whose inputs are all constant.
void fold_constants(Graph& graph);
/// As fold_constants, but keeps DequantizeLinear, so that later passes can keep the weights as
/// integers.
void fold_quantised_constants(Graph& graph);

/// Where a Gather selects a product's matrices from a constant, rewrites the product so that they
/// are directly its second input.
void choose_weights(Graph& graph);

/// Selects a few rows before the operations that make them, so that the others are never made.
void hoist_selections(Graph& graph);

/// Moves QuantizeLinear towards its source and DequantizeLinear towards its use, past operations
/// that only select elements, and cancels the pairs that meet.
void move_quantisation(Graph& graph);

/// Makes integer products, and folds biases, batch norms, clamps and QuantizeLinear into products.
void fuse_products(Graph& graph, Optimisations optimisations);

/// Keeps the integer weights of float products as integers, with scales per column or per block.
void compress_weights(Graph& graph, Precision precision);

/// Averages quantised values as integers, and combines the scales of a quantised Add, Sub or Mul.
void simplify_quantised_arithmetic(Graph& graph);

/// Replaces an approximated function from one 16-bit tensor to a quantised one by a spline.
void fit_activations(Graph& graph, Precision precision);

/// Combines the constants of the arithmetic before a 16-bit QuantizeLinear into a few
/// multiply-adds.
void combine_scales(Graph& graph, Precision precision, Optimisations optimisations);

/// Inlines scalar constants into expressions, and merges chains of Maps.
void fuse_maps(Graph& graph, Optimisations optimisations);

/// Replaces approximated or long functions of one 8-bit input by tables.
void tabulate_maps(Graph& graph);

/// Moves Maps of one input into the Pool, Reduce or Softmax next to them.
void fuse_reductions(Graph& graph, Optimisations optimisations);

/// Moves Maps of one input ahead of a Reshape that may need a copy, so that they make that copy.
void hoist_maps(Graph& graph, Optimisations optimisations);

struct PassOptions {
  Precision precision = Precision::fp16;
  Optimisations optimisations;
  KeepWide keep_wide;
  /// The passes do all else that they do for `precision`, but what they would narrow stays f32.
  bool stays_f32 = false;
};

/// Stores intermediate f32 tensors and weights in 16 bits.
void lower_precision(Graph& graph, const PassOptions& options);

/// Saturates the 16-bit tensors that are computed from a finite constant too large for their type,
/// such as an attention mask.
void saturate_masks(Graph& graph, Precision precision);

/// Marks the products whose weights are 2:4 sparse. Absent weights count as dense.
void find_sparse_weights(Graph& graph);

using StageObserver = std::function<void(std::string_view stage, const Graph&)>;

struct Pass {
  std::string name;
  std::function<void(Graph&)> run;
};

/// Every pass, in order.
std::vector<Pass> pass_table(const PassOptions& options);

/// Checks the graph after each. `observer` sees "import", and then each by its name.
void run_passes(Graph& graph, const std::vector<Pass>& passes, const StageObserver& observer = {});

/// Runs every pass.
void optimise(Graph& graph, Precision precision, Optimisations optimisations,
              const StageObserver& observer = {}, const KeepWide& keep_wide = {});

std::vector<std::string> pass_names();

}  // namespace vnpu::compiler
