// Work that loses its power, its clock or its firmware before the firmware knows it to have ended.

#include <fmt/core.h>

#include <array>
#include <map>
#include <vector>

#include "testbench/checkers/checker.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::uint32_t kCoreSupply = VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK;
static_assert(kCoreSupply == VNPU_SYSTEM_POWER_REQUEST_CORE_MASK &&
                  VNPU_SYSTEM_CLOCK_REQUEST_MATRIX_MASK == VNPU_SYSTEM_POWER_REQUEST_MATRIX_MASK &&
                  VNPU_SYSTEM_CLOCK_REQUEST_VECTOR_MASK == VNPU_SYSTEM_POWER_REQUEST_VECTOR_MASK,
              "one mask stands for a domain's power and its clock");

std::uint32_t supply_of(Engine engine) {
  switch (engine) {
    case Engine::matrix:
      return VNPU_SYSTEM_CLOCK_REQUEST_MATRIX_MASK;
    case Engine::vector:
      return VNPU_SYSTEM_CLOCK_REQUEST_VECTOR_MASK;
    case Engine::dma:
      return VNPU_SYSTEM_CLOCK_REQUEST_DMA_MASK;
    default:
      return kCoreSupply;
  }
}

/// A unit that the work never uses may be switched off, so a cut and a use are matched in
/// whichever order they come.
class SupplyChecker : public WorkChecker {
 public:
  using WorkChecker::WorkChecker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (!is_effective_write(access) || (access.info->id != Register::system_power_request &&
                                        access.info->id != Register::system_clock_request)) {
      return;
    }
    const std::uint32_t removed =
        peek(VNPU_CORE_WINDOW(access.core) + access.offset) & ~access.value;
    for (const std::shared_ptr<Work>& work : knowledge().live()) {
      if (removed != 0 && knowledge().is_in_flight(*work) &&
          work->state != Work::State::abandoned) {
        needs_[work->id].cuts.push_back(
            {access.core, removed, access.info, here(), probe().now_ps()});
        match(*work);
      }
    }
  }

  void work_started(Work& work) override {
    std::erase_if(needs_,
                  [&](const auto& entry) { return entry.first < knowledge().live().front()->id; });
    use(work, work.core, kCoreSupply | (work.channel ? supply_of(Engine::dma) : 0));
  }

  void work_issued(Work& job, const hw::IssuedCommand& command) override {
    use(job, command.queue.core, kCoreSupply | supply_of(command.queue.engine));
  }

  void work_failed(Work& work, const hw::DeviceError& error) override {
    if (error.fault == Fault::engine_off) {
      use(work, error.queue.core, ~0U);
    }
  }

  void finish(Ending ending) override {
    if (ending != Ending::finished) {
      return;
    }
    // Firmware that reports a failure may have given up waiting.
    const bool has_failed =
        probe().firmware() != nullptr && probe().firmware()->has_reported_failure();
    for (const std::shared_ptr<Work>& work : knowledge().live()) {
      const bool is_unawaited =
          !has_failed && work->state == Work::State::finished && work->known_in_handlers == 0;
      const bool is_running = !work->has_ended() && work->known_in_handlers != Work::kAllParts;
      if ((is_running || is_unawaited) && !work->has_failed && !work->is_explained) {
        confirm_suspicions();
        return report_in_flight(*work);
      }
    }
  }

 private:
  struct Cut {
    int core = 0;
    std::uint32_t supplies = 0;
    const RegisterInfo* info = nullptr;
    Culprit culprit;
    std::int64_t time_ps = 0;
  };

  struct Needs {
    std::array<std::uint32_t, kMostCores> supplies{};
    std::vector<Cut> cuts;
  };

  void use(Work& work, int core, std::uint32_t supplies) {
    Needs& needs = needs_[work.id];
    needs.supplies.at(core) |= supplies;
    if (!needs.cuts.empty()) {
      match(work);
    }
  }

  void match(Work& work) {
    Needs& needs = needs_[work.id];
    std::erase_if(needs.cuts, [&](const Cut& cut) {
      const bool is_needed = (cut.supplies & needs.supplies.at(cut.core)) != 0;
      if (is_needed) {
        report_cut(work, cut);
      }
      return is_needed;
    });
  }

  void report_cut(Work& work, const Cut& cut) {
    const bool is_power = cut.info->id == Register::system_power_request;
    const std::string domains = field_names(*cut.info, cut.supplies);
    work.is_explained = report(
        Check::cut_while_busy,
        {.subject = fmt::format("{} ({})", cut.info->name, domains),
         .problem = fmt::format("the {} of {} is switched off while {} is in flight: {}",
                                is_power ? "power" : "clock", domains, work.name(),
                                is_power ? "a unit that loses power loses its work"
                                         : "the work stands still, or fails at its next command"),
         .fix = fmt::format("first {}, or reset the core; to switch one domain on, write the other "
                            "bits as they were",
                            work.way_to_wait()),
         .time_ps = cut.time_ps,
         .core = cut.core,
         .also = work.starter},
        cut.culprit);
  }

  void report_in_flight(const Work& work) {
    report(
        Check::work_in_flight,
        {.subject = work.channel ? fmt::format("dma[{}].status (busy)", *work.channel)
                                 : "job.status (busy)",
         .problem = work.has_ended()
                        ? fmt::format("the firmware ends without having waited for {}, which could "
                                      "still have been running",
                                      work.name())
                        : fmt::format("the firmware ends while {} is in flight: the device goes on "
                                      "using memory that whatever runs next will own",
                                      work.name()),
         .fix = fmt::format("before ending, {}, or reset the core", work.way_to_wait()),
         .core = work.core,
         .also = here("ended")},
        work.starter);
  }

  std::map<std::int64_t, Needs> needs_;  // by the work's id
};

}  // namespace

std::unique_ptr<Checker> make_supply_checker(Checkers& owner) {
  return std::make_unique<SupplyChecker>(owner);
}

}  // namespace vnpu::testbench
