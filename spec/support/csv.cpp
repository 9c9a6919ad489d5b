#include "spec/support/csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu {

std::vector<std::string> CsvReader::next() {
  while (!text_.empty()) {
    record_line_ = line_;
    std::vector<std::string> fields{read_field()};
    while (!text_.empty() && take() == separator_) {
      fields.push_back(read_field());
    }
    if (!std::ranges::all_of(fields, &std::string::empty)) {
      return fields;
    }
  }
  return {};
}

std::string CsvReader::read_field() {
  std::string field;
  while (!text_.empty() && text_[0] != separator_ && text_[0] != '\n' && text_[0] != '\r') {
    const char letter = take();
    if (letter == '"' && field.empty()) {
      field = read_quoted();
    } else if (letter != ' ' || !field.empty()) {
      field += letter;
    }
  }
  return std::string(trim(field));
}

std::string CsvReader::read_quoted() {
  std::string field;
  while (!text_.empty()) {
    const char letter = take();
    if (letter == '"' && !text_.starts_with('"')) {
      return field;
    }
    field += letter == '"' ? take() : letter;
  }
  throw InputError(fmt::format("line {}: a quotation mark is never closed", record_line_));
}

/// Every kind of line ending comes out as one line feed.
char CsvReader::take() {
  const char letter = text_[0];
  text_.remove_prefix(text_.starts_with("\r\n") ? 2 : 1);
  if (letter != '\r' && letter != '\n') {
    return letter;
  }
  ++line_;
  return '\n';
}

char csv_separator(std::string_view text) {
  const size_t first = text.find_first_of(",;\t");
  return first == std::string_view::npos ? ',' : text[first];
}

std::string csv_text(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula = first != std::string_view::npos && text.find_first_of("=+-@") == first;
  return (is_formula ? "'" : "") + std::string(text);
}

std::string csv_record(const std::vector<std::string>& fields) {
  std::vector<std::string> written;
  written.reserve(fields.size());
  for (const std::string& field : fields) {
    const bool is_plain = field.find_first_of(",;\t\"\r\n") == std::string::npos;
    written.push_back(is_plain ? field : '"' + join(split(field, '"'), "\"\"") + '"');
  }
  return join(written, ",") + '\n';
}

}  // namespace vnpu
