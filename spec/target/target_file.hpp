#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

// Reads target files as text, before any value is interpreted.

namespace vnpu {

struct WrittenValue {
  std::string text;
  std::string source = "user";
  std::string note;
  std::string place;  // for errors: "chip.toml:12" or "--set"
};

struct TargetFile {
  std::string name;
  std::string description;
  std::map<std::string, WrittenValue> values;  // by lower-case key
};

/// Reads a shipped target or a file, and merges it over its chain of bases.
TargetFile read_target_file(const std::string& name_or_path);

struct ShippedTarget {
  std::string_view name;
  std::string_view toml;
};

/// The files of spec/target/shipped, which the build embeds.
std::span<const ShippedTarget> shipped_targets();

}  // namespace vnpu
