// Reads and writes CSV, as programs and spreadsheets save it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vnpu {

/// Reads the rows of a table by the names of their columns. The separator is a comma, a semicolon,
/// a tab or a bar. A title may stand above the header, and other columns may be added. Blank rows
/// and comments, which start with #, are skipped. Every failure is an InputError.
class CsvReader {
 public:
  using Fields = std::vector<std::string>;

  /// Finds the header, which must have each of `columns` once, in any order and letter case.
  CsvReader(std::string_view text, const Fields& columns);

  /// In lower case.
  [[nodiscard]] const Fields& header() const { return header_; }
  /// The size of the header if there is no such column.
  [[nodiscard]] std::size_t column_of(std::string_view name) const;

  /// Moves to the next row. False at the end.
  bool next();
  /// The line on which the row began, counted from 1.
  [[nodiscard]] int line() const { return row_line_; }
  /// At least as many as the header has.
  [[nodiscard]] const Fields& fields() const { return fields_; }

  [[nodiscard]] const std::string& text(std::string_view column) const;
  /// With a decimal point or a decimal comma. One that may be grouping thousands is refused.
  [[nodiscard]] double number(std::string_view column) const;
  /// The field, with a whole number that is written as 12.0 or 1.2E+01 made plain. An exponent
  /// that stands for digits that were left out is refused.
  [[nodiscard]] std::string whole(std::string_view column) const;

 private:
  Fields read_record();
  std::string read_field();
  std::string read_quoted();
  char take();

  std::string_view text_;
  char separator_ = ',';
  bool has_decimal_commas_ = false;
  std::size_t needed_columns_;
  int line_ = 1;
  int row_line_ = 1;
  Fields header_;
  Fields fields_;
};

/// Joins fields with commas, quotes those that need it, and appends a line feed. A field stays
/// text: control characters become \xNN, and what a spreadsheet would run as a formula gets an
/// apostrophe before it, which CsvReader takes off again.
std::string csv_record(const std::vector<std::string>& fields);

}  // namespace vnpu
