#include "testbench/timeline/bandwidth.hpp"

#include <algorithm>
#include <utility>

namespace vnpu::testbench {

void Bandwidth::add(std::int64_t cycle, Traffic kind, std::int64_t bytes) {
  const double begin = std::max(busy_until_, static_cast<double>(cycle));
  busy_until_ = begin + (static_cast<double>(bytes) / peak_bytes_per_cycle_);
  while (busy_until_ >= static_cast<double>(kMostBins * bin_cycles_)) {
    widen_bins();
  }
  const auto width = static_cast<double>(bin_cycles_);
  const auto last = static_cast<size_t>(busy_until_ / width);
  bins_.resize(last + 1);
  for (auto bin = static_cast<size_t>(begin / width); bin <= last; ++bin) {
    const double start = static_cast<double>(bin) * width;
    const double cycles = std::min(busy_until_, start + width) - std::max(begin, start);
    bins_[bin][static_cast<size_t>(kind)] += cycles * peak_bytes_per_cycle_;
  }
}

void Bandwidth::widen_bins() {
  const std::vector<TrafficBytes> narrow = std::exchange(bins_, {});
  bins_.resize((narrow.size() + 1) / 2);
  for (size_t bin = 0; bin < narrow.size(); ++bin) {
    for (size_t kind = 0; kind < kTrafficNames.size(); ++kind) {
      bins_[bin / 2][kind] += narrow[bin][kind];
    }
  }
  bin_cycles_ *= 2;
}

}  // namespace vnpu::testbench
