#include "hw_models/sequencer/job_ring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace vnpu::hw {
namespace {

std::string check_ring(const RegisterValues& registers, std::uint32_t waiting_jobs) {
  const std::uint32_t entries = registers[VNPU_JOB_RING_ENTRIES];
  if (!std::has_single_bit(entries)) {
    return fmt::format("job.ring_entries is {}, which is not a power of two", entries);
  }
  if (waiting_jobs > entries) {
    return fmt::format("job.doorbell is {} ahead of job.completed, but the ring holds {}",
                       waiting_jobs, entries);
  }
  for (const std::uint32_t low : {VNPU_JOB_RING_LOW, VNPU_JOB_COMPLETION_LOW}) {
    if (registers.pair(low) % VNPU_RING_ALIGNMENT != 0) {
      return fmt::format("{} is 0x{:x}, which is not aligned to {} bytes", find_register(low)->name,
                         registers[low], VNPU_RING_ALIGNMENT);
    }
  }
  return {};
}

std::string check_job(const vnpu_job& job, std::int64_t vtcm_bytes, std::int64_t cores_from_here) {
  struct Aligned {
    const char* name;
    std::uint64_t value;
    std::uint64_t alignment;
  };
  for (const auto& [name, value, alignment] :
       {Aligned{"commands", job.commands, kCommandAlignment},
        Aligned{"arguments", job.arguments, sizeof(std::uint64_t)},
        Aligned{"page_table", job.page_table, VNPU_PAGE_BYTES},
        Aligned{"context", job.context, sizeof(std::uint64_t)},
        Aligned{"vtcm_base", job.vtcm_base, VNPU_VTCM_BASE_ALIGNMENT}}) {
    if (value % alignment != 0) {
      return fmt::format("the job's {} is 0x{:x}, which is not aligned to {} bytes", name, value,
                         alignment);
    }
  }
  if ((job.flags & ~VNPU_JOB_FLAG_RESUME) != 0 || job.reserved != 0) {
    return fmt::format("the job sets reserved bits: flags 0x{:x}, reserved 0x{:x}", job.flags,
                       job.reserved);
  }
  if (job.flags == VNPU_JOB_FLAG_RESUME && job.context == 0) {
    return "the job is to resume, but has no context";
  }
  if (job.extra_cores >= cores_from_here) {
    return fmt::format("the job asks for {} extra cores, but there are {} after this one",
                       job.extra_cores, cores_from_here - 1);
  }
  if (job.extra_cores != 0 && job.context != 0) {
    return "a job of several cores cannot be preempted, so its context must be 0";
  }
  if (job.argument_count > VNPU_MAX_ARGUMENTS) {
    return fmt::format("the job has {} arguments, and the most is {}", job.argument_count,
                       VNPU_MAX_ARGUMENTS);
  }
  if (std::int64_t{job.vtcm_base} + job.vtcm_bytes > vtcm_bytes) {
    return fmt::format("the job asks for {} bytes of VTCM from {}, but there are {}",
                       job.vtcm_bytes, job.vtcm_base, vtcm_bytes);
  }
  return {};
}

}  // namespace

JobRing::JobRing(CoreContext& context, DeviceBus& bus, Sequencer& sequencer,
                 InterruptController& interrupts)
    : Block(context.scheduler),
      context_(context),
      bus_(bus),
      sequencer_(sequencer),
      interrupts_(interrupts) {}

void JobRing::step() {
  while (advance()) {
  }
}

bool JobRing::advance() {
  if (!access_.arrived(*this) || !context_access_.arrived(*this)) {
    return false;
  }
  switch (phase_) {
    case Phase::idle:
      return begin_job();
    case Phase::reading_entry:
      accept_entry();
      return true;
    case Phase::gathering:
      return gather_cores();
    case Phase::lent:
      return false;
    case Phase::reading_state:
      accept_state();
      return true;
    case Phase::running:
      if (!have_all_ended()) {
        return false;
      }
      accept_ending(Sequencer::Ending(*sequencer_.ending()));
      return true;
    case Phase::stopping:
      stop_sequencers();
      if (!std::ranges::all_of(
              members_, [&](JobRing* member) { return member->bus_.writes_have_landed(*this); })) {
        return false;
      }
      write_record();
      return true;
    case Phase::saving_context:
      if (succeeded(access_)) {
        write_record();
      }
      return true;
    default:
      finish_job();
      return true;
  }
}

bool JobRing::begin_job() {
  if (waiting_jobs() == 0) {
    sequencer_.set_activity(Activity::idle);
    return false;
  }
  if (std::string problem = check_ring(context_.registers, waiting_jobs()); !problem.empty()) {
    // There is nowhere to write a record, so the doorbell is taken back.
    context_.registers[VNPU_JOB_DOORBELL] = context_.registers[VNPU_JOB_COMPLETED];
    refuse(std::move(problem), context_.registers.pair(VNPU_JOB_RING_LOW));
    return true;
  }
  phase_ = Phase::reading_entry;
  record_ = {};
  context_.usage.set_job_running(true, now());
  usage_at_start_ = context_.usage.at(now());
  context_.notify(&Observer::job_started);
  sequencer_.set_activity(Activity::fetch);
  access_ = read(slot_address(VNPU_JOB_RING_LOW, sizeof job_), sizeof job_);
  return true;
}

void JobRing::accept_entry() {
  if (!succeeded(access_)) {
    return;
  }
  access_.copy_to(&job_);
  record_.tag = job_.tag;
  if (std::string problem = check_job(job_, context_.target.vtcm.usable_bytes,
                                      context_.target.cores - context_.number);
      !problem.empty()) {
    refuse(std::move(problem), slot_address(VNPU_JOB_RING_LOW, sizeof job_));
    return;
  }
  phase_ = Phase::gathering;
  access_ = {};
}

// All are taken at once, and only later cores are, so no two jobs can wait for each other.
bool JobRing::gather_cores() {
  std::vector<JobRing*> members{this};
  while (members.size() <= job_.extra_cores) {
    JobRing& other = *members.emplace_back(members.back()->next_);
    if (!other.clocked()) {
      context_.raise({.fault = Fault::engine_off,
                      .detail = fmt::format("the job needs core {}, which has no power or no clock",
                                            other.context_.number)});
      return true;
    }
    if (other.phase_ != Phase::idle) {
      other.idle_waiters_.add(*this);
      return false;
    }
  }
  members_ = std::move(members);
  context_.job_cores.count = job_.extra_cores + 1;
  context_.job_space = {job_.vtcm_base, job_.vtcm_bytes, context_.active_table(job_.page_table)};
  for (JobRing* other : std::span(members_).subspan(1)) {
    other->lend_to(*this);
  }
  read_state();
  return true;
}

void JobRing::lend_to(JobRing& borrower) {
  phase_ = Phase::lent;
  borrower_ = &borrower;
  context_.job_cores = borrower.context_.job_cores;
  context_.job_space = borrower.context_.job_space;
  context_.usage.set_job_running(true, now());
  usage_at_start_ = context_.usage.at(now());
  sequencer_.set_activity(Activity::fetch);
}

void JobRing::read_state() {
  phase_ = Phase::reading_state;
  access_ = read(job_.arguments, job_.argument_count * sizeof(std::uint64_t));
  if (job_.flags == VNPU_JOB_FLAG_RESUME) {
    context_access_ = read(job_.context, sizeof(vnpu_context));
  }
  for (JobRing* member : members_) {
    member->sequencer_.open(job_);
  }
}

void JobRing::accept_state() {
  if (!succeeded(access_) || !succeeded(context_access_)) {
    return;
  }
  std::vector<std::uint64_t> arguments(job_.argument_count);
  vnpu_context state{};
  access_.copy_to(arguments.data());
  context_access_.copy_to(&state);
  context_access_ = {};
  if (state.position > job_.command_bytes || state.position % kCommandAlignment != 0) {
    refuse(fmt::format("the context resumes at offset {}, which is no command of a stream of {} "
                       "bytes",
                       state.position, job_.command_bytes),
           job_.context);
    return;
  }
  phase_ = Phase::running;
  context_.notify(&Observer::job_loaded, job_, arguments.data());
  for (JobRing* member : members_) {
    member->sequencer_.run(arguments, state, *this);
  }
}

bool JobRing::have_all_ended() {
  const auto has_ended = [](const JobRing* core) { return core->sequencer_.ending().has_value(); };
  if (std::ranges::all_of(members_, has_ended)) {
    return true;
  }
  for (JobRing* member : members_) {
    if (has_ended(member)) {
      member->sequencer_.set_activity(Activity::idle);
    }
  }
  return false;
}

void JobRing::stop_sequencers() {
  for (JobRing* member : members_) {
    member->sequencer_.stop();
    member->sequencer_.set_activity(member == this ? Activity::memory : Activity::idle);
  }
}

void JobRing::accept_ending(const Sequencer::Ending& ending) {
  record_.status = static_cast<std::uint32_t>(ending.status);
  record_.position = static_cast<std::uint32_t>(ending.offset);
  record_.live_bytes = static_cast<std::uint32_t>(ending.live_bytes);
  const vnpu_context state = sequencer_.save();
  stop_sequencers();
  if (ending.status == JobStatus::preempted) {
    phase_ = Phase::saving_context;
    access_ = write(job_.context, &state, sizeof state);
  } else {
    write_record();
  }
}

void JobRing::write_record() {
  record_.read_bytes = record_.write_bytes = 0;
  for (const JobRing* member : members_) {
    const Usage used = member->context_.usage.at(now()) - member->usage_at_start_;
    record_.cycles = std::max<std::uint64_t>(record_.cycles, used.cycles);
    record_.read_bytes += used.read_bytes;
    record_.write_bytes += used.write_bytes;
  }
  phase_ = Phase::writing_record;
  access_ = write(slot_address(VNPU_JOB_COMPLETION_LOW, sizeof record_), &record_, sizeof record_);
}

void JobRing::finish_job() {
  // If the record cannot be written, the error registers are all that says so.
  succeeded(access_);
  access_ = {};
  give_back_cores();
  become_idle();
  context_.registers.set_pair(VNPU_JOB_CYCLES_LOW,
                              context_.usage.at(now()).cycles - usage_at_start_.cycles);
  ++context_.registers[VNPU_JOB_COMPLETED];
  interrupts_.fire(VNPU_INTERRUPT_STATE_JOB_DONE_MASK);
  context_.notify(&Observer::job_finished, record_);
}

void JobRing::give_back_cores() {
  for (JobRing* other : std::span(members_).subspan(1)) {
    other->sequencer_.stop();
    other->sequencer_.set_activity(Activity::idle);
    other->become_idle();
    other->wake();
  }
  members_.resize(1);
}

void JobRing::become_idle() {
  phase_ = Phase::idle;
  borrower_ = nullptr;
  context_.job_cores = {context_.number};
  context_.usage.set_job_running(false, now());
  sequencer_.cancel_preemption();
  idle_waiters_.wake_all();
}

void JobRing::stop_job(const DeviceError& error) {
  if (phase_ == Phase::idle || phase_ == Phase::stopping || phase_ == Phase::writing_record) {
    return;
  }
  record_ = {.tag = record_.tag,
             .fault_address = error.address,
             .status = VNPU_JOB_STATUS_FAULTED,
             .fault = static_cast<std::uint32_t>(error.fault),
             .position = static_cast<std::uint32_t>(error.offset)};
  phase_ = Phase::stopping;
  access_ = {};
  context_access_ = {};
  wake();
}

void JobRing::reset() {
  if (borrower_ != nullptr) {
    context_.raise({.fault = Fault::engine_off,
                    .detail = fmt::format("core {} was reset during the job", context_.number)});
    borrower_->stop_sequencers();
    std::erase(borrower_->members_, this);
  }
  access_ = {};
  context_access_ = {};
  give_back_cores();
  become_idle();
  sequencer_.stop();
  sequencer_.set_activity(Activity::idle);
}

bool JobRing::succeeded(const StructureAccess& access) {
  const DeviceRequest* failure = access.failure();
  if (failure == nullptr) {
    return true;
  }
  context_.raise(failure->error());
  return false;
}

void JobRing::refuse(std::string detail, std::uint64_t address) {
  context_.raise({.fault = Fault::bad_job, .address = address, .detail = std::move(detail)});
}

StructureAccess JobRing::read(std::uint64_t address, std::int64_t bytes) {
  return {bus_, context_.target, {.purpose = Purpose::job, .address = address, .bytes = bytes}};
}

StructureAccess JobRing::write(std::uint64_t address, const void* source, std::int64_t bytes) {
  const MemoryAccess access{
      .purpose = Purpose::job, .address = address, .bytes = bytes, .is_write = true};
  return {bus_, context_.target, access, 0, source};
}

std::uint64_t JobRing::slot_address(std::uint32_t ring_low, std::size_t entry_bytes) const {
  const RegisterValues& registers = context_.registers;
  const std::uint32_t slot = registers[VNPU_JOB_COMPLETED] % registers[VNPU_JOB_RING_ENTRIES];
  return registers.pair(ring_low) + slot * entry_bytes;
}

std::uint32_t JobRing::waiting_jobs() const {
  return context_.registers[VNPU_JOB_DOORBELL] - context_.registers[VNPU_JOB_COMPLETED];
}

std::uint32_t JobRing::live_bits(const RegisterInfo& info) const {
  if (info.id != Register::job_status) {
    return 0;
  }
  return bits_if(phase_ != Phase::idle || waiting_jobs() != 0, VNPU_JOB_STATUS_BUSY_MASK) |
         bits_if(sequencer_.is_preempting(), VNPU_JOB_STATUS_PREEMPTING_MASK);
}

bool JobRing::is_locked(const RegisterInfo& info) const {
  const bool configures = info.id != Register::job_doorbell && info.id != Register::job_preempt;
  return configures && (phase_ != Phase::idle || waiting_jobs() != 0);
}

void JobRing::written(const RegisterInfo& info, std::uint32_t value) {
  if (info.id == Register::job_doorbell) {
    wake();
  } else if (info.id == Register::job_preempt && (value & VNPU_JOB_PREEMPT_REQUEST_MASK) != 0 &&
             waiting_jobs() != 0) {
    sequencer_.request_preemption();
  }
}

}  // namespace vnpu::hw
