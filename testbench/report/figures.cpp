#include "testbench/report/figures.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "spec/support/arithmetic.hpp"
#include "spec/support/text.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::testbench {
namespace {

double simulated_seconds(const Report& report) {
  const int64_t cycles = std::max<int64_t>(report.simulation->result.cycles, 1);
  return static_cast<double>(cycles) / report.target->target.core.clock_hz;
}

}  // namespace

bool jobs_agree(const RunResult& result) {
  return std::ranges::all_of(
      result.neighbours, [&](const RunResult& other) { return other.outputs == result.outputs; });
}

bool Simulation::check_failed() const {
  return outputs_differ() || !meets_expectations() || !jobs_agree(result) || pass_fault ||
         (check && precision && precision->fails()) || (hazards && !hazards->clean());
}

bool Simulation::meets_expectations() const {
  return std::ranges::all_of(expectations, &compiler::Comparison::matches);
}

bool Simulation::outputs_differ() const {
  return check && !std::ranges::all_of(*check, &compiler::Comparison::matches);
}

const char* name_of(hw::Mode mode) {
  if (mode == hw::Mode::full) {
    return "full";
  }
  return mode == hw::Mode::timing ? "timing" : "functional";
}

std::string describe_target(const Report& report) {
  const std::string name =
      report.target ? report.target->target.name : report.program.notes.target_name;
  const auto overrides = report.options.find("set");
  return overrides == report.options.end() ? name : name + " with " + join(overrides->second);
}

int64_t total_macs(const Program& program) {
  int64_t macs = 0;
  for (const LayerInfo& layer : program.notes.layers) {
    macs = checked_add(macs, layer.macs, "the program's count of MACs");
  }
  return macs;
}

bool describes_operators(const ProgramNotes& notes) {
  return std::ranges::any_of(notes.layers,
                             [](const LayerInfo& layer) { return !layer.operator_type.empty(); });
}

double host_io_bytes(const Program& program) {
  const auto plus_bytes = [](double sum, const TensorInfo& tensor) {
    return sum + std::accumulate(tensor.shape.begin(), tensor.shape.end(),
                                 static_cast<double>(size_of(tensor.type)),
                                 std::multiplies<double>());
  };
  return std::accumulate(program.inputs.begin(), program.inputs.end(), 0.0, plus_bytes) +
         std::accumulate(program.outputs.begin(), program.outputs.end() - program.cache.tensors,
                         0.0, plus_bytes);
}

double launch_overhead_us(const Program& program, const Target& target) {
  const double mib = host_io_bytes(program) / kMiB;
  return (target.core.launch_overhead_s + (target.core.launch_per_mib_s * mib)) * 1e6;
}

double latency_us(int64_t cycles, const Program& program, const Target& target) {
  return (static_cast<double>(cycles) / target.core.clock_hz * 1e6) +
         launch_overhead_us(program, target);
}

double peak_tops(const Target& target, DataType type) {
  return static_cast<double>(target.cores) * to_tops(peak_macs_per_s(target, type));
}

double effective_tops(const Report& report) {
  return to_tops(static_cast<double>(total_macs(report.program)) / simulated_seconds(report));
}

double matrix_utilisation(const Report& report) {
  double ideal_s = 0;
  for (const LayerInfo& layer : report.program.notes.layers) {
    ideal_s += static_cast<double>(layer.macs) /
               peak_macs_per_s(report.target->target, layer.mac_type, layer.weight_format);
  }
  return ideal_s / static_cast<double>(report.program.fingerprint.cores) /
         simulated_seconds(report);
}

std::optional<bool> is_within_range(const Report& report) {
  if (!report.estimate || !report.simulation->is_timed() ||
      !report.simulation->result.neighbours.empty()) {
    return std::nullopt;
  }
  return report.estimate->whole.range.contains(report.simulation->result.cycles);
}

LayerUsage total_usage(const Simulation& simulation) {
  LayerUsage total;
  for (const LayerUsage& layer : simulation.usage.layers) {
    total.cycles += layer.cycles;
    total.ddr_read_bytes += layer.ddr_read_bytes;
    total.ddr_write_bytes += layer.ddr_write_bytes;
  }
  return total;
}

int64_t padding_cycles(const LayerInfo& layer, const LayerWork& work, const Report& report) {
  const Target& target = report.target->target;
  const double cores =
      layer.split.empty() ? 1 : static_cast<double>(report.program.fingerprint.cores);
  const double at_peak = static_cast<double>(layer.macs) * target.core.clock_hz / cores /
                         peak_macs_per_s(target, layer.mac_type, layer.weight_format);
  return static_cast<int64_t>(std::max(static_cast<double>(work.matrix_cycles) - at_peak, 0.0));
}

EngineShare share_of(const EngineCounters& engine) {
  EngineShare share;
  for (int index = 0; index < kActivityCount; ++index) {
    const auto activity = static_cast<Activity>(index);
    const int64_t cycles = engine.cycles[index];
    if (activity == Activity::busy) {
      share.busy_cycles = cycles;
    } else if (activity == Activity::idle) {
      share.idle_cycles = cycles;
    } else {
      share.stalled_cycles += cycles;
      share.stalls.emplace_back(vnpu::name_of(activity), cycles);
    }
  }
  return share;
}

std::vector<LayerRow> layer_rows(const Report& report) {
  std::vector<LayerRow> rows;
  for (const LayerInfo& layer : report.program.notes.layers) {
    rows.push_back({layer});
  }
  if (rows.empty()) {
    rows.push_back({{.name = "program"}});
  }
  for (size_t index = 0; index < rows.size(); ++index) {
    rows[index].cost = report.estimate ? &report.estimate->layers.at(index) : nullptr;
    rows[index].usage = report.simulation ? &report.simulation->usage.layers.at(index) : nullptr;
    if (report.simulation && report.simulation->diagnosis) {
      rows[index].account = &report.simulation->diagnosis->layers.at(index);
    }
  }
  return rows;
}

}  // namespace vnpu::testbench
