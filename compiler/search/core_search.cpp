#include "compiler/search/core_search.hpp"

#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "compiler/search/attention_search.hpp"
#include "spec/support/log.hpp"

namespace vnpu::compiler {
namespace {

/// The estimate runs a little low with several cores. To be chosen over one, they must promise to
/// save this share of the cycles, and the next for each core.
constexpr double kMarginForSharing = 0.03;
constexpr double kMarginPerCore = 0.005;
/// Once fewer cores take this many times the best cycles, only a single core is still tried.
constexpr double kClearlySlower = 1.25;

double cycles_with_margin(const SearchResult& result) {
  const auto cores = static_cast<double>(result.choices.cores);
  return result.cycles * (cores == 1 ? 1 : 1 + kMarginForSharing + kMarginPerCore * cores);
}

SearchResult search_on(std::int64_t cores, const Graph& graph, Target target,
                       const SearchOptions& options) {
  target.cores = cores;
  return search_with_attention(graph, target, options);
}

}  // namespace

SearchResult search_with_cores(const Graph& graph, const Target& target,
                               const SearchOptions& options) {
  if (target.cores == 1 || !options.optimisations.has(Optimisation::fewer_cores)) {
    return search_on(target.cores, graph, target, options);
  }
  // Only the problems of the search that wins are passed on.
  std::vector<std::string> problems;
  SearchOptions collecting = options;
  if (options.dump_problem) {
    collecting.dump_problem = [&](const std::string& mps) { problems.push_back(mps); };
  }
  SearchResult best = search_on(target.cores, graph, target, collecting);
  std::vector<std::string> best_problems = std::exchange(problems, {});
  for (auto cores = std::bit_floor(static_cast<std::uint32_t>(target.cores - 1)); cores > 0;) {
    problems.clear();
    SearchResult fewer = search_on(cores, graph, target, collecting);
    cores = cores > 1 && fewer.cycles > kClearlySlower * best.cycles ? 1 : cores / 2;
    if (cycles_with_margin(fewer) < cycles_with_margin(best)) {
      best = std::move(fewer);
      best_problems.swap(problems);
    }
  }
  Logger("compiler.search").info("the job uses {} of {} cores", best.choices.cores, target.cores);
  for (const std::string& mps : best_problems) {
    options.dump_problem(mps);
  }
  return best;
}

}  // namespace vnpu::compiler
