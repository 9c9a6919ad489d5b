#include "testbench/report/gaps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "spec/support/quantity.hpp"

namespace vnpu::testbench {
namespace {

constexpr double kSuspectCyclesRatio = 1.25;
constexpr double kSuspectTransfersRatio = 1.3;
/// A short job may or may not meet a refresh.
constexpr double kChanceSeconds = 1e-6;

constexpr double kLargeGapOfLayer = 0.2;
constexpr double kLargeGapOfWhole = 0.005;

class GapExplainer {
 public:
  explicit GapExplainer(const Report& report)
      : report_(report), costs_(report.estimate->layers), simulation_(*report.simulation) {}

  [[nodiscard]] int64_t gap_at(size_t layer) const {
    return simulation_.usage.layers.at(layer).cycles - costs_.at(layer).range.expected_cycles;
  }

  /// The first cause that accounts for half of the gap.
  [[nodiscard]] LayerGap explain(size_t layer) const {
    const int64_t gap = gap_at(layer);
    const auto accounts = [&](int64_t cycles) {
      return gap > 0 ? 2 * cycles >= gap : 2 * cycles <= gap;
    };
    const auto took = [&](const char* cause, const char* what, int64_t cycles, int64_t expected,
                          const char* why) {
      return LayerGap{layer, gap, cause,
                      fmt::format("its {} took {} cycles, not {}: {}", what, format_count(cycles),
                                  format_count(expected), why)};
    };
    const LayerWork& work = simulation_.work.at(layer);
    const compiler::Cost& cost = costs_.at(layer);
    const char* banks = gap > 0 ? "other engines wanted the same VTCM banks"
                                : "the VTCM banks were freer than expected";
    if (accounts(work.matrix_cycles - cost.matrix_cycles)) {
      return took("matrix", "products", work.matrix_cycles, cost.matrix_cycles, banks);
    }
    if (accounts(work.vector_cycles - cost.vector_cycles)) {
      return took("vector", "vector work", work.vector_cycles, cost.vector_cycles, banks);
    }
    if (accounts(work.transfer_cycles - cost.transfer_cycles)) {
      return took("transfers", "transfers", work.transfer_cycles, cost.transfer_cycles,
                  gap > 0 ? "DDR served them more slowly, amid row changes and other traffic"
                          : "DDR served them sooner than it typically does");
    }
    for (const size_t neighbour : {layer - 1, layer + 1}) {
      if (neighbour < costs_.size() && accounts(-gap_at(neighbour))) {
        return {layer, gap, "neighbour",
                fmt::format("it overlapped otherwise with '{}', which is off by {} the other way",
                            report_.program.notes.layers.at(neighbour).name,
                            format_count(std::abs(gap_at(neighbour))))};
      }
    }
    return {layer, gap, "waiting",
            fmt::format("its own work took about as expected, but it waited {} for commands or "
                        "behind other layers' transfers",
                        gap > 0 ? "longer" : "less")};
  }

 private:
  const Report& report_;
  const std::vector<compiler::Cost>& costs_;
  const Simulation& simulation_;
};

}  // namespace

std::vector<std::string> find_suspect_gaps(const Report& report) {
  std::vector<std::string> sentences;
  const auto compare = [&](const char* what, int64_t simulated, int64_t expected, double limit) {
    const auto [least, most] = std::minmax(simulated, expected);
    if (static_cast<double>(most) > (limit * static_cast<double>(least)) +
                                        (kChanceSeconds * report.target->target.core.clock_hz)) {
      sentences.push_back(fmt::format(
          "the {} took {} cycles, which is FAR from the {} expected; compare the layers", what,
          format_count(simulated), format_count(expected)));
    }
  };
  int64_t transfer_cycles = 0;
  for (const LayerWork& work : report.simulation->work) {
    transfer_cycles += work.transfer_cycles;
  }
  const compiler::Cost& whole = report.estimate->whole;
  compare("simulation", report.simulation->result.cycles, whole.range.expected_cycles,
          kSuspectCyclesRatio);
  compare("transfers", transfer_cycles, whole.transfer_cycles, kSuspectTransfersRatio);
  return sentences;
}

std::vector<LayerGap> find_layer_gaps(const Report& report) {
  const GapExplainer explainer(report);
  const auto whole = static_cast<double>(report.simulation->result.cycles);
  std::vector<LayerGap> gaps;
  for (size_t layer = 0; layer < report.estimate->layers.size(); ++layer) {
    const auto cycles = static_cast<double>(report.simulation->usage.layers.at(layer).cycles);
    if (static_cast<double>(std::abs(explainer.gap_at(layer))) >
        std::max(kLargeGapOfLayer * cycles, kLargeGapOfWhole * whole)) {
      gaps.push_back(explainer.explain(layer));
    }
  }
  return gaps;
}

}  // namespace vnpu::testbench
