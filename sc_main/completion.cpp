#include "sc_main/completion.hpp"

#include <fmt/core.h>

#include "sc_main/options.hpp"
#include "spec/support/text.hpp"

namespace vnpu::cli {
namespace {

std::vector<std::string> words_for_value(const Option& option) {
  if (option.names == kTargetOption.names) {
    return shipped_target_names();
  }
  if (option.names == kSetOption.names) {
    std::vector<std::string> keys;
    for (const TargetSetting& setting : resolve_target(kDefaultTarget).settings) {
      keys.push_back(setting.key + "=");
    }
    return keys;
  }
  return option.is_choice ? split(option.value, '|') : std::vector<std::string>{};
}

}  // namespace

std::string bash_completion(const std::vector<Subcommand>& subcommands) {
  std::vector<std::string> names = {"--completion", "--help", "--version"};
  std::string option_cases;
  std::string value_cases;
  for (const Subcommand& subcommand : subcommands) {
    names.emplace_back(subcommand.name);
    std::vector<std::string> options = {"--help"};
    for (const Option& option : subcommand.options) {
      if (!option.names.starts_with('-')) {
        continue;
      }
      const std::string words = join(words_for_value(option), " ");
      for (const std::string& name : split(option.names, ',')) {
        options.push_back(name);
        if (!words.empty()) {
          value_cases += fmt::format("    {}:{}) words='{}' ;;\n", subcommand.name, name, words);
        }
      }
    }
    option_cases += fmt::format("    {}:*) words='{}' ;;\n", subcommand.name, join(options, " "));
  }
  // Where no word fits, -o default offers file names.
  return fmt::format(R"(# Made by `vnpu --completion`.
_vnpu() {{
  local typed=$2 before=$3 words=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $typed == -* ]] && case ${{COMP_WORDS[1]}}: in
{}  esac
  case ${{COMP_WORDS[1]}}:$before in
{}  esac
  ((COMP_CWORD == 1)) && words='{}'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
  [[ ${{COMPREPLY[0]-}} != *= ]] || compopt -o nospace
}}
complete -o default -F _vnpu vnpu
)",
                     option_cases, value_cases, join(names, " "));
}

}  // namespace vnpu::cli
