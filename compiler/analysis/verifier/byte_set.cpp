#include "compiler/analysis/verifier/byte_set.hpp"

#include <boost/icl/interval_set.hpp>
#include <iterator>

namespace vnpu::compiler {
namespace {

using ByteInterval = boost::icl::right_open_interval<std::int64_t>;

/// Tree operations are slow beside the other steps of a budget, and each can add a node.
constexpr std::int64_t kTreeSteps = 32;

}  // namespace

struct ByteSet::Intervals {
  boost::icl::interval_set<std::int64_t, std::less, ByteInterval> set;
  decltype(set)::iterator likely_next = set.end();  // a region's runs are added in order

  void add(ByteRange range) {
    if (range.begin < range.end) {
      likely_next = std::next(set.add(likely_next, ByteInterval(range.begin, range.end)));
    }
  }

  [[nodiscard]] std::optional<ByteRange> first_gap(ByteRange range) const {
    auto next = set.lower_bound(ByteInterval(range.begin, range.end));
    if (next != set.end() && next->lower() <= range.begin) {
      range.begin = next->upper();
      ++next;
    }
    if (next != set.end()) {
      range.end = std::min(range.end, next->lower());
    }
    return range.begin < range.end ? std::optional(range) : std::nullopt;
  }
};

ByteSet::ByteSet() : intervals_(std::make_unique<Intervals>()) {}
ByteSet::~ByteSet() = default;

/// Recurses as deep as the region has axes.
void ByteSet::insert(const RegionView& region, WorkBudget& budget) {
  if (region.axes.empty()) {
    intervals_->add(region.bounds);
  } else if (intervals_->first_gap(region.bounds)) {
    for (std::int64_t at = 0; at < region.axes.front().count && budget.spend(kTreeSteps); ++at) {
      insert(region.slice(at), budget);
    }
  }
}

void ByteSet::erase(const ByteRange& range) {
  intervals_->set.subtract(ByteInterval(range.begin, range.end));
  intervals_->likely_next = intervals_->set.end();
}

/// Recurses as deep as the region has axes.
std::optional<ByteRange> ByteSet::find_missing(const RegionView& region, WorkBudget& budget) const {
  const std::optional<ByteRange> gap = intervals_->first_gap(region.bounds);
  if (!gap || region.axes.empty()) {
    return gap;
  }
  for (std::int64_t at = 0; at < region.axes.front().count && budget.spend(kTreeSteps); ++at) {
    if (const auto missing = find_missing(region.slice(at), budget)) {
      return missing;
    }
  }
  return std::nullopt;
}

}  // namespace vnpu::compiler
