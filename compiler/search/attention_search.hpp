// Decides which attentions run fused, and calls the plan search for the other choices.
#pragma once

#include "compiler/search/plan_search.hpp"

namespace vnpu::compiler {

/// As search_choices, but it decides on Choices::unfused. It compares each attention's cycles in
/// two drafts, fused and unfused. If unfusing some looks promising, a whole search of each form
/// decides.
SearchResult search_with_attention(const Graph& graph, const Target& target,
                                   const SearchOptions& options);

}  // namespace vnpu::compiler
