#include "testbench/report/dram_report.hpp"

#include <fmt/core.h>

#include "spec/support/quantity.hpp"
#include "spec/target/rates.hpp"
#include "testbench/report/json_parts.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {
namespace {

double row_hit_rate(const hw::DramStatistics& statistics) {
  return static_cast<double>(statistics.row_hits) / static_cast<double>(statistics.bursts());
}

}  // namespace

std::string to_text(const hw::TraceResult& result, const ResolvedTarget& target) {
  const hw::DramStatistics& statistics = result.statistics;
  const double peak = peak_ddr_bytes_per_s(target.target);
  std::vector<TextRow> rows = {
      {"target", target.target.name},
      {"requests",
       fmt::format("{} in {:.3f} us: {} read, {} written", format_count(result.requests),
                   result.duration_s * 1e6, format_bytes(statistics.read_bytes),
                   format_bytes(statistics.write_bytes))},
      {"bandwidth", fmt::format("{:.2f} GB/s, {:.3f} of the peak of {:.1f} GB/s",
                                result.bytes_per_s / 1e9, result.bytes_per_s / peak, peak / 1e9)},
      {"row hits",
       fmt::format("{:.1f}% of {} bursts; {} to a closed bank, {} conflicts",
                   100 * row_hit_rate(statistics), format_count(statistics.bursts()),
                   format_count(statistics.row_misses), format_count(statistics.row_conflicts))}};
  if (statistics.read_bytes > 0) {
    rows.push_back({"read latency", fmt::format("{:.1f} ns on average, {:.1f} ns at most",
                                                result.mean_read_latency_s * 1e9,
                                                result.max_read_latency_s * 1e9)});
  }
  if (statistics.write_bytes > 0) {
    rows.push_back(
        {"write latency", fmt::format("{:.1f} ns on average", result.mean_write_latency_s * 1e9)});
  }
  return format_table("<<", rows);
}

std::string to_json(const hw::TraceResult& result, const ResolvedTarget& target) {
  const hw::DramStatistics& statistics = result.statistics;
  const double peak = peak_ddr_bytes_per_s(target.target);
  Json json = json_heading();
  json.update(Json{{"target", target.target.name},
                   {"requests", result.requests},
                   {"read_bytes", statistics.read_bytes},
                   {"write_bytes", statistics.write_bytes},
                   {"duration_ns", result.duration_s * 1e9},
                   {"bandwidth_gb_per_s", result.bytes_per_s / 1e9},
                   {"peak_gb_per_s", peak / 1e9},
                   {"fraction_of_peak", result.bytes_per_s / peak},
                   {"mean_read_latency_ns", result.mean_read_latency_s * 1e9},
                   {"max_read_latency_ns", result.max_read_latency_s * 1e9},
                   {"mean_write_latency_ns", result.mean_write_latency_s * 1e9},
                   {"row_hits", statistics.row_hits},
                   {"row_misses", statistics.row_misses},
                   {"row_conflicts", statistics.row_conflicts},
                   {"row_hit_rate", row_hit_rate(statistics)},
                   {"turnarounds", statistics.turnarounds},
                   {"resolved_target", values_json(target)}});
  return dump_json(json);
}

}  // namespace vnpu::testbench
