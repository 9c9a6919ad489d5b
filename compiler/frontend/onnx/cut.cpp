#include "compiler/frontend/onnx/cut.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "onnx-ml.pb.h"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

[[noreturn]] void refuse_cut_name(const onnx::GraphProto& graph, const char* option,
                                  const std::string& name, const std::set<std::string>& known) {
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.name() == name) {
      throw InputError(fmt::format("{} takes a tensor, but '{}' is a node; its outputs are: {}",
                                   option, name,
                                   join({node.output().begin(), node.output().end()})));
    }
  }
  throw InputError(fmt::format("{}: the model's top-level graph has no tensor '{}'{}", option, name,
                               did_you_mean(name, {known.begin(), known.end()})));
}

bool does_heavy_work(const onnx::NodeProto& node) {
  constexpr std::array kWords{"Conv",      "MatMul", "Gemm", "Einsum",
                              "Attention", "LSTM",   "GRU",  "RNN"};
  return std::ranges::any_of(
             kWords, [&](auto word) { return node.op_type().find(word) != std::string::npos; }) ||
         std::ranges::any_of(node.attribute(), [](const onnx::AttributeProto& attribute) {
           return std::ranges::any_of(attribute.g().node(), does_heavy_work);
         });
}

/// A part holds the nodes that have the same number of refused nodes on their longest path from the
/// inputs. Nodes that compute constants are in no part, since any cut takes those it needs.
class ModelParts {
 public:
  ModelParts(const onnx::GraphProto& graph, const ModelCut& whole,
             const std::function<TensorFacts(std::string_view)>& facts_of)
      : graph_(graph), whole_(whole), facts_of_(facts_of) {
    for (const std::string& name : whole.from) {
      links_[name] = {};
    }
  }

  void add(const SurveyedNode& node, bool is_refused) {
    int depth = 0;
    for (const std::string_view name : node.reads) {
      depth = std::max(depth, links_.contains(name) ? links_[name].depth : 0);
    }
    const auto& outputs = graph_.node(node.index).output();
    if (!is_refused && depth == 0 &&
        std::ranges::none_of(outputs, [&](const auto& name) { return facts_of_(name).varies; })) {
      return;
    }
    std::vector<const SurveyedNode*>& part = parts_[depth];
    const int position = static_cast<int>(part.size());
    for (const std::string_view name : node.reads) {
      if (const auto found = links_.find(name); found != links_.end()) {
        Link& link = found->second;
        link.last_read =
            is_refused || link.depth != depth ? kOutside : std::max(link.last_read, position);
      }
    }
    for (const std::string& name : outputs) {
      links_.emplace(name, is_refused ? Link{depth + 1} : Link{depth, position});
    }
    if (!is_refused) {
      part.push_back(&node);
    }
  }

  SuggestedCut best() && {
    for (const std::string& name : whole_.to) {
      if (links_.contains(name)) {
        links_[name].last_read = kOutside;
      }
    }
    SuggestedCut best;
    std::tuple<bool, std::ptrdiff_t, std::size_t> best_score;
    for (auto& [depth, part] : parts_) {
      part.resize(length_to_keep(part));
      SuggestedCut suggested = cut_around(depth, part);
      const std::tuple score{suggested.shapeless.empty(), heavy_nodes(part), part.size()};
      const bool is_worthwhile = suggested.shapeless.empty() || heavy_nodes(part) > 0;
      if (!suggested.cut.empty() && is_worthwhile && score > best_score) {
        best = std::move(suggested);
        best_score = score;
      }
    }
    return best;
  }

 private:
  using Part = std::vector<const SurveyedNode*>;
  static constexpr int kOutside = std::numeric_limits<int>::max();
  static constexpr int kFewTensors = 4;

  /// A tensor that varies, other than an input of the model.
  struct Link {
    int depth = 0;
    int written = -1;  // positions in the part of that depth; -1 if it enters the part
    int last_read = -1;
  };

  [[nodiscard]] std::ptrdiff_t heavy_nodes(const Part& part) const {
    return std::ranges::count_if(
        part, [&](const SurveyedNode* node) { return does_heavy_work(graph_.node(node->index)); });
  }

  /// The whole part if few tensors leave it. Otherwise the length, from its last heavy node on, at
  /// which the fewest are live. No sequence may be live.
  [[nodiscard]] std::size_t length_to_keep(const Part& part) const {
    std::vector<std::array<int, 2>> ending(part.size());  // tensors and sequences, by last reader
    std::array<int, 2> live{};
    std::size_t length = 0;
    int fewest = kOutside;
    for (int position = 0; position < std::ssize(part); ++position) {
      const onnx::NodeProto& node = graph_.node(part[position]->index);
      for (const std::string& name : node.output()) {
        if (const Link& link = links_.at(name); link.last_read > position) {
          const int kind = facts_of_(name).is_sequence ? 1 : 0;
          ++live[kind];
          if (link.last_read != kOutside) {
            ++ending[link.last_read][kind];
          }
        }
      }
      live = {live[0] - ending[position][0], live[1] - ending[position][1]};
      fewest = does_heavy_work(node) ? kOutside : fewest;
      const bool is_whole = position + 1 == std::ssize(part) && live[0] <= kFewTensors;
      if (live[1] == 0 && live[0] > 0 && (live[0] <= fewest || is_whole)) {
        fewest = live[0];
        length = position + 1;
      }
    }
    return length;
  }

  [[nodiscard]] SuggestedCut cut_around(int depth, const Part& part) const {
    SuggestedCut suggested;
    std::unordered_set<std::string_view> entered;
    for (const SurveyedNode* node : part) {
      for (const std::string_view name : node->reads) {
        const auto link = links_.find(name);
        if (link == links_.end() || (link->second.depth == depth && link->second.written >= 0) ||
            !entered.insert(name).second) {
          continue;
        }
        if (facts_of_(name).is_sequence) {
          return {};
        }
        suggested.cut.from.emplace_back(name);
        if (!facts_of_(name).has_shape) {
          suggested.shapeless.emplace_back(name);
        }
      }
      for (const std::string& name : graph_.node(node->index).output()) {
        if (links_.at(name).last_read >= std::ssize(part)) {
          suggested.cut.to.push_back(name);
        }
      }
    }
    return suggested;
  }

  const onnx::GraphProto& graph_;
  const ModelCut& whole_;
  const std::function<TensorFacts(std::string_view)>& facts_of_;
  std::unordered_map<std::string_view, Link> links_;
  std::map<int, Part> parts_;  // by depth
};

}  // namespace

ModelCut checked_cut(const onnx::GraphProto& graph, const ModelCut& given,
                     const std::vector<Tensor>& constants) {
  if (given.empty()) {
    return {};
  }
  std::set<std::string> known;
  for (const onnx::NodeProto& node : graph.node()) {
    known.insert(node.output().begin(), node.output().end());
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    known.insert(input.name());
  }
  for (const onnx::TensorProto& initialiser : graph.initializer()) {
    known.insert(initialiser.name());
  }
  for (const Tensor& constant : constants) {
    known.insert(constant.name);
  }
  known.erase("");
  const auto checked = [&](const char* option, const std::vector<std::string>& words) {
    std::vector<std::string> names;
    for (const std::string& word : words) {
      const bool is_list = !known.contains(word) && word.find(',') != std::string::npos;
      for (const std::string& name : is_list ? split(word, ',') : std::vector{word}) {
        if (!known.contains(name)) {
          refuse_cut_name(graph, option, name, known);
        }
        if (std::ranges::count(names, name) == 0) {
          names.push_back(name);
        }
      }
    }
    return names;
  };
  return {checked("--from", given.from), checked("--to", given.to)};
}

std::vector<SurveyedNode> nodes_within(const onnx::GraphProto& graph,
                                       std::vector<SurveyedNode> nodes, const ModelCut& cut) {
  const std::unordered_set<std::string_view> starts(cut.from.begin(), cut.from.end());
  std::unordered_set<std::string_view> needed(cut.to.begin(), cut.to.end());
  std::vector<SurveyedNode> kept;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::any_of(graph.node(node->index).output(), [&](const std::string& name) {
          return needed.contains(name) && !starts.contains(name);
        })) {
      needed.insert(node->reads.begin(), node->reads.end());
      kept.push_back(std::move(*node));
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

SuggestedCut suggest_cut(const onnx::GraphProto& graph, const std::vector<SurveyedNode>& nodes,
                         const ModelCut& whole, const std::set<int>& refused,
                         const std::function<TensorFacts(std::string_view)>& facts_of) {
  ModelParts parts(graph, whole, facts_of);
  for (const SurveyedNode& node : nodes) {
    parts.add(node, refused.contains(node.index));
  }
  return std::move(parts).best();
}

}  // namespace vnpu::compiler
