#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "compiler/analysis/verifier/findings.hpp"
#include "testbench/platform/job_program.hpp"
#include "testbench/probe/probe.hpp"

// Follows the jobs that a driver submits, on whichever cores, and checks them for hazards.

namespace vnpu::testbench {

class HazardDetector;

/// A job from its start until its completion record, or the reset that abandons it.
struct FollowedJob {
  int first_core = 0;
  std::int64_t begin_cycle = 0;
  const JobProgram* program = nullptr;  // null until it is loaded
  vnpu_job entry{};
  std::vector<std::uint64_t> arguments;
};

class JobFollower : public Instrument {
 public:
  /// Told of jobs and of their commands, whose cores are the device's.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void job_began(const FollowedJob& job) = 0;
    /// `record` is null if the job was abandoned.
    virtual void job_ended(const FollowedJob& job, const vnpu_completion* record,
                           std::int64_t cycle) = 0;
  };

  /// Without `finds_programs` no job has a program, and so none is checked.
  JobFollower(const Target& target, bool finds_programs, bool checks_hazards);
  ~JobFollower() override;

  /// It must outlive the simulation.
  void add_listener(Listener& listener) { listeners_.push_back(&listener); }

  /// This one among them.
  [[nodiscard]] std::vector<Instrument*> instruments();
  /// For each program that ran.
  [[nodiscard]] std::vector<compiler::Findings> hazards() const;

  void command_issued(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_started(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_completed(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t cycle) override;

 private:
  class Ring;

  /// Calls `tell` with the detector of the command's job, and the command as that job numbers it.
  template <typename Tell>
  void tell_detector(const hw::IssuedCommand& command, Tell tell);

  JobPrograms programs_;
  bool finds_programs_;
  bool checks_hazards_;
  std::vector<std::unique_ptr<Ring>> rings_;
  std::array<Ring*, kMostCores> owners_{};  // whose job each core runs
  std::vector<Listener*> listeners_;
  std::vector<std::unique_ptr<HazardDetector>> detectors_;  // in order of first use
  std::map<std::pair<const JobProgram*, int>, HazardDetector*> detector_by_program_and_core_;
};

}  // namespace vnpu::testbench
