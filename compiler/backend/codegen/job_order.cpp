#include "compiler/backend/codegen/job_order.hpp"

#include <algorithm>
#include <bit>

#include "compiler/backend/codegen/synchroniser.hpp"

namespace vnpu::compiler {

JobOrder::JobOrder(const Target& chip)
    : target(chip),
      tracks_per_core(first_vector_track + static_cast<int>(chip.vector.units)),
      completed(chip.cores * tracks_per_core),
      before_step(completed),
      waits(static_cast<int>(completed.size()), static_cast<int>(completed.size())) {}

std::int64_t JobOrder::LastUses::latest(const Region& region) const {
  std::int64_t value = 0;
  for (auto run = std::ranges::upper_bound(runs, region.begin, {}, &Run::begin) - 1;
       run != runs.end() && run->begin < region.begin + region.bytes; ++run) {
    value = std::max(value, run->value);
  }
  return value;
}

void JobOrder::LastUses::assign(const Region& region, std::int64_t value) {
  const std::int64_t end = region.begin + region.bytes;
  const auto first = std::ranges::lower_bound(runs, region.begin, {}, &Run::begin);
  const auto last = std::ranges::upper_bound(first, runs.end(), end, {}, &Run::begin);
  const Run after{end, last[-1].value};
  runs.insert(runs.erase(first, last), {{region.begin, value}, after});
}

template <typename Visit>
void JobOrder::each_memory(const Region& region, int core, Visit visit) {
  for (CoreSet cores = region.cores != 0 ? region.cores : only_core(core);
       cores != 0 && region.bytes > 0; cores &= cores - 1) {
    visit(memories_[region.argument -
                    (region.argument == Region::kVtcm ? std::countr_zero(cores) : 0)]);
  }
}

void JobOrder::find_needs(const Region& region, int core, bool writes, CounterValues& needed) {
  each_memory(region, core, [&](const std::vector<LastUses>& memory) {
    for (const LastUses& uses : memory) {
      if (writes || uses.writes) {
        needed[uses.track] = std::max(needed[uses.track], uses.latest(region));
      }
    }
  });
}

void JobOrder::add_use(const Region& region, int track, bool writes) {
  step_uses_.push_back({region, track, writes, completed[track]});
}

void JobOrder::end_step() {
  for (const StepUse& use : step_uses_) {
    each_memory(use.region, use.track / tracks_per_core, [&](std::vector<LastUses>& memory) {
      auto uses = std::ranges::find_if(memory, [&](const LastUses& each) {
        return each.track == use.track && each.writes == use.writes;
      });
      if (uses == memory.end()) {
        uses = memory.insert(uses, {use.track, use.writes});
      }
      uses->assign(use.region, use.value);
    });
  }
  step_uses_.clear();
  before_step = completed;
}

}  // namespace vnpu::compiler
