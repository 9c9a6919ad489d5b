#include "testbench/diagnosis/bottlenecks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "spec/support/text.hpp"
#include "testbench/diagnosis/remedies.hpp"

namespace vnpu::testbench {
namespace {

constexpr size_t kMostFindings = 4;
constexpr double kLeastShareOfRun = 0.03;
/// The matrix unit's useful work is a finding only if it is most of the run.
constexpr double kLeastUsefulShare = 0.5;

Bottleneck costed(const FindingKind& kind, const Evidence& evidence) {
  Bottleneck finding{.kind = kind.name};
  for (size_t layer = 0; layer < evidence.profiles.size(); ++layer) {
    if (const std::int64_t cycles = std::llround(kind.cost_in(evidence, layer)); cycles > 0) {
      finding.layers.push_back({layer, cycles});
      finding.cycles += cycles;
    }
  }
  std::ranges::stable_sort(finding.layers, std::greater(), &LayerShare::cycles);
  return finding;
}

}  // namespace

std::string Change::text() const {
  std::vector<std::string> parts;
  for (const std::string& setting : set) {
    parts.push_back("--set " + setting);
  }
  if (!enable.empty()) {
    parts.push_back("leaving out --disable " + enable);
  }
  if (!precision.empty()) {
    parts.push_back("--precision " + precision);
  }
  if (channel_last_inputs || channel_last_outputs) {
    parts.emplace_back(channel_last_inputs ? "channel-last inputs" : "channel-last outputs");
  }
  return join(parts, " ");
}

bool is_channel_first(const std::vector<std::int64_t>& shape) {
  constexpr std::int64_t kMostColours = 4;
  if (shape.size() < 4 || shape[1] == 1 || shape.back() == 1) {
    return false;
  }
  const bool ends_in_colours = shape.back() <= kMostColours && shape[1] > kMostColours;
  const bool starts_with_a_square = shape[1] == shape[2] && shape[2] != shape.back();
  return !ends_in_colours && !starts_with_a_square;
}

std::int64_t Diagnosis::roofline_cycles() const {
  std::int64_t total = 0;
  for (const LayerAccount& layer : layers) {
    total += layer.roofline.cycles();
  }
  return total;
}

ByCause<std::int64_t> Diagnosis::gap() const {
  ByCause<std::int64_t> total;
  for (const LayerAccount& layer : layers) {
    total += layer.gap;
  }
  return total;
}

Diagnosis diagnose(const Program& program, const Target& target,
                   const std::vector<LayerProfile>& profiles) {
  const std::vector<LayerInfo> unnamed{{.name = "program"}};
  const std::vector<LayerInfo>& layers =
      program.notes.layers.empty() ? unnamed : program.notes.layers;
  Diagnosis diagnosis;
  Evidence evidence{program, target, layers, profiles, diagnosis.layers};
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    const LayerProfile& profile = profiles.at(layer);
    diagnosis.layers.push_back(
        account_for(layers[layer], profile, target, program.fingerprint.cores));
    diagnosis.cycles += diagnosis.layers.back().cycles();
    evidence.ddr_cycles.push_back(std::accumulate(profile.bytes.begin(), profile.bytes.end(), 0.0) /
                                  compiler::ddr_bytes_per_cycle(target));
  }
  evidence.cycles = static_cast<double>(diagnosis.cycles);
  evidence.late_weights = late_weights_of(evidence, room_to_prefetch(program));

  std::vector<Bottleneck>& findings = diagnosis.bottlenecks;
  for (const FindingKind& kind : finding_kinds()) {
    const bool is_waste = &kind != &finding_kinds().back();
    if (!is_waste) {
      std::ranges::stable_sort(findings, std::greater(), &Bottleneck::cycles);
      findings.resize(std::min(findings.size(), kMostFindings));
    }
    Bottleneck finding = costed(kind, evidence);
    if (static_cast<double>(finding.cycles) >
        (is_waste ? kLeastShareOfRun : kLeastUsefulShare) * evidence.cycles) {
      kind.explain(evidence, finding);
      findings.push_back(std::move(finding));
    }
  }
  return diagnosis;
}

}  // namespace vnpu::testbench
