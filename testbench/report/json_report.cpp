#include "testbench/energy/energy_report.hpp"
#include "testbench/report/check_report.hpp"
#include "testbench/report/diagnosis_report.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/gaps.hpp"
#include "testbench/report/json_parts.hpp"
#include "testbench/report/report.hpp"
#include "testbench/report/roofline_report.hpp"
#include "testbench/report/trust.hpp"

namespace vnpu::testbench {
namespace {

Json tensors_json(const std::vector<TensorInfo>& tensors) {
  Json json = Json::array();
  for (const TensorInfo& tensor : tensors) {
    json.push_back(
        {{"name", tensor.name}, {"type", vnpu::name_of(tensor.type)}, {"shape", tensor.shape}});
  }
  return json;
}

Json program_json(const Report& report) {
  const Program& program = report.program;
  const Fingerprint& needs = program.fingerprint;
  return {{"compiled_for", program.notes.target_name},
          {"precision", program.notes.precision},
          {"command_bytes", program.commands.size()},
          {"constant_bytes", program.constant_bytes},
          {"has_constants", !report.lacks_constants()},
          {"inputs", tensors_json(program.inputs)},
          {"outputs", tensors_json(program.outputs)},
          {"fingerprint",
           {{"command_set_version", needs.command_set_version},
            {"vtcm_bytes", needs.vtcm_bytes},
            {"vector_units", needs.vector_units},
            {"dma_channels", needs.dma_channels},
            {"accumulators", needs.accumulators},
            {"sparsity", needs.sparsity}}}};
}

Json compiler_json(const ProgramNotes& notes) {
  Json json = {
      {"placement", notes.placement},
      {"optimality_gap", has_optimality_gap(notes) ? Json(notes.optimality_gap()) : Json()},
      {"optimisations", Json::array()}};
  for (const OptimisationInfo& optimisation : notes.optimisations) {
    json["optimisations"].push_back({{"name", optimisation.name},
                                     {"enabled", optimisation.enabled},
                                     {"effect", optimisation.effect}});
  }
  return json;
}

Json cost_json(const compiler::Cost& cost) {
  return {{"lower_cycles", cost.range.lower_cycles},
          {"expected_cycles", cost.range.expected_cycles},
          {"upper_cycles", cost.range.upper_cycles},
          {"compute_cycles", cost.compute_cycles},
          {"data_movement_cycles", cost.data_movement_cycles},
          {"matrix_cycles", cost.matrix_cycles},
          {"vector_cycles", cost.vector_cycles},
          {"transfer_cycles", cost.transfer_cycles}};
}

Json source_json(const compiler::CostSource& source) {
  return source.tables.empty() ? Json{{"source", "analytical"}, {"reason", source.reason}}
                               : Json{{"source", "tables"}, {"measured_on", source.tables}};
}

/// Of a LayerUsage or a Cost.
Json ddr_json(const auto& traffic) {
  return {{"read_bytes", traffic.ddr_read_bytes}, {"write_bytes", traffic.ddr_write_bytes}};
}

Json layer_json(const LayerRow& row) {
  Json json = described_layer_json(row.info);
  if (!row.info.split.empty()) {
    json["split"] = row.info.split;
  }
  if (row.cost != nullptr) {
    json["estimate"] = cost_json(*row.cost);
    json["bound_by"] = name_of(row.cost->bound_by);
    json["arithmetic_intensity"] = or_null(row.cost->arithmetic_intensity());
    json["ddr"] = ddr_json(*row.cost);
  }
  if (row.usage != nullptr) {
    json["cycles"] = row.usage->cycles;
    json["ddr"] = ddr_json(*row.usage);
  }
  return json;
}

Json engine_json(const EngineCounters& engine) {
  const EngineShare share = share_of(engine);
  Json json = {{"name", engine.queue.name()},
               {"busy_cycles", share.busy_cycles},
               {"stalled_cycles", share.stalled_cycles},
               {"idle_cycles", share.idle_cycles}};
  for (const auto& [cause, cycles] : share.stalls) {
    json["stalls"][cause] = cycles;
  }
  return json;
}

void add_estimate_json(Json& json, const compiler::Estimate& estimate, const Program& program,
                       const Target& target) {
  json["peak_tops"] = estimate.peak_tops;
  json["bound_by"] = name_of(estimate.whole.bound_by);
  json["estimate"] = cost_json(estimate.whole);
  json["estimate"]["latency_us"] =
      latency_us(estimate.whole.range.expected_cycles, program, target);
  json["estimate"]["costs"] = {{"memory", source_json(estimate.memory_costs)},
                               {"compute", source_json(estimate.compute_costs)}};
  json["arithmetic_intensity"] = or_null(estimate.whole.arithmetic_intensity());
  json["estimate"]["full_overlap_cycles"] = estimate.full_overlap_cycles;
  json["estimate"]["no_overlap_cycles"] = estimate.no_overlap_cycles;
  json["ddr"] = ddr_json(estimate.whole);
}

void add_simulation_json(Json& json, const Report& report) {
  const Simulation& simulation = *report.simulation;
  json["mode"] = name_of(simulation.mode);
  json["seed"] = simulation.seed;
  json["cycles"] = simulation.result.cycles;
  json["latency_us"] = latency_us(simulation.result.cycles, report.program, report.target->target);
  json["launch_overhead_us"] = launch_overhead_us(report.program, report.target->target);
  json["effective_tops"] = effective_tops(report);
  json["matrix_utilisation"] = matrix_utilisation(report);
  json["ddr"] = ddr_json(total_usage(simulation));
  json["ddr"]["control_bytes"] = simulation.usage.control_bytes;
  json["host"]["simulate_s"] = simulation.result.host_seconds;
  if (const auto within = is_within_range(report)) {
    json["estimate"]["within_range"] = *within;
    json["estimate"]["near_expected"] = find_suspect_gaps(report).empty();
  }
  add_check_json(json, simulation);
  if (simulation.hazards) {
    json["hazards"] = findings_json(*simulation.hazards);
  }
  for (const EngineCounters& engine : simulation.result.counters.engines) {
    json["engines"].push_back(engine_json(engine));
  }
  if (const RunResult& result = simulation.result; !result.neighbours.empty()) {
    Json& jobs = json["side_by_side"] = {{"same_outputs", jobs_agree(result)},
                                         {"cycles", Json::array({result.cycles})}};
    for (const RunResult& other : result.neighbours) {
      jobs["cycles"].push_back(other.cycles);
    }
  }
  for (const CoreCounters& core : simulation.result.counters.cores) {
    json["cores"].push_back({{"commands", core.commands},
                             {"read_bytes", core.read_bytes},
                             {"write_bytes", core.write_bytes},
                             {"sent_bytes", core.sent_bytes},
                             {"received_bytes", core.received_bytes}});
  }
}

void add_layer_work_json(Json& layers, const Report& report) {
  const std::vector<LayerRow> rows = layer_rows(report);
  for (size_t index = 0; index < report.simulation->work.size(); ++index) {
    const LayerWork& work = report.simulation->work[index];
    layers[index]["work"] = {{"matrix_cycles", work.matrix_cycles},
                             {"padding_cycles", padding_cycles(rows.at(index).info, work, report)},
                             {"vector_cycles", work.vector_cycles},
                             {"transfer_cycles", work.transfer_cycles},
                             {"spill_bytes", work.spill_bytes},
                             {"fill_bytes", work.fill_bytes}};
  }
  if (is_within_range(report).has_value()) {
    for (const LayerGap& gap : find_layer_gaps(report)) {
      layers[gap.layer]["gap"] = {
          {"cycles", gap.cycles}, {"cause", gap.cause}, {"reason", gap.reason}};
    }
  }
}

}  // namespace

std::string to_json(const Report& report) {
  if (report.is_roofline_only) {
    return roofline_only_json(report);
  }
  const Program& program = report.program;
  Json json = json_heading();
  json["model"] = {{"path", report.path}, {"hash", program.notes.model_hash}};
  json["target"] = report.target ? report.target->target.name : program.notes.target_name;
  json["options"] = report.options;
  json["macs"] = total_macs(program);
  json["host"]["compile_s"] = report.compile_s;
  if (report.estimate) {
    add_estimate_json(json, *report.estimate, report.program, report.target->target);
    json["host"]["estimate_s"] = report.estimate_s;
  }
  if (report.simulation) {
    add_simulation_json(json, report);
  }
  if (report.simulation ? report.simulation->is_timed() : report.estimate.has_value()) {
    json["trust"] = trust_json(report);
  }
  json["memory"] = memory_json(program);
  json["compiler"] = compiler_json(program.notes);
  json["patterns"] = patterns_json(program.notes);
  json["narrowings"] = program.notes.narrowings;
  json["notes"] = report.notes;
  json["program"] = program_json(report);
  for (const LayerRow& row : layer_rows(report)) {
    json["layers"].push_back(layer_json(row));
  }
  if (report.simulation) {
    add_layer_work_json(json["layers"], report);
  }
  if (report.estimate) {
    add_roofline_json(json, report);
  }
  if (report.simulation && report.simulation->diagnosis) {
    add_diagnosis_json(json, *report.simulation->diagnosis, program);
  }
  if (report.simulation && report.simulation->energy) {
    add_energy_json(json, *report.simulation->energy);
  }
  if (report.target) {
    json["resolved_target"] = values_json(*report.target);
  }
  return dump_json(json);
}

}  // namespace vnpu::testbench
