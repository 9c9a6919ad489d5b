// The outermost search: it decides how many of the target's cores the job uses.
#pragma once

#include "compiler/search/plan_search.hpp"

namespace vnpu::compiler {

/// Makes the whole of search_with_attention for all the cores and for smaller powers of two, so it
/// can choose what a target with fewer cores would.
SearchResult search_with_cores(const Graph& graph, const Target& target,
                               const SearchOptions& options);

}  // namespace vnpu::compiler
