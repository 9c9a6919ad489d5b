#include "testbench/checkers/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "spec/support/error.hpp"
#include "spec/support/text.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

// In the order of Check.
constexpr auto kChecks = std::to_array<CheckInfo>({
    {.name = "access-width"},
    {.name = "access-alignment"},
    {.name = "unmapped-register"},
    {.name = "read-only-write"},
    {.name = "reserved-write"},
    {.name = "busy-reconfigure"},
    {.name = "no-power"},
    {.name = "no-clock"},
    {.name = "write-in-reset"},
    {.name = "dma-no-address"},
    {.name = "null-descriptor"},
    {.name = "misaligned-descriptor"},
    {.name = "circular-descriptor", .is_hang = true},
    {.name = "empty-descriptor"},
    {.name = "bad-doorbell"},
    {.name = "iommu-disabled"},
    {.name = "iommu-fault"},
    {.name = "device-error"},
    {.name = "interrupt-storm", .is_hang = true},
    {.name = "masked-interrupt"},
    {.name = "endless-polling", .is_hang = true},
    {.name = "watchdog-reset"},
    {.name = "watchdog-loop", .is_hang = true},
    {.name = "job-deadlock"},
    {.name = "deadlock", .is_hang = true},
    {.name = "write-while-owned"},
    {.name = "read-before-completion"},
    {.name = "missing-barrier"},
    {.name = "missing-clean"},
    {.name = "missing-invalidate"},
    {.name = "shared-cache-line"},
    {.name = "discarded-store"},
    {.name = "transfer-race"},
    {.name = "vtcm-conflict"},
    {.name = "unordered-chain"},
    {.name = "stream-hazard"},
    {.name = "transfer-into-code"},
    {.name = "buffer-overrun"},
    {.name = "uninitialised-read"},
    {.name = "lost-vtcm"},
    {.name = "stale-translation"},
    {.name = "stack-overflow"},
    {.name = "discarded-event"},
    {.name = "cut-while-busy"},
    {.name = "no-snapshot"},
    {.name = "stale-error"},
    {.name = "stale-count"},
    {.name = "work-in-flight"},
    {.name = "idle-watchdog", .is_advice = true},
});
static_assert(kChecks.size() == kCheckCount);

std::size_t index_of_check(std::string name) {
  std::ranges::replace(name, '_', '-');
  std::vector<std::string> names;
  for (const CheckInfo& check : kChecks) {
    if (names.emplace_back(check.name) == name) {
      return names.size() - 1;
    }
  }
  throw InputError(fmt::format("there is no check '{}': the checks are {}{}", name, join(names),
                               did_you_mean(name, names)));
}

}  // namespace

const CheckInfo& info_of(Check check) { return kChecks.at(static_cast<std::size_t>(check)); }

CheckPolicy::CheckPolicy() {
  std::ranges::transform(kChecks, severities_.begin(), [](const CheckInfo& check) {
    return check.is_hang ? Severity::fatal : Severity::warning;
  });
}

void CheckPolicy::set(std::string_view names, Severity severity) {
  for (const std::string& part : split(names, ',')) {
    const std::string name = to_lower(trim(part));
    if (name == "all") {
      std::ranges::transform(kChecks, severities_.begin(), [&](const CheckInfo& check) {
        return check.is_advice ? std::min(severity, Severity::warning) : severity;
      });
    } else {
      severities_.at(index_of_check(name)) = severity;
    }
  }
}

std::string describe(const Finding& finding) {
  std::string text =
      fmt::format("{} [{}] at {}: {}\n", finding.severity == Severity::fatal ? "fatal" : "warning",
                  info_of(finding.check).name, time_phrase(finding.time_ps), finding.problem);
  if (finding.core) {
    text += fmt::format("  core: {}\n", *finding.core);
  }
  if (!finding.firmware.empty()) {
    text += fmt::format("  firmware: {}\n", finding.firmware);
  }
  if (!finding.also.empty()) {
    text += fmt::format("  also: {}\n", finding.also);
  }
  return text + fmt::format("  {}: {}\n  fix: {}\n", finding.is_in_memory ? "memory" : "register",
                            finding.subject, finding.fix);
}

}  // namespace vnpu::testbench
