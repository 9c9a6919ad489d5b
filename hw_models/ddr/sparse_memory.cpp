#include "hw_models/ddr/sparse_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::hw {
namespace {

constexpr uint64_t kHugePageBytes = 2 * kMiB;

void advise_huge_pages([[maybe_unused]] std::span<uint8_t> range, [[maybe_unused]] bool wanted) {
#ifdef MADV_HUGEPAGE
  madvise(range.data(), range.size(), wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
}

}  // namespace

void write_garbage(std::span<uint8_t> bytes, uint64_t seed) {
  uint64_t state = std::mt19937_64(seed)() | 1;
  for (size_t done = 0; done < bytes.size(); done += sizeof state) {
    state ^= state << 13;  // Marsaglia's xorshift
    state ^= state >> 7;
    state ^= state << 17;
    if (bytes.size() - done >= sizeof state) {
      std::memcpy(&bytes[done], &state, sizeof state);
    } else {
      std::memcpy(&bytes[done], &state, bytes.size() - done);
    }
  }
}

SparseMemory::SparseMemory(uint64_t size_bytes) {
  // With room to start on a huge page, and for the last one to be whole.
  const uint64_t length = size_bytes + (2 * kHugePageBytes);
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    throw InputError(fmt::format(
        "the host refused {} of address space for simulated memory, of which only what is written "
        "takes memory; raise `ulimit -v`, or choose a smaller DDR with --set ddr.size=512MiB",
        format_bytes(static_cast<int64_t>(size_bytes))));
  }
  mapping_ = {static_cast<uint8_t*>(start), length};
  bytes_ = mapping_.subspan(-reinterpret_cast<uintptr_t>(start) % kHugePageBytes, size_bytes);
  advise_huge_pages(mapping_, false);
}

SparseMemory::~SparseMemory() { munmap(mapping_.data(), mapping_.size()); }

// One tile of garbage, in a file, is mapped again and again, to be copied on a write.
void SparseMemory::fill_with_garbage(uint64_t seed) {
  constexpr uint64_t kMostTiles = 16384;  // hosts limit the number of mappings
  std::vector<uint8_t> tile(((bytes_.size() / kMostTiles / kHugePageBytes) + 1) * kHugePageBytes);
  write_garbage(tile, seed);
  const auto close_file = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close_file)> file(std::tmpfile());
  bool ok = file && std::fwrite(tile.data(), 1, tile.size(), file.get()) == tile.size() &&
            std::fflush(file.get()) == 0;
  for (uint64_t offset = 0; ok && offset < bytes_.size(); offset += tile.size()) {
    ok = mmap(&bytes_[offset], std::min<uint64_t>(tile.size(), bytes_.size() - offset),
              PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fileno(file.get()),
              0) != MAP_FAILED;
  }
  if (!ok) {
    throw InputError(fmt::format("--garbage needs a temporary file of {}, which the host refused",
                                 format_bytes(static_cast<int64_t>(tile.size()))));
  }
}

void SparseMemory::expect_dense(uint64_t offset, uint64_t length) const {
  if (length >= kHugePageBytes / 4 && contains(offset, length)) {
    const uint64_t first = offset / kHugePageBytes * kHugePageBytes;
    const uint64_t end = ((offset + length - 1) / kHugePageBytes + 1) * kHugePageBytes;
    advise_huge_pages({&bytes_[first], end - first}, true);
  }
}

}  // namespace vnpu::hw
