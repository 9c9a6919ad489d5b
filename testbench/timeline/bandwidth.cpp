#include "testbench/timeline/bandwidth.hpp"

#include <algorithm>
#include <utility>

#include "spec/support/arithmetic.hpp"

namespace vnpu::testbench {
namespace {

void add_share(TrafficBytes& sum, const TrafficBytes& bytes, double share) {
  for (size_t kind = 0; kind < sum.size(); ++kind) {
    sum[kind] += share * bytes[kind];
  }
}

}  // namespace

void Bandwidth::add(std::int64_t begin, std::int64_t end, const TrafficBytes& bytes) {
  end = std::max(end, begin + 1);
  while (end > kMostBins * bin_cycles_) {
    widen_bins();
  }
  const std::int64_t end_bin = ceil_div(end, bin_cycles_);
  bins_.resize(std::max<size_t>(bins_.size(), end_bin));
  for (std::int64_t bin = begin / bin_cycles_; bin < end_bin; ++bin) {
    const std::int64_t cycles =
        std::min(end, (bin + 1) * bin_cycles_) - std::max(begin, bin * bin_cycles_);
    add_share(bins_[bin], bytes, static_cast<double>(cycles) / static_cast<double>(end - begin));
  }
}

void Bandwidth::widen_bins() {
  const std::vector<TrafficBytes> narrow = std::exchange(bins_, {});
  bins_.resize((narrow.size() + 1) / 2);
  for (size_t bin = 0; bin < narrow.size(); ++bin) {
    add_share(bins_[bin / 2], narrow[bin], 1);
  }
  bin_cycles_ *= 2;
}

}  // namespace vnpu::testbench
