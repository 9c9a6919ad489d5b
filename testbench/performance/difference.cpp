#include "testbench/performance/difference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cstdlib>
#include <functional>
#include <set>
#include <utility>

#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

/// A count of cycles is a reason if it moved by this part of what the layer did.
constexpr int64_t kReasonDivisor = 4;
constexpr size_t kMostNamesShown = 3;

/// What a layer is known by: its ONNX nodes, or its name if it has none.
using LayerMarks = std::set<std::string>;

LayerMarks marks_of(const LayerFigures& layer) {
  return layer.onnx_nodes.empty() ? LayerMarks{layer.name}
                                  : LayerMarks(layer.onnx_nodes.begin(), layer.onnx_nodes.end());
}

/// A number for each layer, the same for those that belong together. The first `count_before` are
/// of the first run. Layers whose nodes are the same in both runs stay by themselves, so that a
/// node which several layers repeat does not chain them; the rest join wherever they share one.
std::vector<size_t> group_layers(const std::vector<LayerFigures>& layers, size_t count_before) {
  std::map<LayerMarks, std::vector<size_t>> alike;
  for (size_t index = 0; index < layers.size(); ++index) {
    alike[marks_of(layers[index])].push_back(index);
  }
  boost::disjoint_sets_with_storage<> sets(layers.size());
  std::map<std::string, size_t> unmatched_by_mark;
  for (const auto& [marks, indices] : alike) {
    for (const size_t index : indices) {
      sets.union_set(index, indices.front());
    }
    if (indices.front() >= count_before || indices.back() < count_before) {
      for (const std::string& mark : marks) {
        sets.union_set(indices.front(),
                       unmatched_by_mark.try_emplace(mark, indices.front()).first->second);
      }
    }
  }
  std::vector<size_t> groups(layers.size());
  for (size_t index = 0; index < layers.size(); ++index) {
    groups[index] = sets.find_set(index);
  }
  return groups;
}

std::string list_names(const std::vector<std::string>& names) {
  if (names.size() <= kMostNamesShown) {
    return join(names, " + ");
  }
  return fmt::format("{} + {} more", names.front(), names.size() - 1);
}

std::vector<ChangeReason> reasons_for(const LayerChange& change) {
  if (change.names_before.empty()) {
    return {{"added", "the layer is new"}};
  }
  if (change.names_after.empty()) {
    return {{"removed", "the layer is gone"}};
  }
  std::vector<ChangeReason> reasons;
  if (change.names_before.size() != change.names_after.size()) {
    reasons.push_back({"fusion", fmt::format("fusion changed: {} -> {} layers, was {}",
                                             change.names_before.size(), change.names_after.size(),
                                             list_names(change.names_before))});
  }
  const auto compare = [&](const char* cause, const char* what, auto figure, auto format,
                           int64_t least) {
    const int64_t before = std::invoke(figure, change.before);
    const int64_t after = std::invoke(figure, change.after);
    if (std::abs(after - before) > least) {
      reasons.push_back({cause, fmt::format("{} {} -> {}", what, format(before), format(after))});
    }
  };
  const auto spilled = [](const WorkFigures& work) { return work.spill_bytes + work.fill_bytes; };
  const auto other_bytes = [&](const WorkFigures& work) {
    return work.ddr_bytes() - spilled(work);
  };
  const auto useful = [](const WorkFigures& work) {
    return work.matrix_cycles - work.padding_cycles;
  };
  const int64_t visible_bytes = change.before.ddr_bytes() / 100;
  compare("spills", "spills and fills", spilled, format_bytes, visible_bytes);
  compare("bytes", "DDR bytes besides spills", other_bytes, format_bytes, visible_bytes);
  compare("macs", "MACs", &WorkFigures::macs, format_count, 0);

  const int64_t least = std::abs(change.cycles()) / kReasonDivisor;
  compare("matrix", "useful matrix cycles", useful, format_count, least);
  compare("padding", "padding cycles", &WorkFigures::padding_cycles, format_count, least);
  compare("vector", "vector cycles", &WorkFigures::vector_cycles, format_count, least);
  const auto hidden = [](const WorkFigures& work) {
    return std::max<int64_t>(work.busiest_cycles() - work.cycles, 0);
  };
  const auto stalled = [](const WorkFigures& work) {
    return std::max<int64_t>(work.cycles - work.busiest_cycles(), 0);
  };
  compare("stalls", "stalled cycles", stalled, format_count, least);
  compare("overlap", "cycles hidden behind other layers", hidden, format_count, least);
  compare("transfers", "transfer cycles", &WorkFigures::transfer_cycles, format_count, least);
  return reasons;
}

std::vector<LayerChange> compare_layers(std::vector<LayerFigures> layers,
                                        const std::vector<LayerFigures>& after) {
  const size_t count_before = layers.size();
  layers.insert(layers.end(), after.begin(), after.end());
  const std::vector<size_t> groups = group_layers(layers, count_before);
  std::map<size_t, size_t> places;
  std::vector<LayerChange> changes;
  for (size_t index = 0; index < layers.size(); ++index) {
    const size_t place = places.try_emplace(groups[index], changes.size()).first->second;
    LayerChange& change = place == changes.size() ? changes.emplace_back() : changes[place];
    const bool is_before = index < count_before;
    (is_before ? change.names_before : change.names_after).push_back(layers[index].name);
    (is_before ? change.before : change.after).add(layers[index].work);
  }
  std::erase_if(changes, [](const LayerChange& change) {
    return change.before == change.after && change.names_before.size() == change.names_after.size();
  });
  for (LayerChange& change : changes) {
    change.reasons = reasons_for(change);
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const LayerChange& change) { return std::abs(change.cycles()); });
  return changes;
}

std::vector<SettingChange> compare_settings(const RunFigures& before, const RunFigures& after) {
  std::map<std::string, SettingChange> all;
  for (const auto& [key, value] : before.settings) {
    all[key].before = value;
  }
  for (const auto& [key, value] : after.settings) {
    all[key].after = value;
  }
  std::vector<SettingChange> changes;
  for (const auto& [key, change] : all) {
    if (change.before != change.after) {
      changes.push_back({key, change.before, change.after});
    }
  }
  return changes;
}

}  // namespace

std::string LayerChange::name() const {
  return list_names(names_after.empty() ? names_before : names_after);
}

std::string LayerChange::why() const {
  std::vector<std::string> texts;
  for (const ChangeReason& reason : reasons) {
    texts.push_back(reason.text);
  }
  return join(texts, "; ");
}

RunDifference compare_runs(RunFigures before, RunFigures after) {
  RunDifference difference{
      .settings = compare_settings(before, after),
      .layers = compare_layers(std::exchange(before.layers, {}), std::exchange(after.layers, {}))};
  difference.before = std::move(before);
  difference.after = std::move(after);
  return difference;
}

std::string format_change(double before, double after) {
  if (before == after) {
    return "0%";
  }
  return before == 0 ? "new" : fmt::format("{:+.2f}%", 100 * (after - before) / before);
}

}  // namespace vnpu::testbench
