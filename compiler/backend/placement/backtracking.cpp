#include "compiler/backend/placement/backtracking.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <random>
#include <span>
#include <utility>

// Any packing can be pushed down until each buffer rests on another, so the search builds only
// such packings, from the bottom up. Time is cut into sections in which the same buffers are live.
// The bound on each section, and solving apart what no longer overlaps, are MiniMalloc's (Moffitt,
// ASPLOS 2023).

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max() / 2;
/// Of a look at a buffer, beside its sections.
constexpr std::int64_t kVisitWork = 8;
/// Of the shortest attempts.
constexpr std::int64_t kLeastDeadEnds = 600;
/// What an attempt remembers of the failures before it.
constexpr double kFailureDecay = 0.7;

class Backtracking {
 public:
  Backtracking(const std::vector<SearchBuffer>& buffers, const BlockSpace& space);

  std::optional<Addresses> run(std::int64_t work);

 private:
  struct Item {
    StepRange sections;
    std::int64_t bytes = 0;
    std::int64_t lowest = 0;  // its address, once it is placed
    bool waits = false;       // it was refused `lowest`, so it must rest on something yet to come
    double priority = 0;
    std::int64_t last_success = kNoAddress;  // where it lay when its group was last completed
  };
  using Group = std::span<const int>;  // unplaced items, sorted by first section

  void prioritise(Group group, unsigned attempt);
  bool place_with_restarts(Group group);
  Group take_connected(Group& group) const;
  bool place_all(Group group);
  bool place_connected(Group group);
  bool place_then_rest(Group group, int id);
  int choose(Group group);
  bool find_floors(Group group, std::int64_t level, StepRange sections);
  [[nodiscard]] std::int64_t lowest_support(Group group, int id, std::int64_t level) const;
  [[nodiscard]] std::int64_t settle(int id, std::int64_t address) const;
  void add_unplaced(const Item& item, std::int64_t bytes);
  void undo(std::size_t mark);

  struct Change {
    int id;
    std::int64_t lowest;
    bool waits;
    bool placed;
  };

  const std::vector<SearchBuffer>& buffers_;
  const BlockSpace& space_;
  std::vector<Item> items_;
  std::vector<Change> trail_;
  // By section.
  std::vector<std::int64_t> room_;  // the ceiling less the bytes still to be placed
  std::vector<std::int64_t> floors_;
  std::vector<double> failures_;
  double spare_bias_ = 0;  // lets failures tell apart the sections that have nothing to spare
  std::int64_t work_left_ = 0;
  std::int64_t dead_ends_left_ = 0;
  std::mt19937 random_;  // with its default seed, so that the search repeats
};

Backtracking::Backtracking(const std::vector<SearchBuffer>& buffers, const BlockSpace& space)
    : buffers_(buffers), space_(space) {
  // Only the first death after a birth ends a section: other moments hold subsets of its buffers.
  std::vector<std::pair<int, bool>> events;
  for (const SearchBuffer& buffer : buffers) {
    events.emplace_back(buffer.steps.first, false);
    events.emplace_back(buffer.steps.last, true);
  }
  std::ranges::sort(events);
  std::vector<int> moments;
  for (std::size_t index = 1; index < events.size(); ++index) {
    if (events[index].second && !events[index - 1].second) {
      moments.push_back(events[index].first);
    }
  }
  room_.resize(moments.size());
  floors_.resize(moments.size());
  failures_.resize(moments.size());
  for (int id = 0; id < std::ssize(buffers); ++id) {
    const SearchBuffer& buffer = buffers[id];
    const auto first = std::ranges::lower_bound(moments, buffer.steps.first) - moments.begin();
    const auto end = std::ranges::upper_bound(moments, buffer.steps.last) - moments.begin();
    spare_bias_ = std::max(spare_bias_, static_cast<double>(buffer.ceiling_bytes) / 128);
    items_.push_back(
        {{static_cast<int>(first), static_cast<int>(end) - 1}, buffer.bytes, settle(id, 0)});
    for (auto section = first; section < end; ++section) {
      room_[section] = std::max(room_[section], buffer.ceiling_bytes);
    }
  }
  for (const Item& item : items_) {
    add_unplaced(item, item.bytes);
  }
}

std::optional<Addresses> Backtracking::run(std::int64_t work) {
  std::vector<int> all(items_.size());
  std::iota(all.begin(), all.end(), 0);
  std::ranges::stable_sort(all, {}, [&](int id) { return items_[id].sections.first; });
  work_left_ = work;
  bool found = true;
  for (Group rest = all; found && !rest.empty();) {
    found = place_with_restarts(take_connected(rest));
  }
  if (!found) {
    return std::nullopt;
  }
  Addresses addresses;
  for (const Item& item : items_) {
    addresses.push_back(item.lowest);
  }
  return addresses;
}

/// An early mistake can hide beneath a huge subtree, so the search starts again in another order
/// after some dead ends. Now and then it is allowed more of them, so it ends up complete.
bool Backtracking::place_with_restarts(Group group) {
  for (unsigned attempt = 0; work_left_ > 0; ++attempt) {
    trail_.clear();
    prioritise(group, attempt);
    dead_ends_left_ = kLeastDeadEnds << (std::countr_zero(attempt + 1) / 2);
    if (place_connected(group)) {
      return true;
    }
    if (dead_ends_left_ > 0) {
      break;
    }
    undo(0);
    for (double& failures : failures_) {
      failures *= kFailureDecay;
    }
  }
  return false;
}

/// Splits off the items that are linked to the first by overlaps.
Backtracking::Group Backtracking::take_connected(Group& group) const {
  std::size_t count = 1;
  for (int last = items_[group[0]].sections.last;
       count < group.size() && items_[group[count]].sections.first <= last; ++count) {
    last = std::max(last, items_[group[count]].sections.last);
  }
  return std::exchange(group, group.subspan(count)).first(count);
}

/// Longest lifetime first; later attempts weigh in the size, and chance.
void Backtracking::prioritise(Group group, unsigned attempt) {
  const auto chance = [&] { return static_cast<double>(random_()) / std::mt19937::max(); };
  for (const int id : group) {
    const double life = buffers_[id].steps.last - buffers_[id].steps.first + 1;
    const auto bytes = static_cast<double>(items_[id].bytes);
    const double merit = attempt % 2 == 0 ? life + bytes / (bytes + 1) : life * bytes;
    items_[id].priority = attempt < 2 ? merit : merit * (1 + chance());
  }
}

bool Backtracking::place_all(Group group) {
  while (!group.empty()) {
    if (!place_connected(take_connected(group))) {
      return false;
    }
  }
  return true;
}

bool Backtracking::place_connected(Group group) {
  while (work_left_ > 0 && dead_ends_left_ > 0) {
    const int id = choose(group);
    if (id < 0) {
      --dead_ends_left_;
      return false;
    }
    const std::size_t mark = trail_.size();
    if (place_then_rest(group, id)) {
      items_[id].last_success = items_[id].lowest;
      return true;
    }
    undo(mark);
    // Its twins would fail there in the same way.
    for (const int other : group) {
      Item& item = items_[other];
      if (item.bytes == items_[id].bytes && buffers_[other].steps == buffers_[id].steps) {
        trail_.push_back({other, item.lowest, item.waits, false});
        item.waits = true;
      }
    }
  }
  return false;
}

bool Backtracking::place_then_rest(Group group, int id) {
  const Item& placed = items_[id];
  const std::int64_t top = placed.lowest + placed.bytes;
  trail_.push_back({id, placed.lowest, false, true});
  add_unplaced(placed, -placed.bytes);
  std::vector<int> rest;
  rest.reserve(group.size());
  for (const int other : group) {
    if (other == id) {
      continue;
    }
    rest.push_back(other);
    Item& item = items_[other];
    if (overlap(item.sections, placed.sections) && item.lowest < top) {
      trail_.push_back({other, item.lowest, item.waits, false});
      item.lowest = settle(other, top);
      item.waits = false;
    }
  }
  return place_all(rest);
}

/// Of the items that can go lowest, the first in the section that has least to spare and has
/// failed most; -1 at a dead end.
int Backtracking::choose(Group group) {
  std::int64_t level = kUnbounded;
  StepRange sections = items_[group[0]].sections;
  for (const int id : group) {
    const Item& item = items_[id];
    level = item.waits ? level : std::min(level, item.lowest);
    sections.last = std::max(sections.last, item.sections.last);
  }
  if (level == kUnbounded || !find_floors(group, level, sections)) {
    return -1;
  }
  int tightest = -1;
  const auto leeway = [&](int section) {
    const auto spare = static_cast<double>(room_[section] - level);
    return (spare + spare_bias_) / (1 + failures_[section]);
  };
  for (int section = sections.first; section <= sections.last; ++section) {
    if (floors_[section] == level && (tightest < 0 || leeway(section) < leeway(tightest))) {
      tightest = section;
    }
  }
  // A group that was completed once is then redone without a search when another fails.
  const auto merit = [&](const Item& item) {
    return std::pair(item.last_success == level, item.priority);
  };
  int best = -1;
  for (const int id : group) {
    const Item& item = items_[id];
    if (!item.waits && item.lowest == level && overlap(item.sections, {tightest, tightest}) &&
        (best < 0 || merit(item) > merit(items_[best]))) {
      best = id;
    }
  }
  return best;
}

/// Finds how low anything can go in each section. Returns whether all that is left may still fit.
bool Backtracking::find_floors(Group group, std::int64_t level, StepRange sections) {
  std::fill(floors_.begin() + sections.first, floors_.begin() + sections.last + 1, kUnbounded);
  for (const int id : group) {
    const Item& item = items_[id];
    work_left_ -= kVisitWork + item.sections.last - item.sections.first +
                  (item.waits ? std::ssize(group) : 0);
    const std::int64_t lowest = item.waits ? lowest_support(group, id, level) : item.lowest;
    // An item that waits though it would fit beneath all the rest was refused for nothing.
    if (lowest + item.bytes > buffers_[id].ceiling_bytes || item.lowest + item.bytes <= level) {
      return false;
    }
    for (int section = item.sections.first; section <= item.sections.last; ++section) {
      floors_[section] = std::min(floors_[section], lowest);
    }
  }
  for (int section = sections.first; section <= sections.last; ++section) {
    if (floors_[section] > room_[section]) {
      ++failures_[section];
      return false;
    }
  }
  return true;
}

std::int64_t Backtracking::lowest_support(Group group, int id, std::int64_t level) const {
  std::int64_t lowest = kUnbounded;
  for (const int other : group) {
    const Item& item = items_[other];
    if (other != id && overlap(item.sections, items_[id].sections)) {
      lowest = std::min(lowest, std::max(item.lowest, level) + item.bytes);
    }
  }
  return lowest;
}

std::int64_t Backtracking::settle(int id, std::int64_t address) const {
  return lowest_clear(buffers_[id].obstacles, space_, address, buffers_[id].bytes);
}

void Backtracking::add_unplaced(const Item& item, std::int64_t bytes) {
  for (int section = item.sections.first; section <= item.sections.last; ++section) {
    room_[section] -= bytes;
  }
}

void Backtracking::undo(std::size_t mark) {
  for (; trail_.size() > mark; trail_.pop_back()) {
    const Change& change = trail_.back();
    Item& item = items_[change.id];
    item.lowest = change.lowest;
    item.waits = change.waits;
    if (change.placed) {
      add_unplaced(item, item.bytes);
    }
  }
}

}  // namespace

std::optional<Addresses> search_addresses(const std::vector<SearchBuffer>& buffers,
                                          const BlockSpace& space, std::int64_t work) {
  return Backtracking(buffers, space).run(work);
}

const std::optional<Addresses>& AddressSearches::search(const std::vector<SearchBuffer>& buffers,
                                                        const BlockSpace& space,
                                                        std::int64_t work) {
  std::vector<std::int64_t> key{work, space.page_bytes, space.row_bytes, space.block_bytes};
  for (const auto& [steps, bytes, ceiling_bytes, obstacles] : buffers) {
    const int origin = buffers.front().steps.first;
    key.insert(key.end(), {steps.first - origin, steps.last - origin, bytes, ceiling_bytes,
                           std::ssize(obstacles)});
    for (const TakenRange& obstacle : obstacles) {
      key.insert(key.end(), {obstacle.address, obstacle.bytes});
    }
  }
  const auto [entry, is_new] = results_.try_emplace(std::move(key));
  if (is_new) {
    entry->second = search_addresses(buffers, space, work);
  }
  return entry->second;
}

}  // namespace vnpu::compiler
