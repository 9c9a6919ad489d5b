#include "compiler/passes/passes.hpp"

#include "compiler/graph/check.hpp"
#include "compiler/graph/edit.hpp"

namespace vnpu::compiler {
namespace {

struct NamedPass {
  const char* name;
  std::function<void(Graph&)> run;
};

std::vector<NamedPass> pipeline(Precision precision) {
  return {
      {"fold-constants", fold_quantised_constants},
      {"move-quantisation", move_quantisation},
      {"fuse-products", fuse_products},
      {"fold-dequantisation", fold_constants},
      {"integer-averages", average_in_integers},
      {"fuse-maps", fuse_maps},
      {"tabulate-maps", tabulate_maps},
      {"fuse-reductions", fuse_reductions},
      {"precision", [precision](Graph& graph) { lower_precision(graph, precision); }},
  };
}

}  // namespace

void optimise(Graph& graph, Precision precision, const StageObserver& observer) {
  const auto finish_stage = [&](std::string_view name) {
    remove_unused(graph);
    make_node_names_unique(graph);
    check_graph(graph);
    if (observer) {
      observer(name, graph);
    }
  };
  finish_stage("import");
  for (const NamedPass& pass : pipeline(precision)) {
    pass.run(graph);
    finish_stage(pass.name);
  }
}

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const NamedPass& pass : pipeline({})) {
    names.emplace_back(pass.name);
  }
  return names;
}

}  // namespace vnpu::compiler
