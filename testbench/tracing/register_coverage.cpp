#include "testbench/tracing/register_coverage.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// More than any enumeration has.
constexpr std::size_t kMostValuesKept = 16;

/// "dma.priority" for dma[2].priority.
std::string family_name(const RegisterInfo& info) {
  const std::string name = info.name;
  return name.substr(0, name.find_first_of("[.")) + name.substr(name.find('.'));
}

void keep_value(std::set<std::uint32_t>& values, std::uint32_t value) {
  if (values.size() < kMostValuesKept) {
    values.insert(value);
  }
}

}  // namespace

bool Coverage::Field::is_exercised() const {
  return (info->access == FieldAccess::read_only ? reads : writes) > 0;
}

std::uint32_t Coverage::Field::value_count() const {
  if (!info->value_names.empty()) {
    return info->value_names.size();
  }
  const int bits = std::popcount(info->mask);
  return info->access != FieldAccess::trigger && bits <= 2 ? 1U << bits : 0;
}

std::vector<std::string> Coverage::Field::missing_values() const {
  const auto& seen = info->access == FieldAccess::read_write ? values_written : values_read;
  std::vector<std::string> missing;
  for (std::uint32_t value = 0; value < value_count(); ++value) {
    if (!seen.contains(value)) {
      missing.push_back(info->value_names.empty() ? std::to_string(value)
                                                  : info->value_names[value]);
    }
  }
  return missing;
}

Coverage::Tally Coverage::field_tally() const {
  return {std::ranges::count_if(fields, &Field::is_exercised), std::ssize(fields)};
}

Coverage::Tally Coverage::value_tally() const {
  Tally tally;
  for (const Field& field : fields) {
    tally.exercised += field.value_count() - std::ssize(field.missing_values());
    tally.total += field.value_count();
  }
  return tally;
}

Coverage::Tally Coverage::source_tally() const {
  return {std::ranges::count_if(sources, [](const Source& source) { return source.fired > 0; }),
          std::ssize(sources)};
}

RegisterCoverage::RegisterCoverage() {
  std::map<Register, std::size_t> families;
  for (const RegisterInfo& info : register_table()) {
    const auto [family, is_new] = families.try_emplace(info.id, coverage_.fields.size());
    first_fields_.push_back(family->second);
    for (const RegisterField& field : info.fields.first(is_new ? info.fields.size() : 0)) {
      coverage_.fields.push_back({.name = family_name(info) + "." + field.name, .info = &field});
    }
  }
  for (const RegisterField& field : find_register(VNPU_INTERRUPT_STATE)->fields) {
    coverage_.sources.push_back({.name = field.name, .mask = field.mask});
  }
}

void RegisterCoverage::register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) {
  if (!took_effect(access)) {
    return;
  }
  std::size_t next = first_fields_[access.info - register_table().data()];
  for (const RegisterField& info : access.info->fields) {
    Coverage::Field& field = coverage_.fields[next++];
    const std::uint32_t value = (access.value & info.mask) >> std::countr_zero(info.mask);
    if (!access.is_write && info.access != FieldAccess::trigger) {
      ++field.reads;
      keep_value(field.values_read, value);
    } else if (access.is_write && info.access != FieldAccess::read_only &&
               (info.access == FieldAccess::read_write || value != 0)) {
      ++field.writes;
      keep_value(field.values_written, value);
    }
  }
  const std::uint32_t written = access.is_write ? access.value : 0;
  being_forced_ = access.info->id == Register::interrupt_test ? written : 0;
  if (access.info->id == Register::interrupt_state) {
    for (Coverage::Source& source : coverage_.sources) {
      source.cleared += (written & lines_.state & source.mask) != 0 ? 1 : 0;
    }
  }
}

void RegisterCoverage::interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) {
  const std::uint32_t risen = lines.state & ~lines_.state;
  const std::uint32_t driving = lines.state & lines.enable & ~(lines_.state & lines_.enable);
  for (Coverage::Source& source : coverage_.sources) {
    if ((risen & source.mask) != 0) {
      ++((being_forced_ & source.mask) != 0 ? source.forced : source.fired);
    }
    source.signalled += (driving & source.mask) != 0 ? 1 : 0;
  }
  being_forced_ &= ~risen;
  lines_ = lines;
}

}  // namespace vnpu::testbench
