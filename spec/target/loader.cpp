#include "spec/target/loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "spec/target/energy.hpp"
#include "spec/target/keys.hpp"
#include "spec/target/target_file.hpp"

namespace vnpu {
namespace {

constexpr int64_t kUsableGranuleBytes = 2 * kKiB;

void apply_override(TargetFile& file, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos) {
    throw InputError(
        fmt::format("--set takes KEY=VALUE, such as vtcm.size=2MiB, not '{}'", assignment));
  }
  file.values[to_lower(trim(assignment.substr(0, equals)))] = {
      .text = std::string(trim(assignment.substr(equals + 1))), .place = "--set"};
}

void add_neutral_values(TargetFile& file, const std::vector<TargetKey>& keys) {
  for (const TargetKey& key : keys) {
    if (key.neutral) {
      file.values.try_emplace(std::string(key.name),
                              WrittenValue{fmt::format("{}", *key.neutral), "assumed"});
    }
  }
}

void require_exactly_these_keys(const TargetFile& file, const std::vector<TargetKey>& keys) {
  std::vector<std::string> names;
  std::vector<std::string> missing;
  for (const TargetKey& key : keys) {
    if (!file.values.contains(names.emplace_back(key.name))) {
      missing.emplace_back(key.name);
    }
  }
  for (const auto& [name, written] : file.values) {
    if (std::ranges::find(names, name) == names.end()) {
      throw InputError(fmt::format("{}: unknown target key '{}' (`vnpu targets {}` lists them){}",
                                   written.place, name, kDefaultTarget, did_you_mean(name, names)));
    }
  }
  if (!missing.empty()) {
    throw InputError(fmt::format("target '{}' lacks {}; give them, or start from base = \"{}\"",
                                 file.name, join(missing), kDefaultTarget));
  }
}

/// A file need not know its chip's energies, even if it has no base.
void add_default_energies(TargetFile& file) {
  static const TargetFile defaults = read_target_file(kDefaultTarget);
  for (const auto& [key, value] : defaults.values) {
    if (key.starts_with("energy.")) {
      file.values.try_emplace(key, WrittenValue{value.text, "assumed",
                                                fmt::format("as {}", kDefaultTarget), value.place});
    }
  }
}

/// A value may name another key, whose value may name a third.
std::string follow_keys(std::string text, const TargetFile& file) {
  std::vector<std::string> followed;
  for (std::string name = to_lower(text); file.values.contains(name); name = to_lower(text)) {
    if (std::ranges::find(followed, name) != followed.end()) {
      throw InputError(
          fmt::format("the keys name each other in a circle: {}, {}", join(followed), name));
    }
    followed.push_back(name);
    text = file.values.at(name).text;
  }
  return text;
}

/// The plain value for which `text` stands: that of the key that it names, or a share of the VTCM.
std::string expand_value(const TargetKey& key, const std::string& text, const TargetFile& file,
                         const Target& target) {
  if (key.name == "vtcm.usable" && text.ends_with('%')) {
    const double percent = parse_number(text.substr(0, text.size() - 1));
    if (percent <= 0 || percent > 100) {
      throw InputError("it must be above 0% and at most 100%");
    }
    return fmt::format("{:.0f}", static_cast<double>(target.vtcm.size_bytes) * percent / 100);
  }
  return follow_keys(text, file);
}

TargetSetting resolve_key(const TargetKey& key, const TargetFile& file, const Target& target) {
  const WrittenValue& written = file.values.at(std::string(key.name));
  try {
    const std::string plain = expand_value(key, written.text, file, target);
    assign_key(key, plain);
    return {.key = std::string(key.name),
            .text = plain == written.text ? format_key(key) : written.text,
            .source = written.source,
            .note = written.note,
            .meaning = std::string(key.meaning)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: impossible target: {} = {}: {}", written.place, key.name,
                                 written.text, error.what()));
  }
}

void require_at_most(std::string_view part, int64_t part_value, std::string_view whole,
                     int64_t whole_value) {
  if (part_value > whole_value) {
    throw InputError(fmt::format("impossible target: {} ({}) exceeds {} ({})", part,
                                 format_count(part_value), whole, format_count(whole_value)));
  }
}

/// The rules that involve more than one key.
void require_consistency(const Target& target) {
  require_at_most("vtcm.usable", target.vtcm.usable_bytes, "vtcm.size", target.vtcm.size_bytes);
  require_at_most("vtcm.banks x vtcm.line_bytes", target.vtcm.banks * target.vtcm.line_bytes,
                  "vtcm.size", target.vtcm.size_bytes);
  require_at_most("sequencer.fetch_bytes", target.sequencer.fetch_bytes,
                  "half of sequencer.buffer_bytes", target.sequencer.buffer_bytes / 2);
  require_at_most("matrix.columns x matrix.int8_depth",
                  target.matrix.columns * target.matrix.int8_depth, "matrix.accumulators",
                  target.matrix.accumulators);
  require_at_most("ddr.t_rfc in ns", std::llround(target.ddr.timing.rfc_s * 1e9),
                  "half of ddr.t_refi", std::llround(target.ddr.timing.refi_s * 1e9 / 2));
}

}  // namespace

ResolvedTarget resolve_target(const std::string& name_or_path,
                              const std::vector<std::string>& overrides) {
  TargetFile file = read_target_file(name_or_path);
  add_default_energies(file);
  for (const std::string& assignment : overrides) {
    apply_override(file, assignment);
  }
  EnergyTarget energy;
  ResolvedTarget resolved{.target = {.name = file.name, .description = file.description}};
  Target& target = resolved.target;
  const std::vector<TargetKey> keys = keys_of(target, energy);
  add_neutral_values(file, keys);
  require_exactly_these_keys(file, keys);
  for (const TargetKey& key : keys) {
    resolved.settings.push_back(resolve_key(key, file, target));
  }
  require_consistency(target);
  target.vtcm.usable_bytes = round_down(target.vtcm.usable_bytes, kUsableGranuleBytes);
  for (size_t index = 0; index < keys.size(); ++index) {
    std::visit([&](const auto* field) { resolved.settings[index].value = *field; },
               keys[index].field);
  }
  return resolved;
}

std::vector<std::string> shipped_target_names() {
  std::vector<std::string> names;
  for (const ShippedTarget& shipped : shipped_targets()) {
    names.emplace_back(shipped.name);
  }
  return names;
}

}  // namespace vnpu
