// Finds the work that each of the device's events belongs to, and tells Knowledge and the checkers.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <deque>
#include <utility>

#include "spec/commands/footprint.hpp"
#include "testbench/checkers/checker.hpp"
#include "testbench/probe/page_walk.hpp"

namespace vnpu::testbench {
namespace {

/// Of one doorbell. Further jobs are followed from when they run.
constexpr std::uint32_t kMostJobsAtOnce = 4096;
constexpr std::size_t kMostReports = 1024;

class WorkFollower : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (!took_effect(access)) {
      return;
    }
    // Registers and memory are numbered apart.
    const std::uint64_t place = ~(VNPU_CORE_WINDOW(core()) + access.offset);
    if (!access.is_write) {
      knowledge().note_read(place);
      return knowledge().learn_from(access, is_resetting_);
    }
    knowledge().note_write(place);
    if (access.info->id == Register::job_doorbell) {
      ring_doorbell(access.value);
    } else if (starts_channel(access)) {
      start_chain(access.info->index[0]);
    } else if (const std::uint32_t cleared = sources_cleared_by(access); cleared != 0) {
      knowledge().forget_sources(core(), cleared);
    }
  }

  void system_changed(const hw::SystemStatus& status, std::int64_t /*cycle*/) override {
    is_resetting_ = status.is_resetting;
  }

  void job_started(std::int64_t /*cycle*/) override {
    if (waiting_.empty()) {
      add_job(peek(VNPU_JOB_COMPLETED));
    }
    job() = waiting_.front();
    waiting_.pop_front();
    job()->state = Work::State::running;
    // The device fetches commands before it tells of the entry.
    vnpu_job entry{};
    probe().read_memory(job()->entry_address,
                        {reinterpret_cast<std::uint8_t*>(&entry), sizeof entry});
    set_entry(entry);
  }

  void job_loaded(const vnpu_job& entry, const std::uint64_t* arguments,
                  std::int64_t /*cycle*/) override {
    if (job()) {
      set_entry(entry);
      job()->arguments.assign(arguments, arguments + entry.argument_count);
      tell(&WorkListener::work_loaded, *job());
    }
  }

  void job_finished(const vnpu_completion& record, std::int64_t /*cycle*/) override {
    end(job(), Work::State::finished, &record);
  }

  void command_issued(const hw::IssuedCommand& command, std::int64_t /*cycle*/) override {
    if (Work* work = job_on_core()) {
      tell(&WorkListener::work_issued, *work, command);
    }
  }

  void command_started(const hw::IssuedCommand& command, std::int64_t /*cycle*/) override {
    if (Work* work = job_on_core()) {
      if (command.command.opcode == Opcode::dma_copy) {
        note_flag(*work, as<command::DmaCopy>(command.command));
      } else if (command.command.opcode == Opcode::dma_fill) {
        note_flag(*work, as<command::DmaFill>(command.command));
      }
      tell(&WorkListener::work_began, *work, command);
    }
  }

  void command_completed(const hw::IssuedCommand& command, std::int64_t /*cycle*/) override {
    if (Work* work = job_on_core()) {
      tell(&WorkListener::work_completed, *work, command);
    }
  }

  void descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t /*cycle*/) override {
    Work* work = work_of(chain.queue, chain.sequence == hw::kNoCommand);
    if (work == nullptr) {
      return;
    }
    const bool is_last_in_order =
        (descriptor.flags & VNPU_DESCRIPTOR_ORDERED) != 0 || work->part == 0;
    if (is_last_in_order && (descriptor.flags & VNPU_DESCRIPTOR_DESTINATION_VTCM) == 0 &&
        is_small(descriptor)) {
      work->flags.assign(AddressRange::of(descriptor.destination, descriptor.bytes), true);
    }
    if (work->channel) {
      work->descriptors.push_back(descriptor.next);
    }
    if (work->channel && descriptor.next == 0) {
      work->last_part = work->part;
    }
    tell(&WorkListener::work_fetched, *work, chain, address, descriptor);
  }

  void memory_accessed(const hw::MemoryAccess& access, std::int64_t /*cycle*/) override {
    const bool direct = access.queue.engine == Engine::dma && access.sequence == hw::kNoCommand;
    Work* work = work_of(access.queue, direct);
    if (work == nullptr) {
      return;
    }
    const MemoryClaim claim{direct ? access.link : work->part, use_of(*work, access)};
    if (direct && claim.use == MemoryUse::descriptor) {
      work->part = access.link;
      if (work->reports.size() < kMostReports) {
        work->reports.push_back(access.physical);
      }
    } else if (claim.use == MemoryUse::record) {
      work->last_part = work->part;
      work->is_unfinished = false;
    } else if (direct && access.purpose == hw::Purpose::descriptor &&
               work->descriptors.size() > 1) {
      work->descriptors.pop_front();
    }
    tell(&WorkListener::work_accessed, *work, access, claim);
    if (claim.use == MemoryUse::flag) {
      work->part += direct ? 0 : 1;
      knowledge().complete(*work, claim.part + 1);
      if (direct && access.purpose == hw::Purpose::descriptor && work->last_part == claim.part) {
        end(chains_.at(access.queue.unit), Work::State::finished);
      }
    }
  }

  void activity_changed(hw::QueueId queue, Activity activity, std::int64_t /*cycle*/) override {
    if (queue.engine == Engine::dma && activity == Activity::idle) {
      end(chains_.at(queue.unit), Work::State::finished);
    }
  }

  void error_raised(const hw::DeviceError& error, std::int64_t /*cycle*/) override {
    Work* work = work_of(error.queue, error.direct);
    if (work != nullptr) {
      work->has_failed = true;
      work->is_unfinished = false;
      tell(&WorkListener::work_failed, *work, error);
    }
    driver().is_error_explained = work != nullptr && work->is_explained;
    if (error.direct) {
      end(chains_.at(error.queue.unit), Work::State::finished);
    } else if (!job()) {  // the ring has taken the doorbell back
      for (std::shared_ptr<Work>& refused : std::exchange(waiting_, {})) {
        refused->has_failed = true;
        refused->is_unfinished = false;
        driver().is_error_explained |= refused->is_explained;
        end(refused, Work::State::finished);
      }
    }
  }

  void was_reset(hw::ResetCause cause, std::int64_t /*cycle*/) override {
    knowledge().forget_sources(core(), ~0U);
    end(job(), Work::State::abandoned);
    for (std::shared_ptr<Work>& work : std::exchange(waiting_, {})) {
      end(work, Work::State::abandoned);
    }
    for (std::shared_ptr<Work>& work : chains_) {
      end(work, Work::State::abandoned);
    }
    const bool is_total = cause == hw::ResetCause::watchdog || cause == hw::ResetCause::pin;
    if (is_total && core() == 0) {
      knowledge().leave_handler(false);  // the CPU starts again
    }
    for (const std::shared_ptr<Work>& work : knowledge().live()) {
      if (work->core == core()) {
        work->state = Work::State::abandoned;  // the end of the reset now tells of its end
        if (is_total) {
          knowledge().learn(*work);
        }
      }
    }
    tell(&WorkListener::core_was_reset, core(), cause);
  }

 private:
  template <typename Event, typename... Arguments>
  void tell(Event event, Arguments&&... arguments) {
    for (WorkListener* listener : knowledge().listeners) {
      (listener->*event)(arguments...);
    }
  }

  std::shared_ptr<Work>& job() { return driver().running_jobs.at(core()); }

  /// A core that runs no job of its own has been lent to that of an earlier core.
  Work* job_on_core() {
    for (int leader = core(); leader >= 0; --leader) {
      if (const std::shared_ptr<Work>& running = driver().running_jobs.at(leader);
          running && leader + running->job.extra_cores >= core()) {
        return running.get();
      }
    }
    return nullptr;
  }

  Work* work_of(hw::QueueId queue, bool direct) {
    return direct ? chains_.at(queue.unit).get() : job_on_core();
  }

  static bool is_small(const auto& transfer) {
    return transfer.bytes <= kFlagBytes && transfer.rows == 1 && transfer.planes == 1;
  }

  static void note_flag(Work& work, const auto& transfer) {
    if (transfer.destination_space == Space::device && is_small(transfer)) {
      work.flags.assign(AddressRange::of(transfer.destination, transfer.bytes), true);
    }
  }

  static MemoryUse use_of(const Work& work, const hw::MemoryAccess& access) {
    const auto lies_in = [&](std::uint64_t start, std::size_t bytes) {
      return access.physical - start < bytes;
    };
    switch (access.purpose) {
      case hw::Purpose::data:
        return access.is_write && access.bytes <= kFlagBytes &&
                       work.flags.find(AddressRange::of(access.address, 1))
                   ? MemoryUse::flag
                   : MemoryUse::data;
      case hw::Purpose::commands:
        return MemoryUse::commands;
      case hw::Purpose::descriptor:
        return access.is_write ? MemoryUse::flag : MemoryUse::descriptor;
      case hw::Purpose::page_table:
        return MemoryUse::page_table;
      case hw::Purpose::job:
        break;
    }
    if (access.is_write) {
      return lies_in(work.reports.front(), sizeof(vnpu_completion)) ? MemoryUse::record
                                                                    : MemoryUse::context;
    }
    if (lies_in(work.entry_address, sizeof(vnpu_job))) {
      return MemoryUse::ring_entry;
    }
    return lies_in(work.job.arguments, work.job.argument_count * sizeof(std::uint64_t))
               ? MemoryUse::arguments
               : MemoryUse::context;
  }

  [[nodiscard]] std::uint64_t if_translating(std::uint64_t table) const {
    return translates(probe(), core()) ? table : 0;
  }

  void set_entry(const vnpu_job& entry) {
    job()->job = entry;
    job()->page_table = if_translating(entry.page_table);
  }

  void ring_doorbell(std::uint32_t value) {
    ringer_ = here("rang the doorbell");
    const std::uint32_t before = peek(VNPU_JOB_DOORBELL);
    if (value - before <= kMostJobsAtOnce) {
      for (std::uint32_t number = before; number != value; ++number) {
        add_job(number);
      }
    }
  }

  void add_job(std::uint32_t number) {
    Work& work = *waiting_.emplace_back(knowledge().start(core(), std::nullopt, ringer_));
    const std::uint64_t slot = number % std::max(peek(VNPU_JOB_RING_ENTRIES), 1U);
    work.number = number;
    work.may_translate = translates(probe(), core());
    work.entry_address = peek_pair(VNPU_JOB_RING_LOW) + (slot * sizeof(vnpu_job));
    work.reports = {peek_pair(VNPU_JOB_COMPLETION_LOW) + (slot * sizeof(vnpu_completion))};
    tell(&WorkListener::work_started, work);
  }

  void start_chain(int channel) {
    std::shared_ptr<Work>& chain = chains_.at(channel);
    end(chain, Work::State::finished);
    chain = knowledge().start(core(), channel, here("started the channel"));
    chain->state = Work::State::running;
    chain->page_table = if_translating(peek_pair(VNPU_IOMMU_DIRECT_TABLE_LOW));
    chain->reports = {peek_pair(VNPU_DMA_DESCRIPTOR_LOW(channel))};
    chain->descriptors = {chain->reports.front()};
    tell(&WorkListener::work_started, *chain);
  }

  /// Empties `place`, which may be empty already.
  void end(std::shared_ptr<Work>& place, Work::State state,
           const vnpu_completion* record = nullptr) {
    const std::shared_ptr<Work> work = std::exchange(place, nullptr);
    if (!work) {
      return;
    }
    work->state = state;
    work->end_order = ++ends_;
    work->rivals.clear();
    if (state == Work::State::finished) {
      constexpr std::uint32_t kErrors =
          VNPU_INTERRUPT_STATE_ERROR_MASK | VNPU_INTERRUPT_STATE_IOMMU_FAULT_MASK;
      work->sources = work->done_source() | (work->has_failed ? kErrors : 0);
    }
    tell(&WorkListener::work_ended, *work, record);
    knowledge().complete(*work, Work::kAllParts);
  }

  std::deque<std::shared_ptr<Work>> waiting_;
  std::array<std::shared_ptr<Work>, VNPU_DMA_COUNT> chains_;
  Culprit ringer_;
  std::int64_t ends_ = 0;
  bool is_resetting_ = false;
};

}  // namespace

std::unique_ptr<Checker> make_work_follower(Checkers& owner, int core) {
  return std::make_unique<WorkFollower>(owner, core);
}

}  // namespace vnpu::testbench
