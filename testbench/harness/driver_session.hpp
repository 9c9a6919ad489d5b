#pragma once

#include <span>
#include <vector>

#include "firmware/runtime/runtime.h"
#include "testbench/harness/harness.hpp"

namespace vnpu::testbench {

/// One run of one program, as an application of the firmware's runtime would make it. It knows no
/// simulator, so it also serves on another platform.
class DriverSession {
 public:
  /// `image` holds the program's file and, if the file lacks them, its constants from the next page
  /// on. `heap` is for everything else.
  struct Memory {
    vnpu_region image;
    vnpu_region heap;
  };

  DriverSession(const Program& program, const RunOptions& options, Memory memory);

  /// Throws InputError if the driver refuses the program, and DeviceFailure.
  RunResult run(const vnpu_platform& platform, std::span<const Bytes> inputs);

 private:
  void load();
  void bind(std::span<const Bytes> inputs);
  void execute();
  [[nodiscard]] std::vector<Bytes> read_outputs() const;
  [[nodiscard]] Counters read_counters() const;
  void require(vnpu_status status, const char* step) const;

  const Program& program_;
  const RunOptions& options_;
  Memory memory_;
  vnpu_runtime runtime_{};
  vnpu_space space_{};
  vnpu_model model_{};
  std::vector<vnpu_buffer> tensors_;
  std::vector<vnpu_buffer*> bindings_;
  vnpu_request request_{};
};

}  // namespace vnpu::testbench
