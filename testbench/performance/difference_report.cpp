#include <fmt/core.h>

#include <algorithm>

#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/energy/energy_report.hpp"
#include "testbench/performance/difference.hpp"
#include "testbench/report/json_parts.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {
namespace {

constexpr size_t kMostSettingsShown = 8;

std::string format_signed(int64_t count) { return (count > 0 ? "+" : "") + format_count(count); }

std::string whole_table(const RunFigures& before, const RunFigures& after) {
  std::vector<TextRow> rows{{"", "before", "after", "change"}};
  const auto add = [&](const std::string& what, int64_t was, int64_t is, auto format) {
    if (was != is || rows.size() == 1) {
      rows.push_back({what, format(was), format(is),
                      format_change(static_cast<double>(was), static_cast<double>(is))});
    }
  };
  const WorkFigures& was = before.whole;
  const WorkFigures& is = after.whole;
  add("cycles", was.cycles, is.cycles, format_count);
  if (before.energy_uj && after.energy_uj && before.energy_uj != after.energy_uj) {
    rows.push_back({"energy", format_energy(*before.energy_uj), format_energy(*after.energy_uj),
                    format_change(*before.energy_uj, *after.energy_uj)});
  }
  add("DDR traffic", was.ddr_bytes(), is.ddr_bytes(), format_bytes);
  add("spilled", was.spill_bytes, is.spill_bytes, format_bytes);
  add("filled", was.fill_bytes, is.fill_bytes, format_bytes);
  add("peak VTCM", before.peak_vtcm_bytes, after.peak_vtcm_bytes, format_bytes);
  add("padding cycles", was.padding_cycles, is.padding_cycles, format_count);
  add("vector cycles", was.vector_cycles, is.vector_cycles, format_count);
  for (const auto& [cause, cycles] : before.stalls) {
    if (after.stalls.contains(cause)) {
      add("stalls: " + cause, cycles, after.stalls.at(cause), format_count);
    }
  }
  return format_table("<>>>", rows);
}

std::string settings_text(const std::vector<SettingChange>& changes) {
  std::string text = changes.empty() ? "" : "\nThe runs differ in:\n";
  for (size_t index = 0; index < std::min(changes.size(), kMostSettingsShown); ++index) {
    const auto& [key, before, after] = changes[index];
    text += printable(fmt::format("  {}: {} -> {}", key, before.value_or("not given"),
                                  after.value_or("not given")));
    text += '\n';
  }
  if (changes.size() > kMostSettingsShown) {
    text += fmt::format("  and {} more\n", changes.size() - kMostSettingsShown);
  }
  return text;
}

std::string matching_text(const MatchCounts& counts) {
  if (counts.by_structure + counts.added + counts.removed == 0) {
    return "";
  }
  return fmt::format(
      "\nLayers matched by name: {}; by their MACs and order: {}; added: {}; removed: {}.\n",
      counts.by_name, counts.by_structure, counts.added, counts.removed);
}

std::string layers_text(const std::vector<LayerChange>& changes, size_t most_layers) {
  if (changes.empty()) {
    return "\nNo layer changed.\n";
  }
  std::string text = "\nLayers, by how many cycles they moved:\n";
  int64_t unlisted_cycles = 0;
  for (size_t index = 0; index < changes.size(); ++index) {
    const LayerChange& change = changes[index];
    if (index >= most_layers) {
      unlisted_cycles += change.cycles();
      continue;
    }
    text += fmt::format("{:>12}  {} ({} -> {})\n", format_signed(change.cycles()),
                        printable(change.name()), format_count(change.before.cycles),
                        format_count(change.after.cycles));
    if (change.is_by_structure) {
      text +=
          fmt::format("{:16}matched by structure with {}\n", "", printable(change.former_name()));
    }
    for (const ChangeReason& reason : change.reasons) {
      text += fmt::format("{:16}{}\n", "", printable(reason.text));
    }
  }
  if (changes.size() > most_layers) {
    text += fmt::format("{:>12}  in {} more\n", format_signed(unlisted_cycles),
                        changes.size() - most_layers);
  }
  return text;
}

Json work_figures_json(const WorkFigures& work) {
  return {{"cycles", work.cycles},
          {"macs", work.macs},
          {"matrix_cycles", work.matrix_cycles},
          {"padding_cycles", work.padding_cycles},
          {"vector_cycles", work.vector_cycles},
          {"transfer_cycles", work.transfer_cycles},
          {"read_bytes", work.read_bytes},
          {"write_bytes", work.write_bytes},
          {"spill_bytes", work.spill_bytes},
          {"fill_bytes", work.fill_bytes}};
}

Json run_figures_json(const RunFigures& run) {
  Json json = work_figures_json(run.whole);
  json["latency_us"] = run.latency_us;
  json["energy_uj"] = or_null(run.energy_uj);
  json["peak_vtcm_bytes"] = run.peak_vtcm_bytes;
  json["stalls"] = run.stalls;
  return json;
}

Json layer_change_json(const LayerChange& change) {
  Json json = {{"name", change.name()},
               {"cycles", change.cycles()},
               {"reasons", Json::array()},
               {"before", work_figures_json(change.before)},
               {"after", work_figures_json(change.after)}};
  const bool is_matched = !change.names_before.empty() && !change.names_after.empty();
  json["matched_by"] = is_matched ? Json(change.is_by_structure ? "structure" : "name") : Json();
  json["before"]["names"] = change.names_before;
  json["after"]["names"] = change.names_after;
  for (const auto& [cause, text] : change.reasons) {
    json["reasons"].push_back({{"cause", cause}, {"text", text}});
  }
  return json;
}

}  // namespace

std::string to_text(const RunDifference& difference, size_t most_layers) {
  return whole_table(difference.before, difference.after) + settings_text(difference.settings) +
         matching_text(difference.matching) + layers_text(difference.layers, most_layers);
}

std::string to_json(const RunDifference& difference) {
  Json json = json_heading();
  json["cycles"] = difference.after.whole.cycles - difference.before.whole.cycles;
  json["before"] = run_figures_json(difference.before);
  json["after"] = run_figures_json(difference.after);
  json["settings"] = Json::object();
  for (const auto& [key, before, after] : difference.settings) {
    json["settings"][key] = {{"before", or_null(before)}, {"after", or_null(after)}};
  }
  const MatchCounts& counts = difference.matching;
  json["matching"] = {{"by_name", counts.by_name},
                      {"by_structure", counts.by_structure},
                      {"added", counts.added},
                      {"removed", counts.removed}};
  json["layers"] = Json::array();
  for (const LayerChange& change : difference.layers) {
    json["layers"].push_back(layer_change_json(change));
  }
  return dump_json(json);
}

}  // namespace vnpu::testbench
