#include "compiler/passes/validation/loss_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "compiler/analysis/reference/counterpart.hpp"
#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/analysis/reference/work.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/model_names.hpp"
#include "compiler/ir/graph/scores.hpp"
#include "compiler/passes/range_limits.hpp"

namespace vnpu::compiler {
namespace {

using Patterns = std::vector<std::string>;

constexpr double kSearchSteps = 1e10;  // for all runs together
constexpr double kLargeError = 0.01;
constexpr double kFewestRuns = 3;
constexpr double kMostRuns = 100;
constexpr std::size_t kMostPatterns = 8;
constexpr std::size_t kMostPlainPatterns = 3;

/// How a node's result compares with the same in f32.
struct NodeEvidence {
  double error = 0;              // relative L2
  float peak = 0;                // the largest finite magnitude in f32, but for masks
  float largest_overflowed = 0;  // in f32, of the values that are infinite; masks too
  double lost_share = 0;         // of the values that are 0, though not in f32
  float largest_lost = 0;        // of those
};

/// The largest finite magnitude. Negative scores may be masks, and do not count.
float finite_peak(const std::vector<float>& values, bool is_score) {
  float peak = 0;
  for (const float value : values) {
    if (std::isfinite(value) && !(is_score && value < 0)) {
      peak = std::max(peak, std::fabs(value));
    }
  }
  return peak;
}

NodeEvidence weigh_result(const std::vector<float>& narrow, const std::vector<float>& wide,
                          bool is_score) {
  NodeEvidence evidence{.error = error_of(narrow, {}, wide), .peak = finite_peak(wide, is_score)};
  std::size_t lost = 0;
  for (std::size_t index = 0; index < wide.size(); ++index) {
    const float size = std::fabs(wide[index]);
    if (size < INFINITY && std::isinf(narrow[index])) {
      evidence.largest_overflowed = std::max(evidence.largest_overflowed, size);
    }
    if (narrow[index] == 0 && size > 0 && size < 0x1p-24F) {
      ++lost;
      evidence.largest_lost = std::max(evidence.largest_lost, size);
    }
  }
  evidence.lost_share = static_cast<double>(lost) / static_cast<double>(wide.size());
  return evidence;
}

bool is_beyond(float peak, DataType type) {
  return is_float(type) && type != DataType::f32 && peak > largest_finite(type);
}

/// Why f16 cannot hold one of the constants that node number `index` reads; empty if it can.
std::string constant_fault(const Graph& narrow, const Graph& wide, std::size_t index) {
  const std::vector<TensorId>& inputs = narrow.nodes[index].inputs;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const Tensor& constant = wide.tensors[wide.nodes[index].inputs[input]];
    if (!constant.data || narrow.tensors[inputs[input]].type != DataType::f16) {
      continue;
    }
    const std::vector<float> values = reals_of(constant);
    const float peak = finite_peak(values, false);
    const bool overflows = is_beyond(peak, DataType::f16);
    if (overflows || is_too_small_for_f16(values)) {
      return fmt::format("is made with a constant that {} f16: it reaches {:.3g}",
                         overflows ? "overflows" : "underflows", peak);
    }
  }
  return "";
}

/// One run of the graph in 16 bits.
struct NarrowRun {
  Graph graph;
  std::vector<Bytes> results;  // by node
  bool is_acceptable = false;
};

class LossSearch {
 public:
  LossSearch(const Graph& imported, const PassOptions& options, const std::vector<Bytes>& inputs,
             const std::vector<Bytes>& exact, const std::vector<OutputLoss>& losses)
      : imported_(imported), options_(options), inputs_(inputs), exact_(exact), losses_(losses) {
    const double steps = 1 + steps_to_evaluate(imported);
    runs_left_ = static_cast<int>(std::clamp(kSearchSteps / steps, kFewestRuns, kMostRuns));
  }

  /// Each round adds patterns for the first fault that is left.
  LossCause search() && {
    std::optional<LossCause> first;
    Patterns patterns;
    NarrowRun run = run_narrow(patterns);
    do {
      const Graph wide = build(patterns, true);
      const std::vector<NodeEvidence> evidence = gather_evidence(run, wide);
      const std::optional<std::size_t> overflow = first_overflow(run.graph, evidence);
      const std::size_t node = overflow ? *overflow : first_at_fault(run, wide, evidence);
      const LossCause cause = describe_node(run.graph, wide, node, evidence[node]);
      first = first.value_or(cause);
      const Patterns before = patterns;
      for (const Patterns& candidate :
           overflow ? std::vector<Patterns>{covering(run.graph, evidence, before)}
                    : candidates_for(cause, before)) {
        if (runs_left_ <= 0 || candidate == before || candidate.size() > kMostPatterns) {
          return *first;
        }
        patterns = candidate;
        run = run_narrow(patterns);
        if (run.is_acceptable) {
          first->patterns = patterns;
          return *first;
        }
      }
    } while (runs_left_ > 1);
    return *first;
  }

 private:
  [[nodiscard]] Graph build(const Patterns& patterns, bool stays_f32) const {
    PassOptions options = options_;
    Patterns& all = options.keep_wide.patterns;
    all.insert(all.end(), patterns.begin(), patterns.end());
    options.keep_wide.must_match = false;
    options.stays_f32 = stays_f32;
    Graph graph = imported_;
    run_passes(graph, pass_table(options));
    return graph;
  }

  std::vector<Bytes> counted_run(const Graph& graph, const NodeObserver& observer) {
    --runs_left_;
    return run_reference(graph, inputs_, observer);
  }

  bool is_acceptable(const Graph& graph, const NodeObserver& observer = {}) {
    return std::ranges::equal(measure_losses(imported_, exact_, counted_run(graph, observer)),
                              losses_, [](const OutputLoss& now, const OutputLoss& first) {
                                return now.not_finite == 0 && now.loss <= first.limit;
                              });
  }

  NarrowRun run_narrow(const Patterns& patterns) {
    NarrowRun run{build(patterns, false)};
    run.is_acceptable = is_acceptable(
        run.graph, [&](const Node& /*node*/, const Bytes& bytes) { run.results.push_back(bytes); });
    return run;
  }

  /// By node. `wide` has the same nodes and tensors as the narrow graph, in f32.
  std::vector<NodeEvidence> gather_evidence(const NarrowRun& run, const Graph& wide) {
    const std::vector<bool> is_score = find_scores(wide);
    std::vector<NodeEvidence> evidence;
    counted_run(wide, [&](const Node& node, const Bytes& bytes) {
      evidence.push_back(
          weigh_result(values_in(run.graph.tensors[node.output], run.results[evidence.size()]),
                       values_in(wide.tensors[node.output], bytes), is_score[node.output]));
    });
    return evidence;
  }

  static std::optional<std::size_t> first_overflow(const Graph& graph,
                                                   const std::vector<NodeEvidence>& evidence) {
    for (std::size_t index = 0; index < evidence.size(); ++index) {
      if (is_beyond(evidence[index].peak, graph.tensors[graph.nodes[index].output].type)) {
        return index;
      }
    }
    return std::nullopt;
  }

  /// The f32 graph from node number `first` on, reading the narrow run's earlier results.
  static Graph rest_in_f32(const NarrowRun& run, Graph graph, std::size_t first) {
    graph.nodes.erase(graph.nodes.begin(),
                      graph.nodes.begin() + static_cast<std::ptrdiff_t>(first));
    const std::vector<int> uses = count_uses(graph);
    for (std::size_t index = 0; index < first; ++index) {
      const TensorId id = run.graph.nodes[index].output;
      const Tensor& narrow = run.graph.tensors[id];
      Tensor& tensor = graph.tensors[id];
      if (uses[id] > 0) {
        tensor = tensor.type == narrow.type
                     ? make_constant(tensor.type, tensor.shape, run.results[index])
                     : constant_from_reals(tensor.type, tensor.shape,
                                           values_in(narrow, run.results[index]));
      }
    }
    return graph;
  }

  /// The first node after which even f32 cannot save the outputs. If bisection is too much work,
  /// the first whose error is large, or else the worst.
  std::size_t first_at_fault(const NarrowRun& run, const Graph& wide,
                             const std::vector<NodeEvidence>& evidence) {
    if (!run.is_acceptable && runs_left_ > std::log2(evidence.size()) + 1) {
      std::size_t harmless = 0;  // numbers of narrow nodes
      std::size_t harmful = evidence.size();
      while (harmless + 1 < harmful) {
        const std::size_t middle = (harmless + harmful) / 2;
        (is_acceptable(rest_in_f32(run, wide, middle)) ? harmless : harmful) = middle;
      }
      return harmful - 1;
    }
    runs_left_ = 0;
    const auto capped_error = [&](const NodeEvidence& each) {
      return std::min(each.error, kLargeError);
    };
    return std::ranges::max_element(evidence, {}, capped_error) - evidence.begin();
  }

  static LossCause describe_node(const Graph& graph, const Graph& wide, std::size_t index,
                                 const NodeEvidence& evidence) {
    constexpr double kNotableShare = 0.01;
    const TensorId id = graph.nodes[index].output;
    const DataType type = graph.tensors[id].type;
    LossCause cause{.tensor = names_in_model(graph)[id], .reason = "loses too much to rounding"};
    if (const auto maker = graph.model_names->makers.find(cause.tensor);
        maker != graph.model_names->makers.end()) {
      cause.node = maker->second;
    }
    if (const float peak = std::max(evidence.peak, evidence.largest_overflowed);
        is_beyond(peak, type)) {
      cause.reason = fmt::format("overflows {}: it reaches {:.3g}", name_of(type), peak);
    } else if (std::string fault = constant_fault(graph, wide, index); !fault.empty()) {
      cause.reason = std::move(fault);
    } else if (type == DataType::f16 && evidence.lost_share >= kNotableShare) {
      cause.reason =
          fmt::format("underflows f16: values of up to {:.3g} become 0", evidence.largest_lost);
    }
    return cause;
  }

  /// From the cheapest to the widest. Each of the later ones covers the first, and takes its place.
  static std::vector<Patterns> candidates_for(const LossCause& cause, const Patterns& before) {
    const std::string tensor = pattern_for(cause.tensor);
    const std::string node = cause.node.empty() ? tensor : pattern_for(cause.node);
    Patterns others = before;
    std::erase(others, tensor);
    std::vector<Patterns> candidates;
    for (const std::string& pattern : {tensor, tensor + "+", node, node + "+"}) {
      if (std::ranges::find(before, pattern) == before.end()) {
        candidates.emplace_back(others).push_back(pattern);
      }
    }
    return candidates.empty() ? std::vector<Patterns>{before} : candidates;
  }

  /// `patterns`, with more that leave no tensor beyond its type: the tensors' names if they are
  /// few, and otherwise the start of each stretch.
  [[nodiscard]] Patterns covering(const Graph& narrow, const std::vector<NodeEvidence>& evidence,
                                  Patterns patterns) const {
    std::map<std::string, float> peaks;  // by node
    for (std::size_t index = 0; index < evidence.size(); ++index) {
      peaks[narrow.nodes[index].name] = evidence[index].peak;
    }
    const auto overflowing = [&](const Graph& graph) {
      const std::vector<std::string> names = names_in_model(graph);
      Patterns found;
      for (const Node& node : graph.nodes) {
        const std::string pattern = pattern_for(names[node.output]);
        if (is_beyond(peaks[node.name], graph.tensors[node.output].type) &&
            std::ranges::find(found, pattern) == found.end()) {
          found.push_back(pattern);
        }
      }
      return found;
    };
    Patterns left = overflowing(narrow);
    const bool are_few = left.size() <= kMostPlainPatterns;
    const auto is_listed = [&](const std::string& pattern) {
      return std::ranges::find(patterns, pattern) != patterns.end();
    };
    while (!left.empty() && patterns.size() <= kMostPatterns && !is_listed(left.front() + "+")) {
      patterns.push_back(left.front() + (are_few && !is_listed(left.front()) ? "" : "+"));
      left = overflowing(build(patterns, false));
    }
    return patterns;
  }

  const Graph& imported_;
  const PassOptions& options_;
  const std::vector<Bytes>& inputs_;
  const std::vector<Bytes>& exact_;
  const std::vector<OutputLoss>& losses_;  // for their limits
  int runs_left_ = 0;
};

}  // namespace

LossCause find_loss_cause(const Graph& imported, const PassOptions& options,
                          const std::vector<Bytes>& inputs, const std::vector<Bytes>& exact,
                          const std::vector<OutputLoss>& losses) {
  return LossSearch(imported, options, inputs, exact, losses).search();
}

}  // namespace vnpu::compiler
