#include "hw_models/datapath/scratch_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {
namespace {

/// One system call is quicker than a fault for each page. It is only a hint.
void populate([[maybe_unused]] std::uint8_t* memory, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_POPULATE_WRITE
  constexpr std::int64_t kPageBytes = 4 * kKiB;
  const auto skipped =
      static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(memory) % kPageBytes);
  if (bytes >= 8 * kPageBytes) {
    madvise(memory + skipped, round_down(bytes - skipped, kPageBytes), MADV_POPULATE_WRITE);
  }
#endif
}

}  // namespace

void ScratchBuffer::grow(std::int64_t bytes, std::int64_t kept_bytes) {
  const std::int64_t capacity = round_up(std::max(bytes, 2 * capacity_bytes_), kAlignment);
  std::unique_ptr<std::uint8_t, Free> memory(
      static_cast<std::uint8_t*>(std::aligned_alloc(kAlignment, capacity + kSlackBytes)));
  if (!memory) {
    throw std::bad_alloc();
  }
  populate(memory.get(), bytes);
  if (kept_bytes > 0) {
    std::memcpy(memory.get(), memory_.get(), kept_bytes);
  }
  memory_ = std::move(memory);
  capacity_bytes_ = capacity;
}

}  // namespace vnpu::hw
