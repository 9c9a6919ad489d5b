#include "testbench/performance/suite.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "spec/target/loader.hpp"

namespace vnpu::testbench {
namespace {

constexpr double kDefaultCyclesTolerance = 0.01;
constexpr size_t kLongestCaseFileName = 200;

using SuiteWords = std::vector<std::string>;

struct SuiteModel {
  std::string name;
  std::string path;
  SuiteWords options;
};

/// The top of the file, or one [[group]], which starts as a copy of the top.
struct SuiteGroup {
  std::vector<SuiteModel> models;
  SuiteWords targets{kDefaultTarget};
  std::map<std::string, SuiteWords> options{{"default", {}}};
  Tolerances tolerances{{"cycles", kDefaultCyclesTolerance}};
};

[[noreturn]] void refuse_suite(const toml::node& node, std::string_view message) {
  throw InputError(fmt::format("{}:{}: {}", *node.source().path,
                               std::max<int64_t>(node.source().begin.line, 1), message));
}

std::string suite_string(const toml::node& node, std::string_view what) {
  std::string text = node.value_or(std::string());
  if (text.empty() || text.find('\0') != std::string::npos) {
    refuse_suite(node, fmt::format("{} must be some text in quotes", what));
  }
  return text;
}

const toml::table& suite_table(const toml::node& node, std::string_view what,
                               const SuiteWords& keys = {}) {
  if (!node.is_table()) {
    refuse_suite(node, fmt::format("{} must be a table", what));
  }
  for (const auto& [key, value] : *node.as_table()) {
    if (!keys.empty() && std::ranges::find(keys, key.str()) == keys.end()) {
      refuse_suite(value, fmt::format("unknown key '{}': {} may have {}{}", key.str(), what,
                                      join(keys), did_you_mean(key.str(), keys)));
    }
  }
  return *node.as_table();
}

/// A single value counts as a list of one.
std::vector<const toml::node*> suite_list(const toml::node& node) {
  if (!node.is_array()) {
    return {&node};
  }
  std::vector<const toml::node*> items;
  for (const toml::node& item : *node.as_array()) {
    items.push_back(&item);
  }
  return items;
}

SuiteWords suite_strings(const toml::node& node, std::string_view what) {
  SuiteWords words;
  for (const toml::node* item : suite_list(node)) {
    words.push_back(suite_string(*item, what));
  }
  return words;
}

/// A list of words, or one string that is split at its spaces.
SuiteWords read_option_words(const toml::node& node) {
  if (!node.is_string()) {
    return suite_strings(node, "an option");
  }
  SuiteWords words;
  std::istringstream stream(node.value_or(std::string()));
  for (std::string word; stream >> word;) {
    words.push_back(word);
  }
  return words;
}

std::string stem_of(const std::string& path) { return std::filesystem::path(path).stem(); }

SuiteModel read_suite_model(const toml::node& node) {
  if (!node.is_table()) {
    const std::string path = suite_string(node, "a model");
    return {stem_of(path), path};
  }
  const toml::table& table = suite_table(node, "a model", {"path", "name", "options"});
  if (!table.contains("path")) {
    refuse_suite(node, "a model needs a path");
  }
  SuiteModel model = {.path = suite_string(table.at("path"), "path")};
  model.name =
      table.contains("name") ? suite_string(table.at("name"), "name") : stem_of(model.path);
  if (table.contains("options")) {
    model.options = read_option_words(table.at("options"));
  }
  return model;
}

/// A bare 2 could mean 2% or 200%.
double read_tolerance(const toml::node& node) {
  const std::string text(trim(node.value_or(std::string())));
  try {
    if (text.ends_with('%') && !text.starts_with('-')) {
      return parse_number(text.substr(0, text.size() - 1)) / 100;
    }
  } catch (const InputError& error) {
    refuse_suite(node, error.what());
  }
  refuse_suite(node, "a tolerance is a percentage in quotes, from \"0%\" up, such as \"1.5%\"");
}

SuiteGroup read_suite_group(const toml::table& table, SuiteGroup group) {
  if (const toml::node* models = table.get("models")) {
    group.models.clear();
    for (const toml::node* model : suite_list(*models)) {
      group.models.push_back(read_suite_model(*model));
    }
  }
  if (const toml::node* targets = table.get("targets")) {
    group.targets = suite_strings(*targets, "a target");
  }
  if (const toml::node* options = table.get("options")) {
    group.options.clear();
    for (const auto& [name, words] : suite_table(*options, "options")) {
      group.options[std::string(name.str())] = read_option_words(words);
    }
  }
  if (const toml::node* tolerances = table.get("tolerances")) {
    SuiteWords figures;
    for (const GatedFigure& figure : kGatedFigures) {
      figures.emplace_back(figure.name);
    }
    for (const auto& [name, value] : suite_table(*tolerances, "tolerances", figures)) {
      group.tolerances[std::string(name.str())] = read_tolerance(value);
    }
  }
  return group;
}

/// Whatever a file system or a shell might not take as it is becomes %XX.
std::string case_file_name(const std::string& name) {
  std::string file;
  for (const unsigned char letter : name) {
    const bool is_plain = std::isalnum(letter) != 0 ||
                          (!file.empty() && std::string_view("._-@").find(letter) != file.npos);
    file += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", letter);
  }
  return file + ".json";
}

BatchCase suite_case(const SuiteModel& model, const std::string& target,
                     const std::string& options_name, const SuiteWords& options) {
  const std::string name = fmt::format("{}@{}@{}", model.name, stem_of(target), options_name);
  SuiteWords words{(model.path.starts_with('-') ? "./" : "") + model.path, "--target=" + target};
  words.insert(words.end(), model.options.begin(), model.options.end());
  words.insert(words.end(), options.begin(), options.end());
  if (std::ranges::none_of(words, [](const auto& word) { return word.starts_with("--mode"); })) {
    words.emplace_back("--mode=timing");
  }
  return {name, case_file_name(name), words};
}

class SuiteBuilder {
 public:
  explicit SuiteBuilder(Suite& suite) : suite_(suite) {}

  void add(const SuiteGroup& group, const toml::node& place) {
    const size_t count = group.models.size() * group.targets.size() * group.options.size();
    if (count == 0) {
      refuse_suite(place,
                   "there is nothing to run: give at least one of each of models, targets "
                   "and options, as in models = [\"model.onnx\"]");
    }
    if (suite_.cases.size() + count > kMostCases) {
      refuse_suite(place, fmt::format("a suite may have at most {} cases", kMostCases));
    }
    for (const SuiteModel& model : group.models) {
      for (const std::string& target : group.targets) {
        for (const auto& [name, options] : group.options) {
          check(suite_.cases.emplace_back(suite_case(model, target, name, options)), place);
          suite_.tolerances.push_back(group.tolerances);
        }
      }
    }
  }

 private:
  void check(const BatchCase& added, const toml::node& place) {
    if (added.file_name.size() > kLongestCaseFileName) {
      refuse_suite(place, fmt::format("the case '{}' has too long a name for a file", added.name));
    }
    // Some file systems take no notice of letter case.
    if (!file_names_.insert(to_lower(added.file_name)).second) {
      refuse_suite(place, fmt::format("two cases are named '{}'; tell models apart with {{ path = "
                                      "..., name = ... }}",
                                      added.name));
    }
  }

  Suite& suite_;
  std::set<std::string> file_names_;
};

toml::table parse_suite_file(const std::string& path) {
  try {
    return toml::parse(read_text_file(path, kMiB), path);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: this is not TOML: {}", path, error.source().begin.line,
                                 error.description()));
  }
}

}  // namespace

Suite read_suite(const std::string& path) {
  const toml::table file = parse_suite_file(path);
  if (const toml::node* format = file.get("format");
      format && format->value_or(0) != kSuiteFormat) {
    refuse_suite(*format, fmt::format("this vnpu reads suites with format = {}", kSuiteFormat));
  }
  const SuiteWords group_keys{"models", "targets", "options", "tolerances"};
  SuiteWords top_keys{"format", "baselines", "group"};
  top_keys.insert(top_keys.end(), group_keys.begin(), group_keys.end());
  const SuiteGroup top = read_suite_group(suite_table(file, "a suite", top_keys), {});

  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  Suite suite{.name = stem_of(path), .folder = parent.empty() ? "." : parent};
  suite.baselines =
      parent / (file.contains("baselines") ? suite_string(file.at("baselines"), "baselines")
                                           : suite.name + ".baselines");
  SuiteBuilder builder(suite);
  const toml::node* groups = file.get("group");
  if (groups == nullptr || suite_list(*groups).empty()) {
    builder.add(top, file);
    return suite;
  }
  for (const toml::node* group : suite_list(*groups)) {
    builder.add(read_suite_group(suite_table(*group, "a group", group_keys), top), *group);
  }
  return suite;
}

}  // namespace vnpu::testbench
