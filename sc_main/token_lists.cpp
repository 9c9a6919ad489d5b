#include "sc_main/token_lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/generation/encoder_inputs.hpp"
#include "testbench/tensor_io/tensor_files.hpp"

namespace vnpu::cli {
namespace {

/// numpy.savetxt and spreadsheets write whole numbers as 1.2e+01 or 12.0.
int64_t parse_token(const std::string& word, std::string_view complaint) {
  if (word.find_first_not_of("-+.eE0123456789") == std::string::npos) {
    const double number = parse_number(word);
    if (number == std::trunc(number) && std::abs(number) < 0x1p53) {
      return static_cast<int64_t>(number);
    }
  }
  throw InputError(fmt::format("'{}' is {}; examples/generate_text.py takes text",
                               word.substr(0, 80), complaint));
}

std::vector<int64_t> parse_tokens(std::string text, std::string_view complaint) {
  std::ranges::replace_if(
      text,
      [](char each) { return std::string_view(",[]\"\t\r\n").find(each) != std::string::npos; },
      ' ');
  std::vector<int64_t> tokens;
  for (const std::string& word : split(text, ' ')) {
    if (!word.empty()) {
      tokens.push_back(parse_token(word, complaint));
    }
  }
  return tokens;
}

std::vector<int64_t> read_tokens(const std::string& path) {
  if (!to_lower(path).ends_with(".npy")) {
    const std::string text = read_text_file(path);
    return with_context(path, [&] { return parse_tokens(text, "not a token number"); });
  }
  return testbench::tokens_of(testbench::read_input_file(path));
}

}  // namespace

std::vector<int64_t> token_list(const Arguments& arguments, const Option& option) {
  if (!arguments.has(option)) {
    return {};
  }
  return with_context(option.names, [&] {
    const std::string value = arguments.value(option);
    const bool is_list = value.find_first_not_of("0123456789, ") == std::string::npos;
    std::vector<int64_t> tokens = !is_list && file_exists(value)
                                      ? read_tokens(value)
                                      : parse_tokens(value, "neither a token number nor a file");
    if (tokens.empty()) {
      throw InputError("it has no tokens");
    }
    return tokens;
  });
}

}  // namespace vnpu::cli
