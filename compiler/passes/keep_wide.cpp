#include "compiler/passes/keep_wide.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "compiler/ir/graph/model_names.hpp"
#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

/// Takes the suffixes off a pattern, and gives what they ask for.
WideChoice take_suffixes(std::string& pattern) {
  const auto take = [&](std::string_view suffix) {
    const bool has_it = pattern.ends_with(suffix);
    pattern.resize(pattern.size() - (has_it ? suffix.size() : 0));
    return has_it;
  };
  const bool is_bf16 = !take("=f32") && !take("=fp32") && take("=bf16");
  return {.type = is_bf16 ? DataType::bf16 : DataType::f32, .spreads = take("+")};
}

void add_choice(std::map<std::string, WideChoice>& choices, const std::string& name,
                const WideChoice& choice) {
  WideChoice& held = choices.try_emplace(name, choice).first->second;
  held = {choice.type == DataType::f32 ? choice.type : held.type, held.spreads || choice.spreads,
          held.operands || choice.operands};
}

[[noreturn]] void refuse_pattern(const std::string& pattern, const ModelNames& names) {
  std::vector<std::string> known;
  for (const auto* map : {&names.makers, &names.results}) {
    for (const auto& [name, other] : *map) {
      known.push_back(name);
    }
  }
  throw InputError(
      fmt::format("--keep-wide: no tensor or node matches '{}'{}{}", pattern,
                  pattern.find('=') == std::string::npos ? "" : " (the types are =f32 and =bf16)",
                  did_you_mean(pattern, known)));
}

}  // namespace

WideChoices find_choices(const KeepWide& keep_wide, const Graph& graph) {
  WideChoices choices;
  for (std::string pattern : keep_wide.patterns) {
    const WideChoice choice = take_suffixes(pattern);
    bool has_matched = false;
    const auto matches = [&](const std::string& name) {
      const bool does = name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      has_matched |= does;
      return does;
    };
    for (const auto& [tensor, maker] : graph.model_names->makers) {
      if (matches(tensor)) {
        add_choice(maker.empty() ? choices.sources : choices.nodes, maker.empty() ? tensor : maker,
                   choice);
      }
    }
    for (const auto& [node, result] : graph.model_names->results) {
      if (matches(node)) {
        add_choice(choices.nodes, node, {choice.type, choice.spreads, true});
      }
    }
    if (!has_matched && keep_wide.must_match) {
      refuse_pattern(pattern, *graph.model_names);
    }
  }
  return choices;
}

std::string pattern_for(const std::string& name) {
  const auto is_control = [](unsigned char letter) { return std::iscntrl(letter) != 0; };
  std::string stem = name;
  take_suffixes(stem);
  if (stem == name && std::ranges::none_of(name, is_control)) {
    return name;
  }
  std::string pattern;
  for (const char letter : name) {
    if (std::string_view("+=*?[").find(letter) != std::string_view::npos) {
      pattern += {'[', letter, ']'};
    } else {
      pattern += is_control(letter) || letter == '\\' ? '?' : letter;
    }
  }
  return pattern;
}

std::string as_arguments(const std::vector<std::string>& patterns) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_./:+=-").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  std::vector<std::string> words;
  for (const std::string& pattern : patterns) {
    words.push_back(std::ranges::all_of(pattern, is_plain)
                        ? "--keep-wide " + pattern
                        : "--keep-wide '" + join(split(pattern, '\''), "'\\''") + "'");
  }
  return join(words, " ");
}

}  // namespace vnpu::compiler
