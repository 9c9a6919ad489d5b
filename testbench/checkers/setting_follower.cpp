// Remembers which instruction gave a setting its value, so that findings can blame that one.

#include <algorithm>
#include <array>
#include <memory>

#include "testbench/checkers/checker.hpp"

namespace vnpu::testbench {
namespace {

/// Only those that findings ask for, since a guest's backtrace is slow to get.
constexpr std::array kFollowedSettings = {
    Register::system_power_request, Register::system_clock_request, Register::system_reset_request,
    Register::interrupt_enable,     Register::iommu_control,        Register::job_ring_low,
    Register::job_completion_low,   Register::job_ring_entries,     Register::watchdog_kick,
    Register::watchdog_control};

class SettingFollower : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (is_effective_write(access) && std::ranges::count(kFollowedSettings, access.info->id) != 0) {
      settings().by_offset[access.info->offset] = {
          .writer = here("last wrote the register"),
          .before = peek(access.info->offset),
          .value = access.value & access.info->writable_mask()};
    }
  }

  void was_reset(hw::ResetCause cause, std::int64_t /*cycle*/) override {
    Culprit resetter;
    if (cause == hw::ResetCause::software) {
      resetter = {setting(core(), VNPU_SYSTEM_RESET_REQUEST).writer.cpu, "reset the core"};
    } else if (cause == hw::ResetCause::power_off) {
      resetter = {setting(core(), VNPU_SYSTEM_POWER_REQUEST).writer.cpu, "switched the power off"};
    }
    settings().last_reset = resetter;
    for (auto& [offset, each] : settings().by_offset) {
      each.next_reset = each.next_reset.value_or(resetter);
    }
  }

 private:
  [[nodiscard]] CoreSettings& settings() const { return driver().settings.at(core()); }
};

}  // namespace

std::unique_ptr<Checker> make_setting_follower(Checkers& owner, int core) {
  return std::make_unique<SettingFollower>(owner, core);
}

}  // namespace vnpu::testbench
