#include <algorithm>
#include <array>

#include "compiler/compiler.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "regression/fuzz/quick_import.hpp"
#include "spec/target/loader.hpp"

namespace vnpu::fuzz {

// The back end verifies its own program, and throws InternalError if that fails.
void try_input(Input input) {
  constexpr std::int64_t kMostElements = 1 << 18;
  constexpr std::size_t kMostNodes = 100;
  static const std::array kTargets{load_target("sm8650"), load_target("quad"),
                                   load_target("edge16", {"vtcm.size=64KiB"})};
  const compiler::Graph graph = import_quickly(input);
  std::int64_t elements = 0;
  for (const compiler::Tensor& tensor : graph.tensors) {
    elements += std::min(compiler::element_count(tensor.shape), kMostElements + 1);
  }
  if (elements <= kMostElements && graph.nodes.size() <= kMostNodes) {
    compiler::compile(graph, kTargets.at(input.size() % kTargets.size()));
  }
}

}  // namespace vnpu::fuzz
