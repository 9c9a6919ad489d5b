#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "embedded/kSweepScript.hpp"
#include "spec/support/csv.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/energy/energy_report.hpp"
#include "testbench/page/page.hpp"
#include "testbench/performance/difference.hpp"
#include "testbench/performance/markup.hpp"
#include "testbench/performance/sweep.hpp"
#include "testbench/report/json_parts.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {
namespace {

/// By the names of the CSV's columns, in their order.
Json sweep_columns(const SweepFigures& figures) {
  return {{"cycles", figures.cycles},
          {"latency_us", figures.latency_us},
          {"lower_cycles", or_null(figures.lower_cycles)},
          {"expected_cycles", or_null(figures.expected_cycles)},
          {"upper_cycles", or_null(figures.upper_cycles)},
          {"effective_tops", figures.effective_tops},
          {"matrix_utilisation", figures.matrix_utilisation},
          {"ddr_read_bytes", figures.read_bytes},
          {"ddr_write_bytes", figures.write_bytes},
          {"fits", figures.fits},
          {"spill_bytes", figures.spill_bytes},
          {"fill_bytes", figures.fill_bytes},
          {"peak_vtcm_bytes", figures.peak_vtcm_bytes},
          {"bound_by", figures.bound_by}};
}

std::set<const SweepPoint*> points_on_front(const Sweep& sweep) {
  const std::vector<const SweepPoint*> front = sweep.pareto_front();
  return {front.begin(), front.end()};
}

std::string describe_front(const Sweep& sweep, const std::vector<const SweepPoint*>& front) {
  const auto describe_point = [&](const SweepPoint* point) {
    return fmt::format("{} ({:.1f} us, {})", sweep.name_of(*point), point->figures->latency_us,
                       format_energy(*point->figures->energy_uj));
  };
  const std::string ends =
      front.front()->figures->latency_us == front.back()->figures->latency_us
          ? fmt::format("{} is the fastest, and takes the least energy", describe_point(front[0]))
          : fmt::format("{} points, from the fastest, {}, to that of least energy, {}",
                        front.size(), describe_point(front.front()), describe_point(front.back()));
  return fmt::format("Pareto front: {}. Energy is {}.", ends, kEnergyCaveat);
}

std::string describe_cliff(const Sweep& sweep, const SpillCliff& cliff) {
  const SweepFigures& spilling = *cliff.spilling->figures;
  std::string text = fmt::format(
      "Spill cliff: nothing spills at {}, but {} does at {}, which changes the cycles by {}.",
      sweep.name_of(*cliff.fitting), format_bytes(spilling.spill_bytes),
      cliff.spilling->values[sweep.main_axis],
      format_change(static_cast<double>(cliff.fitting->figures->cycles),
                    static_cast<double>(spilling.cycles)));
  if (spilling.spill_free_vtcm_bytes) {
    text += fmt::format(" The compiler finds that {} of usable VTCM would do.",
                        format_bytes(*spilling.spill_free_vtcm_bytes));
  }
  return text;
}

std::vector<std::string> sweep_findings(const Sweep& sweep) {
  std::vector<std::string> sentences;
  for (const SpillCliff& cliff : sweep.spill_cliffs()) {
    sentences.push_back(describe_cliff(sweep, cliff));
  }
  const auto any_fits = [&](bool fits) {
    return std::ranges::any_of(sweep.points, [&](const SweepPoint& point) {
      return point.figures && point.figures->fits == fits;
    });
  };
  if (any_fits(true) != any_fits(false)) {
    sentences.emplace_back(any_fits(true) ? "No spill cliff: nothing spills at any point."
                                          : "No spill cliff: every point spills.");
  }
  if (const std::vector<const SweepPoint*> front = sweep.pareto_front(); !front.empty()) {
    sentences.push_back(describe_front(sweep, front));
  }
  for (const SweepPoint& point : sweep.points) {
    if (!point.figures) {
      sentences.push_back(fmt::format("{} failed: {}", sweep.name_of(point), point.error));
    }
  }
  return sentences;
}

TextRow axis_keys(const Sweep& sweep) {
  TextRow keys;
  for (const SweepAxis& axis : sweep.axes) {
    keys.push_back(axis.key);
  }
  return keys;
}

}  // namespace

std::string to_text(const Sweep& sweep) {
  std::vector<TextRow> rows{axis_keys(sweep)};
  rows[0].insert(rows[0].end(), {"cycles", "latency, us", "energy", "DDR traffic", "spilled",
                                 "bound by", "Pareto front"});
  const std::set<const SweepPoint*> front = points_on_front(sweep);
  for (const SweepPoint& point : sweep.points) {
    TextRow& row = rows.emplace_back(point.values);
    if (const auto& figures = point.figures) {
      row.insert(row.end(),
                 {format_count(figures->cycles), fmt::format("{:.1f}", figures->latency_us),
                  figures->energy_uj ? format_energy(*figures->energy_uj) : "",
                  format_bytes(figures->read_bytes + figures->write_bytes),
                  format_bytes(figures->spill_bytes), figures->bound_by,
                  front.contains(&point) ? "*" : ""});
    } else {
      row.emplace_back("failed");
    }
  }
  std::string text = format_table(std::string(sweep.axes.size(), '<') + ">>>>><<", rows) + "\n";
  for (const std::string& sentence : sweep_findings(sweep)) {
    text += printable(sentence) + "\n";
  }
  return text;
}

std::string to_csv(const Sweep& sweep) {
  TextRow heading = axis_keys(sweep);
  const Json columns = sweep_columns({});
  for (const auto& column : columns.items()) {
    heading.push_back(column.key());
  }
  heading.insert(heading.end(), {"at_spill_cliff", "error", "energy_uj", "on_pareto_front"});
  const std::set<const SweepPoint*> front = points_on_front(sweep);
  std::vector<bool> at_cliff(sweep.points.size());
  for (const SpillCliff& cliff : sweep.spill_cliffs()) {
    at_cliff[cliff.fitting - sweep.points.data()] = true;
  }

  std::string text = csv_record(heading);
  for (size_t index = 0; index < sweep.points.size(); ++index) {
    const SweepPoint& point = sweep.points[index];
    TextRow row = point.values;
    if (point.figures) {
      for (const Json& value : sweep_columns(*point.figures)) {
        row.push_back(value.is_string() ? value.get<std::string>()
                                        : (value.is_null() ? "" : value.dump()));
      }
      row.emplace_back(at_cliff[index] ? "true" : "false");
    }
    row.resize(heading.size() - 3);
    row.push_back(point.error);
    if (point.figures && point.figures->energy_uj) {
      row.push_back(Json(*point.figures->energy_uj).dump());
      row.emplace_back(front.contains(&point) ? "true" : "false");
    }
    row.resize(heading.size());
    text += csv_record(row);
  }
  return text;
}

std::string to_html(const Sweep& sweep, const std::string& title) {
  Json data = {{"title", title},
               {"keys", axis_keys(sweep)},
               {"main_axis", sweep.main_axis},
               {"findings", sweep_findings(sweep)},
               {"energy_caveat", kEnergyCaveat},
               {"lines", Json::array()},
               {"cliffs", Json::array()}};
  const std::set<const SweepPoint*> front = points_on_front(sweep);
  for (const std::vector<const SweepPoint*>& line : sweep.lines()) {
    Json points = Json::array();
    for (const SweepPoint* point : line) {
      Json& json = points.emplace_back(sweep_columns(*point->figures));
      json["energy_uj"] = or_null(point->figures->energy_uj);
      json["on_pareto_front"] = front.contains(point);
      json["values"] = point->values;
      json["position"] = or_null(point->figures->position);
    }
    data["lines"].push_back({{"name", sweep.name_of(*line.front(), false)}, {"points", points}});
  }
  for (const auto& [spilling, fitting] : sweep.spill_cliffs()) {
    data["cliffs"].push_back(
        Json::array({spilling->values[sweep.main_axis], fitting->values[sweep.main_axis]}));
  }
  return html_page(valid_utf8(title), dump_json(data), {embedded::kSweepScript});
}

}  // namespace vnpu::testbench
