// Device accesses that leave the variable in which they start, or write the firmware's code.

#include <fmt/core.h>

#include <bit>
#include <cstddef>

#include "testbench/checkers/memory_checker.hpp"
#include "testbench/checkers/transfers.hpp"

namespace vnpu::testbench {
namespace {

class BoundsChecker : public MemoryChecker {
 public:
  using MemoryChecker::MemoryChecker;

  void work_started(Work& work) override {
    const std::uint32_t window = VNPU_CORE_WINDOW(work.core);
    const std::uint32_t entries = peek(window + VNPU_JOB_RING_ENTRIES);
    if (!work.channel && std::has_single_bit(entries)) {
      check(work,
            AddressRange::of(peek_pair(window + VNPU_JOB_RING_LOW), entries * sizeof(vnpu_job)),
            "the job ring", "make job.ring_entries the number of elements of the array");
      check(work,
            AddressRange::of(peek_pair(window + VNPU_JOB_COMPLETION_LOW),
                             entries * sizeof(vnpu_completion)),
            "the completion ring", "give the completion ring as many entries as the job ring");
    }
  }

  void work_loaded(Work& work) override {
    const vnpu_job& job = work.job;
    const auto field = [&](std::size_t offset) {
      return writer_of(AddressRange::of(work.entry_address + offset, 4), "wrote the ring entry");
    };
    check(work, AddressRange::of(job.arguments, job.argument_count * sizeof(std::uint64_t)),
          "the argument list", "arguments are 64 bits each, and argument_count counts them",
          field(offsetof(vnpu_job, argument_count)));
    check(work, AddressRange::of(job.context, sizeof(vnpu_context)), "the context area",
          "make it a struct vnpu_context", field(offsetof(vnpu_job, context)));
    check(work, physical_range(work, AddressRange::of(job.commands, job.command_bytes)),
          "the command stream", "make command_bytes the stream's length",
          field(offsetof(vnpu_job, command_bytes)));
  }

  void work_began(Work& job, const hw::IssuedCommand& command) override {
    if (probe().firmware() != nullptr && command.queue.engine == Engine::dma) {
      for (const Access& access : footprint_or_none(command.command, nullptr)) {
        check_transfer(job, access, {});
      }
    }
  }

  void work_fetched(Work& work, const hw::IssuedCommand& /*chain*/, std::uint64_t address,
                    const vnpu_descriptor& descriptor) override {
    if (probe().firmware() != nullptr) {
      for (const Access& access : descriptor_footprint(descriptor)) {
        check_transfer(work, access,
                       descriptor_writer(
                           work, address + (access.is_write ? offsetof(vnpu_descriptor, destination)
                                                            : offsetof(vnpu_descriptor, source))));
      }
      descriptor_writer_ =
          descriptor_writer(work, address + offsetof(vnpu_descriptor, destination));
    }
  }

  void work_accessed(Work& work, const hw::MemoryAccess& access, MemoryClaim claim) override {
    const auto hit =
        access.is_write
            ? driver().map.find_read_only(AddressRange::of(access.physical, access.bytes))
            : std::nullopt;
    if (hit && is_first(Check::transfer_into_code, work.starter)) {
      report_memory(
          Check::transfer_into_code, &work,
          {*hit,
           fmt::format("the device writes {}, but that is the firmware's code or constants",
                       place(*hit, work, claim.use, true)),
           claim.use == MemoryUse::flag
               ? "the device sets each descriptor's done bit, so descriptors cannot be const"
               : "check the address, and that source and destination are not swapped",
           work.starter},
          work.channel && claim.use == MemoryUse::data ? descriptor_writer_ : Culprit{});
    }
  }

 private:
  /// The start of the range, as far as its first object's end. It goes on from there only if the
  /// mapping does.
  [[nodiscard]] AddressRange physical_range(const Work& work, AddressRange range) const {
    const std::optional<std::uint64_t> start = physical_of(work, range.begin);
    const FirmwareMap::Part* object = start ? driver().map.object_at(*start) : nullptr;
    if (object == nullptr) {
      return {};
    }
    const std::uint64_t room = object->address + object->bytes - *start;
    const std::uint64_t bytes = range.end - range.begin;
    const bool runs_on = bytes <= room || physical_of(work, range.begin + room) == *start + room;
    return AddressRange::of(*start, runs_on ? bytes : room);
  }

  /// Where a job's buffer starts, if `start` lies just past the variable that an argument points
  /// to.
  [[nodiscard]] std::uint64_t buffer_start(const Work& work, std::uint64_t start,
                                           bool is_write) const {
    std::uint64_t base = 0;
    for (const std::uint64_t argument : work.arguments) {
      base = argument <= start ? std::max(base, argument) : base;
    }
    const FirmwareMap::Part* object = work.page_table == 0 ? driver().map.object_at(base) : nullptr;
    if (object == nullptr) {
      return start;
    }
    const AddressRange last_byte = AddressRange::of(object->address + object->bytes - 1, 1);
    const bool follows_on =
        start == last_byte.end ||
        (is_write && start > last_byte.end && work.writes.find(AddressRange::of(start - 1, 1)));
    return follows_on && (is_write ? work.writes : work.reads).find(last_byte) ? base : start;
  }

  void check_transfer(Work& work, const Access& access, Culprit culprit) {
    if (access.space != Space::device) {
      return;
    }
    const ByteRange& bounds = access.region.bounds();
    const std::uint64_t start = buffer_start(work, bounds.begin, access.is_write);
    const AddressRange range =
        physical_range(work, {start, static_cast<std::uint64_t>(bounds.end)});
    // A write that starts in code is named as that.
    if (!access.is_write || !driver().map.find_read_only(AddressRange::of(range.begin, 1))) {
      check(work, range, noun_of(work, MemoryUse::data, access.is_write),
            work.channel
                ? "check the descriptor's extents and strides, which count bytes"
                : "size each buffer in bytes, as the program file's header and tensors say",
            culprit);
    }
  }

  void check(Work& work, AddressRange range, const char* what, const char* fix,
             const Culprit& culprit = {}) {
    const FirmwareMap::Part* object = driver().map.object_at(range.begin);
    if (object != nullptr && range.end > object->address + object->bytes) {
      report_memory(
          Check::buffer_overrun, &work,
          {range.begin,
           fmt::format("{} of {} starts at {} and reaches {} bytes past the end of {}, which "
                       "has {} bytes",
                       what, work.name(), place(range.begin),
                       range.end - object->address - object->bytes, object->name, object->bytes),
           fix, work.starter},
          culprit);
    }
  }

  Culprit descriptor_writer_;  // of the latest destination
};

}  // namespace

std::unique_ptr<Checker> make_bounds_checker(Checkers& owner) {
  return std::make_unique<BoundsChecker>(owner);
}

}  // namespace vnpu::testbench
