#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/analysis/reference/first_difference.hpp"
#include "compiler/analysis/verifier/findings.hpp"
#include "compiler/cost/estimator/estimator.hpp"
#include "compiler/passes/validation/loss_search.hpp"
#include "compiler/passes/validation/pass_check.hpp"
#include "compiler/passes/validation/precision_loss.hpp"
#include "spec/program/program.hpp"
#include "spec/target/loader.hpp"
#include "testbench/diagnosis/bottlenecks.hpp"
#include "testbench/energy/energy.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/report/layer_meter.hpp"
#include "testbench/report/overflow_watcher.hpp"
#include "testbench/report/work_meter.hpp"

// What a command found, as plain data; docs/reference/reports.md describes both of its forms.
namespace vnpu::testbench {

inline constexpr int kReportSchema = 1;

/// What --precision has cost the outputs.
struct PrecisionReport {
  std::string precision;
  std::vector<compiler::OutputLoss> outputs;
  std::optional<double> max_loss;
  std::optional<compiler::LossCause> cause;  // of a large loss

  /// Null if there is none.
  [[nodiscard]] const compiler::OutputLoss* first_large_loss() const;
  /// Whether an output is not finite where f32's is, or loses more than `max_loss`.
  [[nodiscard]] bool fails() const;
};

struct Simulation {
  hw::Mode mode = hw::Mode::full;
  int64_t seed = 0;
  RunResult result;
  Usage usage;
  std::vector<LayerWork> work;  // by layer
  std::optional<std::vector<compiler::Comparison>> check;
  std::optional<compiler::LayerDifference> first_difference;  // after a mismatch
  std::vector<compiler::Comparison> expectations;             // against the user's files
  std::optional<compiler::PassFault> pass_fault;
  std::optional<PrecisionReport> precision;  // with --check, or after an overflow
  std::vector<LayerOverflow> overflows;
  std::vector<std::string> warnings;  // sentences about precision
  std::optional<compiler::Findings> hazards;
  std::optional<RunEnergy> energy;        // of a timed run
  std::optional<Diagnosis> diagnosis;     // of a timed run
  std::vector<std::string> disturbances;  // what changed its timing, such as "--jitter"

  [[nodiscard]] bool is_timed() const { return mode != hw::Mode::functional; }
  [[nodiscard]] bool outputs_differ() const;
  [[nodiscard]] bool meets_expectations() const;
  [[nodiscard]] bool check_failed() const;
};

/// Each command fills in the parts that it has. With an estimate or a simulation comes a target.
struct Report {
  std::string path;  // of the model or program
  std::map<std::string, std::vector<std::string>> options;
  Program program;
  bool omits_constants = false;  // the program has them, though `program` does not
  double compile_s = 0;
  double estimate_s = 0;
  std::optional<ResolvedTarget> target;
  std::optional<compiler::CostTables> cost_tables;  // the user's own
  std::optional<compiler::Estimate> estimate;
  std::optional<Simulation> simulation;
  std::vector<std::string> notes;  // sentences
  bool is_roofline_only = false;   // then `program` may have nothing but its notes

  [[nodiscard]] bool lacks_constants() const {
    return program.lacks_constants() && !omits_constants;
  }
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);

}  // namespace vnpu::testbench
