#include "testbench/performance/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "spec/support/text.hpp"
#include "spec/target/energy.hpp"
#include "spec/target/keys.hpp"
#include "testbench/performance/report_file.hpp"

namespace vnpu::testbench {
namespace {

[[noreturn]] void refuse_long_sweep() {
  throw InputError(fmt::format("a sweep may have at most {} points", kMostCases));
}

/// Reads and writes numbers in the units of one key of the target.
class KeyUnits {
 public:
  explicit KeyUnits(const TargetKey& key) : key_(key) {
    key_.field = &value_;
    key_.lowest = 0;
  }
  KeyUnits(const KeyUnits&) = delete;
  KeyUnits& operator=(const KeyUnits&) = delete;

  double parse(std::string_view text) {
    assign_key(key_, trim(text));
    return value_;
  }

  std::string format(double value) {
    value_ = value;
    std::string text = format_key(key_);
    std::erase(text, ' ');
    return text;
  }

 private:
  TargetKey key_;
  double value_ = 0;
};

void add_range(const TargetKey& key, const std::string& item, std::vector<std::string>& values) {
  constexpr double kRounding = 1 + 1e-9;
  const size_t dots = item.find("..");
  const size_t colon = item.find(':', dots);
  const bool doubles = colon == std::string::npos;
  KeyUnits units(key);
  const double first = units.parse(item.substr(0, dots));
  const double last = units.parse(item.substr(0, colon).substr(dots + 2));
  const double step = doubles ? first : units.parse(item.substr(colon + 1));
  if (last < first || step == 0) {
    throw InputError("a range must rise: FROM..TO doubles, and FROM..TO:STEP adds");
  }
  const auto value_at = [&](int index) {
    return doubles ? std::ldexp(first, index) : first + index * step;
  };
  for (int index = 0; value_at(index) <= last * kRounding; ++index) {
    if (values.size() == kMostCases) {
      refuse_long_sweep();
    }
    values.push_back(units.format(value_at(index)));
  }
}

template <typename Value>
std::optional<Value> optional_at(const Json& report, const std::string& pointer) {
  const Json value = report.value(Json::json_pointer(pointer), Json());
  return value.is_null() ? std::nullopt : std::optional(value.get<Value>());
}

SweepFigures sweep_figures_of(const Json& report, const SweepAxis& main_axis) {
  const Json& memory = report.at("memory");
  return {.cycles = report.at("cycles"),
          .latency_us = report.at("latency_us"),
          .energy_uj = optional_at<double>(report, "/energy/total_uj"),
          .lower_cycles = optional_at<int64_t>(report, "/estimate/lower_cycles"),
          .expected_cycles = optional_at<int64_t>(report, "/estimate/expected_cycles"),
          .upper_cycles = optional_at<int64_t>(report, "/estimate/upper_cycles"),
          .effective_tops = report.at("effective_tops"),
          .matrix_utilisation = report.at("matrix_utilisation"),
          .read_bytes = report.at("ddr").at("read_bytes"),
          .write_bytes = report.at("ddr").at("write_bytes"),
          .fits = memory.at("fits"),
          .spill_bytes = memory.at("spill_bytes"),
          .fill_bytes = memory.at("fill_bytes"),
          .peak_vtcm_bytes = memory.at("peak_vtcm_bytes"),
          .spill_free_vtcm_bytes = optional_at<int64_t>(memory, "/spill_free_vtcm_bytes"),
          .bound_by = report.value("bound_by", ""),
          .position = optional_at<double>(report, "/resolved_target/" + main_axis.key)};
}

}  // namespace

SweepAxis parse_sweep_axis(const std::string& text, const std::vector<std::string>& option_names) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw InputError(
        fmt::format("--vary takes KEY=VALUES, such as vtcm.size=1MiB,2MiB, not '{}'", text));
  }
  SweepAxis axis{.key = to_lower(trim(text.substr(0, equals)))};
  axis.key.erase(0, axis.key.find_first_not_of('-'));
  Target unused;
  EnergyTarget unused_energy;
  const std::vector<TargetKey> keys = keys_of(unused, unused_energy);
  const auto key = std::ranges::find(keys, axis.key, &TargetKey::name);
  axis.is_target_key = key != keys.end();
  if (!axis.is_target_key && std::ranges::find(option_names, axis.key) == option_names.end()) {
    std::vector<std::string> names = option_names;
    for (const TargetKey& each : keys) {
      names.emplace_back(each.name);
    }
    throw InputError(fmt::format("cannot vary '{}': give a key of the target, or one of {}{}",
                                 axis.key, join(option_names), did_you_mean(axis.key, names)));
  }
  for (const std::string& item : split(text.substr(equals + 1), ',')) {
    if (trim(item).empty()) {
      throw InputError(fmt::format("--vary {} has an empty value", axis.key));
    }
    if (axis.is_target_key && item.find("..") != std::string::npos) {
      with_context(fmt::format("--vary {}={}", axis.key, item),
                   [&] { add_range(*key, item, axis.values); });
    } else {
      axis.values.emplace_back(trim(item));
    }
  }
  // Ranges may overlap.
  std::set<std::string> seen;
  for (const std::string& value : std::exchange(axis.values, {})) {
    if (seen.insert(value).second) {
      axis.values.push_back(value);
    }
  }
  return axis;
}

Sweep::Sweep(std::vector<SweepAxis> swept) : axes(std::move(swept)), points(1) {
  std::set<std::string> keys;
  for (const SweepAxis& axis : axes) {
    if (!keys.insert(axis.key).second) {
      throw InputError(fmt::format("--vary names '{}' twice", axis.key));
    }
    if (points.size() * axis.values.size() > kMostCases) {
      refuse_long_sweep();
    }
    if (axis.key == "vtcm.size" || axis.key == "vtcm.usable") {
      main_axis = keys.size() - 1;
    }
    for (const SweepPoint& point : std::exchange(points, {})) {
      for (const std::string& value : axis.values) {
        points.emplace_back(point).values.push_back(value);
      }
    }
  }
}

void Sweep::take(const std::vector<CaseOutcome>& outcomes) {
  for (size_t index = 0; index < points.size(); ++index) {
    SweepPoint& point = points[index];
    point.error = outcomes.at(index).error;
    try {
      if (point.error.empty()) {
        point.figures = with_report_file(outcomes[index].report_path, [&](const Json& report) {
          return sweep_figures_of(report, axes[main_axis]);
        });
      }
    } catch (const InputError& error) {
      point.error = error.what();
    }
  }
}

std::string Sweep::name_of(const SweepPoint& point, bool with_main_axis) const {
  std::vector<std::string> parts;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (with_main_axis || axis != main_axis) {
      parts.push_back(axes[axis].key + "=" + point.values[axis]);
    }
  }
  return join(parts, " ");
}

std::vector<std::vector<const SweepPoint*>> Sweep::lines() const {
  std::map<std::string, size_t> places;
  std::vector<std::vector<const SweepPoint*>> found;
  for (const SweepPoint& point : points) {
    if (point.figures) {
      const size_t place = places.try_emplace(name_of(point, false), found.size()).first->second;
      (place == found.size() ? found.emplace_back() : found[place]).push_back(&point);
    }
  }
  for (std::vector<const SweepPoint*>& line : found) {
    std::ranges::stable_sort(line, {},
                             [](const SweepPoint* point) { return point->figures->position; });
  }
  return found;
}

std::vector<SpillCliff> Sweep::spill_cliffs() const {
  std::vector<SpillCliff> cliffs;
  for (const std::vector<const SweepPoint*>& line : lines()) {
    for (size_t index = 1; index < line.size(); ++index) {
      const SweepPoint* left = line[index - 1];
      const SweepPoint* right = line[index];
      if (left->figures->fits != right->figures->fits) {
        cliffs.push_back(left->figures->fits ? SpillCliff{right, left} : SpillCliff{left, right});
      }
    }
  }
  return cliffs;
}

std::vector<const SweepPoint*> Sweep::pareto_front() const {
  const auto costs_of = [](const SweepPoint* point) {
    return std::pair(point->figures->latency_us, *point->figures->energy_uj);
  };
  std::vector<const SweepPoint*> by_latency;
  for (const SweepPoint& point : points) {
    if (point.figures && point.figures->energy_uj) {
      by_latency.push_back(&point);
    }
  }
  std::ranges::stable_sort(by_latency, {}, costs_of);
  std::vector<const SweepPoint*> front;
  for (const SweepPoint* point : by_latency) {
    if (front.empty() || costs_of(point).second < costs_of(front.back()).second ||
        costs_of(point) == costs_of(front.back())) {
      front.push_back(point);
    }
  }
  return front;
}

}  // namespace vnpu::testbench
