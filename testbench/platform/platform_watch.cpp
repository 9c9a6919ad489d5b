#include "testbench/platform/platform_watch.hpp"

#include <chrono>
#include <optional>

#include "testbench/platform/job_follower.hpp"
#include "testbench/platform/platform_timeline.hpp"
#include "testbench/session/errors.hpp"
#include "testbench/session/option_table.hpp"
#include "testbench/session/recording.hpp"
#include "testbench/session/simulation_options.hpp"

namespace vnpu::testbench {
namespace {

/// The instruments from which one simulation's report is made.
class ReportSources : private JobFollower::Listener {
 public:
  ReportSources(const Target& target, bool checks_hazards, bool records_timeline)
      : follower_(target, checks_hazards || records_timeline, checks_hazards),
        checks_hazards_(checks_hazards) {
    follower_.add_listener(*this);
    if (records_timeline) {
      follower_.add_listener(timeline_.emplace(target));
    }
  }

  /// These, and then `others`.
  std::vector<Instrument*> before(const std::vector<Instrument*>& others) {
    std::vector<Instrument*> all = follower_.instruments();
    all.push_back(&coverage_);
    if (timeline_) {
      all.push_back(&*timeline_);
    }
    all.insert(all.end(), others.begin(), others.end());
    return all;
  }

  void fill(PlatformReport& report) {
    if (checks_hazards_) {
      report.hazards = follower_.hazards();
    }
    report.job_count = job_count_;
    report.jobs = jobs_;
    report.coverage = coverage_.coverage();
    if (timeline_) {
      report.timeline = timeline_->take();
    }
  }

 private:
  void job_began(const FollowedJob& /*job*/) override {}

  void job_ended(const FollowedJob& job, const vnpu_completion* record,
                 std::int64_t cycle) override {
    ++job_count_;
    if (jobs_.size() < PlatformReport::kMostJobs) {
      jobs_.push_back({.core = job.first_core,
                       .begin_cycle = job.begin_cycle,
                       .cycles = cycle - job.begin_cycle,
                       .tag = record != nullptr ? record->tag : 0,
                       .status = job_status_name(record)});
    }
  }

  JobFollower follower_;
  bool checks_hazards_;
  RegisterCoverage coverage_;
  std::optional<PlatformTimeline> timeline_;
  std::int64_t job_count_ = 0;
  std::vector<JobSummary> jobs_;
};

}  // namespace

PlatformWatch::PlatformWatch(const SessionOptions& given)
    : given_(given),
      instrumentation_(given, true),
      target_(target_of(given)),
      limits_(simulation_options(given)) {}

hw::NpuOptions PlatformWatch::npu_options() const {
  return {.mode = limits_.mode,
          .jitter_seed = limits_.jitter_seed,
          .threads = limits_.threads,
          .garbage_seed = limits_.garbage_seed};
}

PlatformReport PlatformWatch::run(const std::string& path, const Simulate& simulate) {
  PlatformReport report{
      .path = path, .options = reported_options(given_), .target = target_, .mode = limits_.mode};
  Recording recording(given_, limits_.mode);
  std::optional<ReportSources> sources;
  const auto start = std::chrono::steady_clock::now();
  try {
    instrumentation_.run([&](const std::vector<Instrument*>& instruments) {
      sources.emplace(target(), given_.check, recording.is_wanted());
      report.end = simulate(sources->before(instruments));
    });
  } catch (const FatalFinding&) {  // NOLINT(bugprone-empty-catch): it is the last of the findings
  }
  report.host_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  report.findings = instrumentation_.findings();
  sources->fill(report);
  if (report.timeline) {
    recording.write_trace(*report.timeline);
  }
  return report;
}

}  // namespace vnpu::testbench
