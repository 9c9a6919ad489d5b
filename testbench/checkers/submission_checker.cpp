// Work that is handed to the device in a way that does not do what the firmware meant.

#include <fmt/core.h>

#include "testbench/checkers/checker.hpp"
#include "testbench/probe/page_walk.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

class SubmissionChecker : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (!is_effective_write(access)) {
      return;
    }
    check_awaited(access);
    if (access.info->id == Register::job_doorbell) {
      ringer_ = here("last rang the doorbell");
      check_doorbell(access.value);
    } else if (access.info->id == Register::iommu_control) {
      chose_translation_ = true;
    } else if (starts_channel(access)) {
      starters_.at(access.info->index[0]) = here("started the channel");
      // Firmware that turns the IOMMU off on purpose may leave its table behind.
      if (!chose_translation_) {
        check_table(peek_pair(VNPU_IOMMU_DIRECT_TABLE_LOW), "iommu.direct_table",
                    here("started the channel"));
      }
    }
  }

  void was_reset(hw::ResetCause /*cause*/, std::int64_t /*cycle*/) override {
    chose_translation_ = false;
  }

  void job_loaded(const vnpu_job& job, const std::uint64_t* /*arguments*/,
                  std::int64_t /*cycle*/) override {
    check_table(job.page_table, "the job's page_table", ringer_);
  }

  void descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t /*cycle*/) override {
    // With bytes of 0 a link is empty on purpose.
    if (descriptor.bytes == 0 || (descriptor.rows != 0 && descriptor.planes != 0)) {
      return;
    }
    const bool direct = chain.sequence == hw::kNoCommand;
    report(Check::empty_descriptor,
           {start_register(chain.queue, direct),
            fmt::format("the descriptor at {:#x} on {} moves nothing: it has bytes={}, but rows={} "
                        "and planes={}",
                        address, chain.queue.name(), descriptor.bytes, descriptor.rows,
                        descriptor.planes),
            "a transfer is planes x rows x bytes, so set rows and planes to 1 for a plain copy"},
           direct ? starters_.at(chain.queue.unit) : ringer_);
  }

 private:
  /// The write has taken effect, but would have been ignored had the work taken longer.
  void check_awaited(const hw::RegisterAccess& write) {
    const RegisterInfo& info = *write.info;
    const bool is_channel = info.id == Register::dma_descriptor_low;
    if (!is_channel && info.id != Register::iommu_control &&
        (info.block != RegisterBlock::job || info.id == Register::job_doorbell ||
         info.id == Register::job_preempt)) {
      return;
    }
    for (const std::shared_ptr<Work>& work : knowledge().live()) {
      if (work->is_in_queue(core(), is_channel ? std::optional(info.index[0]) : std::nullopt) &&
          work->state == Work::State::finished && !work->has_failed &&
          knowledge().is_in_flight(*work)) {
        report(
            Check::busy_reconfigure,
            {.subject = info.name,
             .problem = fmt::format("the firmware has not learnt that {} has ended: had it taken "
                                    "longer, this write would have been ignored",
                                    work->name()),
             .fix = "first " + work->way_to_wait(),
             .also = work->starter});
        return;
      }
    }
  }

  void check_doorbell(std::uint32_t value) {
    const std::uint32_t before = peek(VNPU_JOB_DOORBELL);
    std::string fix = fmt::format(
        "write the count of all jobs submitted since reset, not a flag or a slot: {} for one more",
        before + 1);
    std::string problem;
    if (value == before) {
      problem =
          fmt::format("the write of {} submits no job: job.doorbell already has that value", value);
    } else if (static_cast<std::int32_t>(value - before) < 0) {  // the count wraps
      problem = fmt::format("job.doorbell moves backwards, from {} to {}", before, value);
    } else if (overfills_ring(value)) {
      problem = fmt::format(
          "the write of {} overfills the ring: job.completed is {}, and "
          "job.ring_entries is {}",
          value, peek(VNPU_JOB_COMPLETED), peek(VNPU_JOB_RING_ENTRIES));
      fix = "count jobs, not bytes, and while the ring is full wait for job.completed to rise";
    } else {
      return;
    }
    report(Check::bad_doorbell, {"job.doorbell", problem, fix});
  }

  void check_table(std::uint64_t table, const char* name, const Culprit& culprit) {
    if (table != 0 && !translates(probe(), core())) {
      report(
          Check::iommu_disabled,
          {.subject = "iommu.control (enabled)",
           .problem = fmt::format(
               "{} is {:#x}, but the IOMMU is disabled: addresses are taken as physical", name,
               table),
           .fix = fmt::format("set iommu.control.enabled first, and again after each reset; for no "
                              "translation, make {} 0",
                              name),
           .also = culprit},
          setter_of(core(), VNPU_IOMMU_CONTROL));
    }
  }

  Culprit ringer_;
  std::array<Culprit, VNPU_DMA_COUNT> starters_{};
  bool chose_translation_ = false;
};

}  // namespace

std::unique_ptr<Checker> make_submission_checker(Checkers& owner, int core) {
  return std::make_unique<SubmissionChecker>(owner, core);
}

}  // namespace vnpu::testbench
