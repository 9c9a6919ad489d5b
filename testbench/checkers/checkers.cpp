#include "testbench/checkers/checkers.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "testbench/checkers/checker.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// Firmware that has run wild could otherwise make a warning of every address.
constexpr std::size_t kMostWarnings = 1000;

}  // namespace

Checkers::Checkers(const CheckPolicy& policy, Listener listener)
    : policy_(policy), listener_(std::move(listener)) {
  for (int core = 0; core < kMostCores; ++core) {
    for (const auto make : {make_access_checker, make_submission_checker, make_error_checker}) {
      checkers_.push_back(make(*this, core));
    }
  }
  // At the end of a run a cause, such as a masked interrupt, comes before the deadlock.
  for (const auto make : {make_interrupt_checker, make_polling_checker, make_hang_checker}) {
    checkers_.push_back(make(*this));
  }
}

std::vector<Instrument*> Checkers::instruments() const {
  std::vector<Instrument*> instruments;
  for (const auto& checker : checkers_) {
    instruments.push_back(checker.get());
  }
  return instruments;
}

const Finding* Checkers::fatal() const {
  const bool ended = !findings_.empty() && findings_.back().severity == Severity::fatal;
  return ended ? &findings_.back() : nullptr;
}

bool Checkers::record(Finding finding, std::uint32_t pc) {
  finding.severity = policy_.of(finding.check);
  if (finding.severity == Severity::waived || fatal() != nullptr) {
    return false;
  }
  const std::tuple place{finding.check, finding.subject, pc};
  if (const auto known = places_.find(place); known != places_.end()) {
    ++findings_[known->second].count;
    return false;
  }
  if (finding.severity == Severity::warning && findings_.size() >= kMostWarnings) {
    return false;
  }
  places_.emplace(place, findings_.size());
  findings_.push_back(finding);
  if (listener_) {
    listener_(finding);
  }
  return finding.severity == Severity::fatal;
}

Checker::Culprit Checker::here(const char* deed) const {
  const FirmwareView* firmware = probe().firmware();
  return {.cpu = firmware != nullptr ? std::optional(firmware->state()) : std::nullopt,
          .deed = deed};
}

bool Checker::overfills_ring(std::uint32_t doorbell) const {
  const std::uint32_t entries = peek(VNPU_JOB_RING_ENTRIES);
  return std::has_single_bit(entries) && doorbell - peek(VNPU_JOB_COMPLETED) > entries;
}

std::string Checker::start_register(hw::QueueId queue, bool direct) {
  return direct ? fmt::format("dma[{}].descriptor_low", queue.unit) : "job.doorbell";
}

void Checker::report(Check check, Mistake mistake, const Culprit& culprit) {
  Finding finding{.check = check,
                  .time_ps = mistake.time_ps.value_or(probe().now_ps()),
                  .subject = (core_ > 0 ? fmt::format("core {} ", *core_) : "") + mistake.subject,
                  .problem = std::move(mistake.problem),
                  .fix = std::move(mistake.fix)};
  if (culprit.cpu) {
    finding.firmware = firmware_phrase(*probe().firmware(), *culprit.cpu);
    if (culprit.deed != nullptr) {
      finding.firmware += std::string(", where it ") + culprit.deed;
    }
  }
  if (owner_.record(std::move(finding), culprit.cpu ? culprit.cpu->pc : 0)) {
    probe().stop();
  }
}

}  // namespace vnpu::testbench
