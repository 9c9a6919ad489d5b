#include "testbench/report/diagnosis_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {
namespace {

constexpr size_t kLayersInSentence = 3;
constexpr size_t kLayersInFinding = 20;

std::string layer_name(const Program& program, size_t layer) {
  return program.notes.layers.empty() ? "program" : program.notes.layers.at(layer).name;
}

std::string distance_text(const Diagnosis& diagnosis, const Program& program) {
  const int64_t roofline = diagnosis.roofline_cycles();
  const std::string cycles = format_count(diagnosis.cycles) + " cycles";
  if (roofline == 0) {
    return cycles + "; the program's notes give no roofline";
  }
  const bool is_described = describes_operators(program.notes);
  return fmt::format("{}, {:.2f} times the layers' roofline of {}{}", cycles,
                     static_cast<double>(diagnosis.cycles) / static_cast<double>(roofline),
                     format_count(roofline),
                     is_described ? "" : ", which counts only MACs: the notes have nothing else");
}

std::string costliest_layer_text(const Diagnosis& diagnosis, const Program& program) {
  const auto costliest = std::ranges::max_element(diagnosis.layers, {}, &LayerAccount::cycles);
  return fmt::format("the costliest layer is {}, with {} of them",
                     layer_name(program, costliest - diagnosis.layers.begin()),
                     format_percent(costliest->cycles(), diagnosis.cycles));
}

std::string finding_layers_text(const Bottleneck& finding, const Program& program) {
  const size_t shown = std::min(finding.layers.size(), kLayersInSentence);
  std::vector<std::string> parts;
  for (const LayerShare& share : std::span(finding.layers).first(shown)) {
    parts.push_back(
        fmt::format("{} ({})", layer_name(program, share.layer), format_count(share.cycles)));
  }
  const size_t more = finding.layers.size() - shown;
  return join(parts) + (more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string gain_text(const Bottleneck& finding, int64_t cycles) {
  std::string text =
      fmt::format("{} should save about {} cycles ({})",
                  finding.change ? finding.change->text() : "removing it",
                  format_count(finding.gain_cycles), format_percent(finding.gain_cycles, cycles));
  if (!finding.what_if) {
    return text;
  }
  if (!finding.what_if->error.empty()) {
    return text + "; it could not be run: " + finding.what_if->error;
  }
  const int64_t gain = cycles - finding.what_if->cycles;
  return text + fmt::format("; when run, it {} {} ({})", gain < 0 ? "cost" : "saved",
                            format_count(std::abs(gain)), format_percent(std::abs(gain), cycles));
}

Json gap_json(const ByCause<int64_t>& gap) {
  Json json = Json::object();
  for (size_t index = 0; index < kCauseNames.size(); ++index) {
    json[kCauseNames[index]] = gap.values[index];
  }
  return json;
}

Json bottleneck_json(const Bottleneck& finding, int64_t cycles, const Program& program) {
  Json json = {{"kind", finding.kind},
               {"cycles", finding.cycles},
               {"cause", finding.cause},
               {"advice", finding.advice},
               {"change", finding.change ? Json(finding.change->text()) : Json()},
               {"gain_cycles", finding.gain_cycles},
               {"layer_count", finding.layers.size()}};
  for (const LayerShare& share :
       std::span(finding.layers).first(std::min(finding.layers.size(), kLayersInFinding))) {
    json["layers"].push_back({{"index", share.layer},
                              {"name", layer_name(program, share.layer)},
                              {"cycles", share.cycles}});
  }
  if (const std::optional<WhatIf>& run = finding.what_if) {
    json["what_if"] = run->error.empty()
                          ? Json{{"cycles", run->cycles}, {"gain_cycles", cycles - run->cycles}}
                          : Json{{"error", run->error}};
  }
  return json;
}

}  // namespace

std::string diagnosis_text(std::string_view heading, const Diagnosis& diagnosis,
                           const Program& program) {
  std::vector<TextRow> rows = {{std::string(heading), distance_text(diagnosis, program)}};
  if (diagnosis.layers.size() > 1) {
    rows.push_back({"", costliest_layer_text(diagnosis, program)});
  }
  int number = 0;
  bool has_untried = false;
  for (const Bottleneck& finding : diagnosis.bottlenecks) {
    std::string title = finding.kind;
    std::ranges::replace(title, '_', ' ');
    rows.push_back(
        {fmt::format("{}. {}", ++number, format_percent(finding.cycles, diagnosis.cycles)),
         fmt::format("{}: {}", title, finding.cause)});
    rows.push_back({"   in", finding_layers_text(finding, program)});
    rows.push_back({"   try", finding.advice});
    rows.push_back({"", gain_text(finding, diagnosis.cycles)});
    has_untried |= finding.change && !finding.what_if;
  }
  if (has_untried && program.cache.tensors == 0) {
    rows.push_back({"", "--what-if runs these changes, and measures their gains"});
  }
  return format_table("<<", rows);
}

std::string main_cause(const LayerAccount& account) {
  const auto& cycles = account.gap.values;
  const auto* const largest = std::ranges::max_element(cycles);
  return *largest > 0 ? kCauseNames.at(largest - cycles.data()) : "";
}

Json described_layer_json(const LayerInfo& layer) {
  Json json = {{"name", layer.name}, {"onnx_nodes", layer.onnx_nodes}, {"macs", layer.macs}};
  if (!layer.operands.empty()) {
    json["operator"] = layer.operator_type;
    json["inputs"] = std::vector(layer.operands.begin(), layer.operands.end() - 1);
    json["output"] = layer.operands.back();
    json["vector_operations"] = layer.demand.vector_operations;
    json["unavoidable_bytes"] = layer.demand.unavoidable_bytes;
  }
  return json;
}

Json roofline_json(const compiler::LayerRoofline& roofline) {
  return {{"cycles", roofline.cycles()},
          {"bound_by", name_of(roofline.bound_by())},
          {"matrix_cycles", roofline.matrix_cycles},
          {"vector_cycles", roofline.vector_cycles},
          {"memory_cycles", roofline.memory_cycles}};
}

void add_diagnosis_json(Json& json, const Diagnosis& diagnosis, const Program& program) {
  json["roofline"]["layer_cycles"] = diagnosis.roofline_cycles();
  json["roofline"]["gap"] = gap_json(diagnosis.gap());
  json["diagnosis"] = Json::array();
  for (const Bottleneck& finding : diagnosis.bottlenecks) {
    json["diagnosis"].push_back(bottleneck_json(finding, diagnosis.cycles, program));
  }
  for (size_t index = 0; index < diagnosis.layers.size(); ++index) {
    Json roofline = roofline_json(diagnosis.layers[index].roofline);
    roofline["gap"] = gap_json(diagnosis.layers[index].gap);
    json["layers"][index]["roofline"] = std::move(roofline);
  }
}

}  // namespace vnpu::testbench
