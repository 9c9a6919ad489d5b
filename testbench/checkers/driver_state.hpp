#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "testbench/checkers/firmware_map.hpp"
#include "testbench/checkers/knowledge.hpp"
#include "testbench/checkers/shadow_memory.hpp"

// What the checkers of one NPU share.

namespace vnpu::testbench {

/// The firmware's last write to a register.
struct Setting {
  Culprit writer;
  std::uint32_t before = 0;
  std::uint32_t value = 0;
  std::optional<Culprit> next_reset{};
};

struct CoreSettings {
  std::map<std::uint32_t, Setting> by_offset;
  Culprit last_reset;  // empty unless the firmware caused it
};

struct DriverState {
  Knowledge knowledge;
  ShadowMemory shadow;
  FirmwareMap map;
  std::array<CoreSettings, kMostCores> settings;
  std::array<std::shared_ptr<Work>, kMostCores> running_jobs;  // by the core of their ring
  bool is_error_explained = false;  // the device's latest error follows from an earlier finding
};

}  // namespace vnpu::testbench
