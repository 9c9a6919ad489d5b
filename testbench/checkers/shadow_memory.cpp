#include "testbench/checkers/shadow_memory.hpp"

#include <bit>

namespace vnpu::testbench {

ShadowPage* ShadowMemory::find_slowly(std::uint64_t number) {
  const auto found = pages_.find(number);
  ShadowPage* page = found != pages_.end() ? found->second.get() : nullptr;
  recent_[number % recent_.size()] = {number, page};
  return page;
}

ShadowPage& ShadowMemory::add(std::uint64_t number, bool is_shared) {
  ShadowPage& page = *(pages_[number] = std::make_unique<ShadowPage>());
  page.is_shared = is_shared;
  recent_[number % recent_.size()] = {number, &page};
  return page;
}

void ShadowMemory::fill(AddressRange range) {
  filled_.assign(range, range.end);
  each_block<ShadowPage::kBytes>(range, [&](std::uint64_t start, std::uint64_t length) {
    if (ShadowPage* page = find(start)) {
      each_block<hw::kCacheLineBytes>({start, start + length},
                                      [&](std::uint64_t address, std::uint64_t bytes) {
                                        ShadowLine& line = page->line_at(address);
                                        line.stale &= ~line_mask(address, bytes);
                                        line.lost &= ~line_mask(address, bytes);
                                      });
    }
  });
}

LineMask ShadowMemory::filled_in_line(std::uint64_t address) const {
  LineMask mask = 0;
  AddressRange rest = AddressRange::of(line_start(address), hw::kCacheLineBytes);
  while (rest.begin < rest.end) {
    const auto fill = filled_.find(rest);
    if (!fill) {
      break;
    }
    rest.begin = std::min(fill->value, rest.end);
    mask |= line_mask(fill->address, rest.begin - fill->address);
  }
  return mask;
}

LineMask ShadowMemory::written(std::uint64_t address) {
  ShadowPage* page = find(address);
  const LineMask mask = page != nullptr ? page->line_at(address).written : 0;
  return mask == ~LineMask{0} ? mask : mask | filled_in_line(address);
}

std::optional<ShadowMemory::Found> ShadowMemory::latest(
    std::unique_ptr<ShadowPage::Stamps> ShadowPage::*kind, AddressRange range, Epoch since,
    bool counts_silent) {
  std::optional<Found> found;
  each_block<hw::kCacheLineBytes>(range, [&](std::uint64_t start, std::uint64_t length) {
    ShadowPage* page = find(start);
    if (page == nullptr || !(page->*kind) || page->line_at(start).stamped_epoch < since) {
      return;
    }
    each_block<4>({start, start + length}, [&](std::uint64_t address, std::uint64_t bytes) {
      const AccessStamp& each = (*(page->*kind))[address % ShadowPage::kBytes / 4];
      const unsigned shared = each.bytes >> (address % 4) & ((1U << bytes) - 1);
      if (shared != 0 && each.epoch >= since && (!found || each.epoch > found->stamp.epoch) &&
          (counts_silent || each.kind != AccessStamp::Kind::silent)) {
        found = {address + std::countr_zero(shared), each};
      }
    });
  });
  return found;
}

}  // namespace vnpu::testbench
