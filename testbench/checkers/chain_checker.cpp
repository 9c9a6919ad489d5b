// Descriptors of a directly started chain that touch the same bytes, with no order between them.

#include <fmt/core.h>

#include <cstddef>
#include <deque>
#include <map>

#include "testbench/checkers/memory_checker.hpp"
#include "testbench/checkers/transfers.hpp"

namespace vnpu::testbench {
namespace {

/// No channel has more accesses of a chain in flight.
constexpr std::size_t kMostOverlapping = 2048;
constexpr std::int64_t kOverlapSearchSteps = 100'000;

class ChainChecker : public MemoryChecker {
 public:
  using MemoryChecker::MemoryChecker;

  void work_fetched(Work& work, const hw::IssuedCommand& /*chain*/, std::uint64_t address,
                    const vnpu_descriptor& descriptor) override {
    if (!work.channel) {
      return;
    }
    std::deque<Unordered>& earlier = unordered_[work.id];
    if ((descriptor.flags & VNPU_DESCRIPTOR_ORDERED) != 0) {
      earlier.clear();
    }
    WorkBudget budget(kOverlapSearchSteps);
    const auto fill = (descriptor.flags & VNPU_DESCRIPTOR_FILL) != 0
                          ? std::optional(descriptor.source)
                          : std::nullopt;
    for (const Access& access : descriptor_footprint(descriptor)) {
      for (const Unordered& other : earlier) {
        check_pair(work, other, {address, work.part, access, fill}, budget);
      }
      earlier.push_back({address, work.part, access, fill});
      if (earlier.size() > kMostOverlapping) {
        earlier.pop_front();
      }
    }
  }

  void work_ended(Work& work, const vnpu_completion* /*record*/) override {
    unordered_.erase(work.id);
  }

 private:
  struct Unordered {
    std::uint64_t descriptor = 0;
    std::int64_t link = 0;
    Access access;
    std::optional<std::uint64_t> fill;  // the pattern
  };

  void check_pair(Work& work, const Unordered& first, const Unordered& second, WorkBudget& budget) {
    const bool is_itself = first.link == second.link;
    // A chain that comes round to a descriptor again is circular, and is named as that.
    if (first.access.space != second.access.space ||
        !(first.access.is_write || second.access.is_write) ||
        !first.access.region.bounds().overlaps(second.access.region.bounds()) ||
        (is_itself ? first.access.region == second.access.region
                   : first.descriptor == second.descriptor)) {
      return;
    }
    if (first.fill && first.fill == second.fill) {
      return;  // they leave the same bytes in either order
    }
    const auto shared =
        find_overlap(first.access.region.view(), second.access.region.view(), budget);
    if (!shared) {
      return;
    }
    const std::string bytes = second.access.space == Space::vtcm
                                  ? fmt::format("VTCM at {:#x}", shared->begin)
                                  : place(shared->begin);
    const auto verb = [](const Unordered& each) {
      return each.access.is_write ? "writes" : "reads";
    };
    report_memory(
        Check::unordered_chain, &work,
        {second.descriptor,
         is_itself
             ? fmt::format("the source and the destination of descriptor {} of {} overlap at {}",
                           second.link, work.name(), bytes)
             : fmt::format("descriptor {} of {} {} {}, which descriptor {} {}, and their "
                           "transfers may overlap",
                           second.link, work.name(), verb(second), bytes, first.link, verb(first)),
         is_itself ? "a transfer moves its chunks in no fixed order, so copy through another buffer"
                   : fmt::format("set VNPU_DESCRIPTOR_ORDERED in the descriptor at {}",
                                 place(second.descriptor)),
         work.starter},
        descriptor_writer(work, second.descriptor + offsetof(vnpu_descriptor, flags)));
  }

  std::map<std::int64_t, std::deque<Unordered>> unordered_;  // by chain, since its last order bit
};

}  // namespace

std::unique_ptr<Checker> make_chain_checker(Checkers& owner) {
  return std::make_unique<ChainChecker>(owner);
}

}  // namespace vnpu::testbench
