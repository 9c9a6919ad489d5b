#include "spec/support/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <numeric>

namespace vnpu {
namespace {

/// Levenshtein distance.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

/// Unicode's control codes, its line and paragraph separators, and its Bidi_Control characters.
bool is_control(char32_t code) {
  return code < ' ' || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
         code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t index = 0; index < parts.size(); ++index) {
    joined.append(index == 0 ? "" : separator).append(parts[index]);
  }
  return joined;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* start = next;
    const auto code = boost::locale::utf::utf_traits<char>::decode(next, text.end());
    if (boost::locale::utf::is_valid_codepoint(code) && !is_control(code)) {
      shown.append(start, next);
    } else {
      // What follows the first byte of a control is not UTF-8 by itself, so it is escaped too.
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    }
  }
  return shown;
}

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines = split(text, '\n');
  std::ranges::transform(lines, lines.begin(), printable);
  return join(lines, "\n");
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string wanted = to_lower(word);
  const size_t too_far = 2 + (wanted.size() / 4);
  const std::string* best = nullptr;
  size_t best_distance = too_far;
  for (const std::string& candidate : candidates) {
    const std::string lower = to_lower(candidate);
    size_t distance = edit_distance(wanted, lower);
    if (wanted.size() >= 3 && lower.find(wanted) != std::string::npos) {
      distance = std::min(distance, too_far - 1);
    }
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best == nullptr ? "" : "; did you mean '" + *best + "'?";
}

}  // namespace vnpu
