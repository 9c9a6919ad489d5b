#pragma once

// What stands between a control CPU and memory.

namespace vnpu::hw {

struct CpuOptions {
  /// A write-back data cache that the NPU does not snoop.
  bool data_cache = false;
  /// Holds writes back from memory until a barrier.
  bool store_buffer = false;
};

}  // namespace vnpu::hw
