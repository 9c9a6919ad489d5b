#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/energy/energy_report.hpp"
#include "testbench/report/check_report.hpp"
#include "testbench/report/diagnosis_report.hpp"
#include "testbench/report/estimate_report.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/findings_report.hpp"
#include "testbench/report/pattern_report.hpp"
#include "testbench/report/report.hpp"
#include "testbench/report/roofline_report.hpp"
#include "testbench/report/text_table.hpp"
#include "testbench/report/trust.hpp"
#include "testbench/tensor_io/conform.hpp"

namespace vnpu::testbench {
namespace {

using TextRows = std::vector<TextRow>;

constexpr size_t kSpillsShown = 20;
constexpr size_t kNarrowingsShown = 5;

/// Of a LayerUsage or a Cost.
std::string format_traffic(const auto& traffic) {
  return fmt::format("{} read, {} written", format_bytes(traffic.ddr_read_bytes),
                     format_bytes(traffic.ddr_write_bytes));
}

void add_target_row(TextRows& rows, const Report& report) {
  std::string text = describe_target(report);
  if (report.simulation) {
    text += fmt::format(", {} mode", name_of(report.simulation->mode));
  }
  rows.push_back({"target", text});
}

void add_program_rows(TextRows& rows, const Report& report) {
  const Program& program = report.program;
  const Fingerprint& needs = program.fingerprint;
  rows.push_back({"needs", fmt::format("command set {}, {} of usable VTCM, {} vector units, {} DMA "
                                       "channels, {} accumulators, {} sparsity",
                                       needs.command_set_version, format_bytes(needs.vtcm_bytes),
                                       needs.vector_units, needs.dma_channels, needs.accumulators,
                                       needs.sparsity != 0 ? "2:4" : "no")});
  for (const TensorInfo& tensor : program.inputs) {
    rows.push_back({"input", tensor.name + " " + describe(tensor)});
  }
  for (const TensorInfo& tensor : program.outputs) {
    rows.push_back({"output", tensor.name + " " + describe(tensor)});
  }
  rows.push_back({"size", fmt::format("{} of commands, {} of constants{}",
                                      format_bytes(std::ssize(program.commands)),
                                      format_bytes(program.constant_bytes),
                                      report.lacks_constants() ? " (absent)" : "")});
  rows.push_back({"work", fmt::format("{} MACs in {} layers", format_count(total_macs(program)),
                                      program.notes.layers.size())});
  if (has_optimality_gap(program.notes)) {
    rows.push_back({"placement", fmt::format("milp, with an optimality gap of {:.1f}%",
                                             100 * program.notes.optimality_gap())});
  } else if (!program.notes.placement.empty()) {
    rows.push_back({"placement", program.notes.placement});
  }
}

void add_estimate_rows(TextRows& rows, const Report& report) {
  const compiler::Cost& whole = report.estimate->whole;
  std::string range = fmt::format(
      "{} to {} cycles, {} expected", format_count(whole.range.lower_cycles),
      format_count(whole.range.upper_cycles), format_count(whole.range.expected_cycles));
  if (report.simulation && is_within_range(report).has_value()) {
    range += *is_within_range(report) ? "; the simulation is inside the range"
                                      : "; the simulation is OUTSIDE the range: distrust both";
  }
  rows.push_back({"estimate", range});
  rows.push_back({"costs", describe_costs(*report.estimate)});
  rows.push_back({"two ends", fmt::format("{} cycles if everything overlaps, {} if nothing does",
                                          format_count(report.estimate->full_overlap_cycles),
                                          format_count(report.estimate->no_overlap_cycles))});
  rows.push_back({"roofline", describe_roofline(report)});
}

void add_latency_row(TextRows& rows, int64_t cycles, const Report& report) {
  const Program& program = report.program;
  const Target& target = report.target->target;
  rows.push_back({"latency", fmt::format("{:.1f} us at {}, of which {:.0f} us is launch overhead",
                                         latency_us(cycles, program, target),
                                         format_hertz(target.core.clock_hz),
                                         launch_overhead_us(program, target))});
  rows.push_back({"trust", trust_json(report).at("statement").get<std::string>()});
}

void add_timing_rows(TextRows& rows, const Report& report) {
  const int64_t cycles = report.simulation->result.cycles;
  rows.push_back({"cycles", format_count(cycles)});
  add_latency_row(rows, cycles, report);
  std::string peak;
  if (report.estimate) {
    add_estimate_rows(rows, report);
    peak = fmt::format(" of {:.1f} peak", report.estimate->peak_tops);
  }
  rows.push_back({"compute", fmt::format("{:.3g} TOPS{} ({:.1f}%), {} MACs", effective_tops(report),
                                         peak, 100 * matrix_utilisation(report),
                                         format_count(total_macs(report.program)))});
}

void add_memory_rows(TextRows& rows, const Program& program) {
  const MemoryInfo& memory = program.memory;
  const std::string spills =
      fits_in_vtcm(program)
          ? "nothing spills"
          : fmt::format("{} spilled and {} filled, through a buffer of {}",
                        format_bytes(memory.spill_bytes), format_bytes(memory.fill_bytes),
                        format_bytes(memory.spill_fill_buffer_size));
  rows.push_back({"VTCM", fmt::format("peak {} of {}; {}", format_bytes(memory.peak_vtcm_bytes),
                                      format_bytes(program.fingerprint.vtcm_bytes), spills)});
  if (const int64_t enough = program.notes.spill_free_vtcm_bytes; enough > 0) {
    rows.push_back(
        {"", fmt::format("nothing would spill with {} usable", format_bytes_exactly(enough))});
  }
}

void add_jobs_row(TextRows& rows, const Report& report) {
  const RunResult& result = report.simulation->result;
  if (result.neighbours.empty()) {
    return;
  }
  const size_t jobs = result.neighbours.size() + 1;
  std::string text = fmt::format("{} side by side", jobs);
  if (report.simulation->is_timed()) {
    const int64_t slowest = std::max(
        result.cycles, std::ranges::max_element(result.neighbours, {}, &RunResult::cycles)->cycles);
    text += fmt::format(", the slowest in {} cycles: {:.0f} a second, without launch overhead",
                        format_count(slowest),
                        static_cast<double>(jobs) * report.target->target.core.clock_hz /
                            static_cast<double>(slowest));
  }
  rows.push_back({"jobs", text + (jobs_agree(result) ? "" : "; their outputs DIFFER")});
}

void add_cores_row(TextRows& rows, const Program& program, std::int64_t target_cores) {
  if (program.fingerprint.cores == 1) {
    if (target_cores > 1) {
      rows.push_back({"cores", fmt::format("the job uses 1 of the {}", target_cores)});
    }
    return;
  }
  std::map<std::string, int> layers;
  for (const LayerInfo& layer : program.notes.layers) {
    ++layers[layer.split.empty() ? "whole" : "by " + layer.split];
  }
  std::vector<std::string> counts;
  counts.reserve(layers.size());
  for (const auto& [split, count] : layers) {
    counts.push_back(fmt::format("{} {}", count, split));
  }
  rows.push_back({"cores", fmt::format("{}, each with that VTCM{}{}", program.fingerprint.cores,
                                       counts.empty() ? "" : "; layers: ", join(counts, ", "))});
}

void add_remark_rows(TextRows& rows, const Report& report) {
  const std::vector<std::string>& narrowings = report.program.notes.narrowings;
  const size_t shown = std::min(narrowings.size(), kNarrowingsShown);
  for (size_t index = 0; index < shown; ++index) {
    rows.push_back({"narrowed", narrowings[index]});
  }
  if (shown < narrowings.size()) {
    rows.push_back({"", fmt::format("and {} more; --json lists all", narrowings.size() - shown)});
  }
  for (const std::string& note : report.notes) {
    rows.push_back({"note", note});
  }
}

std::string summary_table(const Report& report) {
  TextRows rows = {{"model", report.path}};
  add_target_row(rows, report);
  const std::string unavoidable =
      fmt::format("; {} unavoidable", format_bytes(report.program.notes.unavoidable_bytes));
  if (const auto& simulation = report.simulation) {
    add_check_rows(rows, *simulation);
    if (simulation->hazards) {
      add_hazard_rows(rows, *simulation->hazards);
    }
    if (simulation->is_timed()) {
      add_timing_rows(rows, report);
    }
    add_jobs_row(rows, report);
    rows.push_back({"DDR", format_traffic(total_usage(*simulation)) + unavoidable});
  } else if (const auto& estimate = report.estimate) {
    add_estimate_rows(rows, report);
    add_latency_row(rows, estimate->whole.range.expected_cycles, report);
    rows.push_back({"bound by", name_of(estimate->whole.bound_by)});
    rows.push_back({"DDR", format_traffic(estimate->whole) + unavoidable});
  } else {
    add_program_rows(rows, report);
  }
  add_memory_rows(rows, report.program);
  if (report.simulation && report.simulation->energy) {
    const std::vector<std::string> lines = describe_energy(*report.simulation->energy);
    rows.insert(rows.end(), {TextRow{"energy", lines[0]}, TextRow{"", lines[1]}});
  }
  add_cores_row(rows, report.program, report.target ? report.target->target.cores : 1);
  std::ranges::move(pattern_rows(report.program.notes.patterns), std::back_inserter(rows));
  if (report.simulation) {
    rows.push_back({"host", fmt::format("{:.2f} s to compile, {:.2f} s to simulate",
                                        report.compile_s, report.simulation->result.host_seconds)});
  }
  add_remark_rows(rows, report);
  return format_table("<<", rows);
}

std::string engine_table(const RunResult& result) {
  TextRows rows = {{"engine", "busy", "stalled", "idle", "main stall"}};
  for (const EngineCounters& engine : result.counters.engines) {
    const EngineShare share = share_of(engine);
    const auto longest =
        std::ranges::max_element(share.stalls, {}, [](const auto& stall) { return stall.second; });
    rows.push_back({engine.queue.name(), format_percent(share.busy_cycles, result.cycles),
                    format_percent(share.stalled_cycles, result.cycles),
                    format_percent(share.idle_cycles, result.cycles),
                    share.stalled_cycles > 0 ? longest->first : ""});
  }
  return format_table("<>>><", rows);
}

/// The units of a kind count by the busiest.
std::string core_table(const RunResult& result) {
  TextRows rows = {{"core", "matrix", "vector", "DMA", "DDR read", "written", "sent", "received"}};
  for (int number = 0; number < std::ssize(result.counters.cores); ++number) {
    const auto busy = [&](Engine kind) {
      int64_t cycles = 0;
      for (const EngineCounters& engine : result.counters.engines) {
        if (engine.queue.core == number && engine.queue.engine == kind) {
          cycles = std::max(cycles, share_of(engine).busy_cycles);
        }
      }
      return format_percent(cycles, result.cycles);
    };
    const CoreCounters& core = result.counters.cores[number];
    rows.push_back({std::to_string(number), busy(Engine::matrix), busy(Engine::vector),
                    busy(Engine::dma), format_bytes(core.read_bytes),
                    format_bytes(core.write_bytes), format_bytes(core.sent_bytes),
                    format_bytes(core.received_bytes)});
  }
  return format_table("<>>>>>>>", rows);
}

std::string spill_table(std::vector<SpillInfo> spills) {
  std::ranges::stable_sort(spills, std::greater(), &SpillInfo::bytes);
  const size_t shown = std::min(spills.size(), kSpillsShown);
  TextRows rows = {{"size", fmt::format("largest {} of {} spills", shown, spills.size()), "why"}};
  for (const SpillInfo& spill : std::span(spills).first(shown)) {
    rows.push_back({format_bytes(spill.bytes), spill.tensor, spill.reason});
  }
  return format_table("><<", rows);
}

std::string optimisation_table(const std::vector<OptimisationInfo>& optimisations) {
  TextRows rows = {{"optimisation", "effect"}};
  for (const OptimisationInfo& optimisation : optimisations) {
    rows.push_back({optimisation.name, optimisation.enabled ? optimisation.effect : "disabled"});
  }
  return format_table("<<", rows);
}

}  // namespace

std::string to_text(const Report& report) {
  if (report.is_roofline_only) {
    return roofline_only_text(report);
  }
  std::vector<std::string> tables = {summary_table(report)};
  if (const auto& simulation = report.simulation; simulation && simulation->diagnosis) {
    // Wrong results matter more than slow ones.
    tables.insert(simulation->check_failed() ? tables.end() : tables.begin(),
                  diagnosis_text("diagnosis", *simulation->diagnosis, report.program));
  }
  const bool timed = !report.simulation || report.simulation->is_timed();
  if (timed && report.simulation) {
    const RunResult& result = report.simulation->result;
    tables.push_back(result.counters.cores.size() > 1 ? core_table(result) : engine_table(result));
  }
  if (timed && report.estimate) {
    tables.push_back(layer_tables(report));
  }
  const ProgramNotes& notes = report.program.notes;
  const bool program_alone = !report.simulation && !report.estimate;
  if (program_alone && !notes.spills.empty()) {
    tables.push_back(spill_table(notes.spills));
  }
  if (program_alone && !notes.optimisations.empty()) {
    tables.push_back(optimisation_table(notes.optimisations));
  }
  return join(tables, "\n");
}

}  // namespace vnpu::testbench
