#include "hw_models/cpu/data_path.hpp"

#include <algorithm>

namespace vnpu::hw {
namespace {

std::size_t offset_in_line(const std::uint8_t* memory) {
  return reinterpret_cast<std::uintptr_t>(memory) % kCacheLineBytes;
}

/// Calls `visit(memory, bytes)` for the part in each line.
template <typename Byte, typename Visit>
void each_line_part(std::uint8_t* memory, std::span<Byte> bytes, Visit visit) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), kCacheLineBytes - offset_in_line(memory));
    visit(memory, bytes.first(count));
    memory += count;
    bytes = bytes.subspan(count);
  }
}

}  // namespace

void StoreBuffer::read(const std::uint8_t* memory, std::span<std::uint8_t> bytes) const {
  const std::size_t first = offset_in_line(memory);
  const auto entry = std::ranges::find(entries_, memory - first, &Entry::line);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const bool is_buffered = entry != entries_.end() && (entry->mask >> (first + i) & 1) != 0;
    bytes[i] = is_buffered ? entry->bytes[first + i] : memory[i];
  }
}

void StoreBuffer::write(std::uint8_t* memory, std::span<const std::uint8_t> bytes) {
  const std::size_t first = offset_in_line(memory);
  const auto found = std::ranges::find(entries_, memory - first, &Entry::line);
  Entry& entry = found != entries_.end() ? *found : entries_.emplace_back(Entry{memory - first});
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    entry.bytes[first + i] = bytes[i];
    entry.mask |= std::uint64_t{1} << (first + i);
  }
  drain_to(capacity_);
}

void StoreBuffer::forget(const std::uint8_t* memory, std::size_t bytes) {
  const std::size_t first = offset_in_line(memory);
  const auto entry = std::ranges::find(entries_, memory - first, &Entry::line);
  for (std::size_t i = 0; entry != entries_.end() && i < bytes; ++i) {
    entry->mask &= ~(std::uint64_t{1} << (first + i));
  }
}

void StoreBuffer::drain_to(std::size_t size) {
  for (; entries_.size() > size; entries_.pop_front()) {
    const Entry& entry = entries_.front();
    for (std::size_t i = 0; i < kCacheLineBytes; ++i) {
      if ((entry.mask >> i & 1) != 0) {
        entry.line[i] = entry.bytes[i];
      }
    }
  }
}

DataPath::DataPath(CpuOptions options)
    : lines_(options.data_cache ? kSets * kWays : 0),
      buffer_(options.store_buffer ? kBufferedLines : 0) {}

std::span<DataPath::Line> DataPath::set_of(const std::uint8_t* memory) {
  const std::size_t set = reinterpret_cast<std::uintptr_t>(memory) / kCacheLineBytes % kSets;
  return lines_.empty() ? std::span<Line>() : std::span(lines_).subspan(set * kWays, kWays);
}

DataPath::Line* DataPath::find(const std::uint8_t* memory) {
  const std::span<Line> set = set_of(memory);
  const auto line = std::ranges::find(set, memory - offset_in_line(memory), &Line::home);
  return line != set.end() ? &*line : nullptr;
}

DataPath::Line& DataPath::fetch(std::uint8_t* memory) {
  Line* line = find(memory);
  if (line == nullptr) {
    line = &*std::ranges::min_element(set_of(memory), {}, &Line::last_use);
    clean(*line);
    line->home = memory - offset_in_line(memory);
    buffer_.read(line->home, line->bytes);
  }
  line->last_use = ++uses_;
  return *line;
}

void DataPath::clean(Line& line) {
  if (line.is_dirty) {
    buffer_.write(line.home, line.bytes);
    line.is_dirty = false;
  }
}

void DataPath::load(std::uint8_t* memory, std::span<std::uint8_t> bytes) {
  each_line_part(memory, bytes, [&](std::uint8_t* at, std::span<std::uint8_t> part) {
    if (lines_.empty()) {
      buffer_.read(at, part);
    } else {
      std::copy_n(&fetch(at).bytes[offset_in_line(at)], part.size(), part.begin());
    }
  });
}

void DataPath::store(std::uint8_t* memory, std::span<const std::uint8_t> bytes) {
  each_line_part(memory, bytes, [&](std::uint8_t* at, std::span<const std::uint8_t> part) {
    if (lines_.empty()) {
      buffer_.write(at, part);
    } else {
      Line& line = fetch(at);
      std::ranges::copy(part, &line.bytes[offset_in_line(at)]);
      line.is_dirty = true;
    }
  });
}

void DataPath::manage(CacheOperation operation, std::uint8_t* memory) {
  Line* line = find(memory);
  if (line != nullptr && operation != CacheOperation::invalidate) {
    clean(*line);
  }
  if (line != nullptr && operation != CacheOperation::clean) {
    *line = {};
  }
}

void DataPath::write_back() {
  for (Line& line : lines_) {
    clean(line);
  }
  buffer_.drain();
}

void DataPath::discard() {
  std::ranges::fill(lines_, Line{});
  buffer_.discard();
}

void DataPath::peek(std::uint8_t* memory, std::span<std::uint8_t> bytes) {
  each_line_part(memory, bytes, [&](std::uint8_t* at, std::span<std::uint8_t> part) {
    if (const Line* line = find(at)) {
      std::copy_n(&line->bytes[offset_in_line(at)], part.size(), part.begin());
    } else {
      buffer_.read(at, part);
    }
  });
}

void DataPath::poke(std::uint8_t* memory, std::span<const std::uint8_t> bytes) {
  each_line_part(memory, bytes, [&](std::uint8_t* at, std::span<const std::uint8_t> part) {
    buffer_.forget(at, part.size());
    std::ranges::copy(part, at);
    if (Line* line = find(at)) {
      std::ranges::copy(part, &line->bytes[offset_in_line(at)]);
    }
  });
}

}  // namespace vnpu::hw
