#include "compiler/cost/cost_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "spec/support/csv.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "spec/target/keys.hpp"

namespace vnpu::compiler {
namespace {

using Words = std::span<const std::string_view>;

constexpr auto kCostColumns = std::to_array<std::string_view>(
    {"table", "subject", "access", "spacing", "run_bytes", "value", "analytical"});

constexpr auto kTableWords = std::to_array<std::string_view>(
    {"ddr", "channel", "mixed", "round_trip", "matrix", "vector", "link"});
constexpr auto kSubjectWords = std::to_array<std::string_view>(
    {"weights", "kv_cache", "other", "integer", "float", "single_write", "multicast_write"});
constexpr auto kAccessWords = std::to_array<std::string_view>({"read", "write"});
constexpr auto kSpacingWords = std::to_array<std::string_view>({"near", "far"});

constexpr double kLeastEfficiency = 1e-12;

std::size_t index_of_word(const CsvReader& reader, std::string_view column, Words words) {
  const auto found = std::ranges::find(words, to_lower(reader.text(column)));
  if (found == words.end()) {
    throw InputError(fmt::format("the {} is '{}', but must be one of {}", column,
                                 reader.text(column), join({words.begin(), words.end()})));
  }
  return found - words.begin();
}

double parse_efficiency(const CsvReader& reader, std::string_view column) {
  const double efficiency = reader.number(column);
  if (efficiency < kLeastEfficiency || efficiency > 1) {
    throw InputError(fmt::format("{} is not a share of the peak, from {} to 1", reader.text(column),
                                 kLeastEfficiency));
  }
  return efficiency;
}

CostRow parse_cost_row(const CsvReader& reader) {
  CostRow row;
  CostCurve& curve = row.curve;
  curve.table = static_cast<CostTable>(index_of_word(reader, "table", kTableWords));
  curve.subject = static_cast<CostSubject>(index_of_word(reader, "subject", kSubjectWords));
  row.measured = parse_efficiency(reader, "value");
  row.analytical = parse_efficiency(reader, "analytical");
  if (curve.is_of_memory()) {
    curve.is_write =
        curve.table != CostTable::mixed && index_of_word(reader, "access", kAccessWords) != 0;
    curve.is_far = index_of_word(reader, "spacing", kSpacingWords) != 0;
    row.run_bytes = parse_bytes(reader.whole("run_bytes"));
    if (row.run_bytes < 1) {
      throw InputError("run_bytes must be at least 1");
    }
  }
  return row;
}

CsvReader open_cost_table(std::string_view text) try {
  return {text, {kCostColumns.begin(), kCostColumns.end()}};
} catch (const InputError& error) {
  throw InputError(fmt::format(
      "cost tables start with the columns that `vnpu calibrate` writes: {}", error.what()));
}

/// Calls `read` at each row, with the name of its table in lower case.
template <typename Read>
void each_cost_row(CsvReader reader, const std::string& name, Read read) {
  while (with_context(name, [&] { return reader.next(); })) {
    try {
      read(to_lower(reader.text("table")), reader);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", name, reader.line(), error.what()));
    }
  }
}

/// The row may be anywhere, since a spreadsheet may have sorted them.
void check_cost_format(const CsvReader& start, const std::string& name) {
  bool has_format = false;
  each_cost_row(start, name, [&](const std::string& table, const CsvReader& reader) {
    has_format = has_format || table == "format";
    if (table == "format" && reader.number("value") != kCostTablesVersion) {
      throw InputError(
          fmt::format("the format is {}, but this vnpu reads {}; run `vnpu calibrate` again",
                      reader.text("value"), kCostTablesVersion));
    }
  });
  if (!has_format) {
    throw InputError(name + " has no row named 'format', which gives the format's version");
  }
}

CostTables read_cost_rows(const CsvReader& start, const std::string& name) {
  CostTables tables;
  std::set<std::pair<CostCurve, std::int64_t>> seen;
  each_cost_row(start, name, [&](const std::string& table, const CsvReader& reader) {
    const std::string key = to_lower(reader.text("subject"));
    if (table == "target" && key == "name") {
      tables.target_name = reader.text("value");
    } else if (table == "target") {
      tables.target_values[key] = reader.number("value");
    } else if (table != "format") {
      const CostRow& row = tables.rows.emplace_back(parse_cost_row(reader));
      if (!seen.emplace(row.curve, row.run_bytes).second) {
        throw InputError("an earlier row has the same benchmark");
      }
    }
  });
  return tables;
}

}  // namespace

CostGroup group_of(CostTable table) {
  if (table == CostTable::link) {
    return CostGroup::link;
  }
  return CostCurve{table}.is_of_memory() ? CostGroup::memory : CostGroup::compute;
}

bool bears_on(std::string_view key, CostGroup group) {
  // The benchmarks choose these for themselves.
  if (key == "dma.channels" || key == "vector.units" || key == "ddr.size") {
    return false;
  }
  if (group == CostGroup::link) {
    return key.starts_with("link.") || key.starts_with("dma.");
  }
  if (group == CostGroup::compute) {
    return key == "core.clock" || key.starts_with("matrix.") || key.starts_with("vector.") ||
           key == "vtcm.banks" || key == "vtcm.line_bytes";
  }
  return key == "core.clock" || key.starts_with("dma.") || key.starts_with("interconnect.") ||
         key.starts_with("ddr.");
}

TargetValues cost_values_of(Target target) {
  TargetValues values;
  for (const TargetKey& key : keys_of(target)) {
    if (bears_on(key.name, CostGroup::memory) || bears_on(key.name, CostGroup::compute) ||
        bears_on(key.name, CostGroup::link)) {
      values.emplace(
          key.name, std::visit([](auto* field) { return static_cast<double>(*field); }, key.field));
    }
  }
  return values;
}

CostTables parse_cost_tables(std::string_view text, const std::string& name) {
  const CsvReader start = with_context(name, [&] { return open_cost_table(text); });
  check_cost_format(start, name);
  CostTables tables = read_cost_rows(start, name);
  if (tables.rows.empty()) {
    throw InputError(name + " has no measurements");
  }
  Target any;
  for (const TargetKey& key : keys_of(any)) {
    if (key.neutral) {  // tables from before the key were measured without its effect
      tables.target_values.emplace(key.name, *key.neutral);
    }
  }
  return tables;
}

std::string to_csv(const CostTables& tables) {
  std::string text = csv_record({kCostColumns.begin(), kCostColumns.end()});
  text += fmt::format("format,,,,,{},\n", kCostTablesVersion);
  text += csv_record({"target", "name", "", "", "", tables.target_name, ""});
  for (const auto& [key, value] : tables.target_values) {
    text += fmt::format("target,{},,,,{:.12g},\n", key, value);
  }
  for (const auto& [curve, run_bytes, measured, analytical] : tables.rows) {
    const std::string pattern =
        curve.is_of_memory()
            ? fmt::format("{},{},{}",
                          curve.table == CostTable::mixed ? "" : kAccessWords.at(curve.is_write),
                          kSpacingWords.at(curve.is_far), run_bytes)
            : ",,";
    text += fmt::format(
        "{},{},{},{:.4g},{:.4g}\n", kTableWords.at(static_cast<std::size_t>(curve.table)),
        kSubjectWords.at(static_cast<std::size_t>(curve.subject)), pattern, measured, analytical);
  }
  return text;
}

}  // namespace vnpu::compiler
