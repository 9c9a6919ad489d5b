#include "sc_main/token_lists.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/generation/encoder_inputs.hpp"
#include "testbench/tensor_io/npy.hpp"

namespace vnpu::cli {
namespace {

std::vector<int64_t> parse_tokens(std::string text) {
  std::ranges::replace_if(
      text, [](char each) { return std::string_view(",[]\t\r\n").find(each) != std::string::npos; },
      ' ');
  std::vector<int64_t> tokens;
  for (const std::string& word : split(text, ' ')) {
    if (word.find_first_not_of("-0123456789") != std::string::npos) {
      throw InputError(fmt::format(
          "'{}' is neither a token number nor a file; examples/generate_text.py takes text",
          word.substr(0, 80)));
    }
    if (!word.empty()) {
      tokens.push_back(parse_integer(word));
    }
  }
  return tokens;
}

std::vector<int64_t> read_tokens(const std::string& path) {
  if (!to_lower(path).ends_with(".npy")) {
    return parse_tokens(read_text_file(path));
  }
  return testbench::tokens_of({path, testbench::parse_npy(read_file(path))});
}

}  // namespace

std::vector<int64_t> token_list(const Arguments& arguments, const Option& option) {
  if (!arguments.has(option)) {
    return {};
  }
  return with_context(option.names, [&] {
    const std::string value = arguments.value(option);
    const bool is_list = value.find_first_not_of("0123456789, ") == std::string::npos;
    std::vector<int64_t> tokens =
        !is_list && file_exists(value) ? read_tokens(value) : parse_tokens(value);
    if (tokens.empty()) {
      throw InputError("it has no tokens");
    }
    return tokens;
  });
}

}  // namespace vnpu::cli
