#include "hw_models/ddr/sparse_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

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

SparseMemory::SparseMemory(uint64_t size_bytes) {
  const uint64_t length = size_bytes + kHugePageBytes;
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

void SparseMemory::expect_dense(uint64_t offset, uint64_t length) const {
  if (length >= kHugePageBytes / 2 && contains(offset, length)) {
    const uint64_t first = offset / kHugePageBytes * kHugePageBytes;
    const uint64_t end = ((offset + length - 1) / kHugePageBytes + 1) * kHugePageBytes;
    advise_huge_pages(bytes_.subspan(first, std::min<uint64_t>(end, bytes_.size()) - first), true);
  }
}

}  // namespace vnpu::hw
