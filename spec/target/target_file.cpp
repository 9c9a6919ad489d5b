#include "spec/target/target_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"
#include "spec/target/loader.hpp"

namespace vnpu {
namespace {

constexpr size_t kMostBases = 8;

struct TargetText {
  std::string path;
  std::string toml;
};

std::string place_of(const toml::node& node) {
  return fmt::format("{}:{}", *node.source().path, node.source().begin.line);
}

std::string scalar_text(const toml::node& node, std::string_view key) {
  if (const auto* text = node.as_string()) {
    return text->get();
  }
  if (const auto* integer = node.as_integer()) {
    return std::to_string(integer->get());
  }
  if (const auto* number = node.as_floating_point()) {
    return fmt::format("{}", number->get());
  }
  throw InputError(fmt::format("{}: '{}' must be a number or a string", place_of(node), key));
}

/// A plain value, or { value = ..., source = ..., note = ... }.
WrittenValue read_written_value(const toml::node& node, const std::string& key) {
  WrittenValue written{.place = place_of(node)};
  const toml::table* table = node.as_table();
  if (table == nullptr) {
    written.text = scalar_text(node, key);
    return written;
  }
  const std::map<std::string, std::string*> parts = {
      {"value", &written.text}, {"source", &written.source}, {"note", &written.note}};
  for (const auto& [name, content] : *table) {
    const auto part = parts.find(to_lower(name.str()));
    if (part == parts.end()) {
      throw InputError(fmt::format("{}: '{}' has '{}', where only value, source and note may stand",
                                   written.place, key, name.str()));
    }
    *part->second = scalar_text(content, key);
  }
  const std::vector<std::string> sources = {"vendor",  "measured", "third-party", "inferred",
                                            "assumed", "fitted",   "user"};
  written.source = to_lower(written.source);
  if (std::ranges::find(sources, written.source) == sources.end()) {
    throw InputError(fmt::format("{}: the source of '{}' is '{}', but must be one of {}",
                                 written.place, key, written.source, join(sources)));
  }
  return written;
}

void add_written_value(TargetFile& file, const std::string& key, const toml::node& node) {
  if (!file.values.emplace(key, read_written_value(node, key)).second) {
    throw InputError(fmt::format("{}: '{}' is given twice", place_of(node), key));
  }
}

toml::table parse_toml(const TargetText& text) {
  try {
    return toml::parse(text.toml, text.path);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format(
        "{}:{}: this is not TOML (a value with a unit needs quotes, as in \"8 MiB\"): {}",
        text.path, error.source().begin.line, error.description()));
  }
}

/// Reads one file into `file`, and returns the base that it names, if any.
std::string parse_target_text(const TargetText& text, TargetFile& file) {
  std::string base;
  for (const auto& [written_name, node] : parse_toml(text)) {
    const std::string name = to_lower(written_name.str());
    if (name == "name") {
      file.name = scalar_text(node, name);
    } else if (name == "description") {
      file.description = scalar_text(node, name);
    } else if (name == "base") {
      base = scalar_text(node, name);
    } else if (name == "format") {
      if (scalar_text(node, name) != std::to_string(kTargetFormatVersion)) {
        throw InputError(fmt::format("{}: the target has format {}, but this vnpu reads format {}",
                                     place_of(node), scalar_text(node, name),
                                     kTargetFormatVersion));
      }
    } else if (const toml::table* section = node.as_table();
               section != nullptr && !section->contains("value")) {
      for (const auto& [key, value] : *section) {
        add_written_value(file, name + "." + to_lower(key.str()), value);
      }
    } else {
      add_written_value(file, name, node);
    }
  }
  return base;
}

TargetText find_target_text(const std::string& name_or_path, const std::filesystem::path& folder) {
  for (const ShippedTarget& shipped : shipped_targets()) {
    if (shipped.name == to_lower(name_or_path)) {
      return {std::string(shipped.name), std::string(shipped.toml)};
    }
  }
  const std::string path = folder / name_or_path;
  if (name_or_path.find_first_of("./") == std::string::npos && !file_exists(path)) {
    const std::vector<std::string> names = shipped_target_names();
    throw InputError(fmt::format("unknown target '{}': give a TOML file or one of {}{}",
                                 name_or_path, join(names), did_you_mean(name_or_path, names)));
  }
  return {path, read_text_file(path, kMiB)};
}

}  // namespace

TargetFile read_target_file(const std::string& name_or_path) {
  TargetText text = find_target_text(name_or_path, "");
  TargetFile file{.name = std::filesystem::path(text.path).stem()};
  std::string base = parse_target_text(text, file);
  for (size_t depth = 0; !base.empty(); ++depth) {
    if (depth == kMostBases) {
      throw InputError(fmt::format("the bases of '{}' form a circle, or a chain of more than {}",
                                   name_or_path, kMostBases));
    }
    text = find_target_text(base, std::filesystem::path(text.path).parent_path());
    TargetFile inherited;
    const std::string note = "as " + base;
    base = parse_target_text(text, inherited);
    // What is known of one chip is only an assumption about another.
    for (const auto& [key, value] : inherited.values) {
      file.values.emplace(key, WrittenValue{value.text, "assumed", note, value.place});
    }
  }
  return file;
}

std::string to_toml(const ResolvedTarget& resolved) {
  const auto quote = [](const std::string& text) {
    std::ostringstream stream;
    stream << toml::toml_formatter(toml::value(text), toml::format_flags::none);
    return stream.str();
  };
  std::string text = fmt::format("format = {}\nname = {}\ndescription = {}\n", kTargetFormatVersion,
                                 quote(resolved.target.name), quote(resolved.target.description));
  std::string section;
  for (const TargetSetting& setting : resolved.settings) {
    const std::vector<std::string> path = split(setting.key, '.');
    if (path.size() > 1 && path.front() != section) {
      section = path.front();
      text += fmt::format("\n[{}]\n", section);
    }
    const bool plain = setting.text.find_first_not_of("0123456789") == std::string::npos;
    text +=
        fmt::format("# {}\n{} = {{ value = {}, source = {}{} }}\n", setting.meaning, path.back(),
                    plain ? setting.text : quote(setting.text), quote(setting.source),
                    setting.note.empty() ? "" : ", note = " + quote(setting.note));
  }
  return text;
}

}  // namespace vnpu
