// The host memory behind DDR and VTCM.
#pragma once

#include <cstdint>
#include <span>

namespace vnpu::hw {

/// Fills `bytes` with noise that depends only on the seed.
void write_garbage(std::span<uint8_t> bytes, uint64_t seed);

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

  /// Replaces the contents with seeded garbage, which also costs memory only where it is written.
  void fill_with_garbage(uint64_t seed);

 private:
  std::span<uint8_t> mapping_;
  std::span<uint8_t> bytes_;  // the part of the mapping that starts on a huge page
};

}  // namespace vnpu::hw
