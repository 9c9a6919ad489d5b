#include "spec/commands/region.hpp"

#include <algorithm>

#include "spec/support/arithmetic.hpp"

namespace vnpu {
namespace {

/// Leaves room to add or subtract any two addresses.
constexpr std::int64_t kRegionLimit = std::int64_t{1} << 61;

ByteRange region_bounds(std::int64_t first_run, std::int64_t run_bytes,
                        const std::vector<Repetition>& axes) {
  constexpr const char* kWhat = "an address";
  ByteRange bounds{first_run, checked_add(first_run, run_bytes, kWhat)};
  for (const auto& [count, stride] : axes) {
    std::int64_t& side = stride < 0 ? bounds.begin : bounds.end;
    side = checked_add(side, checked_multiply(count - 1, stride, kWhat), kWhat);
  }
  if (bounds.begin <= -kRegionLimit || bounds.end >= kRegionLimit) {
    throw InputError("an address is too large: the access spans " + std::to_string(bounds.begin) +
                     " to " + std::to_string(bounds.end));
  }
  return bounds;
}

/// The positions of `region`'s first axis, were it endless, whose slices reach into `range`.
std::pair<std::int64_t, std::int64_t> reaching_positions(const RegionView& region,
                                                         const ByteRange& range) {
  const ByteRange first = region.slice(0).bounds;
  const std::int64_t stride = region.axes.front().stride;
  return {floor_div(range.begin - first.end, stride) + 1,
          ceil_div(range.end - first.begin, stride) - 1};
}

std::int64_t outermost_stride(const RegionView& region) {
  return region.axes.empty() ? 0 : region.axes.front().stride;
}

}  // namespace

Region::Region(std::int64_t first_run, std::int64_t run_bytes, std::vector<Repetition> axes)
    : bounds_(region_bounds(first_run, run_bytes, axes)) {
  std::erase_if(axes, [](const Repetition& axis) { return axis.count == 1 || axis.stride == 0; });
  for (Repetition& axis : axes) {
    axis.stride = std::abs(axis.stride);
  }
  std::ranges::sort(axes, {}, &Repetition::stride);
  for (const Repetition& axis : axes) {
    if (axes_.empty() && axis.stride <= run_bytes) {
      run_bytes += (axis.count - 1) * axis.stride;
    } else if (!axes_.empty() && axis.stride % axes_.back().stride == 0 &&
               axis.stride / axes_.back().stride <= axes_.back().count) {
      axes_.back().count += (axis.count - 1) * (axis.stride / axes_.back().stride);
    } else {
      axes_.push_back(axis);
    }
  }
  std::ranges::reverse(axes_);
}

/// Recurses as deep as the regions have axes.
std::optional<ByteRange> find_overlap(const RegionView& left, const RegionView& right,
                                      WorkBudget& budget) {
  if (!left.bounds.overlaps(right.bounds)) {
    return std::nullopt;
  }
  if (outermost_stride(left) < outermost_stride(right)) {
    return find_overlap(right, left, budget);
  }
  if (left.axes.empty()) {
    return ByteRange{std::max(left.bounds.begin, right.bounds.begin),
                     std::min(left.bounds.end, right.bounds.end)};
  }
  // With equal strides only the difference between two positions matters, so interleaved columns
  // cost a step or two, however many rows they have.
  const bool in_step = outermost_stride(left) == outermost_stride(right);
  const auto [first, last] = reaching_positions(left, (in_step ? right.slice(0) : right).bounds);
  const std::int64_t lowest = in_step ? 1 - right.axes.front().count : 0;
  const std::int64_t highest = std::min(last, left.axes.front().count - 1);
  for (std::int64_t at = std::max(first, lowest); at <= highest && budget.spend(); ++at) {
    const RegionView other = in_step ? right.slice(std::max<std::int64_t>(-at, 0)) : right;
    if (const auto found = find_overlap(left.slice(std::max<std::int64_t>(at, 0)), other, budget)) {
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace vnpu
