// DMA chains, and the errors that the device raises. They show after the write that caused them.

#include <fmt/core.h>

#include <cstddef>
#include <utility>

#include "testbench/checkers/checker.hpp"
#include "testbench/probe/cycle_finder.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

const char* fix_for(Fault fault) {
  switch (fault) {
    case Fault::bad_job:
      return "set job.ring, job.completion and job.ring_entries before the doorbell, and fill "
             "every field of the vnpu_job, reserved ones with 0";
    case Fault::bad_command:
    case Fault::stream_overrun:
      return "check the job's commands and command_bytes, and that they were in memory before the "
             "doorbell; `vnpu disasm` shows the command";
    case Fault::vtcm_range:
      return "give the job the VTCM that its program needs, and keep descriptors' VTCM addresses "
             "below id.vtcm_bytes";
    case Fault::alignment:
      return "align the address as structures.h says";
    case Fault::bus:
      return "give the device physical addresses in its memory, with both halves written; a "
             "descriptor needs its VTCM flag for a VTCM address";
    case Fault::bad_descriptor:
      return "clear the whole vnpu_descriptor before filling it";
    case Fault::engine_off:
      return "turn on every domain in system.power_request and system.clock_request, and wait for "
             "their status";
    default:
      return "read the error block";
  }
}

class ErrorChecker : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (!is_effective_write(access)) {
      return;
    }
    if (access.info->id == Register::job_doorbell) {
      doorbell_ = here("last rang the doorbell");
      overfilled_ = overfills_ring(access.value);
    } else if (access.info->id == Register::dma_descriptor_low) {
      channels_.at(access.info->index[0]).has_address = true;
    } else if (access.info->id == Register::system_power_request ||
               access.info->id == Register::system_clock_request) {
      switcher_ = here("last switched power or clocks");
    } else if (starts_channel(access)) {
      start_channel(access.info->index[0]);
    }
  }

  void was_reset(hw::ResetCause /*cause*/, std::int64_t /*cycle*/) override { channels_ = {}; }

  void job_started(std::int64_t /*cycle*/) override {
    for (Channel& channel : channels_) {
      channel.in_job = {};
    }
  }

  void descriptor_fetched(const hw::IssuedCommand& command, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t /*cycle*/) override {
    const bool direct = command.sequence == hw::kNoCommand;
    Chain& chain = chain_of(command.queue, direct);
    if (chain.sequence != command.sequence) {
      chain = {.sequence = command.sequence};
    }
    const std::int64_t length = chain.is_circular ? 0 : chain.cycles.visit(address);
    if (length > 0) {
      chain.is_circular = true;
      report(Check::circular_descriptor,
             {start_register(command.queue, direct),
              fmt::format("the chain on {} never ends: the descriptor at {:#x} comes round again "
                          "after {} link(s)",
                          command.queue.name(), address, length),
              fmt::format("end the chain with a next of 0; the descriptor at {:#x} closes the loop",
                          chain.last_address)},
             culprit_of(command.queue, direct));
    }
    chain.last_address = address;
    chain.next = descriptor.next;
  }

  void error_raised(const hw::DeviceError& error, std::int64_t /*cycle*/) override {
    if (driver().is_error_explained) {
      return;
    }
    if (error.fault == Fault::translation || error.fault == Fault::permission) {
      report_iommu_fault(error);
    } else if (error.fault == Fault::null_descriptor) {
      report_null(error);
    } else if (error.fault == Fault::alignment && error.queue.engine == Engine::dma) {
      report_misaligned(error);  // a transfer itself may have any alignment
    } else if (is_in_ring(error)) {
      report_ring_address(error);
    } else if (error.fault != Fault::bad_job || !std::exchange(overfilled_, false)) {
      report(Check::device_error,
             {.subject = fmt::format("error.cause (code={})", name_of(error.fault)),
              .problem = error_phrase(error),
              .fix = fix_for(error.fault),
              .also = accomplice_of(error)},
             culprit_of(error.queue, error.direct));
    }
  }

 private:
  struct Chain {
    std::int64_t sequence = hw::kNoCommand;
    CycleFinder cycles;
    bool is_circular = false;
    std::uint64_t last_address = 0;
    std::uint64_t next = 0;
  };

  struct Channel {
    bool has_address = false;
    bool started_without_address = false;
    Culprit starter;
    Chain direct;
    Chain in_job;
  };

  static std::string error_phrase(const hw::DeviceError& error) {
    return fmt::format(
        "{} failed {}: {}", error.queue.name(),
        error.direct ? "in a chain" : fmt::format("in a job, at stream offset {:#x}", error.offset),
        error.detail.empty() ? description_of(error.fault) : error.detail);
  }

  Chain& chain_of(hw::QueueId queue, bool direct) {
    Channel& channel = channels_.at(queue.unit);
    return direct ? channel.direct : channel.in_job;
  }

  [[nodiscard]] const Culprit& culprit_of(hw::QueueId queue, bool direct) const {
    return direct ? channels_.at(queue.unit).starter : doorbell_;
  }

  /// The instruction that set up what the device refuses.
  [[nodiscard]] Culprit accomplice_of(const hw::DeviceError& error) const {
    if (error.fault == Fault::engine_off) {
      return switcher_;
    }
    const std::shared_ptr<Work>& job = driver().running_jobs.at(core());
    if (!error.direct && error.fault != Fault::bad_job) {
      return {};
    }
    if (!error.direct && !job) {
      return setter_of(core(), VNPU_JOB_RING_ENTRIES);
    }
    const std::size_t field =
        error.is_write ? offsetof(vnpu_descriptor, destination) : offsetof(vnpu_descriptor, source);
    const auto store = driver().shadow.last_store(
        error.direct
            ? AddressRange::of(channels_.at(error.queue.unit).direct.last_address + field, 8)
            : AddressRange::of(job->entry_address, sizeof(vnpu_job)));
    return store ? culprit_at(store->stamp.site,
                              error.direct ? "wrote the descriptor" : "wrote the ring entry")
                 : Culprit{};
  }

  void start_channel(int index) {
    Channel& channel = channels_.at(index);
    channel.direct = {};
    channel.starter = here("started the channel");
    channel.started_without_address = !channel.has_address;
    if (!channel.has_address) {
      report(Check::dma_no_address,
             {fmt::format("dma[{}].control (start)", index),
              fmt::format("DMA channel {0} was started, but dma[{0}].descriptor_low has not been "
                          "written since reset",
                          index),
              "write descriptor_low and descriptor_high first, and control.start last"});
    }
  }

  void report_null(const hw::DeviceError& error) {
    if (error.direct && channels_.at(error.queue.unit).started_without_address) {
      return;  // the same mistake, already named
    }
    report(Check::null_descriptor,
           {start_register(error.queue, error.direct),
            fmt::format("the chain on {} starts at address 0", error.queue.name()),
            "give the address of the first vnpu_descriptor; only a descriptor's next may be 0"},
           culprit_of(error.queue, error.direct));
  }

  void report_misaligned(const hw::DeviceError& error) {
    const Chain& chain = chain_of(error.queue, error.direct);
    const std::string origin =
        chain.next == error.address
            ? fmt::format("the next of the descriptor at {:#x}", chain.last_address)
            : "the first descriptor";
    report(Check::misaligned_descriptor,
           {start_register(error.queue, error.direct),
            fmt::format("{} on {} is at {:#x}, which is not a multiple of {}", origin,
                        error.queue.name(), error.address, VNPU_DESCRIPTOR_ALIGNMENT),
            "declare descriptors with _Alignas(VNPU_DESCRIPTOR_ALIGNMENT)"},
           culprit_of(error.queue, error.direct));
  }

  /// The device only reads the job ring, and only writes the completion ring.
  [[nodiscard]] std::uint64_t ring_address(const hw::DeviceError& error) const {
    return peek_pair(error.is_write ? VNPU_JOB_COMPLETION_LOW : VNPU_JOB_RING_LOW);
  }

  [[nodiscard]] bool is_in_ring(const hw::DeviceError& error) const {
    static_assert(sizeof(vnpu_job) == sizeof(vnpu_completion));
    return error.fault == Fault::bus && error.queue.engine == Engine::sequencer &&
           error.address - ring_address(error) < peek(VNPU_JOB_RING_ENTRIES) * sizeof(vnpu_job);
  }

  void report_ring_address(const hw::DeviceError& error) {
    const char* ring = error.is_write ? "job.completion" : "job.ring";
    report(
        Check::device_error,
        {.subject = fmt::format("{}_low", ring),
         .problem = error_phrase(error),
         .fix = fmt::format(
             "{0}_low and {0}_high hold {1:#x}: write them the physical address of the "
             "{2} array before the doorbell, and again after each reset",
             ring, ring_address(error), error.is_write ? "vnpu_completion" : "vnpu_job"),
         .also = setter_of(core(), error.is_write ? VNPU_JOB_COMPLETION_LOW : VNPU_JOB_RING_LOW)},
        doorbell_);
  }

  void report_iommu_fault(const hw::DeviceError& error) {
    const bool is_permission = error.fault == Fault::permission;
    const char* table = error.direct ? "iommu.direct_table" : "the job's page_table";
    const std::uint64_t page = error.address & VNPU_PAGE_ADDRESS_MASK;
    report(Check::iommu_fault,
           {is_permission ? "iommu.fault_status (valid, permission)" : "iommu.fault_status (valid)",
            error_phrase(error),
            is_permission
                ? fmt::format("give page {:#x} VNPU_PAGE_READ or VNPU_PAGE_WRITE in {}, then write "
                              "iommu.invalidate",
                              page, table)
                : fmt::format("map page {:#x} in {}, and give the device mapped addresses, not "
                              "physical ones",
                              page, table)},
           culprit_of(error.queue, error.direct));
  }

  std::array<Channel, VNPU_DMA_COUNT> channels_{};
  Culprit doorbell_;
  Culprit switcher_;
  bool overfilled_ = false;  // the refusal that follows is already named, as bad-doorbell
};

}  // namespace

std::unique_ptr<Checker> make_error_checker(Checkers& owner, int core) {
  return std::make_unique<ErrorChecker>(owner, core);
}

}  // namespace vnpu::testbench
