#include "compiler/frontend/onnx/refusal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

std::string sentence_on(const NodeFault& fault) {
  return fmt::format("node '{}' ({}){}: {}", fault.name, fault.operator_name, fault.place,
                     fault.reason);
}

/// A line for each operator and reason.
std::string list_of_nodes(const std::vector<NodeFault>& faults) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
  for (const NodeFault& fault : faults) {
    groups[{fault.operator_name, fault.reason}].push_back("'" + fault.name + "'" + fault.place);
  }
  std::string text;
  for (const auto& [key, names] : groups) {
    text += fmt::format("\n  {}: {} {}: {}", key.first, names.size() == 1 ? "node" : "nodes",
                        join(names), key.second);
  }
  return text;
}

std::string remedies_for(const std::vector<SignatureFault>& faults) {
  std::set<std::string> seen;
  std::vector<std::string> options;
  for (const SignatureFault& fault : faults) {
    for (const std::string& remedy : fault.remedies) {
      if (seen.insert(remedy).second) {
        options.push_back(remedy);
      }
    }
  }
  return join(options, " ");
}

std::string advice_on_cutting(const SuggestedCut& suggested) {
  if (suggested.cut.empty()) {
    return "";
  }
  std::string text = "\nA part of the model runs with:";
  for (const std::string& name : suggested.cut.from) {
    text += " --from " + shell_word(name);
  }
  for (const std::string& name : suggested.shapeless) {
    text += " --shape " + shell_word(name + "=...");
  }
  for (const std::string& name : suggested.cut.to) {
    text += " --to " + shell_word(name);
  }
  return text;
}

std::string message_for(const Refusal& refusal) {
  const std::string remedies = remedies_for(refusal.signature);
  std::string text;
  if (refusal.signature.size() + refusal.nodes.size() == 1) {
    text = refusal.nodes.empty() ? refusal.signature[0].complaint : sentence_on(refusal.nodes[0]);
    text += remedies.empty() ? "" : "; fix it with " + remedies;
  } else {
    text = refusal.nodes.empty() ? "it cannot be compiled:"
                                 : "it has unsupported nodes (docs/reference/operators.md lists "
                                   "what is supported):" +
                                       list_of_nodes(refusal.nodes);
    for (const SignatureFault& fault : refusal.signature) {
      text += "\n  " + fault.complaint;
    }
    text += remedies.empty() ? "" : "\nFix the open dimensions with: " + remedies;
  }
  if (!refusal.nodes.empty() && refusal.unchecked_nodes > 0) {
    text += fmt::format(
        "\nThe input shapes of {} other {} are unknown, so only operators and attribute names were "
        "checked there.",
        format_count(refusal.unchecked_nodes), refusal.unchecked_nodes == 1 ? "node" : "nodes");
  }
  return text + advice_on_cutting(refusal.suggestion);
}

}  // namespace

std::string shell_word(const std::string& word) {
  if (std::ranges::all_of(word, [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("_-+./:=@%,").find(letter) != std::string_view::npos;
      })) {
    return word;
  }
  return "'" + join(split(word, '\''), "'\\''") + "'";
}

void raise_refusal(const Refusal& refusal, const std::vector<RefusedNode>& owners) {
  if (refusal.nodes.empty()) {
    throw InputError(message_for(refusal));
  }
  std::map<int, RefusedNode> by_index;
  for (const NodeFault& fault : refusal.nodes) {
    const RefusedNode& owner = owners[fault.owner];
    RefusedNode& node = by_index.emplace(owner.index, owner).first->second;
    node.needs_input_value |= fault.needs_input_value;
    node.reason += node.reason.empty() ? "" : "; ";
    node.reason +=
        fault.place.empty() && fault.name == owner.name ? fault.reason : sentence_on(fault);
  }
  std::vector<RefusedNode> nodes;
  for (auto& [index, node] : by_index) {
    nodes.push_back(std::move(node));
  }
  throw UnsupportedModel(message_for(refusal), std::move(nodes), refusal.suggestion.cut);
}

}  // namespace vnpu::compiler
