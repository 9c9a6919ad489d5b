#include "hw_models/iommu/iommu.hpp"

#include <algorithm>

namespace vnpu::hw {

std::uint64_t Iommu::Walk::entry_address() const {
  return table + VNPU_PAGE_INDEX(request->access.address, level) * sizeof(std::uint64_t);
}

std::uint64_t Iommu::Walk::entry_in(const Line& line) const {
  return line[entry_address() % sizeof(Line) / sizeof(std::uint64_t)];
}

void Iommu::submit(std::shared_ptr<DeviceRequest> request) {
  if (request->page_table == 0) {
    memory_.submit(std::move(request));
  } else if (request->access.address >> VNPU_PAGE_SHIFT(VNPU_PAGE_LEVELS) != 0) {
    request->finish(now(), Fault::translation);
  } else {
    const std::uint64_t root = request->page_table & VNPU_PAGE_ADDRESS_MASK;
    continue_walk({.request = std::move(request), .table = root});
  }
}

void Iommu::continue_walk(Walk walk) {
  std::uint64_t entry = 0;
  do {
    const std::uint64_t line_address = walk.entry_address() / sizeof(Line) * sizeof(Line);
    const auto cached = lines_.find(line_address);
    entry = cached == lines_.end() ? 0 : walk.entry_in(cached->second);
    // An invalid entry is read afresh, so that a new mapping needs no invalidation.
    if ((entry & VNPU_PAGE_VALID) == 0) {
      wait_for_line(std::move(walk), line_address);
      return;
    }
  } while (follow(walk, entry));
}

bool Iommu::follow(Walk& walk, std::uint64_t entry) {
  DeviceRequest& request = *walk.request;
  const std::uint64_t target = entry & VNPU_PAGE_ADDRESS_MASK;
  const std::uint64_t page_bytes = std::uint64_t{1} << VNPU_PAGE_SHIFT(walk.level);
  const bool is_leaf = (entry & (VNPU_PAGE_READ | VNPU_PAGE_WRITE)) != 0;
  if ((entry & VNPU_PAGE_VALID) == 0 || (is_leaf ? target % page_bytes != 0 : walk.level == 0)) {
    request.finish(now(), Fault::translation);
  } else if (!is_leaf) {
    walk.table = target;
    --walk.level;
    return true;
  } else if ((entry & (request.access.is_write ? VNPU_PAGE_WRITE : VNPU_PAGE_READ)) == 0) {
    request.finish(now(), Fault::permission);
  } else {
    request.physical_address = target + request.access.address % page_bytes;
    memory_.submit(std::move(walk.request));
  }
  return false;
}

void Iommu::wait_for_line(Walk walk, std::uint64_t line_address) {
  auto miss = std::ranges::find_if(misses_, [&](const Miss& other) {
    return other.line_address == line_address && !other.stale;
  });
  if (miss == misses_.end()) {
    MemoryAccess access = walk.request->access;
    access.purpose = Purpose::page_table;
    access.address = line_address;
    access.bytes = sizeof(Line);
    access.is_write = false;
    miss = misses_.insert(miss, {line_address, StructureAccess(memory_, context_.target, access)});
    wake();
  }
  miss->walks.push_back(std::move(walk));
}

void Iommu::step() {
  for (auto miss = misses_.begin(); miss != misses_.end();) {
    if (miss->read.arrived(*this)) {
      Miss answered = std::move(*miss);
      miss = misses_.erase(miss);
      resume_walks(answered);
    } else {
      ++miss;
    }
  }
}

void Iommu::resume_walks(Miss& miss) {
  if (miss.read.failure() != nullptr) {
    for (const Walk& walk : miss.walks) {
      walk.request->finish(now(), Fault::bus);
    }
    return;
  }
  Line line{};
  miss.read.copy_to(line.data());
  if (!miss.stale && lines_.insert_or_assign(miss.line_address, line).second) {
    oldest_first_.push_back(miss.line_address);
    if (oldest_first_.size() > kCachedLines) {
      lines_.erase(oldest_first_.front());
      oldest_first_.pop_front();
    }
  }
  for (Walk& walk : miss.walks) {
    if (!walk.request->abandoned && follow(walk, walk.entry_in(line))) {
      continue_walk(std::move(walk));
    }
  }
}

void Iommu::invalidate() {
  lines_.clear();
  oldest_first_.clear();
  for (Miss& miss : misses_) {
    miss.stale = true;
  }
}

void Iommu::reset() {
  misses_.clear();
  invalidate();
}

bool Iommu::is_locked(const RegisterInfo& info) const {
  return info.id == Register::iommu_control &&
         context_.registers[VNPU_JOB_DOORBELL] != context_.registers[VNPU_JOB_COMPLETED];
}

void Iommu::written(const RegisterInfo& info, std::uint32_t value) {
  if (info.id == Register::iommu_invalidate && (value & VNPU_IOMMU_INVALIDATE_EVERY_MASK) != 0) {
    invalidate();
  }
}

}  // namespace vnpu::hw
