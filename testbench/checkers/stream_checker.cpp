// Commands of a job that touch the same bytes, with no wait between them.

#include <fmt/core.h>

#include <map>
#include <memory>

#include "testbench/checkers/checker.hpp"
#include "testbench/hazards/hazard_detector.hpp"

namespace vnpu::testbench {
namespace {

/// The hazard detector names a command only up to this offset.
constexpr std::int64_t kLastNamedOffset = 1 << 28;

/// Gives the hazard detector each job, as a program of which only the hardware is known.
class StreamChecker : public WorkChecker {
 public:
  using WorkChecker::WorkChecker;

  void work_loaded(Work& work) override {
    Watched& job = jobs_[work.id];
    job.program.fingerprint = {.vtcm_bytes = peek(VNPU_ID_VTCM_BYTES),
                               .vector_units = peek(VNPU_ID_VECTOR_UNITS),
                               .dma_channels = peek(VNPU_ID_DMA_CHANNELS),
                               .cores = work.job.extra_cores + 1};
    job.program.memory.peak_vtcm_bytes = work.job.vtcm_bytes;
    job.detector.emplace(job.program, false).job_loaded(work.job, work.arguments.data(), 0);
  }

  void work_issued(Work& work, const hw::IssuedCommand& command) override {
    tell(work, command, [&](Watched& job, const hw::IssuedCommand& own) {
      if (auto& bytes = job.program.commands; own.offset < kLastNamedOffset) {
        bytes.resize(std::max<std::size_t>(bytes.size(), own.offset + 1));
        bytes[own.offset] = static_cast<std::uint8_t>(own.command.opcode);
      }
      job.detector->command_issued(own, 0);
    });
  }

  void work_began(Work& work, const hw::IssuedCommand& command) override {
    tell(work, command,
         [](Watched& job, const auto& own) { job.detector->command_started(own, 0); });
  }

  void work_completed(Work& work, const hw::IssuedCommand& command) override {
    if (command.command.opcode == Opcode::wait) {
      tell(work, command,
           [](Watched& job, const auto& own) { job.detector->command_completed(own, 0); });
    }
  }

  void work_fetched(Work& work, const hw::IssuedCommand& chain, std::uint64_t address,
                    const vnpu_descriptor& descriptor) override {
    tell(work, chain, [&](Watched& job, const auto& own) {
      job.detector->descriptor_fetched(own, address, descriptor, 0);
    });
  }

  void work_ended(Work& work, const vnpu_completion* /*record*/) override { jobs_.erase(work.id); }

 private:
  struct Watched {
    Program program;
    std::optional<HazardDetector> detector;
    std::size_t reported = 0;
  };

  template <typename Tell>
  void tell(Work& work, hw::IssuedCommand command, Tell tell_detector) {
    const auto found = jobs_.find(work.id);
    if (found == jobs_.end()) {
      return;
    }
    Watched& job = found->second;
    const int core = command.queue.core;
    command.queue.core -= work.core;
    tell_detector(job, command);
    for (const auto& errors = job.detector->findings().errors(); job.reported < errors.size();
         ++job.reported) {
      using enum compiler::FindingKind;
      const compiler::Finding& hazard = errors[job.reported];
      if (hazard.kind == read_after_write || hazard.kind == write_after_read ||
          hazard.kind == write_after_write) {
        work.is_explained = report(
            Check::stream_hazard,
            {.subject = fmt::format("the commands at {}",
                                    driver().map.describe(work.job.commands + hazard.offset)),
             .problem = fmt::format("in {}, {}", work.name(), hazard.message),
             .fix =
                 "signal a counter after the first command and wait for it before the second; on "
                 "one channel, set ordered",
             .core = core,
             .is_in_memory = true},
            work.starter);
      }
    }
  }

  std::map<std::int64_t, Watched> jobs_;  // by id
};

}  // namespace

std::unique_ptr<Checker> make_stream_checker(Checkers& owner) {
  return std::make_unique<StreamChecker>(owner);
}

}  // namespace vnpu::testbench
