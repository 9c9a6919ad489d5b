#include "compiler/analysis/assembly/statement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "spec/support/byte_order_mark.hpp"
#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::string_view kBlanks = " \t\r";
constexpr std::size_t kQuotedContextBytes = 40;

/// What is left of one line.
class LineCursor {
 public:
  explicit LineCursor(std::string_view line) : rest_(line) {}

  bool at_end() {
    skip_blanks();
    return rest_.empty() || rest_.front() == ';';
  }

  bool take(char wanted) {
    skip_blanks();
    const bool found = rest_.starts_with(wanted);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  std::string_view token() {
    skip_blanks();
    std::size_t length = std::min(rest_.find_first_of(" \t\r=,[];\""), rest_.size());
    if (rest_.starts_with('"')) {
      length = rest_.find('"', 1);
      if (length == std::string_view::npos) {
        throw InputError("a string lacks its closing quote");
      }
      ++length;
    }
    if (length == 0) {
      fail("a name or a value");
    }
    const std::string_view found = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return found;
  }

  std::vector<std::string_view> value() {
    if (!take('[')) {
      return {token()};
    }
    std::vector<std::string_view> items;
    while (!take(']')) {
      if (!items.empty() && !take(',')) {
        fail("`,` or `]`");
      }
      items.push_back(token());
    }
    return items;
  }

 private:
  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kBlanks), rest_.size()));
  }

  [[noreturn]] void fail(const char* wanted) const {
    throw InputError(fmt::format(
        "expected {} at {}", wanted,
        rest_.empty() ? "the end of the line" : quote(rest_.substr(0, kQuotedContextBytes))));
  }

  std::string_view rest_;
};

void add_argument(Statement& statement, std::string_view key, LineCursor& cursor) {
  if (statement.word.empty() || statement.word.ends_with(':')) {
    throw InputError(fmt::format("{} follows no command or directive", quote(key)));
  }
  if (std::ranges::find(statement.arguments, key, &Argument::key) != statement.arguments.end()) {
    throw InputError(fmt::format("{} is given twice", quote(key)));
  }
  statement.arguments.push_back({key, cursor.value()});
}

}  // namespace

void each_statement(std::string_view text, std::int64_t& line,
                    const std::function<void(const Statement&)>& visit) {
  text = without_byte_order_mark(text);
  Statement pending;
  const auto flush = [&] {
    if (!pending.word.empty()) {
      line = pending.line;
      visit(pending);
    }
  };
  for (std::int64_t number = 1; !text.empty(); ++number) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    LineCursor cursor(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
    for (bool may_start = true; !cursor.at_end();) {
      line = number;
      const std::string_view word = cursor.token();
      if (cursor.take('=')) {
        add_argument(pending, word, cursor);
      } else if (may_start) {
        flush();
        pending = {number, word, {}};
      } else {
        throw InputError(
            fmt::format("expected KEY=VALUE at {}; a value holds no spaces", quote(word)));
      }
      may_start = word.ends_with(':');
    }
  }
  flush();
}

std::string quote(std::string_view text) {
  std::string quoted;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    } else {
      quoted += letter;
    }
  }
  return '"' + printable(quoted) + '"';
}

std::string unquote(std::string_view text) {
  if (!text.starts_with('"')) {
    return std::string(text);
  }
  text = text.substr(1, text.size() - 2);
  std::string plain;
  while (!text.empty()) {
    if (text.front() != '\\') {
      plain += text.front();
      text.remove_prefix(1);
    } else if (text.starts_with("\\x") && text.size() >= 4) {
      plain += static_cast<char>(parse_hex(text.substr(2, 2)).front());
      text.remove_prefix(4);
    } else {
      throw InputError("in a string, a backslash starts \\xNN, with two hexadecimal digits");
    }
  }
  return plain;
}

std::vector<std::uint8_t> parse_hex(std::string_view digits) {
  std::vector<std::uint8_t> bytes;
  bytes.reserve(digits.size() / 2);
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    const std::string_view pair = digits.substr(at, 2);
    std::uint8_t byte = 0;
    if (std::from_chars(pair.data(), pair.data() + pair.size(), byte, 16).ptr - pair.data() != 2) {
      throw InputError(fmt::format("{} is not two hexadecimal digits", quote(pair)));
    }
    bytes.push_back(byte);
  }
  return bytes;
}

}  // namespace vnpu::compiler
