#include "compiler/patterns/patterns.hpp"

namespace vnpu::compiler {

void find_patterns(Graph& graph, Optimisations optimisations) {
  detect_rms_norms(graph);
  detect_rotary_embeddings(graph);
  fuse_attention(graph, optimisations);
  route_experts(graph);
}

}  // namespace vnpu::compiler
