#include "testbench/serve/guest_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "spec/support/error.hpp"

namespace vnpu::testbench {
namespace {

/// vfio-user's default, and about what Linux lets a process map.
constexpr std::size_t kMostGuestRanges = 65535;

}  // namespace

void GuestMemory::Unmap::operator()(std::uint8_t* start) const { munmap(start, bytes); }

bool GuestMemory::map(const GuestRange& range, const OwnedDescriptor& file) {
  Region region{range, {nullptr, Unmap{range.bytes}}};
  const auto next = regions_.lower_bound(range.address);
  if (next != regions_.end() && next->second.range.address <= region.last()) {
    return false;
  }
  if (regions_.size() == kMostGuestRanges) {
    throw InputError(fmt::format("the guest's memory has over {} ranges", kMostGuestRanges));
  }
  if (file) {
    // Bytes past the end of a file can be mapped, but touching them kills the process.
    struct stat status {};
    if (fstat(file.number(), &status) != 0 ||
        std::cmp_greater(range.file_offset + range.bytes, status.st_size)) {
      throw InputError(fmt::format("a file of {:#x} bytes does not hold {:#x} from offset {:#x}",
                                   status.st_size, range.bytes, range.file_offset));
    }
    void* start = mmap(nullptr, range.bytes, PROT_READ | (range.writable ? PROT_WRITE : 0),
                       MAP_SHARED, file.number(), static_cast<off_t>(range.file_offset));
    if (start == MAP_FAILED) {
      throw InputError(fmt::format("cannot map the guest's memory at {:#x}: {}", range.address,
                                   std::strerror(errno)));
    }
    region.mapping.reset(static_cast<std::uint8_t*>(start));
  }
  const std::uint64_t last = region.last();
  regions_.emplace(last, std::move(region));
  return true;
}

bool GuestMemory::unmap(const GuestRange& range) {
  const std::uint64_t last = range.address + (range.bytes - 1);
  const auto first = regions_.lower_bound(range.address);
  const auto end = regions_.upper_bound(last);
  if ((first != regions_.end() && first->second.range.address < range.address) ||
      (end != regions_.end() && end->second.range.address <= last)) {
    return false;
  }
  regions_.erase(first, end);
  return true;
}

bool GuestMemory::is_shared() const {
  return std::ranges::any_of(regions_,
                             [](const auto& entry) { return entry.second.mapping != nullptr; });
}

std::span<std::uint8_t> GuestMemory::run_at(std::uint64_t address, bool is_write) const {
  const auto found = regions_.lower_bound(address);
  if (found == regions_.end()) {
    return {};
  }
  const auto& [range, mapping] = found->second;
  if (address < range.address || !mapping || !(is_write ? range.writable : range.readable)) {
    return {};
  }
  return std::span(mapping.get(), range.bytes).subspan(address - range.address);
}

bool GuestMemory::allows(std::uint64_t address, std::uint64_t bytes, bool is_write) const {
  if (bytes > UINT64_MAX - address) {
    return false;
  }
  for (std::uint64_t done = 0; done < bytes;) {
    const std::size_t run_bytes = run_at(address + done, is_write).size();
    if (run_bytes == 0) {
      return false;
    }
    done += run_bytes;
  }
  return true;
}

bool GuestMemory::transfer(std::uint64_t address, std::span<std::uint8_t> data,
                           bool is_write) const {
  if (!allows(address, data.size(), is_write)) {
    return false;
  }
  while (!data.empty()) {
    const std::span<std::uint8_t> run = run_at(address, is_write);
    const std::size_t bytes = std::min(run.size(), data.size());
    std::memcpy(is_write ? run.data() : data.data(), is_write ? data.data() : run.data(), bytes);
    address += bytes;
    data = data.subspan(bytes);
  }
  return true;
}

}  // namespace vnpu::testbench
