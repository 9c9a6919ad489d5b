#include "compiler/schedule/residency.hpp"

#include <algorithm>

#include "compiler/schedule/tiling.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Staging space is the capacity divided by these: a kernel that streams activations needs larger
/// tiles than one that streams only weights.
constexpr std::int64_t kStreamingShare = 4;
constexpr std::int64_t kConstantShare = 8;
constexpr int kMostRounds = 8;

struct Lifetime {
  BufferId buffer = 0;
  std::int64_t bytes = 0;
  int first = -1;  // kernels, both included
  int last = -1;
  int uses = 0;
};

std::vector<Lifetime> lifetimes_of(const LoweredGraph& graph) {
  std::vector<Lifetime> lifetimes(graph.buffers.size());
  for (int index = 0; index < std::ssize(graph.kernels); ++index) {
    const Kernel& kernel = graph.kernels[index];
    for (int access = 0; access < kernel.access_count(); ++access) {
      const BufferId buffer = kernel.access(access).buffer;
      Lifetime& life = lifetimes[buffer];
      life = {buffer, round_up(graph.buffers[buffer].bytes, kVtcmBlockBytes),
              life.first < 0 ? index : life.first, index, life.uses + 1};
    }
  }
  std::erase_if(lifetimes, [&](const Lifetime& life) {
    return life.uses == 0 || graph.buffers[life.buffer].kind != BufferKind::intermediate;
  });
  return lifetimes;
}

/// Addresses over time.
class FirstFit {
 public:
  explicit FirstFit(std::size_t kernels) : taken_(kernels) {}

  [[nodiscard]] std::int64_t lowest_gap(const Lifetime& life) const {
    std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
    for (int kernel = life.first; kernel <= life.last; ++kernel) {
      ranges.insert(ranges.end(), taken_[kernel].begin(), taken_[kernel].end());
    }
    std::ranges::sort(ranges);
    std::int64_t address = 0;
    for (const auto& [begin, end] : ranges) {
      if (address + life.bytes <= begin) {
        break;
      }
      address = std::max(address, end);
    }
    return address;
  }

  void take(const Lifetime& life, std::int64_t address) {
    for (int kernel = life.first; kernel <= life.last; ++kernel) {
      taken_[kernel].emplace_back(address, address + life.bytes);
    }
  }

 private:
  std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>> taken_;
};

struct Attempt {
  std::vector<std::optional<std::int64_t>> addresses;
  std::int64_t moved_bytes = 0;
};

/// `ceilings` is by kernel: where its staging space begins at the latest.
Attempt place_in_order(const std::vector<Lifetime>& lifetimes, std::size_t buffers,
                       const std::vector<std::int64_t>& ceilings) {
  Attempt attempt;
  attempt.addresses.resize(buffers);
  FirstFit vtcm(ceilings.size());
  for (const Lifetime& life : lifetimes) {
    const std::int64_t address = vtcm.lowest_gap(life);
    if (address + life.bytes <=
        *std::min_element(ceilings.begin() + life.first, ceilings.begin() + life.last + 1)) {
      vtcm.take(life, address);
      attempt.addresses[life.buffer] = address;
    } else {
      attempt.moved_bytes += life.bytes * life.uses;
    }
  }
  return attempt;
}

/// Largest first packs best; most used for the time that it is held spills least.
Attempt place_residents(std::vector<Lifetime> lifetimes, std::size_t buffers,
                        const std::vector<std::int64_t>& ceilings) {
  std::ranges::stable_sort(lifetimes, std::greater{}, &Lifetime::bytes);
  Attempt by_size = place_in_order(lifetimes, buffers, ceilings);
  if (by_size.moved_bytes == 0) {
    return by_size;
  }
  std::ranges::stable_sort(lifetimes, std::greater{}, [](const Lifetime& life) {
    return static_cast<double>(life.uses) / (life.last - life.first + 1);
  });
  Attempt by_use = place_in_order(lifetimes, buffers, ceilings);
  return by_use.moved_bytes < by_size.moved_bytes ? by_use : by_size;
}

/// The staging space that a kernel wants, given which intermediates are spilled.
template <typename IsSpilled>
std::int64_t wanted_staging(const LoweredGraph& graph, const Kernel& kernel,
                            std::int64_t capacity_bytes, IsSpilled is_spilled) {
  std::int64_t staged_bytes = 0;
  std::int64_t share = kConstantShare;
  for (int access = 0; access < kernel.access_count(); ++access) {
    const BufferId id = kernel.access(access).buffer;
    const Buffer& buffer = graph.buffers[id];
    if (buffer.kind != BufferKind::intermediate || is_spilled(id)) {
      staged_bytes += round_up(buffer.bytes, kVtcmBlockBytes);
      share = buffer.kind == BufferKind::constant ? share : kStreamingShare;
    }
  }
  return std::max(std::min(staged_bytes, capacity_bytes / share), least_staging_bytes(kernel));
}

/// A spill makes its kernels want more staging space, which may cause more spills.
std::vector<std::optional<std::int64_t>> settle_residents(const LoweredGraph& graph,
                                                          const std::vector<Lifetime>& lifetimes,
                                                          std::int64_t capacity_bytes) {
  std::vector<std::int64_t> ceilings(graph.kernels.size(), capacity_bytes);
  std::vector<std::optional<std::int64_t>> addresses;
  for (int round = 0; round < kMostRounds; ++round) {
    const auto is_spilled = [&](BufferId id) { return round > 0 && !addresses[id]; };
    bool lowered = round == 0;
    for (std::size_t kernel = 0; kernel < ceilings.size(); ++kernel) {
      const std::int64_t ceiling =
          capacity_bytes - wanted_staging(graph, graph.kernels[kernel], capacity_bytes, is_spilled);
      lowered |= ceiling < ceilings[kernel];
      ceilings[kernel] = std::min(ceilings[kernel], ceiling);
    }
    if (!lowered) {
      break;
    }
    addresses = place_residents(lifetimes, graph.buffers.size(), ceilings).addresses;
  }
  return addresses;
}

}  // namespace

Residency choose_residency(const LoweredGraph& graph, std::int64_t capacity_bytes) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(graph);
  Residency residency{.vtcm_address = settle_residents(graph, lifetimes, capacity_bytes)};
  residency.spill_offset.resize(graph.buffers.size());
  residency.resident_end.resize(graph.kernels.size());
  residency.live_end.resize(graph.kernels.size());

  FirstFit spill_buffer(graph.kernels.size());
  for (const Lifetime& life : lifetimes) {
    const std::optional<std::int64_t> address = residency.vtcm_address[life.buffer];
    if (!address) {
      const std::int64_t offset = spill_buffer.lowest_gap(life);
      spill_buffer.take(life, offset);
      residency.spill_offset[life.buffer] = offset;
      residency.spill_fill_buffer_size =
          std::max(residency.spill_fill_buffer_size, offset + life.bytes);
      continue;
    }
    for (int kernel = life.first; kernel <= life.last; ++kernel) {
      const std::int64_t end = *address + life.bytes;
      residency.resident_end[kernel] = std::max(residency.resident_end[kernel], end);
      residency.live_end[kernel] =
          std::max(residency.live_end[kernel], kernel > life.first ? end : 0);
    }
  }
  return residency;
}

}  // namespace vnpu::compiler
