#include "testbench/performance/run_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "spec/support/arithmetic.hpp"
#include "spec/support/text.hpp"
#include "testbench/performance/report_file.hpp"

namespace vnpu::testbench {
namespace {

/// Options that say where a run's results go, or that other settings already show.
constexpr auto kUnrecordedOptions = std::to_array<std::string_view>(
    {"json", "html", "trace", "output-dir", "threads", "target", "set"});

/// Small enough that sums of a few cannot overflow.
constexpr int64_t kLargestFigure = int64_t{1} << 60;

int64_t add_figures(int64_t left, int64_t right) {
  if (left + right > kLargestFigure) {
    throw InputError("the figures add up to more than 2^60");
  }
  return left + right;
}

int64_t figure_at(const Json& object, const std::string& key) {
  const Json& value = object.at(key);
  if (!value.is_number() || value.get<double>() < 0 ||
      value.get<double>() > static_cast<double>(kLargestFigure)) {
    throw InputError(fmt::format("'{}' is {}, which is not a count", key, value.dump()));
  }
  return value.get<int64_t>();
}

double real_at(const Json& object, const std::string& key) {
  const Json& value = object.at(key);
  if (!value.is_number()) {
    throw InputError(fmt::format("'{}' is {}, which is not a number", key, value.dump()));
  }
  return value.get<double>();
}

/// Of a layer or of the whole. An estimate has no cycles of its own.
WorkFigures read_totals(const Json& json) {
  return {.cycles = json.contains("cycles") ? figure_at(json, "cycles")
                                            : figure_at(json.at("estimate"), "expected_cycles"),
          .macs = figure_at(json, "macs"),
          .read_bytes = figure_at(json.at("ddr"), "read_bytes"),
          .write_bytes = figure_at(json.at("ddr"), "write_bytes")};
}

LayerFigures read_layer(const Json& json) {
  LayerFigures layer{json.at("name").get<std::string>(),
                     json.at("onnx_nodes").get<std::vector<std::string>>(), read_totals(json)};
  const Json& work = json.at(json.contains("work") ? "work" : "estimate");
  const auto figure = [&](const char* key) {
    return work.contains(key) ? figure_at(work, key) : 0;
  };
  layer.work.matrix_cycles = figure("matrix_cycles");
  layer.work.padding_cycles = figure("padding_cycles");
  layer.work.vector_cycles = figure("vector_cycles");
  layer.work.transfer_cycles = figure("transfer_cycles");
  layer.work.spill_bytes = figure("spill_bytes");
  layer.work.fill_bytes = figure("fill_bytes");
  return layer;
}

bool is_recorded_option(std::string_view name) {
  return std::ranges::find(kUnrecordedOptions, name) == kUnrecordedOptions.end();
}

std::map<std::string, std::string> read_settings(const Json& report) {
  std::map<std::string, std::string> settings{
      {"model", report.at("model").at("hash").get<std::string>()},
      {"target", report.at("target").get<std::string>()},
      {"cycles", report.contains("cycles") ? "simulated" : "estimated"}};
  for (const auto& [name, values] : report.at("options").items()) {
    if (is_recorded_option(name)) {
      settings["--" + name] = join(values.get<std::vector<std::string>>());
    }
  }
  const Json& target = report.at("resolved_target");
  for (const auto& setting : target.items()) {
    settings[setting.key()] = fmt::format("{:.12g}", real_at(target, setting.key()));
  }
  return settings;
}

RunFigures figures_of(const Json& report) {
  const bool is_simulated = report.contains("cycles");
  if ((!is_simulated && !report.contains("estimate")) || report.value("mode", "") == "functional") {
    throw InputError(
        "it has no cycles; give a report of `vnpu estimate`, or of `vnpu run` in "
        "timing or full mode");
  }
  const Json& memory = report.at("memory");
  RunFigures run{.whole = read_totals(report),
                 .latency_us = real_at(is_simulated ? report : report.at("estimate"), "latency_us"),
                 .peak_vtcm_bytes = figure_at(memory, "peak_vtcm_bytes"),
                 .settings = read_settings(report)};
  if (report.contains("energy")) {
    run.energy_uj = real_at(report.at("energy"), "total_uj");
  }
  run.whole.spill_bytes = figure_at(memory, "spill_bytes");
  run.whole.fill_bytes = figure_at(memory, "fill_bytes");
  WorkFigures sum;
  for (const Json& layer : report.at("layers")) {
    sum.add(run.layers.emplace_back(read_layer(layer)).work);
  }
  run.whole.matrix_cycles = sum.matrix_cycles;
  run.whole.padding_cycles = sum.padding_cycles;
  run.whole.vector_cycles = sum.vector_cycles;
  run.whole.transfer_cycles = sum.transfer_cycles;
  for (const Json& engine : report.value("engines", Json::array())) {
    for (const auto& stall : engine.at("stalls").items()) {
      int64_t& cycles = run.stalls[stall.key()];
      cycles = add_figures(cycles, figure_at(engine.at("stalls"), stall.key()));
    }
  }
  return run;
}

Json subset_of(const Json& object, std::initializer_list<const char*> keys) {
  Json subset = Json::object();
  for (const char* key : keys) {
    subset[key] = object.at(key);
  }
  return subset;
}

std::string baseline_text(const Json& report) {
  Json head = {{"baseline_format", kBaselineFormat}};
  head.update(subset_of(report, {"schema", "target", "cycles", "latency_us", "macs", "ddr"}));
  head["memory"] = subset_of(report.at("memory"), {"peak_vtcm_bytes", "spill_bytes", "fill_bytes"});
  head["energy"] = subset_of(report.at("energy"), {"total_uj"});
  head["model"] = subset_of(report.at("model"), {"hash"});
  head["options"] = Json::object();
  for (const auto& [name, values] : report.at("options").items()) {
    if (is_recorded_option(name)) {
      head["options"][name] = values;
    }
  }
  head["resolved_target"] = report.at("resolved_target");
  head["engines"].push_back({{"name", "all"}, {"stalls", figures_of(report).stalls}});

  std::string text = "{\n";
  for (const auto& [key, value] : head.items()) {
    text += fmt::format("\"{}\": {},\n", key, value.dump());
  }
  std::vector<std::string> layers;
  for (const Json& layer : report.at("layers")) {
    layers.push_back(
        subset_of(layer, {"name", "cycles", "macs", "ddr", "work", "onnx_nodes"}).dump());
  }
  return text + "\"layers\": [\n" + join(layers, ",\n") + "\n]\n}\n";
}

}  // namespace

void WorkFigures::add(const WorkFigures& other) {
  for (const auto figure :
       {&WorkFigures::cycles, &WorkFigures::macs, &WorkFigures::matrix_cycles,
        &WorkFigures::padding_cycles, &WorkFigures::vector_cycles, &WorkFigures::transfer_cycles,
        &WorkFigures::read_bytes, &WorkFigures::write_bytes, &WorkFigures::spill_bytes,
        &WorkFigures::fill_bytes}) {
    this->*figure = add_figures(this->*figure, other.*figure);
  }
}

RunFigures read_run_figures(const std::string& path) { return with_report_file(path, figures_of); }

std::string baseline_of_report(const std::string& path) {
  return with_report_file(path, baseline_text);
}

}  // namespace vnpu::testbench
