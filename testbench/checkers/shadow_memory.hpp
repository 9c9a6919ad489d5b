#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "testbench/checkers/work.hpp"

// What the checkers remember of each byte of memory that the CPU or the device has touched.

namespace vnpu::testbench {

/// Has a bit for each byte of a cache line.
using LineMask = std::uint64_t;

/// The CPU's latest store to a word, or its latest load while work was in flight.
struct AccessStamp {
  enum class Kind : std::uint8_t { plain, silent, frame_freed };

  Epoch epoch = 0;
  hw::CodeSite site;
  std::uint8_t bytes = 0;  // a bit for each of the word's that was accessed in that epoch
  Kind kind = Kind::plain;
};

/// The cache is taken to be as unkind as one can be: it may hold any line at any time, and writes
/// back a dirty line at the worst moment.
struct ShadowLine {
  LineMask written = 0;  // by anyone, ever
  LineMask dirty = 0;    // stored, and not cleaned since
  LineMask cleaned = 0;  // by cleans that no barrier had followed at `cleaned_epoch`
  LineMask stale = 0;    // written by the device, and not invalidated since
  LineMask lost = 0;     // whose value a cache operation has destroyed
  LineMask loaded = 0;   // while work was in flight, since the last invalidation
  Epoch cleaned_epoch = 0;
  Epoch stamped_epoch = 0;  // the latest of its stamps
};

struct ShadowPage {
  static constexpr std::uint64_t kBytes = 4096;
  using Stamps = std::array<AccessStamp, kBytes / 4>;

  bool is_shared = false;  // the device may have accessed it
  std::unique_ptr<Stamps> stores;
  std::unique_ptr<Stamps> loads;
  std::array<ShadowLine, kBytes / hw::kCacheLineBytes> lines;

  ShadowLine& line_at(std::uint64_t address) {
    return lines[address % kBytes / hw::kCacheLineBytes];
  }
};

/// `bytes` is from 1 to the rest of the line.
inline LineMask line_mask(std::uint64_t address, std::uint64_t bytes) {
  return ~LineMask{0} >> (hw::kCacheLineBytes - bytes) << (address % hw::kCacheLineBytes);
}

inline std::uint64_t line_start(std::uint64_t address) {
  return address - (address % hw::kCacheLineBytes);
}

/// Calls `visit(address, bytes)` for the part of `range` in each aligned block of `kBlockBytes`.
template <std::uint64_t kBlockBytes, typename Visit>
void each_block(AddressRange range, Visit visit) {
  while (range.begin < range.end) {
    const std::uint64_t bytes =
        std::min(range.end - range.begin, kBlockBytes - (range.begin % kBlockBytes));
    visit(range.begin, bytes);
    range.begin += bytes;
  }
}

class ShadowMemory {
 public:
  /// Null if there is none yet.
  ShadowPage* find(std::uint64_t address) {
    const std::uint64_t number = address / ShadowPage::kBytes;
    const Recent& recent = recent_[number % recent_.size()];
    return recent.number == number ? recent.page : find_slowly(number);
  }

  /// A new page counts as shared if the device `may_have_read` it.
  ShadowPage& page(std::uint64_t address, bool may_have_read) {
    ShadowPage* found = find(address);
    return found != nullptr ? *found : add(address / ShadowPage::kBytes, may_have_read);
  }

  /// Records that a loader or a debugger has written these bytes.
  void fill(AddressRange range);
  /// Those bytes of the line at `address` that anything has written.
  LineMask written(std::uint64_t address);

  /// `bytes` lie within one word.
  static void stamp(std::unique_ptr<ShadowPage::Stamps>& stamps, std::uint64_t address,
                    std::uint64_t bytes, Epoch epoch, hw::CodeSite site, AccessStamp::Kind kind) {
    if (!stamps) [[unlikely]] {
      stamps = std::make_unique<ShadowPage::Stamps>();
    }
    AccessStamp& last = (*stamps)[address % ShadowPage::kBytes / 4];
    const auto mask = static_cast<std::uint8_t>(((1U << bytes) - 1) << (address % 4));
    if (last.epoch != epoch) {
      last = {epoch, site, mask, kind};
    } else {
      last = {epoch, site, static_cast<std::uint8_t>(last.bytes | mask),
              kind == AccessStamp::Kind::silent ? last.kind : kind};
    }
  }

  struct Found {
    std::uint64_t address = 0;
    AccessStamp stamp;
  };

  /// The latest stamp on any byte of `range`, from the epoch `since` on.
  std::optional<Found> last_store(AddressRange range, Epoch since = 0, bool counts_silent = true) {
    return latest(&ShadowPage::stores, range, since, counts_silent);
  }
  std::optional<Found> last_load(AddressRange range, Epoch since) {
    return latest(&ShadowPage::loads, range, since, true);
  }

 private:
  struct Recent {
    std::uint64_t number = ~std::uint64_t{0};
    ShadowPage* page = nullptr;
  };

  ShadowPage* find_slowly(std::uint64_t number);
  ShadowPage& add(std::uint64_t number, bool is_shared);
  [[nodiscard]] LineMask filled_in_line(std::uint64_t address) const;
  std::optional<Found> latest(std::unique_ptr<ShadowPage::Stamps> ShadowPage::*kind,
                              AddressRange range, Epoch since, bool counts_silent);

  std::array<Recent, 256> recent_;
  std::unordered_map<std::uint64_t, std::unique_ptr<ShadowPage>> pages_;
  RangeMap<std::uint64_t> filled_;  // where each fill ends
};

}  // namespace vnpu::testbench
