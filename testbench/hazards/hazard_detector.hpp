#pragma once

#include <memory>

#include "compiler/analysis/stream/queues.hpp"
#include "compiler/analysis/verifier/findings.hpp"
#include "hw_models/common/observer.hpp"
#include "spec/program/program.hpp"

// The hazard detector, which checks a program's memory accesses while it is simulated.

namespace vnpu::compiler {
class AccessChecker;
}

namespace vnpu::testbench {

/// The dma.copy or dma.fill that does what the descriptor does.
Command transfer_of(const vnpu_descriptor& descriptor);

/// Watches the jobs of one program, and reports three kinds of error: conflicting accesses that no
/// wait orders, even if they happened to run in the right order; reads of memory that was never
/// written; and accesses outside the job's buffers. Unlike the verifier, it sees descriptors and
/// data-dependent addresses. The jobs must start on the device's first core.
class HazardDetector : public hw::Observer {
 public:
  /// `program` must outlive the detector. Unless it `describes_buffers`, only the order of accesses
  /// and the bounds of VTCM are checked.
  explicit HazardDetector(const Program& program, bool describes_buffers = true);
  ~HazardDetector() override;
  HazardDetector(const HazardDetector&) = delete;
  HazardDetector& operator=(const HazardDetector&) = delete;

  [[nodiscard]] const compiler::Findings& findings() const { return findings_; }

  void job_loaded(const vnpu_job& job, const std::uint64_t* arguments, std::int64_t cycle) override;
  void job_finished(const vnpu_completion& record, std::int64_t cycle) override;
  void command_issued(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_started(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_completed(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t cycle) override;

 private:
  [[nodiscard]] bool watches(const hw::IssuedCommand& command) const;
  [[nodiscard]] int queue_of(const hw::IssuedCommand& command) const;
  void check_accesses(const hw::IssuedCommand& issued, const Command& command);

  const Program& program_;
  bool describes_buffers_;
  compiler::Queues queues_;
  compiler::Findings findings_;
  std::unique_ptr<compiler::AccessChecker> checker_;  // while a job runs
};

}  // namespace vnpu::testbench
