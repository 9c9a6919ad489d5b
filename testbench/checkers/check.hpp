#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The driver mistakes that checkers look for, their severities, and the findings that report them.

namespace vnpu::testbench {

enum class Check : std::uint8_t {
  access_width,
  access_alignment,
  unmapped_register,
  read_only_write,
  reserved_write,
  busy_reconfigure,
  no_power,
  no_clock,
  write_in_reset,
  dma_no_address,
  null_descriptor,
  misaligned_descriptor,
  circular_descriptor,
  empty_descriptor,
  bad_doorbell,
  iommu_disabled,
  iommu_fault,
  device_error,
  interrupt_storm,
  masked_interrupt,
  endless_polling,
  watchdog_reset,
  watchdog_loop,
  job_deadlock,
  deadlock,
  write_while_owned,
  read_before_completion,
  missing_barrier,
  missing_clean,
  missing_invalidate,
  shared_cache_line,
  discarded_store,
  transfer_race,
  vtcm_conflict,
  unordered_chain,
  stream_hazard,
  transfer_into_code,
  buffer_overrun,
  uninitialised_read,
  lost_vtcm,
  stale_translation,
  stack_overflow,
  discarded_event,
  cut_while_busy,
  no_snapshot,
  stale_error,
  stale_count,
  work_in_flight,
  idle_watchdog,
};

inline constexpr std::size_t kCheckCount = static_cast<std::size_t>(Check::idle_watchdog) + 1;

enum class Severity : std::uint8_t { waived, warning, fatal };

struct CheckInfo {
  const char* name;  // "access-width"
  /// Whether the mistake keeps the run from ever ending. Such a check is fatal by default.
  bool is_hang = false;
  /// Correct firmware can give it, so it is fatal only if it is asked for by name.
  bool is_advice = false;
};

const CheckInfo& info_of(Check check);

/// The severity of each check.
class CheckPolicy {
 public:
  CheckPolicy();

  /// `names` is a check's name, a comma-separated list of names, or "all". Throws InputError.
  void set(std::string_view names, Severity severity);
  [[nodiscard]] Severity of(Check check) const {
    return severities_.at(static_cast<std::size_t>(check));
  }

 private:
  std::array<Severity, kCheckCount> severities_{};
};

struct Finding {
  Check check = Check::device_error;
  Severity severity = Severity::warning;
  std::int64_t time_ps = 0;
  std::string firmware;  // its PC and symbol; empty without a CPU
  std::string subject;   // the register, and the fields that matter
  std::string problem;
  std::string fix;
  std::int64_t count = 1;     // occurrences of the same mistake at the same place
  std::optional<int> core{};  // none if the mistake is the CPU's alone
  std::string also{};         // another instruction that plays a part, as `firmware`
  bool is_in_memory = false;  // `subject` names memory, not a register
};

/// Several lines, each ending in a newline.
std::string describe(const Finding& finding);

}  // namespace vnpu::testbench
