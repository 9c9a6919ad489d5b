#include "compiler/passes/passes.hpp"

#include <memory>

#include "compiler/ir/graph/check.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/model_names.hpp"
#include "compiler/passes/patterns/patterns.hpp"

namespace vnpu::compiler {

std::vector<Pass> pass_table(const PassOptions& options) {
  const Precision precision = options.precision;
  const Optimisations optimisations = options.optimisations;
  const Precision stored = options.stays_f32 ? Precision::fp32 : precision;
  return {
      {"fold-constants", fold_quantised_constants},
      {"find-patterns", [=](Graph& graph) { find_patterns(graph, precision, optimisations); }},
      {"choose-weights", choose_weights},
      {"hoist-selections", hoist_selections},
      {"move-quantisation", move_quantisation},
      {"fuse-products", [=](Graph& graph) { fuse_products(graph, optimisations); }},
      {"compress-weights", [=](Graph& graph) { compress_weights(graph, precision); }},
      {"quantised-arithmetic", simplify_quantised_arithmetic},
      {"fold-dequantisation", fold_constants},
      {"fit-activations", [=](Graph& graph) { fit_activations(graph, precision); }},
      {"fuse-maps", [=](Graph& graph) { fuse_maps(graph, optimisations); }},
      {"tabulate-maps", tabulate_maps},
      {"fuse-reductions", [=](Graph& graph) { fuse_reductions(graph, optimisations); }},
      {"hoist-maps", [=](Graph& graph) { hoist_maps(graph, optimisations); }},
      {"combine-scales", [=](Graph& graph) { combine_scales(graph, precision, optimisations); }},
      {"precision", [=](Graph& graph) { lower_precision(graph, options); }},
      {"saturate-masks", [=](Graph& graph) { saturate_masks(graph, stored); }},
      {"find-sparsity", find_sparse_weights},
  };
}

void run_passes(Graph& graph, const std::vector<Pass>& passes, const StageObserver& observer) {
  const auto finish_stage = [&](std::string_view name) {
    remove_unused(graph);
    Graph named = graph;  // a copy, so that a node whose namesakes fuse away ends up unnumbered
    make_node_names_unique(named);
    check_graph(named);
    if (observer) {
      observer(name, named);
    }
  };
  if (!graph.model_names) {
    graph.model_names = std::make_shared<const ModelNames>(find_model_names(graph));
  }
  finish_stage("import");
  for (const Pass& pass : passes) {
    pass.run(graph);
    finish_stage(pass.name);
  }
  make_node_names_unique(graph);
}

void optimise(Graph& graph, Precision precision, Optimisations optimisations,
              const StageObserver& observer, const KeepWide& keep_wide) {
  run_passes(graph, pass_table({precision, optimisations, keep_wide}), observer);
}

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const Pass& pass : pass_table({})) {
    names.emplace_back(pass.name);
  }
  return names;
}

}  // namespace vnpu::compiler
