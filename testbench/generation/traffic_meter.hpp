#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "hw_models/common/observer.hpp"
#include "spec/program/program.hpp"

// Measures a language model's DDR traffic by kind: weights, the two caches and the rest.

namespace vnpu::testbench {

/// Bytes read from and written to device memory.
struct JobTraffic {
  std::int64_t weights = 0;
  std::int64_t cache = 0;
  std::int64_t cross_cache = 0;
  std::int64_t other = 0;  // commands, inputs, outputs and spills

  [[nodiscard]] std::int64_t total() const { return weights + cache + cross_cache + other; }
};

/// Classifies one job's traffic by the buffer that it accesses.
class TrafficMeter : public hw::Observer {
 public:
  /// The arguments must outlive the meter. `cross_cache` lists the inputs or outputs that are such.
  TrafficMeter(const Program& program, std::span<const TensorInfo> cross_cache)
      : program_(program), cross_cache_(cross_cache) {}

  [[nodiscard]] const JobTraffic& traffic() const { return traffic_; }

  void job_loaded(const vnpu_job& job, const std::uint64_t* arguments, std::int64_t cycle) override;
  void memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) override;

 private:
  struct Buffer {
    std::uint64_t start;
    std::int64_t JobTraffic::*share;
  };

  const Program& program_;
  std::span<const TensorInfo> cross_cache_;
  std::map<std::uint64_t, Buffer> buffers_;  // by the address after their end
  JobTraffic traffic_;
};

}  // namespace vnpu::testbench
