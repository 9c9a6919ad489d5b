#include "testbench/debugger/memory_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/probe/core_registers.hpp"
#include "testbench/probe/page_walk.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::int64_t kDefaultDumpBytes = 64;
constexpr std::int64_t kLongestDumpBytes = kMiB;
constexpr std::size_t kDumpRowBytes = 16;

std::optional<FirmwareLayout::Part> object_at(const Probe& probe, std::uint64_t address) {
  if (probe.firmware() != nullptr) {
    for (const FirmwareLayout::Part& object : probe.firmware()->layout().objects) {
      if (address - object.address < object.bytes) {
        return object;
      }
    }
  }
  return std::nullopt;
}

MemoryPlace parse_address(const Probe& probe, const std::string& word) {
  const std::size_t plus = word.find('+');
  const std::string base = word.substr(0, plus);
  const std::int64_t offset = plus == std::string::npos ? 0 : parse_integer(word.substr(plus + 1));
  if (std::isdigit(static_cast<unsigned char>(word.front())) != 0) {
    return {.address = static_cast<std::uint64_t>(parse_integer(base)) + offset};
  }
  if (const FirmwareView* firmware = probe.firmware()) {
    if (const auto address = firmware->address_of(base)) {
      const std::optional<FirmwareLayout::Part> object = object_at(probe, *address);
      return {.address = std::uint64_t{*address} + offset,
              .symbol_bytes = object && object->name == base && offset >= 0
                                  ? static_cast<std::int64_t>(object->bytes) - offset
                                  : 0};
    }
  }
  throw InputError(fmt::format("'{}' is neither an address nor a symbol of the firmware", base));
}

std::string hex_dump(std::uint64_t address, std::span<const std::uint8_t> bytes) {
  std::string text;
  for (std::size_t row = 0; row < bytes.size(); row += kDumpRowBytes) {
    std::string numbers;
    std::string letters;
    for (const std::uint8_t byte :
         bytes.subspan(row, std::min(kDumpRowBytes, bytes.size() - row))) {
      numbers += fmt::format(" {:02x}", byte);
      letters += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
    }
    text +=
        fmt::format("{:#010x} {:<{}}  |{}|\n", address + row, numbers, 3 * kDumpRowBytes, letters);
  }
  return text;
}

std::vector<std::uint8_t> read_place(const Probe& probe, int core, const MemoryPlace& place,
                                     std::size_t length) {
  std::vector<std::uint8_t> bytes(length);
  if (place.in_vtcm) {
    const std::span<const std::uint8_t> vtcm = probe.vtcm(core);
    if (place.address > vtcm.size() || length > vtcm.size() - place.address) {
      throw InputError(fmt::format("{} bytes at {:#x} are not all in VTCM, which ends at {:#x}",
                                   length, place.address, vtcm.size()));
    }
    std::ranges::copy(vtcm.subspan(place.address, length), bytes.begin());
  } else if (!probe.read_memory(place.address, bytes)) {
    throw InputError(fmt::format(
        "{} bytes at {:#x} are not all in device memory; for VTCM, put vtcm before the address",
        length, place.address));
  }
  return bytes;
}

/// The job that is `earlier` places before the next to complete.
std::optional<vnpu_job> job_in_ring(const Probe& probe, int core, std::uint32_t earlier) {
  const std::uint32_t entries = peek_core(probe, core, VNPU_JOB_RING_ENTRIES);
  const std::uint32_t completed = peek_core(probe, core, VNPU_JOB_COMPLETED);
  vnpu_job job{};
  if (entries == 0 || completed < earlier ||
      !probe.read_memory(peek_address(probe, core, VNPU_JOB_RING_LOW) +
                             ((completed - earlier) % entries * sizeof job),
                         {reinterpret_cast<std::uint8_t*>(&job), sizeof job})) {
    return std::nullopt;
  }
  return job;
}

struct NamedTable {
  std::uint64_t root = 0;
  const char* owner = "";
};

NamedTable table_for(const Probe& probe, int core, std::span<const std::string> words) {
  const bool is_direct = !words.empty() && to_lower(words.front()) == "direct";
  if (!words.empty() && !is_direct) {
    return {parse_address(probe, words.front()).address, "the given table"};
  }
  if (const std::optional<RingEntry> running = running_job(probe, core); running && !is_direct) {
    return {running->job.page_table, "the running job's table"};
  }
  if (const std::optional<vnpu_job> last = job_in_ring(probe, core, 1); last && !is_direct) {
    return {last->page_table, "the last job's table"};
  }
  return {peek_address(probe, core, VNPU_IOMMU_DIRECT_TABLE_LOW), "iommu.direct_table"};
}

}  // namespace

MemoryPlace take_place(const Probe& probe, std::span<const std::string>& words) {
  const bool in_vtcm = !words.empty() && to_lower(words.front()) == "vtcm";
  words = words.subspan(in_vtcm ? 1 : 0);
  if (words.empty()) {
    throw InputError("an address or a symbol is missing");
  }
  MemoryPlace place = parse_address(probe, words.front());
  place.in_vtcm = in_vtcm;
  words = words.subspan(1);
  return place;
}

std::string show_memory(const Probe& probe, int core, std::span<const std::string> words) {
  const MemoryPlace place = take_place(probe, words);
  if (words.size() > 1) {
    throw InputError("dump takes [vtcm] ADDRESS|SYMBOL [BYTES]");
  }
  const std::int64_t length = words.empty() ? kDefaultDumpBytes : parse_bytes(words.front());
  if (length < 1 || length > kLongestDumpBytes) {
    throw InputError(fmt::format("a dump has from 1 B to {}, not {}",
                                 format_bytes(kLongestDumpBytes), words.front()));
  }
  return hex_dump(place.address, read_place(probe, core, place, length));
}

std::vector<std::uint8_t> parse_contents(std::span<const std::string> words) {
  const bool are_bytes = !words.empty() && to_lower(words.front()) == "bytes";
  const int bits = are_bytes ? 8 : 32;
  std::vector<std::uint8_t> bytes;
  for (const std::string& word : words.subspan(are_bytes ? 1 : 0)) {
    const std::int64_t value = parse_integer(word);
    if (value < -(std::int64_t{1} << (bits - 1)) || value >= std::int64_t{1} << bits) {
      throw InputError(fmt::format("{} does not fit in {} bits", word, bits));
    }
    for (int shift = 0; shift < bits; shift += 8) {
      bytes.push_back(static_cast<std::uint8_t>(value >> shift));
    }
  }
  if (bytes.empty()) {
    throw InputError("give the values to write after the address");
  }
  return bytes;
}

void write_memory(Probe& probe, int core, const MemoryPlace& place,
                  std::span<const std::uint8_t> bytes) {
  read_place(probe, core, place, bytes.size());  // so that it is written whole or not at all
  if (!(place.in_vtcm ? probe.write_vtcm(core, place.address, bytes)
                      : probe.write_memory(place.address, bytes))) {
    throw InputError(fmt::format("the memory at {:#x} cannot be written", place.address));
  }
}

std::optional<RingEntry> running_job(const Probe& probe, int core) {
  for (int first = 0; first <= core; ++first) {
    if (core_has_job(probe, first)) {
      if (const auto job = job_in_ring(probe, first, 0); job && first + job->extra_cores >= core) {
        return RingEntry{first, *job};
      }
    }
  }
  return std::nullopt;
}

std::string show_translation(const Probe& probe, int core, std::span<const std::string> words) {
  const std::uint64_t address = parse_address(probe, words.front()).address;
  const NamedTable table = table_for(probe, core, words.subspan(1));
  const bool is_given = words.size() > 1 && to_lower(words[1]) != "direct";
  if (!is_given && !translates(probe, core)) {
    return fmt::format("{} is physical: the IOMMU is disabled\n", address_phrase(probe, address));
  }
  if (table.root == 0) {
    return fmt::format("{} is physical: {} is 0\n", address_phrase(probe, address), table.owner);
  }
  std::string text = fmt::format("{} is at {}\n", table.owner, address_phrase(probe, table.root));
  const PageWalk walk = walk_page_table(probe, table.root, address);
  for (const PageWalk::Step& step : walk.steps) {
    text += fmt::format("  level {}: the entry at {:#x} is {:#x}\n", step.level, step.address,
                        step.entry);
  }
  if (!walk.physical) {
    return text + fmt::format("{:#x} is not mapped: {}\n", address, walk.problem);
  }
  const bool reads = (walk.steps.back().entry & VNPU_PAGE_READ) != 0;
  const bool writes = (walk.steps.back().entry & VNPU_PAGE_WRITE) != 0;
  return text + fmt::format("{:#x} maps to {}, for {}{}{}\n", address,
                            address_phrase(probe, *walk.physical), reads ? "reads" : "",
                            reads && writes ? " and " : "", writes ? "writes" : "");
}

std::string address_phrase(const Probe& probe, std::uint64_t address) {
  const std::optional<FirmwareLayout::Part> object = object_at(probe, address);
  return object ? fmt::format("{:#x} <{}+{:#x}>", address, object->name, address - object->address)
                : fmt::format("{:#x}", address);
}

}  // namespace vnpu::testbench
