#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace vnpu::testbench {

/// What DMA moves through DDR.
enum class Traffic : std::uint8_t { weights, inputs, outputs, spills, fills };
inline constexpr std::array kTrafficNames{"weights", "inputs", "outputs", "spills", "fills"};

/// Indexed by Traffic.
using TrafficBytes = std::array<double, kTrafficNames.size()>;

/// DDR bytes over time, in a bounded number of equal bins that widen as the run goes on.
class Bandwidth {
 public:
  static constexpr std::int64_t kMostBins = 4096;

  /// Spreads the bytes evenly over those cycles.
  void add(std::int64_t begin, std::int64_t end, const TrafficBytes& bytes);

  [[nodiscard]] const std::vector<TrafficBytes>& bins() const { return bins_; }
  [[nodiscard]] std::int64_t bin_cycles() const { return bin_cycles_; }

 private:
  void widen_bins();

  std::vector<TrafficBytes> bins_;
  std::int64_t bin_cycles_ = 64;
};

}  // namespace vnpu::testbench
