#include "hw_models/datapath/scratch_buffer.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {

void ScratchBuffer::grow(std::int64_t bytes, std::int64_t kept_bytes) {
  const std::int64_t capacity = round_up(std::max(bytes, 2 * capacity_bytes_), kAlignment);
  std::unique_ptr<std::uint8_t, Free> memory(
      static_cast<std::uint8_t*>(std::aligned_alloc(kAlignment, capacity + kSlackBytes)));
  if (!memory) {
    throw std::bad_alloc();
  }
  if (kept_bytes > 0) {
    std::memcpy(memory.get(), memory_.get(), kept_bytes);
  }
  memory_ = std::move(memory);
  capacity_bytes_ = capacity;
}

}  // namespace vnpu::hw
