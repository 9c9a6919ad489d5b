#include "compiler/backend/scheduling/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/backend/kinds/kernel_kind.hpp"
#include "compiler/backend/scheduling/history.hpp"
#include "compiler/backend/scheduling/load_deadlines.hpp"
#include "compiler/backend/scheduling/residents.hpp"
#include "compiler/backend/scheduling/tile_search.hpp"
#include "compiler/backend/scheduling/tiling_memo.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Weights are fetched whole and early if they take at most the free space divided by this, which
/// leaves room to fetch the next ones meanwhile. Larger ones stream in tiles.
constexpr std::int64_t kPrefetchShare = 3;
/// A prefetch takes about this many entries of its queue, which must not fill and stall the
/// sequencer.
constexpr std::int64_t kQueueEntriesPerPrefetch = 10;

std::int64_t end_of(const std::vector<Resident>& residents) {
  std::int64_t end = 0;
  for (const Resident& resident : residents) {
    end = std::max(end, resident.address + resident.bytes);
  }
  return end;
}

/// Takes the kernels in order, and keeps a rough clock for them and for the channel that loads
/// constants.
class KernelScheduler {
 public:
  KernelScheduler(const LoweredGraph& graph, const Target& target,
                  const Optimisations& optimisations, const Residents& residents,
                  TilingMemo& tilings)
      : graph_(graph),
        target_(target),
        optimisations_(optimisations),
        residents_(residents),
        tilings_(tilings),
        costs_(target),
        timely_positions_(timely_load_positions(graph, residents, costs_)),
        history_(target.vtcm.usable_bytes, end_of(residents.residents)),
        arrivals_(graph.kernels.size() + 1) {
    schedule_.kernels.resize(graph.kernels.size());
    for (const Resident& resident : residents.residents) {
      arrivals_[resident.kernels.first].push_back(&resident);
      keep_live(resident.kernels.first + 1, resident.kernels.last,
                resident.address + resident.bytes);
      if (resident.spilled_after >= 0) {
        add_transfer(resident.spilled_after + 1, Transfer::Kind::spill, resident.buffer,
                     resident.address, resident.spilled_after);
      }
    }
  }

  Schedule run() && {
    for (index_ = 0; index_ < std::ssize(graph_.kernels); ++index_) {
      admit_residents();
      const double weights_ready = prefetch_constants();
      const double cycles = tile_and_stage();
      start_cycles_.back() = std::max(start_cycles_.back(), weights_ready);
      start_cycles_.push_back(start_cycles_.back() + cycles);
    }
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] const Kernel& kernel() const { return graph_.kernels[index_]; }
  [[nodiscard]] bool is_constant(BufferId id) const {
    return graph_.buffers[id].kind == BufferKind::constant;
  }
  [[nodiscard]] std::int64_t room_for(BufferId id) const {
    return round_up(graph_.buffers[id].bytes, kVectorBytes);
  }
  [[nodiscard]] OperandPlace place_of(BufferId id, std::int64_t address, std::int64_t bytes) const {
    return {address, bytes, graph_.buffers[id].offset_bytes + residents_.spill_offsets[id]};
  }

  void keep_live(int first, int last, std::int64_t end) {
    for (int index = first; index <= last; ++index) {
      schedule_.kernels[index].live_bytes = std::max(schedule_.kernels[index].live_bytes, end);
    }
    schedule_.peak_vtcm_bytes = std::max(schedule_.peak_vtcm_bytes, end);
  }

  void add_transfer(int before, Transfer::Kind kind, BufferId id, std::int64_t address, int user) {
    schedule_.kernels[before].transfers.push_back(
        {kind, id, place_of(id, address, graph_.buffers[id].bytes), graph_.kernels[user].layer});
  }

  void admit_residents() {
    std::erase_if(live_, [&](const Resident* resident) { return resident->kernels.last < index_; });
    for (const Resident* resident : arrivals_[index_]) {
      live_.push_back(resident);
      if (resident->filled) {
        add_transfer(index_, Transfer::Kind::fill, resident->buffer, resident->address, index_);
      }
    }
    addresses_.clear();
    for (const Resident* resident : live_) {
      addresses_[resident->buffer] = resident->address;
      history_.use(resident->address, resident->bytes, index_);
    }
  }

  /// The first kernel before which another prefetch can be queued without crowding the queue.
  [[nodiscard]] int first_uncrowded_position() const {
    const std::int64_t pending =
        std::max<std::int64_t>(target_.sequencer.queue_depth / kQueueEntriesPerPrefetch, 1);
    const double free_at = std::ssize(loads_done_) < pending ? 0 : loads_done_.end()[-pending];
    const auto running =
        std::ranges::upper_bound(start_cycles_, free_at) - start_cycles_.begin() - 1;
    return std::max(load_position_, static_cast<int>(running));
  }

  /// Returns when the channel is done with them.
  double queue_constant_loads(int position, std::int64_t bytes) {
    const double start =
        std::max(loads_done_.empty() ? 0 : loads_done_.back(), start_cycles_[position]);
    loads_done_.push_back(start + static_cast<double>(bytes) / costs_.streamed_bytes_per_cycle());
    load_position_ = position;
    return loads_done_.back();
  }

  /// Makes the kernel's constants resident, if they are small enough. Returns when they arrive.
  double prefetch_constants() {
    std::set<BufferId> wanted;
    std::int64_t bytes = 0;
    for (const Access& access : kernel().inputs) {
      const BufferId id = access.buffer;
      if (is_constant(id) && !addresses_.contains(id) && !access.choice.exists() &&
          volume_of(access) == graph_.buffers[id].bytes && wanted.insert(id).second) {
        bytes += room_for(id);
      }
    }
    // The first kernel has nothing to overlap, so it starts sooner on a tile than on the whole.
    // Wherever the constants lie in the gap, a piece of what they leave must hold a tile.
    const std::int64_t gap = history_.largest_gap(index_);
    if (!optimisations_.has(Optimisation::prefetch) || index_ == 0 || bytes == 0 ||
        bytes > gap / kPrefetchShare ||
        kind_of(kernel()).least_staging_bytes(kernel()) >
            (gap - bytes) / (std::ssize(wanted) + 1)) {
      return 0;
    }
    const int earliest = std::min(first_uncrowded_position(), index_);
    int position = std::max(earliest, timely_positions_[index_]);
    std::vector<BufferId> placed;
    for (const BufferId id : wanted) {
      if (const auto window = history_.find(room_for(id), index_, earliest - 1)) {
        position = std::max(position, window->last_user + 1);
        addresses_[id] = window->address;
        history_.use(window->address, room_for(id), index_);
        placed.push_back(id);
      } else {
        bytes -= room_for(id);
      }
    }
    for (const BufferId id : placed) {
      add_transfer(position, Transfer::Kind::prefetch, id, addresses_[id], index_);
      keep_live(position + 1, index_, addresses_[id] + room_for(id));
    }
    schedule_.applied[Optimisation::prefetch] += position < index_ ? bytes : 0;
    return placed.empty() ? 0 : queue_constant_loads(position, bytes);
  }

  /// Returns the kernel's cycles.
  double tile_and_stage() {
    std::vector<bool> staged;
    std::vector<bool> streamed_constants;
    std::int64_t constant_bytes = 0;
    for (int number = 0; number < kernel().access_count(); ++number) {
      const Access& access = kernel().access(number);
      staged.push_back(!addresses_.contains(access.buffer) || access.choice.exists());
      streamed_constants.push_back(staged.back() && is_constant(access.buffer));
      constant_bytes += streamed_constants.back() ? volume_of(access) : 0;
    }
    const std::int64_t budget = history_.largest_gap(index_);
    Tiling& tiling = schedule_.kernels[index_].tiling = choose(staged, budget);
    const double cycles = tiling.cycles;
    // Its rings should be clear of the last ones, which may still be filling or draining.
    int early_enough = std::min(index_ - 2, last_staging_ - 1);
    if (!optimisations_.has(Optimisation::prefetch)) {
      early_enough = index_ - 1;
    } else if (constant_bytes > 0) {
      deepen_rings(streamed_constants, budget / 2, tiling);
      early_enough = std::min(early_enough, load_position_ - 1);
    }
    if (constant_bytes > 0) {  // later prefetches share the channel, and must queue behind these
      queue_constant_loads(index_, constant_bytes);
      load_position_ = index_ + 1;
    }
    const std::int64_t bytes = tiling.staging_bytes();
    const std::int64_t address =
        bytes == 0 ? 0 : history_.find(bytes, index_, early_enough).value().address;
    history_.use(address, bytes, index_);
    last_staging_ = bytes > 0 ? index_ : last_staging_;
    schedule_.peak_vtcm_bytes = std::max(schedule_.peak_vtcm_bytes, address + bytes);
    assign_places(address);
    return cycles;
  }

  Tiling choose(const std::vector<bool>& staged, std::int64_t budget) {
    const bool search = optimisations_.has(Optimisation::tile_search);
    std::optional<Tiling> tiling =
        kind_of(kernel()).choose_tiling(kernel(), {staged, budget, search, &tilings_}, costs_);
    if (!tiling) {
      throw InputError(
          fmt::format("node '{}' needs {} bytes of VTCM for its smallest tile, but {} are usable; "
                      "raise vtcm.size",
                      graph_.layers[kernel().layer].name,
                      kind_of(kernel()).least_staging_bytes(kernel()), target_.vtcm.usable_bytes));
    }
    schedule_.applied[Optimisation::tile_search] += search && tiling->tiles > 1 ? 1 : 0;
    return std::move(*tiling);
  }

  void assign_places(std::int64_t staging_address) {
    ScheduledKernel& scheduled = schedule_.kernels[index_];
    for (int access = 0; access < kernel().access_count(); ++access) {
      const BufferId id = kernel().access(access).buffer;
      const OperandTiling& operand = scheduled.tiling.operands[access];
      scheduled.places.push_back(operand.staged
                                     ? place_of(id, staging_address, operand.ring_bytes())
                                     : place_of(id, addresses_.at(id), graph_.buffers[id].bytes));
      staging_address += operand.ring_bytes();
    }
    scheduled.carry_address = staging_address;
  }

  const LoweredGraph& graph_;
  const Target& target_;
  const Optimisations& optimisations_;
  const Residents& residents_;
  TilingMemo& tilings_;
  CostModel costs_;
  std::vector<int> timely_positions_;  // by kernel
  Schedule schedule_;
  VtcmHistory history_;
  std::vector<std::vector<const Resident*>> arrivals_;  // by first kernel
  std::vector<const Resident*> live_;
  std::map<BufferId, std::int64_t> addresses_;  // of what the current kernel finds in VTCM
  int index_ = 0;
  int last_staging_ = 0;                 // the last kernel that had rings
  std::vector<double> start_cycles_{0};  // by kernel
  std::vector<double> loads_done_;       // of each load of constants so far
  int load_position_ = 0;                // the next one is queued before this kernel, or later
};

}  // namespace

Schedule schedule_kernels(const LoweredGraph& graph, const Target& target,
                          const Optimisations& optimisations, const PlacedProblem& placed,
                          TilingMemo* tilings) {
  Residents residents = choose_residents(graph, placed);
  TilingMemo own_tilings;
  Schedule schedule = KernelScheduler(graph, target, optimisations, residents,
                                      tilings != nullptr ? *tilings : own_tilings)
                          .run();
  schedule.spill_fill_buffer_size = residents.spill_fill_buffer_size;
  schedule.spills = std::move(residents.spills);
  schedule.placed_bytes = residents.moved_bytes;
  schedule.least_placed_bytes = residents.least_moved_bytes;
  schedule.applied[Optimisation::backtracking] = std::ssize(residents.residents);
  return schedule;
}

Schedule schedule_kernels(const LoweredGraph& graph, const Target& target,
                          const Optimisations& optimisations) {
  return schedule_kernels(graph, target, optimisations, place_buffers(graph, target.vtcm, {}),
                          nullptr);
}

}  // namespace vnpu::compiler
