// Mistakes that show in a single register access.

#include <fmt/core.h>

#include <algorithm>

#include "testbench/checkers/checker.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

using hw::AccessOutcome;
using hw::RegisterAccess;

const char* verb_of(const RegisterAccess& access) { return access.is_write ? "write" : "read"; }

/// The register, with the fields among `bits` unless it is one plain word.
std::string subject_of(const RegisterAccess& access, std::uint32_t bits = 0) {
  if (access.info == nullptr) {
    return fmt::format("offset {:#x}", access.offset);
  }
  const bool is_plain = access.info->fields.front().mask == ~0U;
  const std::string fields = is_plain ? "" : field_names(*access.info, bits);
  return access.info->name + (fields.empty() ? "" : " (" + fields + ")");
}

std::string written_subject(const RegisterAccess& access) {
  return subject_of(access, access.is_write ? access.value : 0);
}

class AccessChecker : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const RegisterAccess& access, std::int64_t /*cycle*/) override {
    switch (access.outcome) {
      case AccessOutcome::ok:
      case AccessOutcome::reserved:
        return access.is_write ? check_written_bits(access) : void();
      case AccessOutcome::unmapped:
        return report_unmapped(access);
      case AccessOutcome::bad_width:
      case AccessOutcome::misaligned:
        return report_shape(access);
      case AccessOutcome::unpowered:
      case AccessOutcome::unclocked:
        return report_off(access);
      case AccessOutcome::in_reset:
        report(Check::write_in_reset,
               {written_subject(access), "the write was ignored: the core is being reset",
                "after system.reset_request, poll system.reset_status until busy is 0"});
        return;
      case AccessOutcome::busy:
        return report_busy(access);
      case AccessOutcome::read_only:
        return report_read_only(access, ~0U);
    }
  }

 private:
  void report_unmapped(const RegisterAccess& access) {
    const RegisterInfo* info = find_register(access.offset & ~std::uint64_t{3});
    report(Check::unmapped_register,
           {info != nullptr ? info->name : subject_of(access),
            fmt::format("the {} got a bus error: {}", verb_of(access),
                        info != nullptr ? "this device does not have that unit"
                                        : "there is no register at that offset"),
            info != nullptr
                ? fmt::format("stay below id.dma_channels ({}) and id.vector_units ({})",
                              peek(VNPU_ID_DMA_CHANNELS), peek(VNPU_ID_VECTOR_UNITS))
                : "take offsets from vnpu_registers.h, and add them to the base as bytes, not to "
                  "a uint32_t pointer"});
  }

  void report_shape(const RegisterAccess& access) {
    const bool is_width = access.bytes != 4 || access.outcome == AccessOutcome::bad_width;
    const std::uint64_t first_byte = access.offset % 4;
    const std::uint32_t touched = access.bytes >= 4 ? ~0U : (1U << (8 * access.bytes)) - 1;
    report(is_width ? Check::access_width : Check::access_alignment,
           {subject_of(access, touched << (8 * first_byte)),
            fmt::format("a {}-byte {} at offset {:#x} got a bus error: registers are {}",
                        access.bytes, verb_of(access), access.offset,
                        is_width ? "accessed as whole 32-bit words" : "aligned to 4 bytes"),
            is_width ? "go through a volatile uint32_t pointer, not bit-fields, bytes or memcpy"
                     : fmt::format("use offset {:#x}, and shift the field out of the word",
                                   access.offset - first_byte)});
  }

  void report_off(const RegisterAccess& access) {
    const bool is_power = access.outcome == AccessOutcome::unpowered;
    const char* supply = is_power ? "power" : "clock";
    const RegisterInfo& status =
        *find_register(is_power ? VNPU_SYSTEM_POWER_STATUS : VNPU_SYSTEM_CLOCK_STATUS);
    const Supplies needed = *supplies_of(access.info->block);
    // The core's supply comes first, since no other works without it.
    const std::uint32_t core = is_power ? kCorePower : kCoreClock;
    const std::uint32_t own = is_power ? needed.power : needed.clock;
    const std::uint32_t missing = (peek(status.offset) & core) == 0 ? core : own;
    const char* domain = std::ranges::find(status.fields, missing, &RegisterField::mask)->name;
    const std::uint32_t request = is_power ? VNPU_SYSTEM_POWER_REQUEST : VNPU_SYSTEM_CLOCK_REQUEST;
    const bool requested = (peek(request) & missing) != 0;
    const char* read_effect = is_power ? "the read gave all ones" : "the read gave zeros";
    report(is_power ? Check::no_power : Check::no_clock,
           {.subject = written_subject(access),
            .problem = fmt::format("{}: the {} {} is {}",
                                   access.is_write ? "the write was ignored" : read_effect, domain,
                                   supply, requested ? "requested, but not on yet" : "off"),
            .fix = requested ? fmt::format("poll system.{}_status until {} is 1", supply, domain)
                             : fmt::format(
                                   "set system.{0}_request.{1}, then poll system.{0}_status until "
                                   "{1} is 1",
                                   supply, domain),
            .also = {setting(access.core, request).writer.cpu,
                     is_power ? "last switched power" : "last switched clocks"}});
  }

  void report_busy(const RegisterAccess& access) {
    const bool is_dma = access.info->block == RegisterBlock::dma;
    const int channel = access.info->index[0];
    report(Check::busy_reconfigure,
           {written_subject(access),
            fmt::format("the write of {:#x} was ignored: {}", access.value,
                        is_dma ? fmt::format("DMA channel {} is still running a chain", channel)
                               : "a job is running"),
            is_dma ? fmt::format("wait until dma[{}].status.busy is 0, and write the descriptor "
                                 "address before control.start",
                                 channel)
                   : "wait until job.status.busy is 0, or reset the core first"});
  }

  void report_read_only(const RegisterAccess& access, std::uint32_t bits) {
    std::string fix = "remove the write: only the device changes this";
    if (access.info->id == Register::system_power_status) {
      fix = "write system.power_request instead";
    } else if (access.info->id == Register::system_clock_status) {
      fix = "write system.clock_request instead";
    } else if (access.info->block == RegisterBlock::error) {
      fix = "to clear an error, write 1 to error.status.valid";
    } else if (access.info->id == Register::dma_status) {
      fix = "remove the write; to acknowledge a chain, write 1 to interrupt.state.dma_done";
    }
    report(
        Check::read_only_write,
        {subject_of(access, bits),
         fmt::format("the write of {:#x} does not change what is read-only", access.value), fix});
  }

  void check_written_bits(const RegisterAccess& access) {
    const RegisterInfo& info = *access.info;
    std::uint32_t defined = 0;
    for (const RegisterField& field : info.fields) {
      defined |= field.mask;
    }
    if (const std::uint32_t reserved = access.value & ~defined; reserved != 0) {
      report(Check::reserved_write,
             {fmt::format("{} (reserved bits {:#x})", info.name, reserved),
              fmt::format("the write of {:#x} sets reserved bits", access.value),
              fmt::format("write them as 0: the fields are {}, in mask {:#x}",
                          field_names(info, defined), defined)});
    }
    // Writing back what was read is the usual way to clear a flag, and no mistake.
    const std::uint32_t fixed = access.value & info.mask_of(FieldAccess::read_only);
    if (fixed != 0 && (fixed & ~peek(info.offset)) != 0) {
      report_read_only(access, fixed & ~peek(info.offset));
    }
  }

  static constexpr std::uint32_t kCorePower = VNPU_SYSTEM_POWER_REQUEST_CORE_MASK;
  static constexpr std::uint32_t kCoreClock = VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK;
};

}  // namespace

std::unique_ptr<Checker> make_access_checker(Checkers& owner, int core) {
  return std::make_unique<AccessChecker>(owner, core);
}

}  // namespace vnpu::testbench
