#include "hw_models/ddr/trace_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::hw {
namespace {

constexpr int64_t kMaxTraceBytes = 512 * kMiB;
/// Well within 64 bits of picoseconds.
constexpr double kLatestIssueSeconds = 1e6;
constexpr double kTransfersPerClock = 2;

constexpr auto kReadWords =
    std::to_array<std::string_view>({"read", "r", "ld", "p_mem_rd", "p_fetch", "ifetch"});
constexpr auto kWriteWords =
    std::to_array<std::string_view>({"write", "w", "st", "p_mem_wr", "boff"});

struct TraceLine {
  uint64_t address = 0;
  bool is_write = false;
  uint64_t cycle = 0;
};

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  return word;
}

std::optional<uint64_t> unsigned_number(std::string_view digits, int base) {
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    digits.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc() && stop == digits.end() ? std::optional(value) : std::nullopt;
}

TraceLine parse_trace_line(std::string_view line) {
  std::string_view rest = line;
  const std::string first = to_lower(take_word(rest));
  const std::string second = to_lower(take_word(rest));
  // Ramulator 2 puts the kind first, and its addresses are decimal unless they say otherwise.
  const bool kind_is_first = first == "ld" || first == "st";
  const std::string& kind = kind_is_first ? first : second;
  const auto address = kind_is_first ? unsigned_number(second, 10) : unsigned_number(first, 16);
  const auto cycle = rest.empty() ? 0 : unsigned_number(rest, 10);
  const bool is_write = std::ranges::count(kWriteWords, kind) > 0;
  if (!address || !cycle || !(is_write || std::ranges::count(kReadWords, kind) > 0)) {
    constexpr size_t kShownBytes = 40;
    throw InputError(
        fmt::format("expected a hexadecimal address, READ or WRITE, and perhaps a cycle, such as "
                    "'0x1f40 READ 30' or '0x1f40 W', not '{}'",
                    printable(line.substr(0, kShownBytes))));
  }
  return {*address, is_write, *cycle};
}

void offer_line(const TraceLine& line, const DdrTarget& target, HighAddresses high,
                TracePlayer& player) {
  const auto size = static_cast<uint64_t>(target.size_bytes);
  if (line.address >= size && high == HighAddresses::refuse) {
    throw InputError(fmt::format(
        "address {:#x} is beyond the {} of DDR; addresses count from 0. --set ddr.size=SIZE gives "
        "more, and --wrap takes them modulo the size",
        line.address, format_bytes(target.size_bytes)));
  }
  const double issue_s =
      static_cast<double>(line.cycle) * kTransfersPerClock / target.transfers_per_s;
  if (issue_s > kLatestIssueSeconds) {
    throw InputError(fmt::format("cycle {} is beyond the limit of {} s; cycles count from 0",
                                 line.cycle, kLatestIssueSeconds));
  }
  player.wait_until(std::llround(issue_s * 1e12));
  player.offer(line.address % size / kTraceRequestBytes * kTraceRequestBytes, line.is_write);
}

}  // namespace

TraceResult play_trace_file(const std::string& path, const DdrTarget& target, HighAddresses high) {
  const std::string text = read_text_file(path, kMaxTraceBytes);
  TracePlayer player(target);
  std::string_view rest = text;
  Progress progress("playing the trace", static_cast<double>(text.size()));
  for (int64_t number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    progress.advance_to(static_cast<double>(text.size() - rest.size()));
    line = trim(line.substr(0, line.find('#')));
    try {
      if (!line.empty()) {
        offer_line(parse_trace_line(line), target, high, player);
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, number, error.what()));
    }
  }
  const TraceResult result = player.finish();
  if (result.requests == 0) {
    throw InputError(fmt::format("{} holds no request; write lines such as '0x1f40 READ'", path));
  }
  return result;
}

}  // namespace vnpu::hw
