#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vnpu {

/// Reads RFC 4180 records, with any line ending and with spaces around fields.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// The next record that has any text; empty at the end. An open quote is an InputError.
  std::vector<std::string> next();
  /// Where the last record began, from 1.
  [[nodiscard]] int line() const { return record_line_; }

 private:
  std::string read_field();
  std::string read_quoted();
  char take();

  std::string_view text_;
  char separator_;
  int line_ = 1;
  int record_line_ = 1;
};

/// The first comma, semicolon or tab of a file whose first field has none.
char csv_separator(std::string_view text);

/// A user's text as a field. An apostrophe goes before what a spreadsheet would run as a formula.
std::string csv_text(std::string_view text);

/// With commas, quotes where they are needed, and a line feed.
std::string csv_record(const std::vector<std::string>& fields);

}  // namespace vnpu
