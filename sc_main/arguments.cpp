#include <fmt/core.h>

#include "sc_main/subcommand.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::cli {

void Arguments::set(const Option& option, std::vector<std::string> values) {
  values_[option.names] = std::move(values);
}

std::string Arguments::value(const Option& option) const {
  return has(option) ? values(option).back() : std::string(option.default_value);
}

std::vector<std::string> Arguments::values(const Option& option) const {
  const auto found = values_.find(option.names);
  return found == values_.end() ? std::vector<std::string>{} : found->second;
}

int64_t Arguments::integer(const Option& option, int64_t lowest, int64_t highest) const {
  const int64_t number = with_context(option.names, [&] { return parse_integer(value(option)); });
  if (number < lowest || number > highest) {
    throw InputError(
        fmt::format("{} must be from {} to {}, not {}", option.names, lowest, highest, number));
  }
  return number;
}

std::map<std::string, std::string> Arguments::assignments(const Option& option) const {
  std::map<std::string, std::string> assigned;
  for (const std::string& text : values(option)) {
    const auto [name, value] = split_assignment(option, text);
    if (!assigned.emplace(name, value).second) {
      throw InputError(fmt::format("{} names '{}' twice", option.names, name));
    }
  }
  return assigned;
}

std::map<std::string, std::vector<std::string>> Arguments::given_options() const {
  std::map<std::string, std::vector<std::string>> given;
  for (const auto& [names, texts] : values_) {
    if (const size_t dashes = names.find("--"); dashes != std::string_view::npos) {
      given.emplace(names.substr(dashes + 2), texts);
    }
  }
  return given;
}

std::pair<std::string, std::string> split_assignment(const Option& option,
                                                     const std::string& text) {
  const size_t first = text.find('=');
  if (first == std::string::npos) {
    throw InputError(fmt::format("{} takes {}, not '{}'", option.names, option.value, text));
  }
  for (size_t equals = first; option.value.ends_with("=FILE") && equals != std::string::npos;
       equals = text.find('=', equals + 1)) {
    if (file_exists(text.substr(equals + 1))) {
      return {text.substr(0, equals), text.substr(equals + 1)};
    }
  }
  return {text.substr(0, first), text.substr(first + 1)};
}

}  // namespace vnpu::cli
