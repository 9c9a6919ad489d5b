#include "testbench/performance/markup.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "spec/support/text.hpp"
#include "testbench/report/json_parts.hpp"

namespace vnpu::testbench {
namespace {

std::string with_entities(std::string text) {
  boost::replace_all(text, "&", "&amp;");
  boost::replace_all(text, "<", "&lt;");
  boost::replace_all(text, ">", "&gt;");
  return text;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  return is_ascii ? std::string(text) : Json::parse(dump_json(text)).get<std::string>();
}

std::string xml_text(std::string_view text) {
  std::vector<std::string> lines = split(valid_utf8(text), '\n');
  for (std::string& line : lines) {
    line = with_entities(printable(line));
    boost::replace_all(line, "\"", "&quot;");
    boost::replace_all(line, "\uFFFE", "\uFFFD");
    boost::replace_all(line, "\uFFFF", "\uFFFD");
  }
  return join(lines, "&#10;");
}

std::string markdown_text(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]|~$#@:";
  std::string escaped;
  for (const char letter : with_entities(printable(valid_utf8(text)))) {
    escaped.append(kMarkup.find(letter) == std::string_view::npos ? 0 : 1, '\\').push_back(letter);
  }
  return escaped;
}

}  // namespace vnpu::testbench
