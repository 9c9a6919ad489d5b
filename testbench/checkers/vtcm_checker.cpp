// Reads of VTCM that holds nothing, and jobs that resume without the VTCM that they left.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "compiler/analysis/verifier/byte_set.hpp"
#include "testbench/checkers/checker.hpp"
#include "testbench/checkers/transfers.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::int64_t kVtcmSearchSteps = 50'000'000;
constexpr ByteRange kAnyVtcm{0, kGiB};

class VtcmChecker : public WorkChecker {
 public:
  using WorkChecker::WorkChecker;

  void core_was_reset(int core, hw::ResetCause cause) override {
    if (cause != hw::ResetCause::software) {
      CoreVtcm& vtcm = cores_.at(core);
      if (vtcm.writers.find({0, kGiB})) {
        vtcm.loss = driver().settings.at(core).last_reset;
      }
      for (auto& [context, job] : suspended_) {
        job.loss = job.core == core && !job.loss ? vtcm.loss : job.loss;
      }
      vtcm.written.erase(kAnyVtcm);
      vtcm.writers.clear();
      vtcm.live.clear();
      vtcm.is_tracked = true;
    }
  }

  void work_began(Work& job, const hw::IssuedCommand& command) override {
    if (touches_memory(command.command.opcode) && command.command.opcode != Opcode::dma_chain) {
      follow(job, command, command.command);
    }
  }

  void work_fetched(Work& work, const hw::IssuedCommand& chain, std::uint64_t /*address*/,
                    const vnpu_descriptor& descriptor) override {
    follow(work, chain, transfer_of(descriptor));
  }

  void work_loaded(Work& work) override {
    const auto left = suspended_.find(work.job.context);
    if ((work.job.flags & VNPU_JOB_FLAG_RESUME) != 0 && left != suspended_.end()) {
      check_resumption(work, left->second);
    }
  }

  void work_ended(Work& work, const vnpu_completion* record) override {
    if (record != nullptr && record->status == VNPU_JOB_STATUS_PREEMPTED) {
      const AddressRange live = AddressRange::of(work.job.vtcm_base, record->live_bytes);
      cores_.at(work.core).live.assign(live, true);
      suspended_[work.job.context] = {++preemptions_, work.core, live, work.job.commands,
                                      cores_.at(work.core).writers.find(live).has_value()};
    }
  }

 private:
  struct Writer {
    std::int64_t order = 0;  // the preemptions before it
    bool is_job = false;

    bool operator==(const Writer&) const = default;
  };

  struct CoreVtcm {
    compiler::ByteSet written;  // since the power came on
    RangeMap<Writer> writers;   // roughly: by the bounds of each write
    RangeMap<bool> live;        // of preempted jobs, which a driver copies out holes and all
    bool is_tracked = true;
    std::optional<Culprit> loss;  // the last power-off or watchdog reset that destroyed data
  };

  struct Suspended {
    std::int64_t order = 0;
    int core = 0;
    AddressRange live;
    std::uint64_t commands = 0;
    bool has_data = false;
    bool is_saved = false;  // a chain has read it while it was intact
    std::optional<Culprit> loss{};
  };

  void follow(Work& work, const hw::IssuedCommand& issued, const Command& command) {
    const int core = issued.queue.core;
    const std::int64_t base = work.channel ? 0 : work.job.vtcm_base;
    const ByteRange window{0, work.channel ? peek(VNPU_ID_VTCM_BYTES) : work.job.vtcm_bytes};
    WorkBudget budget(kVtcmSearchSteps);
    try {
      for (const Access& access : footprint_of(command, issued.vector_program)) {
        RegionView region = access.region.view();
        if (access.space != Space::vtcm || !window.contains(region.bounds)) {
          continue;
        }
        region.bounds = {region.bounds.begin + base, region.bounds.end + base};
        if (!access.is_write && !access.is_partial) {
          check_read(work, issued, access.operand, region, budget);
        }
        if (!access.is_write && work.channel) {
          note_saving(core, addresses_of(region.bounds));
        }
        for (int each = work.core; access.is_write && each <= work.core + work.job.extra_cores;
             ++each) {
          if (access.cores != 0 ? has_core(access.cores, each - work.core) : each == core) {
            cores_.at(each).written.insert(region, budget);
            cores_.at(each).writers.assign(addresses_of(region.bounds),
                                           {preemptions_, !work.channel});
          }
        }
      }
      cores_.at(core).is_tracked &= !budget.exhausted();
    } catch (const InputError&) {  // it may have written anything
      cores_.at(core).is_tracked = false;
    }
  }

  static AddressRange addresses_of(ByteRange range) {
    return AddressRange::of(range.begin, range.end - range.begin);
  }

  void note_saving(int core, AddressRange read) {
    for (auto& entry : suspended_) {
      Suspended& job = entry.second;
      const AddressRange both{std::max(read.begin, job.live.begin),
                              std::min(read.end, job.live.end)};
      const auto is_later = [&](const Writer& each) { return each.order >= job.order; };
      job.is_saved |= job.core == core && both.begin < both.end &&
                      !cores_.at(core).writers.find(both, is_later);
    }
  }

  void check_read(Work& work, const hw::IssuedCommand& issued, const char* operand,
                  const RegionView& region, WorkBudget& budget) {
    CoreVtcm& vtcm = cores_.at(issued.queue.core);
    const AddressRange bounds = addresses_of(region.bounds);
    // A driver may save VTCM without knowing which of its bytes are in use.
    if (!vtcm.is_tracked || work.is_explained ||
        (work.channel && (vtcm.writers.find(bounds) || vtcm.live.find(bounds)))) {
      return;
    }
    const std::optional<ByteRange> missing = vtcm.written.find_missing(region, budget);
    if (!missing) {
      return;
    }
    const std::string reader = work.channel ? work.name()
                                            : fmt::format("the {} of the command at {:#x} of {}",
                                                          operand, issued.offset, work.name());
    work.is_explained = report(
        vtcm.loss ? Check::lost_vtcm : Check::uninitialised_read,
        {.subject = "VTCM",
         .problem =
             fmt::format("{} reads VTCM at {:#x}, which nothing has written since the core's "
                         "power came on: it holds garbage",
                         reader, missing->begin),
         .fix = vtcm.loss
                    ? "VTCM is lost with the core's power, and at a watchdog reset: load it again"
                    : "load VTCM before reading it; a job's addresses start at its vtcm_base",
         .core = issued.queue.core,
         .also = work.starter,
         .is_in_memory = true},
        vtcm.loss.value_or(Culprit{}));
  }

  void check_resumption(Work& work, const Suspended& left) {
    const RangeMap<Writer>& writers = cores_.at(work.core).writers;
    const AddressRange live = AddressRange::of(work.job.vtcm_base, left.live.end - left.live.begin);
    const auto since = [&](bool is_job) {
      return writers.find(live, [&](const Writer& each) {
        return each.order >= left.order && each.is_job == is_job;
      });
    };
    const bool has_moved = work.core != left.core || live.begin != left.live.begin;
    const bool is_lost = left.loss && left.has_data && !left.is_saved;
    std::string problem;
    if (work.job.commands != left.commands && work.page_table == 0) {
      problem = "its context area was last saved by a job with other commands";
    } else if (is_lost) {
      problem =
          "its live VTCM was lost with the core's power or at a watchdog reset, and had not been "
          "copied out";
    } else if (const auto overwritten = since(true)) {
      problem =
          fmt::format("another job has overwritten its live VTCM at {:#x}", overwritten->address);
    } else if (const auto replaced = since(false); replaced && left.has_data && !left.is_saved) {
      problem = fmt::format("a chain has written its live VTCM at {:#x}, which was not saved first",
                            replaced->address);
    } else if (left.has_data && (has_moved ? !since(false) : !writers.find(live))) {
      problem = fmt::format("its live bytes of VTCM are not at vtcm_base {:#x}", live.begin);
    } else {
      return;
    }
    work.is_explained = report(
        Check::lost_vtcm,
        {.subject = "VTCM",
         .problem = fmt::format("{} resumes a preempted job, but {}", work.name(), problem),
         .fix = "give each suspended job its own context, and keep other jobs out of its first "
                "live_bytes of VTCM, or copy them out and back",
         .core = work.core,
         .also = work.starter,
         .is_in_memory = true},
        is_lost ? *left.loss : Culprit{});
  }

  std::array<CoreVtcm, kMostCores> cores_;
  std::map<std::uint64_t, Suspended> suspended_;  // by the address of the context
  std::int64_t preemptions_ = 0;
};

}  // namespace

std::unique_ptr<Checker> make_vtcm_checker(Checkers& owner) {
  return std::make_unique<VtcmChecker>(owner);
}

}  // namespace vnpu::testbench
