#pragma once

#include <cstdint>
#include <span>

namespace vnpu::hw {

/// Zeroed, contiguous bytes that cost host memory only where they have been written.
class SparseMemory {
 public:
  /// An InputError if the host has no room for so many addresses.
  explicit SparseMemory(uint64_t size_bytes);
  ~SparseMemory();
  SparseMemory(const SparseMemory&) = delete;
  SparseMemory& operator=(const SparseMemory&) = delete;

  [[nodiscard]] std::span<uint8_t> bytes() const { return bytes_; }

  [[nodiscard]] bool contains(uint64_t offset, uint64_t length) const {
    return offset <= bytes_.size() && length <= bytes_.size() - offset;
  }

  /// A hint that this range is about to be filled. The host then backs it with huge pages, which
  /// are quicker to fault in but would waste memory under scattered writes.
  void expect_dense(uint64_t offset, uint64_t length) const;

 private:
  std::span<uint8_t> mapping_;
  std::span<uint8_t> bytes_;  // the part of the mapping that starts on a huge page
};

}  // namespace vnpu::hw
