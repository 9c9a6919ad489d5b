#include "testbench/report/roofline_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "spec/support/arithmetic.hpp"
#include "spec/support/quantity.hpp"
#include "spec/target/rates.hpp"
#include "testbench/report/diagnosis_report.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {
namespace {

constexpr size_t kRooflinesShown = 20;

compiler::LayerRoofline layer_roofline(const Report& report, const LayerInfo& layer) {
  return compiler::roofline_of(layer, report.target->target, report.program.fingerprint.cores);
}

compiler::Roofline whole_roofline(const Report& report) {
  return compiler::roofline_of(report.program.notes, report.target->target,
                               report.program.fingerprint.cores);
}

std::string roofline_table(const Report& report) {
  std::vector<LayerInfo> layers = report.program.notes.layers;
  std::ranges::stable_sort(layers, std::greater(), [&](const LayerInfo& layer) {
    return layer_roofline(report, layer).cycles();
  });
  const size_t shown = std::min(layers.size(), kRooflinesShown);
  const int64_t total = layer_by_layer(report);
  std::vector<TextRow> rows = {{"roofline", "share", "bound by", "MACs", "vector operations", "DDR",
                                "operator",
                                fmt::format("costliest {} of {} layers", shown, layers.size())}};
  for (const LayerInfo& layer : std::span(layers).first(shown)) {
    const compiler::LayerRoofline roofline = layer_roofline(report, layer);
    rows.push_back({format_count(roofline.cycles()), format_percent(roofline.cycles(), total),
                    name_of(roofline.bound_by()), format_count(layer.macs),
                    format_count(layer.demand.vector_operations),
                    format_bytes(layer.demand.unavoidable_bytes), layer.operator_type, layer.name});
  }
  return format_table(">><>>><<", rows);
}

}  // namespace

int64_t layer_by_layer(const Report& report) {
  int64_t cycles = 0;
  for (const LayerInfo& layer : report.program.notes.layers) {
    cycles = checked_add(cycles, layer_roofline(report, layer).cycles(), "the layers' roofline");
  }
  return cycles;
}

std::string describe_roofline(const Report& report) {
  const compiler::Roofline whole = whole_roofline(report);
  return fmt::format("{} cycles layer by layer; {} as a whole (compute {}, memory {})",
                     format_count(layer_by_layer(report)), format_count(whole.cycles),
                     format_count(whole.compute_cycles), format_count(whole.memory_cycles));
}

void add_roofline_json(Json& json, const Report& report) {
  const compiler::Roofline whole = whole_roofline(report);
  json["roofline"] = {{"cycles", whole.cycles},
                      {"compute_cycles", whole.compute_cycles},
                      {"memory_cycles", whole.memory_cycles},
                      {"layer_cycles", layer_by_layer(report)},
                      {"ddr_efficiency", compiler::ddr_efficiency(report.target->target)}};
  const std::vector<LayerRow> rows = layer_rows(report);
  for (size_t index = 0; index < rows.size(); ++index) {
    json["layers"][index]["roofline"] = roofline_json(layer_roofline(report, rows[index].info));
  }
}

std::string roofline_only_text(const Report& report) {
  const Target& target = report.target->target;
  const ProgramNotes& notes = report.program.notes;
  const double seconds = static_cast<double>(layer_by_layer(report)) / target.core.clock_hz;
  std::vector<TextRow> rows = {
      {"model", report.path},
      {"target", describe_target(report)},
      {"roofline", describe_roofline(report)},
      {"time", fmt::format("{:.1f} us layer by layer at {}, without launch overhead", seconds * 1e6,
                           format_hertz(target.core.clock_hz))},
      {"work", fmt::format("{} MACs in {} layers", format_count(total_macs(report.program)),
                           notes.layers.size())},
      {"DDR",
       fmt::format("{} unavoidable, at {:.1f}% of {:.3g} GB/s",
                   format_bytes(notes.unavoidable_bytes), 100 * compiler::ddr_efficiency(target),
                   peak_ddr_bytes_per_s(target) / 1e9)}};
  if (!describes_operators(notes)) {
    rows.push_back({"note", "the layers' roofline counts only MACs: the notes have nothing else"});
  }
  for (const std::string& note : report.notes) {
    rows.push_back({"note", note});
  }
  return format_table("<<", rows) + "\n" + roofline_table(report);
}

std::string roofline_only_json(const Report& report) {
  const ProgramNotes& notes = report.program.notes;
  Json json = json_heading();
  json["model"] = {{"path", report.path}, {"hash", notes.model_hash}};
  json["target"] = report.target->target.name;
  json["options"] = report.options;
  json["macs"] = total_macs(report.program);
  json["memory"] = {{"unavoidable_bytes", notes.unavoidable_bytes}};
  json["narrowings"] = notes.narrowings;
  json["notes"] = report.notes;
  for (const LayerRow& row : layer_rows(report)) {
    json["layers"].push_back(described_layer_json(row.info));
  }
  add_roofline_json(json, report);
  json["resolved_target"] = values_json(*report.target);
  return dump_json(json);
}

}  // namespace vnpu::testbench
