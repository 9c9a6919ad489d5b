#include "testbench/faults/seeded_faults.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <utility>

#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// A spurious interrupt comes this long at most after the access that gave it its chance.
constexpr std::int64_t kSpuriousWindowPs = 100'000;

// The standard fixes the generator's numbers, but not those of its distributions.
double draw_fraction(std::mt19937_64& generator) {
  return std::ldexp(static_cast<double>(generator() >> 11), -53);
}

std::int64_t draw_below(std::mt19937_64& generator, std::int64_t limit) {
  return static_cast<std::int64_t>(generator() % static_cast<std::uint64_t>(limit));
}

std::string transaction_phrase(const hw::MemoryAccess& access) {
  return fmt::format("a {} of {} bytes at {:#x} ({}, for {})", access.is_write ? "write" : "read",
                     access.bytes, access.address, name_of(access.purpose), access.queue.name());
}

}  // namespace

SeededFaults::SeededFaults(const std::vector<FaultRule>& rules, std::uint64_t seed, TextSink log)
    : log_(std::move(log)) {
  for (const FaultRule& rule : rules) {
    std::seed_seq sequence{seed, seed >> 32, std::uint64_t{tallies_.size()}};
    generators_.emplace_back(sequence);
    tallies_.push_back({.rule = rule});
  }
}

std::optional<std::size_t> SeededFaults::strike(FaultKind kind,
                                                std::optional<hw::Purpose> purpose) {
  std::optional<std::size_t> struck;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    auto& [rule, chances, strikes] = tallies_[i];
    if (rule.kind != kind || (rule.purpose && rule.purpose != purpose)) {
      continue;
    }
    ++chances;
    const bool takes = rule.rate ? chances >= rule.at && draw_fraction(generators_[i]) < *rule.rate
                                 : chances == rule.at;
    if (takes && !struck) {
      ++strikes;
      struck = i;
    }
  }
  return struck;
}

void SeededFaults::log(FaultKind kind, const std::string& detail) const {
  if (log_) {
    log_(fmt::format("injected [{}] at {}: {}\n", name_of(kind), time_phrase(probe().now_ps()),
                     detail));
  }
}

bool SeededFaults::fails(const hw::MemoryAccess& access) {
  if (!strike(FaultKind::bus_error, access.purpose)) {
    return false;
  }
  log(FaultKind::bus_error, transaction_phrase(access));
  return true;
}

std::optional<std::int64_t> SeededFaults::flipped_bit(const hw::MemoryAccess& access) {
  const auto rule = access.bytes > 0 ? strike(FaultKind::bit_flip, access.purpose) : std::nullopt;
  if (!rule) {
    return std::nullopt;
  }
  const std::int64_t bit = draw_below(generators_[*rule], 8 * access.bytes);
  log(FaultKind::bit_flip,
      fmt::format("bit {} of byte {} in {}", bit % 8, bit / 8, transaction_phrase(access)));
  return bit;
}

bool SeededFaults::hangs(const hw::IssuedCommand& command) {
  if (!strike(FaultKind::engine_hang)) {
    return false;
  }
  log(FaultKind::engine_hang,
      command.sequence == hw::kNoCommand
          ? command.queue.name() + ", in a chain"
          : fmt::format("{}, at stream offset {:#x}", command.queue.name(), command.offset));
  return true;
}

std::optional<std::int64_t> SeededFaults::interrupt_delay(std::uint32_t sources) {
  if (raising_spurious_) {
    return 0;
  }
  if (strike(FaultKind::lost_interrupt)) {
    log(FaultKind::lost_interrupt, source_names(sources));
    return std::nullopt;
  }
  const auto rule = strike(FaultKind::late_interrupt);
  if (!rule) {
    return 0;
  }
  const std::int64_t delay_ps = tallies_[*rule].rule.delay_ps;
  log(FaultKind::late_interrupt, source_names(sources) + ", by " + time_phrase(delay_ps));
  const double clock_khz = probe().peek(VNPU_ID_CLOCK_KHZ).value_or(0);
  return std::llround(static_cast<double>(delay_ps) / kMillisecondPs * clock_khz);
}

void SeededFaults::interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) {
  enabled_sources_ = lines.enable;
}

void SeededFaults::register_accessed(const hw::RegisterAccess& /*access*/, std::int64_t /*cycle*/) {
  const auto rule = enabled_sources_ != 0 ? strike(FaultKind::spurious_interrupt) : std::nullopt;
  if (!rule) {
    return;
  }
  std::mt19937_64& generator = generators_[*rule];
  std::uint32_t candidates = enabled_sources_;
  for (auto skipped = draw_below(generator, std::popcount(candidates)); skipped > 0; --skipped) {
    candidates &= candidates - 1;
  }
  const std::uint32_t source = 1U << std::countr_zero(candidates);
  probe().call_after(draw_below(generator, kSpuriousWindowPs), [this, source] {
    log(FaultKind::spurious_interrupt, source_names(source));
    raising_spurious_ = true;
    probe().raise_interrupt(source);
    raising_spurious_ = false;
  });
}

}  // namespace vnpu::testbench
