#include "testbench/tracing/register_trace.hpp"

#include <fmt/core.h>

#include <utility>

#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/probe/phrases.hpp"
#include "testbench/probe/register_pattern.hpp"

namespace vnpu::testbench {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

std::size_t place_in_table(const RegisterInfo* info) { return info - register_table().data(); }

}  // namespace

RegisterFilter::RegisterFilter(const std::vector<std::string>& terms)
    : shows_others_(terms.empty() || trim(terms.front()).starts_with('!')),
      shown_(register_table().size(), {shows_others_, shows_others_}) {
  for (const std::string& list : terms) {
    for (const std::string& term : split(list, ',')) {
      apply(to_lower(trim(term)));
    }
  }
}

void RegisterFilter::apply(std::string_view term) {
  const bool show = !take_prefix(term, "!");
  const bool only_reads = take_prefix(term, "read:");
  const bool only_writes = !only_reads && take_prefix(term, "write:");
  for (const RegisterInfo* info : match_registers(term)) {
    auto& [reads, writes] = shown_[place_in_table(info)];
    reads = only_writes ? reads : show;
    writes = only_reads ? writes : show;
  }
}

bool RegisterFilter::shows(const hw::RegisterAccess& access) const {
  return access.info == nullptr ? shows_others_
                                : shown_[place_in_table(access.info)][access.is_write ? 1 : 0];
}

RegisterTrace::RegisterTrace(TextSink sink, RegisterFilter filter)
    : sink_(std::move(sink)), filter_(std::move(filter)) {}

void RegisterTrace::register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) {
  if (!filter_.shows(access)) {
    return;
  }
  if (!access.is_write && last_read_ && last_read_->offset == access.offset &&
      last_read_->core == access.core && last_read_->value == access.value &&
      last_read_->outcome == access.outcome) {
    ++repeats_;
    last_repeat_ps_ = probe().now_ps();
    return;
  }
  const FirmwareView* firmware = probe().firmware();
  write_line(firmware == nullptr ? access_phrase(access)
                                 : fmt::format("{:<72}  {}", access_phrase(access),
                                               firmware_phrase(*firmware, firmware->state(), 1)));
  if (!access.is_write) {
    last_read_ = access;
  }
}

void RegisterTrace::interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) {
  if (std::exchange(line_, lines.line) != lines.line) {
    write_line(lines.line ? "interrupt line rises: " + source_names(lines.state & lines.enable)
                          : "interrupt line falls");
  }
}

void RegisterTrace::was_reset(hw::ResetCause cause, std::int64_t /*cycle*/) {
  write_line(fmt::format("reset by {}", name_of(cause)));
}

void RegisterTrace::finish(Ending /*ending*/) { end_repeats(); }

void RegisterTrace::write_line(const std::string& text) {
  end_repeats();
  sink_(fmt::format("{:>15}  {}\n", time_phrase(probe().now_ps()), text));
}

void RegisterTrace::end_repeats() {
  if (repeats_ > 0) {
    sink_(fmt::format("{:>15}  ... and {} more\n", time_phrase(last_repeat_ps_),
                      format_count(repeats_)));
  }
  repeats_ = 0;
  last_read_.reset();
}

}  // namespace vnpu::testbench
