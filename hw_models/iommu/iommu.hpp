#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "hw_models/common/context.hpp"
#include "hw_models/common/device_bus.hpp"

namespace vnpu::hw {

/// Translates the requests that name a page table, and passes the rest on. It caches lines of page
/// tables of any level, by physical address. A hit is free; a miss is a read of device memory, and
/// holds up only the requests that need that line.
class Iommu : public Block, public DeviceBus, public Peripheral {
 public:
  static constexpr std::size_t kLineEntries = 32;
  static constexpr std::size_t kCachedLines = 64;

  Iommu(CoreContext& context, DeviceBus& memory)
      : Block(context.scheduler), context_(context), memory_(memory) {}

  void submit(std::shared_ptr<DeviceRequest> request) override;
  bool writes_have_landed(Block& waiter) override { return memory_.writes_have_landed(waiter); }
  void reset();

  [[nodiscard]] bool is_locked(const RegisterInfo& info) const override;
  void written(const RegisterInfo& info, std::uint32_t value) override;

 private:
  using Line = std::array<std::uint64_t, kLineEntries>;

  struct Walk {
    std::shared_ptr<DeviceRequest> request;
    std::uint64_t table = 0;
    unsigned level = VNPU_PAGE_LEVELS - 1;

    [[nodiscard]] std::uint64_t entry_address() const;
    [[nodiscard]] std::uint64_t entry_in(const Line& line) const;
  };

  struct Miss {
    std::uint64_t line_address = 0;
    StructureAccess read;
    std::vector<Walk> walks;
    bool stale = false;  // the cache was invalidated since the read was made
  };

  void step() override;
  void continue_walk(Walk walk);
  /// Returns whether the walk goes on to another level.
  bool follow(Walk& walk, std::uint64_t entry);
  void wait_for_line(Walk walk, std::uint64_t line_address);
  void resume_walks(Miss& miss);
  void invalidate();

  CoreContext& context_;
  DeviceBus& memory_;
  std::unordered_map<std::uint64_t, Line> lines_;
  std::deque<std::uint64_t> oldest_first_;
  std::list<Miss> misses_;
};

}  // namespace vnpu::hw
