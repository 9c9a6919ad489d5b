#include "compiler/search/attention_search.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "compiler/backend/fusion/unfuse.hpp"
#include "compiler/backend/kinds/kernel_kind.hpp"
#include "compiler/cost/estimator/estimator.hpp"
#include "spec/support/log.hpp"

namespace vnpu::compiler {
namespace {

using NodeNames = std::set<std::string>;
using CyclesByName = std::map<std::string, double>;

/// The plan search gains more on separate kernels than on a fused one, so an attention is promising
/// unfused even if its first draft takes this much longer.
constexpr double kPromisingSlowdown = 1.1;

class AttentionSearch {
 public:
  AttentionSearch(const Graph& graph, const Target& target, const SearchOptions& options)
      : graph_(graph), target_(target), options_(options) {
    for (const Node& node : graph.nodes) {
      if (can_unfuse(node)) {
        attentions_.insert(node.name);
      }
    }
  }

  [[nodiscard]] SearchResult run() const {
    if (attentions_.empty()) {
      return search_choices(graph_, target_, options_);
    }
    const NodeNames oversized = find_oversized();
    if (oversized == attentions_ || !options_.optimisations.has(Optimisation::unfuse_attention)) {
      return search(oversized);
    }
    const Choices least_unfused = plain_choices(oversized);
    const Choices all_unfused = plain_choices(attentions_);
    EarlyResult<CyclesByName> fused_draft(options_.helpers,
                                          [&] { return draft_cycles(least_unfused); });
    EarlyResult<CyclesByName> unfused_draft(options_.helpers,
                                            [&] { return draft_cycles(all_unfused); });
    SearchResult best = search(oversized);
    const auto fused =
        reporting_failure(options_, least_unfused, [&] { return fused_draft.get(); });
    const auto unfused =
        reporting_failure(options_, all_unfused, [&] { return unfused_draft.get(); });
    NodeNames promising = oversized;
    for (const std::string& name : attentions_) {
      log_.debug("'{}' takes about {} cycles fused, and {} unfused", name, fused.at(name),
                 unfused.at(name));
      if (unfused.at(name) < kPromisingSlowdown * fused.at(name)) {
        promising.insert(name);
      }
    }
    if (promising != oversized) {
      if (SearchResult other = search(promising); other.cycles < best.cycles) {
        best = std::move(other);
      }
    }
    log_.info("{} of {} attentions run unfused", best.choices.unfused.size(), attentions_.size());
    return best;
  }

 private:
  [[nodiscard]] Choices plain_choices(const NodeNames& unfused) const {
    return {.optimisations = options_.optimisations, .cores = target_.cores, .unfused = unfused};
  }

  /// Those whose smallest fused tile would leave too little of VTCM for anything else.
  [[nodiscard]] NodeNames find_oversized() const {
    const Choices choices = plain_choices({});
    const LoweredGraph lowered = reporting_failure(options_, choices, [&] {
      return build(graph_, choices, target_, {.last_stage = Stage::lower, .is_draft = true})
          .lowered;
    });
    NodeNames names;
    for (const Kernel& kernel : lowered.kernels) {
      const std::string& name = lowered.layers[kernel.layer].name;
      if (attentions_.contains(name) &&
          2 * kind_of(kernel).least_staging_bytes(kernel) > target_.vtcm.usable_bytes) {
        names.insert(name);
      }
    }
    return names;
  }

  /// By attention, in a draft without bands.
  [[nodiscard]] CyclesByName draft_cycles(const Choices& choices) const {
    const Program program = build(graph_, choices, target_, {.is_draft = true}).program;
    const Estimate cost = estimate(program, target_);
    std::map<std::string_view, std::int64_t> by_layer;
    for (std::size_t layer = 0; layer < program.notes.layers.size(); ++layer) {
      by_layer[program.notes.layers[layer].name] = cost.layers[layer].range.expected_cycles;
    }
    CyclesByName cycles;
    for (const std::string& name : attentions_) {
      for (const std::string& part : names_of_parts(name)) {
        const auto found = by_layer.find(part);
        cycles[name] += found == by_layer.end() ? 0 : static_cast<double>(found->second);
      }
    }
    return cycles;
  }

  [[nodiscard]] SearchResult search(const NodeNames& unfused) const {
    SearchOptions options = options_;
    options.unfused = unfused;
    return search_choices(graph_, target_, options);
  }

  const Graph& graph_;
  const Target& target_;
  const SearchOptions& options_;
  Logger log_{"compiler.search"};
  NodeNames attentions_;
};

}  // namespace

SearchResult search_with_attention(const Graph& graph, const Target& target,
                                   const SearchOptions& options) {
  return AttentionSearch(graph, target, options).run();
}

}  // namespace vnpu::compiler
