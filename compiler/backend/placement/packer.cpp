#include "compiler/backend/placement/packer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace vnpu::compiler {
namespace {

constexpr std::size_t kMostMovedBuffers = 20;
/// When the capacity is out of reach, this many searches close in on the least height.
constexpr int kBisections = 8;

int lifetime(StepRange steps) { return steps.last - steps.first; }

bool share_an_end(StepRange one, StepRange other) {
  return one.first == other.first || one.first == other.last || one.last == other.first ||
         one.last == other.last;
}

int step_count(const std::vector<PackedBuffer>& buffers) {
  int count = 0;
  for (const PackedBuffer& buffer : buffers) {
    count = std::max(count, buffer.steps.last + 1);
  }
  return count;
}

Addresses fit_longest_first(const std::vector<PackedBuffer>& buffers) {
  std::vector<int> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int id) {
    return std::pair(lifetime(buffers[id].steps), buffers[id].bytes);
  });
  FirstFit taken(step_count(buffers));
  Addresses addresses(buffers.size());
  for (const int id : order) {
    addresses[id] = taken.lowest_gap(buffers[id].steps, buffers[id].bytes);
    taken.take(buffers[id].steps, addresses[id], buffers[id].bytes);
  }
  return addresses;
}

std::optional<Addresses> search_below(const std::vector<PackedBuffer>& buffers,
                                      std::int64_t ceiling_bytes, std::int64_t work) {
  std::vector<SearchBuffer> searched;
  searched.reserve(buffers.size());
  for (const PackedBuffer& buffer : buffers) {
    searched.push_back({buffer.steps, buffer.bytes, ceiling_bytes});
  }
  return search_addresses(searched, {}, work);
}

Addresses lowest_packing(const std::vector<PackedBuffer>& buffers, std::int64_t capacity_bytes,
                         std::int64_t work) {
  Addresses best = fit_longest_first(buffers);
  std::int64_t goal = std::max(capacity_bytes, peak_live_bytes(buffers));
  if (packed_height(buffers, best) <= goal) {
    return best;
  }
  const std::int64_t bisection_work = work / 4;
  if (std::optional<Addresses> found = search_below(buffers, goal, work - bisection_work)) {
    return std::move(*found);
  }
  for (int round = 0; round < kBisections; ++round) {
    const std::int64_t middle = std::midpoint(goal, packed_height(buffers, best));
    if (auto found = search_below(buffers, middle, bisection_work / kBisections)) {
      best = std::move(*found);
    } else {
      goal = middle;
    }
  }
  return best;
}

}  // namespace

Packer::Packer(std::vector<std::int64_t> ceiling_bytes, const BlockSpace& space)
    : problem_{.ceiling_bytes = std::move(ceiling_bytes), .space = space},
      taken_(problem_.ceiling_bytes.size()) {}

int Packer::add(const PackedBuffer& buffer) {
  problem_.buffers.push_back(buffer);
  ceilings_.push_back(least_during(problem_.ceiling_bytes, buffer.steps));
  addresses_.push_back(kNoAddress);
  return static_cast<int>(addresses_.size()) - 1;
}

bool Packer::fit(int id, std::int64_t from) {
  const std::int64_t bytes = problem_.buffers[id].bytes;
  const std::int64_t address = lowest_clear(neighbours(id), problem_.space, from, bytes);
  if (address + bytes > ceilings_[id]) {
    return false;
  }
  put(id, address);
  return true;
}

bool Packer::squeeze(int id, std::int64_t work, AddressSearches& searches) {
  const std::vector<int> moved = surroundings(id);
  std::vector<SearchBuffer> searched;
  for (const int each : moved) {
    std::vector<TakenRange> obstacles = neighbours(each);
    std::erase_if(obstacles, [&](const TakenRange& range) {
      return std::ranges::find(moved, range.owner) != moved.end();
    });
    const PackedBuffer& buffer = problem_.buffers[each];
    searched.push_back({buffer.steps, buffer.bytes, ceilings_[each], std::move(obstacles)});
  }
  const std::optional<Addresses>& found = searches.search(searched, problem_.space, work);
  for (std::size_t index = 0; found && index < moved.size(); ++index) {
    remove(moved[index]);
    put(moved[index], (*found)[index]);
  }
  return found.has_value();
}

void Packer::remove(int id) {
  taken_.release(problem_.buffers[id].steps, id);
  addresses_[id] = kNoAddress;
}

void Packer::stagger_banks() {
  const BlockSpace& space = problem_.space;
  if (space.row_bytes <= space.block_bytes) {
    return;
  }
  // From the top, since a buffer that moves up makes room for the one below.
  std::vector<int> order(addresses_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int id) { return addresses_[id] == kNoAddress; });
  std::ranges::stable_sort(order, std::greater{}, [&](int id) { return addresses_[id]; });
  for (const int id : order) {
    const PackedBuffer& buffer = problem_.buffers[id];
    const std::vector<TakenRange> others = neighbours(id);
    const auto conflicts = [&](std::int64_t address) {
      return std::ranges::count_if(others, [&](const TakenRange& other) {
        return share_an_end(other.steps, buffer.steps) &&
               space.bank_of(other.address) == space.bank_of(address);
      });
    };
    const std::int64_t end =
        std::min(addresses_[id] + space.row_bytes, ceilings_[id] - buffer.bytes + 1);
    for (std::int64_t address = addresses_[id] + space.block_bytes; address < end;
         address += space.block_bytes) {
      if (conflicts(address) < conflicts(addresses_[id]) &&
          lowest_clear(others, space, address, buffer.bytes) == address) {
        remove(id);
        put(id, address);
      }
    }
  }
}

std::vector<TakenRange> Packer::neighbours(int id) const {
  std::vector<TakenRange> ranges = taken_.taken_during(problem_.buffers[id].steps);
  std::erase_if(ranges, [&](const TakenRange& range) { return range.owner == id; });
  return ranges;
}

void Packer::put(int id, std::int64_t address) {
  addresses_[id] = address;
  taken_.take(problem_.buffers[id].steps, address, problem_.buffers[id].bytes, id);
}

/// Breadth first from `id`, and the short-lived first, since they are the easiest to move.
std::vector<int> Packer::surroundings(int id) const {
  std::vector<int> found{id};
  for (std::size_t next = 0; next < found.size() && found.size() < kMostMovedBuffers; ++next) {
    std::vector<TakenRange> ranges = neighbours(found[next]);
    std::ranges::stable_sort(ranges, {},
                             [](const TakenRange& range) { return lifetime(range.steps); });
    for (const TakenRange& range : ranges) {
      if (found.size() < kMostMovedBuffers &&
          std::ranges::find(found, range.owner) == found.end()) {
        found.push_back(range.owner);
      }
    }
  }
  return found;
}

Addresses pack_buffers(const std::vector<PackedBuffer>& buffers, std::int64_t capacity_bytes,
                       std::int64_t work) {
  Addresses addresses = lowest_packing(buffers, capacity_bytes, work);
  const std::vector<std::int64_t> ceilings(step_count(buffers), packed_height(buffers, addresses));
  if (const std::string fault = packing_fault({buffers, ceilings}, addresses); !fault.empty()) {
    throw InternalError("the packing is not valid: " + fault);
  }
  return addresses;
}

std::int64_t peak_live_bytes(const std::vector<PackedBuffer>& buffers) {
  std::vector<std::int64_t> live(step_count(buffers) + 1);
  for (const PackedBuffer& buffer : buffers) {
    live[buffer.steps.first] += buffer.bytes;
    live[buffer.steps.last + 1] -= buffer.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return std::ranges::max(live);
}

std::int64_t packed_height(const std::vector<PackedBuffer>& buffers, const Addresses& addresses) {
  std::int64_t height = 0;
  for (std::size_t id = 0; id < buffers.size(); ++id) {
    height = std::max(height, addresses[id] + buffers[id].bytes);
  }
  return height;
}

}  // namespace vnpu::compiler
