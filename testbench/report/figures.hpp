#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "testbench/report/report.hpp"

// The figures that a report derives, shared by its text and its JSON.
namespace vnpu::testbench {

const char* name_of(hw::Mode mode);

/// Its name, and what --set changed in it.
std::string describe_target(const Report& report);

int64_t total_macs(const Program& program);

inline bool fits_in_vtcm(const Program& program) {
  return program.memory.spill_fill_buffer_size == 0;
}

/// False for a program from assembly or from another compiler, whose notes name no operator.
bool describes_operators(const ProgramNotes& notes);

/// Only the solver bounds how far a placement is from the best.
inline bool has_optimality_gap(const ProgramNotes& notes) { return notes.placement == "milp"; }

/// Of the program's inputs and outputs. A KV cache stays with the device.
double host_io_bytes(const Program& program);
/// The target's, for those bytes.
double launch_overhead_us(const Program& program, const Target& target);
/// With the launch overhead.
double latency_us(int64_t cycles, const Program& program, const Target& target);

/// Of all of a target's cores.
double peak_tops(const Target& target, DataType type);

/// Whether the jobs that ran side by side all gave the same outputs.
bool jobs_agree(const RunResult& result);

// These three need a report with a simulation.
double effective_tops(const Report& report);
/// The share of the run that the MACs would take at the matrix unit's peak rate for their types.
double matrix_utilisation(const Report& report);
/// Nothing without an estimate, in functional mode, or for jobs side by side.
std::optional<bool> is_within_range(const Report& report);

LayerUsage total_usage(const Simulation& simulation);

/// The matrix unit's cycles beyond what the layer's MACs would take at its peak.
int64_t padding_cycles(const LayerInfo& layer, const LayerWork& work, const Report& report);

struct EngineShare {
  int64_t busy_cycles = 0;
  int64_t stalled_cycles = 0;
  int64_t idle_cycles = 0;
  std::vector<std::pair<std::string, int64_t>> stalls;  // every cause, with its cycles
};

EngineShare share_of(const EngineCounters& engine);

/// Pointers are null for the parts that the report lacks.
struct LayerRow {
  LayerInfo info;
  const compiler::Cost* cost = nullptr;
  const LayerUsage* usage = nullptr;
  const LayerAccount* account = nullptr;
};

/// In program order. A program that names no layers is one layer.
std::vector<LayerRow> layer_rows(const Report& report);

}  // namespace vnpu::testbench
