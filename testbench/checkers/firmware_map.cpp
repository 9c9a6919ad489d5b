#include "testbench/checkers/firmware_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace vnpu::testbench {
namespace {

std::uint64_t end_of_part(const FirmwareMap::Part& part) { return part.address + part.bytes; }

}  // namespace

FirmwareMap::FirmwareMap(FirmwareLayout layout) : objects_(std::move(layout.objects)) {
  std::ranges::stable_sort(objects_, {}, end_of_part);
  std::vector<std::size_t> by_size(objects_.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, {}, [&](std::size_t index) { return objects_[index].bytes; });
  for (const std::size_t index : by_size) {  // where objects overlap, the largest counts
    indices_.assign({objects_[index].address, end_of_part(objects_[index])}, index);
  }
  for (const std::vector<Part>* parts : {&objects_, &layout.loaded}) {
    for (const Part& part : *parts) {
      if (part.is_read_only) {
        read_only_.assign({part.address, end_of_part(part)}, true);
      }
    }
  }
}

const FirmwareMap::Part* FirmwareMap::object_at(std::uint64_t address) const {
  const auto found = indices_.find(AddressRange::of(address, 1));
  return found ? &objects_[found->value] : nullptr;
}

const FirmwareMap::Part* FirmwareMap::object_below(std::uint64_t address) const {
  const auto above = std::ranges::upper_bound(objects_, address, {}, end_of_part);
  return above == objects_.begin() ? nullptr : &*std::prev(above);
}

std::optional<std::uint64_t> FirmwareMap::find_read_only(AddressRange range) const {
  const auto found = read_only_.find(range);
  return found ? std::optional(found->address) : std::nullopt;
}

std::string FirmwareMap::describe(std::uint64_t address) const {
  const Part* object = object_at(address);
  return object == nullptr
             ? fmt::format("{:#x}", address)
             : fmt::format("{:#x} <{}+{:#x}>", address, object->name, address - object->address);
}

std::string FirmwareMap::name_of(std::uint64_t address) const {
  const Part* object = object_at(address);
  return object != nullptr ? object->name
                           : fmt::format("the page at {:#x}", address & VNPU_PAGE_ADDRESS_MASK);
}

}  // namespace vnpu::testbench
