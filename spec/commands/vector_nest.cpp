#include "spec/commands/vector_nest.hpp"

#include <bitset>
#include <limits>
#include <utility>
#include <vector>

namespace vnpu {
namespace {

using AxisSet = std::bitset<kNestAxes>;

/// Guards that share axes, directly or through one another. Groups are independent.
struct GuardGroup {
  AxisSet axes;
  std::vector<NestGuard> guards;
};

/// The range of the steps' contribution, over all points of `axes`.
NestInterval box_range(const NestVector& step, const NestVector& extents, AxisSet axes) {
  NestInterval range{0, 1};
  for (int axis = 0; axis < kNestAxes; ++axis) {
    if (axes[axis]) {
      const std::int64_t reach = (extents[axis] - 1) * step[axis];
      (reach < 0 ? range.begin : range.end) += reach;
    }
  }
  return range;
}

std::vector<GuardGroup> group_guards(std::span<const NestGuard> guards, const NestVector& extents) {
  std::vector<GuardGroup> groups;
  for (const NestGuard& guard : guards) {
    const NestInterval range = box_range(guard.value.step, extents, AxisSet().set());
    if (guard.value.origin + range.begin >= 0 && guard.value.origin + range.end <= guard.limit) {
      continue;
    }
    GuardGroup joined{.guards = {guard}};
    for (int axis = 0; axis < kNestAxes; ++axis) {
      joined.axes[axis] = extents[axis] > 1 && guard.value.step[axis] != 0;
    }
    for (auto group = groups.begin(); group != groups.end();) {
      if ((group->axes & joined.axes).none()) {
        ++group;
        continue;
      }
      joined.axes |= group->axes;
      joined.guards.insert(joined.guards.end(), group->guards.begin(), group->guards.end());
      group = groups.erase(group);
    }
    groups.push_back(std::move(joined));
  }
  return groups;
}

std::int64_t dot(const NestVector& step, const NestVector& point) {
  std::int64_t sum = 0;
  for (int axis = 0; axis < kNestAxes; ++axis) {
    sum += step[axis] * point[axis];
  }
  return sum;
}

bool advance(NestVector& point, const NestVector& extents) {
  for (int axis = 0; axis < kNestAxes; ++axis) {
    if (++point[axis] < extents[axis]) {
      return true;
    }
    point[axis] = 0;
  }
  return false;
}

/// Solves the group's longest axis in closed form, at each point of its other axes.
std::optional<NestInterval> search_group(const GuardGroup& group, const NestVector& step,
                                         NestVector extents, std::int64_t& budget) {
  for (int axis = 0; axis < kNestAxes; ++axis) {
    extents[axis] = group.axes[axis] ? extents[axis] : 1;
  }
  const auto solved = std::ranges::max_element(extents) - extents.begin();
  const std::int64_t solved_extent = std::exchange(extents[solved], 1);
  NestInterval range{std::numeric_limits<std::int64_t>::max(),
                     std::numeric_limits<std::int64_t>::min()};
  NestVector point{};
  for (bool more = true; more; more = advance(point, extents)) {
    if (--budget < 0) {
      return std::nullopt;
    }
    NestInterval held{0, solved_extent};
    for (const auto& [value, limit] : group.guards) {
      held =
          where_guard_holds(held, value.origin + dot(value.step, point), value.step[solved], limit);
    }
    if (held.empty()) {
      continue;
    }
    for (const std::int64_t position : {held.begin, held.end - 1}) {
      const std::int64_t value = dot(step, point) + (position * step[solved]);
      range = {std::min(range.begin, value), std::max(range.end, value + 1)};
    }
  }
  return range;
}

}  // namespace

NestFunction nest_function(std::int64_t origin, const NestVector& step,
                           const command::VectorRun& run) {
  return {origin + (run.first * step[run.split_axis]), step};
}

NestVector nest_extents(const command::VectorRun& run, bool in_sweep) {
  NestVector extents = run.extent;
  if (!in_sweep) {
    std::fill(extents.begin() + kOuterAxes, extents.end(), 1);
  }
  return extents;
}

bool has_no_points(const NestVector& extents) {
  return std::ranges::find(extents, 0) != extents.end();
}

std::optional<NestInterval> guarded_range(const NestFunction& function, const NestVector& extents,
                                          std::span<const NestGuard> guards, std::int64_t& budget) {
  NestInterval range{function.origin, function.origin + 1};
  const auto add = [&range](const NestInterval& part) {
    range = {range.begin + part.begin, range.end + part.end - 1};
  };
  AxisSet free_axes = AxisSet().set();
  for (const GuardGroup& group : group_guards(guards, extents)) {
    const std::optional<NestInterval> part = search_group(group, function.step, extents, budget);
    if (!part || part->empty()) {
      return part;
    }
    add(*part);
    free_axes &= ~group.axes;
  }
  add(box_range(function.step, extents, free_axes));
  return range;
}

}  // namespace vnpu
