// Values that the firmware takes for current, although the device has moved on since.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "testbench/checkers/checker.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::uint32_t kMostEntriesExamined = 4096;

bool is_counter(const RegisterInfo& info) {
  const std::string_view name = info.name;
  return (name.ends_with("_low") || name.ends_with("_high")) &&
         (info.block == RegisterBlock::perf || info.block == RegisterBlock::engine ||
          info.block == RegisterBlock::matrix || info.block == RegisterBlock::vector ||
          info.block == RegisterBlock::vtcm);
}

class StalenessChecker : public WorkChecker {
 public:
  using WorkChecker::WorkChecker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (!took_effect(access)) {
      return;
    }
    CoreHistory& core = cores_.at(access.core);
    const RegisterInfo& info = *access.info;
    if (access.is_write && info.id == Register::job_doorbell) {
      ring_doorbell(access, core);
    } else if (access.is_write && info.id == Register::perf_control &&
               (access.value & VNPU_PERF_CONTROL_SNAPSHOT_MASK) != 0) {
      core.snapshot = knowledge().advance();
      core.sampler = here("took the snapshot");
      core.is_snapshot_stale = false;
      core.unfinished = driver().running_jobs.at(access.core);
    } else if (!access.is_write && is_counter(info) && take_staleness(core)) {
      report(Check::no_snapshot,
             {.subject = info.name,
              .problem =
                  core.snapshot
                      ? "the read gives the last snapshot, which was taken before the latest work "
                        "ended"
                      : "the read gives 0: no snapshot of the counters has been taken since reset",
              .fix = "write perf.control.snapshot, and then read the counters",
              .core = access.core,
              .also = core.sampler});
    } else if (!access.is_write && info.block == RegisterBlock::error &&
               info.id != Register::error_status && std::exchange(core.has_missed_error, false) &&
               has_latched_error(access.core)) {
      report(Check::stale_error,
             {.subject = info.name,
              .problem = "the read gives an earlier error: a later one could not latch, because "
                         "error.status.valid was never cleared",
              .fix = "write 1 to error.status.valid after reading each error",
              .core = access.core});
    }
  }

  void work_started(Work& work) override {
    CoreHistory& core = cores_.at(work.core);
    core.is_snapshot_stale |= !core.snapshot;
  }

  void work_learnt(Work& work) override {
    CoreHistory& core = cores_.at(work.core);
    core.is_snapshot_stale |= core.snapshot && work.started > *core.snapshot;
    core.error_known = work.has_failed ? knowledge().epoch() : core.error_known;
  }

  void work_failed(Work& work, const hw::DeviceError& /*error*/) override {
    CoreHistory& core = cores_.at(work.core);
    if (!has_latched_error(work.core)) {
      core.error_known.reset();
    }
    core.has_missed_error = core.error_known && work.started > *core.error_known;
  }

  void core_was_reset(int number, hw::ResetCause /*cause*/) override {
    CoreHistory& core = cores_.at(number);
    core = {.old_count = core.count != 0 ? core.count : core.old_count,
            .last_doorbell = core.last_doorbell};
  }

 private:
  struct CoreHistory {
    std::uint32_t count = 0;      // the last value of job.doorbell
    std::uint32_t old_count = 0;  // that before the last reset, until the next doorbell
    Epoch last_doorbell = 0;
    std::optional<Epoch> snapshot;
    Culprit sampler;
    bool is_snapshot_stale = false;
    std::shared_ptr<const Work> unfinished;  // at the snapshot, until a counter is read
    std::optional<Epoch> error_known;        // when the firmware learnt of the latched error
    bool has_missed_error = false;
  };

  /// Firmware that samples a running job reads its snapshot before it waits for the job.
  bool take_staleness(CoreHistory& core) const {
    const std::shared_ptr<const Work> job = std::exchange(core.unfinished, nullptr);
    return std::exchange(core.is_snapshot_stale, false) ||
           (job && knowledge().sees_loads() && !knowledge().is_in_flight(*job));
  }

  [[nodiscard]] bool has_latched_error(int core) const {
    return peek(VNPU_CORE_WINDOW(core) + VNPU_ERROR_STATUS) != 0;
  }

  void ring_doorbell(const hw::RegisterAccess& write, CoreHistory& core) {
    if (const std::uint32_t old = std::exchange(core.old_count, 0);
        old != 0 && uses_old_count(write, old, core.last_doorbell)) {
      const bool is_named = report(
          Check::stale_count,
          {.subject = "job.doorbell",
           .problem =
               fmt::format("the first doorbell after a reset is {}, and submits entries that "
                           "were not written for it: the firmware still counts the {} job(s) "
                           "from before",
                           write.value, old),
           .fix = "a reset restarts job.doorbell and job.completed from 0, so restart the driver's "
                  "counts too, and write the next job to entry 0",
           .core = write.core,
           .also = driver().settings.at(write.core).last_reset});
      for (const std::shared_ptr<Work>& work : knowledge().live()) {
        work->is_explained |= is_named && work->is_in_queue(write.core, std::nullopt);
      }
    }
    core.count = write.value;
    core.last_doorbell = knowledge().epoch();
  }

  [[nodiscard]] bool uses_old_count(const hw::RegisterAccess& write, std::uint32_t old,
                                    Epoch since) const {
    const std::uint32_t window = VNPU_CORE_WINDOW(write.core);
    const std::uint32_t entries = peek(window + VNPU_JOB_RING_ENTRIES);
    if (write.value > entries) {
      return write.value > old && write.value - old <= entries;
    }
    bool submits_old_entry = false;
    bool has_new_entry = false;
    const std::uint64_t ring = peek_pair(window + VNPU_JOB_RING_LOW);
    for (std::uint32_t slot = 0;
         knowledge().sees_loads() && slot < std::min(entries, kMostEntriesExamined); ++slot) {
      const AddressRange entry =
          AddressRange::of(ring + (slot * sizeof(vnpu_job)), sizeof(vnpu_job));
      const bool is_new = driver().shadow.last_store(entry, since).has_value();
      submits_old_entry |= slot < write.value && !is_new;
      has_new_entry |= is_new;
    }
    return submits_old_entry && (has_new_entry || write.value == old + 1);
  }

  std::array<CoreHistory, kMostCores> cores_;
};

}  // namespace

std::unique_ptr<Checker> make_staleness_checker(Checkers& owner) {
  return std::make_unique<StalenessChecker>(owner);
}

}  // namespace vnpu::testbench
