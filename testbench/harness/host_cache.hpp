#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "firmware/driver/platform.h"
#include "hw_models/common/observer.hpp"
#include "hw_models/cpu/data_path.hpp"

// A data cache and a store buffer for a driver that was compiled for the host.

namespace vnpu::testbench {

/// The driver works on a copy of device memory, whose lines move only when it cleans or
/// invalidates them. Give it to the HostCpu, and add it to the NPU's observers.
class HostCache : public hw::Observer {
 public:
  /// With a store buffer, a line that is cleaned reaches memory only at a barrier, or once later
  /// ones need its room.
  explicit HostCache(bool has_store_buffer);

  /// The driver's copy of `memory`, which starts as `memory` is now. Throws InputError unless both
  /// of its addresses are aligned to a line. A last part of a line is left out.
  vnpu_region map(vnpu_region memory);

  // These are for the HostCpu. Bytes that are not in a copy are not cached.
  void set_observer(hw::InstructionObserver* observer) { observer_ = observer; }
  void clean(const void* start, std::size_t bytes);
  /// A line that also holds other bytes is cleaned first.
  void invalidate(const void* start, std::size_t bytes);
  void barrier();
  /// Tells the observer of the driver's stores, which show only as changes of the copy.
  void report_stores();

  void memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) override;

 private:
  struct alignas(hw::kCacheLineBytes) Line : std::array<std::uint8_t, hw::kCacheLineBytes> {};

  struct Copy {
    vnpu_region memory{};
    std::vector<Line> lines;
    std::vector<Line> seen;  // the lines when they were last looked at
    std::vector<bool> dirty;
  };

  /// Calls `visit(copy, line, is_whole)` for each line that holds some of the bytes.
  template <typename Visit>
  void each_line(const void* start, std::size_t bytes, Visit visit);
  void find_stores(Copy& copy, std::size_t line);
  void manage(hw::CacheOperation operation, Copy& copy, std::size_t line);

  std::deque<Copy> copies_;
  hw::StoreBuffer buffer_;
  hw::InstructionObserver* observer_ = nullptr;
};

}  // namespace vnpu::testbench
