#include "testbench/report/check_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

Json comparison_json(const compiler::Comparison& comparison) {
  return {{"name", comparison.name},
          {"matches", comparison.matches},
          {"must_be_equal", comparison.demands_equality()},
          {"absolute_tolerance", comparison.tolerance.absolute},
          {"relative_tolerance", comparison.tolerance.relative},
          {"wrong_elements", comparison.wrong_elements},
          {"largest_error", comparison.largest_error},
          {"relative_l2_error", comparison.relative_l2_error},
          {"index", comparison.position},
          {"expected", comparison.expected},
          {"actual", comparison.actual}};
}

Json comparisons_json(bool passed, const std::vector<compiler::Comparison>& comparisons) {
  Json json = {{"passed", passed}, {"outputs", Json::array()}};
  for (const compiler::Comparison& comparison : comparisons) {
    json["outputs"].push_back(comparison_json(comparison));
  }
  return json;
}

Json check_json(const Simulation& simulation) {
  Json json = comparisons_json(!simulation.check_failed(), *simulation.check);
  if (const auto& first = simulation.first_difference) {
    Json& layer = json["first_difference"] = comparison_json(first->comparison);
    layer["layer"] = first->layer;
    layer["onnx_nodes"] = first->onnx_nodes;
  }
  json["passes"] = {{"passed", !simulation.pass_fault}};
  if (const auto& fault = simulation.pass_fault) {
    json["passes"]["pass"] = fault->pass;
    json["passes"]["output"] = comparison_json(fault->comparison);
  }
  return json;
}

Json precision_json(const PrecisionReport& report) {
  Json json = {
      {"precision", report.precision}, {"passed", !report.fails()}, {"outputs", Json::array()}};
  for (const compiler::OutputLoss& output : report.outputs) {
    json["outputs"].push_back({{"name", output.name},
                               {"loss", output.loss},
                               {"warning_limit", output.limit},
                               {"must_be_equal", output.must_be_equal},
                               {"differing_elements", output.differing},
                               {"not_finite_elements", output.not_finite}});
  }
  if (const auto& cause = report.cause) {
    json["cause"] = {{"tensor", cause->tensor},
                     {"node", cause->node},
                     {"reason", cause->reason},
                     {"keep_wide", cause->patterns}};
  }
  return json;
}

std::string describe_output_loss(const compiler::OutputLoss& output) {
  if (output.not_finite > 0) {
    return fmt::format(
        "{} of the {} values of '{}' are infinite or NaN, where those of f32 are finite",
        output.not_finite, output.elements, output.name);
  }
  if (output.lost_infinities > 0) {
    return fmt::format("{} of the {} values of '{}' differ from infinities of f32",
                       output.lost_infinities, output.elements, output.name);
  }
  if (output.differing == 0) {
    return fmt::format("'{}' is the same as in f32", output.name);
  }
  return output.must_be_equal
             ? fmt::format("{} of the {} integers of '{}' differ from those of f32",
                           output.differing, output.elements, output.name)
             : fmt::format("'{}' has a relative L2 error of {:.3g} against f32", output.name,
                           output.loss);
}

void add_reference_rows(std::vector<TextRow>& rows, const Simulation& simulation) {
  rows.push_back({"check", simulation.outputs_differ()
                               ? "MISMATCH with the reference interpreter"
                               : "outputs match the reference interpreter"});
  for (const compiler::Comparison& output : *simulation.check) {
    rows.push_back({"", compiler::describe(output)});
  }
  if (const auto& first = simulation.first_difference) {
    rows.push_back({"", fmt::format("the first layer that differs is '{}' (ONNX nodes: {})",
                                    first->layer, join(first->onnx_nodes))});
    rows.push_back({"", compiler::describe(first->comparison)});
  }
}

void add_pass_rows(std::vector<TextRow>& rows, const Simulation& simulation) {
  if (const auto& fault = simulation.pass_fault) {
    rows.push_back(
        {"passes",
         fmt::format("MISMATCH with the imported graph: the pass '{}' is at fault", fault->pass)});
    rows.push_back({"", compiler::describe(fault->comparison)});
  } else {
    rows.push_back({"passes", "in f32, the optimised graph matches the imported one"});
  }
}

void add_loss_rows(std::vector<TextRow>& rows, const PrecisionReport& report, bool is_checked) {
  const char* verdict = is_checked && report.fails() ? "FAILS"
                        : report.cause               ? "loses TOO MUCH"
                                                     : "is within its limits";
  rows.push_back(
      {"loss",
       fmt::format("--precision {} {}{}", report.precision, verdict,
                   report.max_loss ? fmt::format(" (--max-loss {})", *report.max_loss) : "")});
  for (const compiler::OutputLoss& output : report.outputs) {
    rows.push_back({"", describe_output_loss(output)});
  }
}

void add_expectation_rows(std::vector<TextRow>& rows, const Simulation& simulation) {
  if (simulation.expectations.empty()) {
    return;
  }
  rows.push_back({"expect", simulation.meets_expectations() ? "tensors match the given files"
                                                            : "MISMATCH with the given files"});
  for (const compiler::Comparison& tensor : simulation.expectations) {
    rows.push_back({"", compiler::describe(tensor)});
  }
}

}  // namespace

const compiler::OutputLoss* PrecisionReport::first_large_loss() const {
  const auto found = std::ranges::find_if(outputs, &compiler::OutputLoss::is_large);
  return found == outputs.end() ? nullptr : &*found;
}

bool PrecisionReport::fails() const {
  return std::ranges::any_of(outputs, [&](const compiler::OutputLoss& output) {
    return output.not_finite > 0 || (max_loss && output.loss > *max_loss);
  });
}

std::string describe_loss(const PrecisionReport& report) {
  const compiler::LossCause& cause = report.cause.value();
  return fmt::format(
      "in {}, {}. The first tensor at fault is '{}'{}, which {}; pass {}", report.precision,
      describe_output_loss(*report.first_large_loss()), cause.tensor,
      cause.node.empty() ? "" : fmt::format(" (from node '{}')", cause.node), cause.reason,
      cause.patterns.empty() ? "--precision fp32" : compiler::as_arguments(cause.patterns));
}

void add_check_rows(std::vector<TextRow>& rows, const Simulation& simulation) {
  if (simulation.check) {
    add_reference_rows(rows, simulation);
    add_pass_rows(rows, simulation);
  }
  if (simulation.precision) {
    add_loss_rows(rows, *simulation.precision, simulation.check.has_value());
  }
  for (const std::string& warning : simulation.warnings) {
    rows.push_back({"warning", warning});
  }
  add_expectation_rows(rows, simulation);
}

void add_check_json(Json& json, const Simulation& simulation) {
  if (simulation.check) {
    json["check"] = check_json(simulation);
  }
  if (simulation.precision) {
    json["precision_loss"] = precision_json(*simulation.precision);
  }
  for (const LayerOverflow& overflow : simulation.overflows) {
    json["overflows"].push_back({{"layer", overflow.layer}, {"tensor", overflow.tensor}});
  }
  json["warnings"] = simulation.warnings;
  if (!simulation.expectations.empty()) {
    json["expect"] = comparisons_json(simulation.meets_expectations(), simulation.expectations);
  }
}

}  // namespace vnpu::testbench
