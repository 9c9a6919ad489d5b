#include "testbench/harness/host_cache.hpp"

#include <algorithm>
#include <cstring>

#include "spec/support/error.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::size_t kHostLineBytes = hw::kCacheLineBytes;

}  // namespace

HostCache::HostCache(bool has_store_buffer)
    : buffer_(has_store_buffer ? hw::DataPath::kBufferedLines : 0) {}

vnpu_region HostCache::map(vnpu_region memory) {
  if ((memory.physical | reinterpret_cast<std::uintptr_t>(memory.cpu)) % kHostLineBytes != 0) {
    throw InputError("memory behind the host's cache must be aligned to 64 bytes");
  }
  memory.bytes -= memory.bytes % kHostLineBytes;
  Copy& copy = copies_.emplace_back();
  copy.memory = memory;
  copy.lines.resize(memory.bytes / kHostLineBytes);
  auto* bytes = reinterpret_cast<std::uint8_t*>(copy.lines.data());
  std::copy_n(memory.cpu, memory.bytes, bytes);
  copy.seen = copy.lines;
  copy.dirty.resize(copy.lines.size());
  return {bytes, memory.physical, memory.bytes};
}

template <typename Visit>
void HostCache::each_line(const void* start, std::size_t bytes, Visit visit) {
  for (Copy& copy : copies_) {
    const std::size_t first = reinterpret_cast<std::uintptr_t>(start) -
                              reinterpret_cast<std::uintptr_t>(copy.lines.data());
    if (first >= copy.memory.bytes || bytes == 0) {
      continue;
    }
    const std::size_t end = first + std::min(bytes, copy.memory.bytes - first);
    for (std::size_t at = first - (first % kHostLineBytes); at < end; at += kHostLineBytes) {
      visit(copy, at / kHostLineBytes, at >= first && at + kHostLineBytes <= end);
    }
  }
}

void HostCache::find_stores(Copy& copy, std::size_t line) {
  const Line& now = copy.lines[line];
  if (now == copy.seen[line]) {
    return;
  }
  for (std::size_t at = 0; observer_ != nullptr && at < kHostLineBytes; at += 4) {
    if (std::memcmp(&now[at], &copy.seen[line][at], 4) != 0) {
      hw::CpuStore store{.address = copy.memory.physical + (line * kHostLineBytes) + at,
                         .bytes = 4};
      std::memcpy(&store.value, &now[at], sizeof store.value);
      observer_->storing(store, {});
    }
  }
  copy.seen[line] = now;
  copy.dirty[line] = true;
}

void HostCache::manage(hw::CacheOperation operation, Copy& copy, std::size_t line) {
  find_stores(copy, line);
  if (observer_ != nullptr) {
    observer_->managing_cache(operation, copy.memory.physical + (line * kHostLineBytes), {});
  }
  std::uint8_t* home = copy.memory.cpu + (line * kHostLineBytes);
  if (operation != hw::CacheOperation::invalidate && copy.dirty[line]) {
    buffer_.write(home, copy.lines[line]);
  }
  copy.dirty[line] = false;
  if (operation != hw::CacheOperation::clean) {
    buffer_.read(home, copy.lines[line]);
    copy.seen[line] = copy.lines[line];
  }
}

void HostCache::clean(const void* start, std::size_t bytes) {
  each_line(start, bytes, [&](Copy& copy, std::size_t line, bool /*is_whole*/) {
    manage(hw::CacheOperation::clean, copy, line);
  });
}

void HostCache::invalidate(const void* start, std::size_t bytes) {
  each_line(start, bytes, [&](Copy& copy, std::size_t line, bool is_whole) {
    manage(is_whole ? hw::CacheOperation::invalidate : hw::CacheOperation::flush, copy, line);
  });
}

void HostCache::barrier() {
  report_stores();
  if (observer_ != nullptr) {
    observer_->barrier({});
  }
  buffer_.drain();
}

void HostCache::report_stores() {
  for (Copy& copy : copies_) {
    for (std::size_t line = 0; observer_ != nullptr && line < copy.lines.size(); ++line) {
      find_stores(copy, line);
    }
  }
}

// Stale bytes become garbage. If they kept their old values, a store of the same value would be
// invisible, and would never reach memory. A descriptor's flags are left for it to be used again.
void HostCache::memory_accessed(const hw::MemoryAccess& access, std::int64_t /*cycle*/) {
  for (Copy& copy : copies_) {
    const std::uint64_t first = access.physical - copy.memory.physical;
    if (!access.is_write || first >= copy.memory.bytes) {
      continue;
    }
    const std::uint64_t end = std::min<std::uint64_t>(first + access.bytes, copy.memory.bytes);
    for (std::uint64_t at = first; at < end; ++at) {
      const std::size_t line = at / kHostLineBytes;
      if (at == first || at % kHostLineBytes == 0) {
        find_stores(copy, line);
      }
      if (access.purpose != hw::Purpose::descriptor) {
        copy.lines[line][at % kHostLineBytes] = copy.seen[line][at % kHostLineBytes] =
            static_cast<std::uint8_t>(0xa5 + (at % 7));
      }
    }
  }
}

}  // namespace vnpu::testbench
