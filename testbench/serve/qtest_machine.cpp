#include "testbench/serve/qtest_machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <utility>

#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

// From Intel's IA-PC HPET specification, 1.0a.
constexpr std::uint64_t kHpetBase = 0xfed00000;
constexpr std::uint64_t kHpetConfiguration = kHpetBase + 0x10;
constexpr std::uint64_t kHpetCounter = kHpetBase + 0xf0;
constexpr std::uint64_t kHpetComparator = 0x08;  // from the start of a timer
constexpr std::uint64_t kHpetWriteAddress = 0x14;
constexpr std::uint32_t kHpetInterrupts = 1U << 2;
constexpr std::uint32_t kHpetWritesMemory = 1U << 14;
constexpr std::uint32_t kHpetCanWriteMemory = 1U << 15;
constexpr std::int64_t kHpetTickPs = 10'000;

constexpr std::uint64_t kAlarmTimer = kHpetBase + 0x120;
/// While the CPU is halted, QEMU moves the clock on to its next timer, even though we are still
/// serving the alarm. This silent timer is due just after the alarm, and so holds the clock.
constexpr std::uint64_t kHoldingTimer = kHpetBase + 0x140;

/// Where q35 routes pin A of slot 3.
constexpr int kIoApicInput = 23;

constexpr std::string_view kQtestNumber = "OK 0x";

bool is_qtest_answer(std::string_view line) {
  if (!line.starts_with("OK")) {
    throw InputError(fmt::format("qtest answers '{}'; the machine must be q35", printable(line)));
  }
  return true;
}

}  // namespace

QtestMachine::QtestMachine(UnixConnection connection)
    : channel_(std::move(connection), is_qtest_answer) {}

std::optional<std::uint64_t> QtestMachine::read(std::uint64_t address) {
  const std::optional<std::string> answer = channel_.ask(fmt::format("readq {:#x}", address));
  if (!answer) {
    return std::nullopt;
  }
  const std::string_view digits =
      std::string_view(*answer).substr(std::min(answer->size(), kQtestNumber.size()));
  std::uint64_t value = 0;
  if (digits.empty() ||
      std::from_chars(digits.begin(), digits.end(), value, 16).ptr != digits.end()) {
    throw InputError(fmt::format("qtest answers a read with '{}'", printable(*answer)));
  }
  return value;
}

void QtestMachine::write(std::uint64_t address, std::uint32_t value) {
  channel_.tell(fmt::format("writel {:#x} {:#x}", address, value));
}

void QtestMachine::start_clock() {
  if ((read(kAlarmTimer).value_or(kHpetCanWriteMemory) & kHpetCanWriteMemory) == 0) {
    throw InputError("the guest has no HPET that can write to memory; add -global hpet.msi=on");
  }
  write(kHpetConfiguration, 0);
  write(kHpetCounter, 0);
  write(kHpetCounter + 4, 0);
  write(kAlarmTimer, kHpetWritesMemory | kHpetInterrupts);
  write(kHoldingTimer, kHpetWritesMemory);
  write(kHpetConfiguration, 1);
  alarm_address_ = 0;
  alarm_tick_ = UINT64_MAX;
}

std::optional<std::int64_t> QtestMachine::now_ps() {
  const std::optional<std::uint64_t> ticks = read(kHpetCounter);
  if (!ticks) {
    return std::nullopt;
  }
  if (*ticks > INT64_MAX / 2 / kHpetTickPs) {
    throw InputError("the guest's clock has passed 53 days, where the model's clock ends");
  }
  return static_cast<std::int64_t>(*ticks) * kHpetTickPs;
}

void QtestMachine::set_alarm(std::int64_t time_ps, std::uint64_t address) {
  if (std::exchange(alarm_address_, address) != address) {
    write(kAlarmTimer + kHpetWriteAddress, static_cast<std::uint32_t>(address));
  }
  const auto tick = static_cast<std::uint64_t>(ceil_div(time_ps, kHpetTickPs));
  const bool has_same_high_half = std::exchange(alarm_tick_, tick) >> 32 == tick >> 32;
  for (const std::uint64_t timer : {kAlarmTimer, kHoldingTimer}) {
    write(timer + kHpetComparator, static_cast<std::uint32_t>(tick));
    if (!has_same_high_half) {
      write(timer + kHpetComparator + 4, static_cast<std::uint32_t>(tick >> 32));
    }
  }
}

void QtestMachine::set_intx(bool level) {
  channel_.tell(fmt::format("set_irq_in /machine/q35/ioapic unnamed-gpio-in {} {}", kIoApicInput,
                            level ? 1 : 0));
}

void QtestMachine::write_msi(const MsiWrite& msi) { write(msi.address, msi.data); }

}  // namespace vnpu::testbench
