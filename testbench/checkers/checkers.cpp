#include "testbench/checkers/checkers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "testbench/checkers/checker.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// Firmware that has run wild could otherwise make a warning of every address.
constexpr std::size_t kMostWarnings = 1000;

}  // namespace

Checkers::Checkers(const CheckPolicy& policy, Listener listener)
    : policy_(policy), listener_(std::move(listener)), driver_(std::make_unique<DriverState>()) {
  // They hear of each event in this order, which puts causes before their symptoms.
  for (int core = 0; core < kMostCores; ++core) {
    checkers_.push_back(make_setting_follower(*this, core));
    checkers_.push_back(make_work_follower(*this, core));
  }
  for (const auto make : {make_bounds_checker, make_staleness_checker, make_chain_checker}) {
    checkers_.push_back(make(*this));
  }
  std::ranges::move(make_memory_checkers(*this), std::back_inserter(checkers_));
  for (const auto make : {make_stream_checker, make_vtcm_checker}) {
    command_checkers_.push_back(checkers_.emplace_back(make(*this)).get());
  }
  for (int core = 0; core < kMostCores; ++core) {
    for (const auto make : {make_access_checker, make_submission_checker, make_error_checker,
                            make_acknowledge_checker, make_watchdog_checker}) {
      checkers_.push_back(make(*this, core));
    }
  }
  for (const auto make :
       {make_interrupt_checker, make_supply_checker, make_polling_checker, make_hang_checker}) {
    checkers_.push_back(make(*this));
  }
}

Checkers::~Checkers() {
  for (const std::shared_ptr<Work>& work : driver_->knowledge.live()) {
    work->rivals.clear();  // rivals own each other
  }
}

void Checkers::leave_out_commands() {
  for (Instrument* checker : std::exchange(command_checkers_, {})) {
    std::erase(driver_->knowledge.listeners, dynamic_cast<WorkListener*>(checker));
    std::erase_if(checkers_, [&](const auto& each) { return each.get() == checker; });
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

bool Checkers::record(Finding finding, const Place& place) {
  finding.severity = policy_.of(finding.check);
  if (finding.severity == Severity::waived || fatal() != nullptr) {
    return false;
  }
  if (info_of(finding.check).is_hang && confirm_suspicions()) {
    return true;
  }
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

bool Checkers::confirm_suspicions() {
  bool is_fatal = false;
  for (const auto& [place, finding] : std::exchange(suspicions_, {})) {
    is_fatal = (!places_.contains(place) && record(finding, place)) || is_fatal;
  }
  return is_fatal;
}

Culprit Checker::here(const char* deed) const {
  const FirmwareView* firmware = probe().firmware();
  return {.cpu = firmware != nullptr ? std::optional(firmware->state()) : std::nullopt,
          .deed = deed};
}

Culprit Checker::culprit_at(hw::CodeSite site, const char* deed) const {
  if (probe().firmware() == nullptr) {
    return {};
  }
  return {CpuState{.pc = site.pc, .trace = site.trace}, deed};
}

Setting Checker::setting(int core, std::uint32_t offset) const {
  const auto& settings = driver().settings.at(core).by_offset;
  const auto found = settings.find(offset);
  return found != settings.end() ? found->second : Setting{};
}

Culprit Checker::setter_of(int core, std::uint32_t offset) const {
  const Setting last = setting(core, offset);
  const bool is_undone =
      last.next_reset && probe().peek(VNPU_CORE_WINDOW(core) + offset) != last.value;
  return is_undone ? *last.next_reset : last.writer;
}

bool Checker::overfills_ring(std::uint32_t doorbell) const {
  const std::uint32_t entries = peek(VNPU_JOB_RING_ENTRIES);
  return std::has_single_bit(entries) && doorbell - peek(VNPU_JOB_COMPLETED) > entries;
}

std::string Checker::start_register(hw::QueueId queue, bool direct) {
  return direct ? fmt::format("dma[{}].descriptor_low", queue.unit) : "job.doorbell";
}

int Checker::core_with_source(std::uint32_t sources) const {
  for (int core = 0; core < cores(); ++core) {
    if ((peek(VNPU_CORE_WINDOW(core) + VNPU_INTERRUPT_STATE) & sources) != 0) {
      return core;
    }
  }
  return 0;
}

std::pair<Checkers::Place, Finding> Checker::word(Check check, Mistake mistake,
                                                  const Culprit& cause) const {
  const Culprit culprit = cause.cpu ? cause : std::exchange(mistake.also, {});
  const auto phrase = [&](const Culprit& each) {
    return !each.cpu ? std::string()
                     : firmware_phrase(*probe().firmware(), *each.cpu) +
                           (each.deed != nullptr ? std::string(", where it ") + each.deed : "");
  };
  Finding finding{.check = check,
                  .time_ps = mistake.time_ps.value_or(probe().now_ps()),
                  .firmware = phrase(culprit),
                  .subject = std::move(mistake.subject),
                  .problem = std::move(mistake.problem),
                  .fix = std::move(mistake.fix),
                  .core = mistake.core ? mistake.core : core_,
                  .also = phrase(mistake.also),
                  .is_in_memory = mistake.is_in_memory};
  if (finding.core > 0 && !finding.is_in_memory) {
    finding.subject = fmt::format("core {} {}", *finding.core, finding.subject);
  }
  return {{check, finding.core, finding.subject, culprit.cpu ? culprit.cpu->pc : 0}, finding};
}

bool Checker::report(Check check, Mistake mistake, const Culprit& culprit) {
  auto [place, finding] = word(check, std::move(mistake), culprit);
  if (owner_.record(std::move(finding), place)) {
    probe().stop();
  }
  return !is_waived(check);
}

void Checker::suspect(Check check, Mistake mistake, const Culprit& culprit) {
  if (owner_.suspicions_.size() < kMostWarnings) {
    owner_.suspicions_.insert(word(check, std::move(mistake), culprit));
  }
}

void Checker::confirm_suspicions() {
  if (owner_.confirm_suspicions()) {
    probe().stop();
  }
}

}  // namespace vnpu::testbench
