#pragma once

#include <array>
#include <memory>

#include "testbench/checkers/firmware_map.hpp"
#include "testbench/checkers/knowledge.hpp"
#include "testbench/checkers/shadow_memory.hpp"

// What the checkers of one NPU share.

namespace vnpu::testbench {

struct DriverState {
  Knowledge knowledge;
  ShadowMemory shadow;
  FirmwareMap map;
  std::array<std::shared_ptr<Work>, kMostCores> running_jobs;  // by the core of their ring
  bool is_error_explained = false;  // the device's latest error follows from an earlier finding
};

}  // namespace vnpu::testbench
