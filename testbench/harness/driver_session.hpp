#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "firmware/runtime/runtime.h"
#include "testbench/harness/series.hpp"

// Loads programs and submits their jobs through the firmware's runtime.
namespace vnpu::testbench {

/// Runs programs as an application of the firmware's runtime would. It knows no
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

  /// For several jobs instead: add any further programs, start, and run one job after another.
  /// The programs share buffers as those of run_series do.
  void add_program(const Program& program, vnpu_region image);
  void start(const vnpu_platform& platform);
  RunResult run(const Job& job);

 private:
  struct Loaded {
    const Program& program;
    vnpu_region image;
    vnpu_model model{};
    std::vector<vnpu_buffer> tensors;
    std::vector<vnpu_buffer*> bindings;
  };

  /// A count of 0 takes all from the first on.
  void start_on_cores(const vnpu_platform& platform, std::uint32_t first, std::uint32_t count);
  void submit(const Job& job);
  RunResult collect(const Job& job);
  void load(Loaded& loaded);
  void bind(Loaded& loaded);
  /// The buffer of an earlier program that serves as tensor `index` of this one, or null.
  [[nodiscard]] vnpu_buffer* shared_buffer(const Loaded& loaded, std::size_t index) const;
  [[nodiscard]] std::vector<Bytes> read_outputs(const Loaded& loaded, bool with_cache) const;
  [[nodiscard]] Counters read_counters(std::int64_t cores) const;
  void require(vnpu_status status, const char* step) const;

  const RunOptions& options_;
  vnpu_region heap_;
  vnpu_runtime runtime_{};
  vnpu_space space_{};
  std::deque<Loaded> programs_;
  vnpu_request request_{};
  std::vector<std::unique_ptr<DriverSession>> neighbours_;  // for jobs side by side
};

}  // namespace vnpu::testbench
