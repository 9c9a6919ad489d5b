#include "testbench/platform/job_follower.hpp"

#include <algorithm>
#include <optional>

#include "testbench/hazards/hazard_detector.hpp"

namespace vnpu::testbench {

/// The events of jobs do not name their core, so each ring has an instrument.
class JobFollower::Ring : public Instrument {
 public:
  Ring(JobFollower& follower, int core) : follower_(follower), core_(core) {}

  [[nodiscard]] std::optional<int> watched_core() const override { return core_; }
  [[nodiscard]] HazardDetector* detector() const { return detector_; }

  void job_started(std::int64_t cycle) override {
    job_ = {.first_core = core_, .begin_cycle = cycle};
  }

  void job_loaded(const vnpu_job& job, const std::uint64_t* arguments,
                  std::int64_t cycle) override {
    if (!job_ || !follower_.finds_programs_) {
      return;
    }
    job_->program = &follower_.programs_.find(probe(), core_, job);
    job_->entry = job;
    job_->arguments.assign(arguments, arguments + job.argument_count);
    for (int core = core_; core <= std::min(core_ + job.extra_cores, kMostCores - 1); ++core) {
      follower_.owners_.at(core) = this;
    }
    if (follower_.checks_hazards_) {
      detector_ = &detector_for(*job_->program);
      detector_->job_loaded(job, arguments, cycle);
    }
    for (Listener* listener : follower_.listeners_) {
      listener->job_began(*job_);
    }
  }

  void job_finished(const vnpu_completion& record, std::int64_t cycle) override {
    if (detector_ != nullptr) {
      detector_->job_finished(record, cycle);
    }
    end_job(&record, cycle);
  }

  void was_reset(hw::ResetCause /*cause*/, std::int64_t cycle) override { end_job(nullptr, cycle); }

 private:
  HazardDetector& detector_for(const JobProgram& found) {
    HazardDetector*& known = follower_.detector_by_program_and_core_[{&found, core_}];
    if (known == nullptr) {
      known = follower_.detectors_
                  .emplace_back(std::make_unique<HazardDetector>(found.program, found.is_from_file))
                  .get();
    }
    return *known;
  }

  void end_job(const vnpu_completion* record, std::int64_t cycle) {
    detector_ = nullptr;
    std::ranges::replace(follower_.owners_, this, static_cast<Ring*>(nullptr));
    if (const std::optional<FollowedJob> job = std::exchange(job_, std::nullopt)) {
      for (Listener* listener : follower_.listeners_) {
        listener->job_ended(*job, record, cycle);
      }
    }
  }

  JobFollower& follower_;
  int core_;
  std::optional<FollowedJob> job_;
  HazardDetector* detector_ = nullptr;
};

JobFollower::JobFollower(const Target& target, bool finds_programs, bool checks_hazards)
    : programs_(target), finds_programs_(finds_programs), checks_hazards_(checks_hazards) {
  for (int core = 0; core < target.cores; ++core) {
    rings_.push_back(std::make_unique<Ring>(*this, core));
  }
}

JobFollower::~JobFollower() = default;

std::vector<Instrument*> JobFollower::instruments() {
  std::vector<Instrument*> all{this};
  for (const auto& ring : rings_) {
    all.push_back(ring.get());
  }
  return all;
}

std::vector<compiler::Findings> JobFollower::hazards() const {
  std::vector<compiler::Findings> all;
  for (const auto& detector : detectors_) {
    all.push_back(detector->findings());
  }
  return all;
}

template <typename Tell>
void JobFollower::tell_detector(const hw::IssuedCommand& command, Tell tell) {
  if (const Ring* ring = owners_.at(command.queue.core);
      ring != nullptr && ring->detector() != nullptr) {
    hw::IssuedCommand renumbered = command;
    renumbered.queue.core -= *ring->watched_core();
    tell(*ring->detector(), renumbered);
  }
}

void JobFollower::command_issued(const hw::IssuedCommand& command, std::int64_t cycle) {
  tell_detector(command, [&](auto& to, const auto& own) { to.command_issued(own, cycle); });
}

void JobFollower::command_started(const hw::IssuedCommand& command, std::int64_t cycle) {
  tell_detector(command, [&](auto& to, const auto& own) { to.command_started(own, cycle); });
}

void JobFollower::command_completed(const hw::IssuedCommand& command, std::int64_t cycle) {
  tell_detector(command, [&](auto& to, const auto& own) { to.command_completed(own, cycle); });
}

void JobFollower::descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                                     const vnpu_descriptor& descriptor, std::int64_t cycle) {
  tell_detector(chain, [&](auto& to, const auto& own) {
    to.descriptor_fetched(own, address, descriptor, cycle);
  });
}

}  // namespace vnpu::testbench
