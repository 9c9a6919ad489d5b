#include "spec/support/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu {
namespace {

constexpr int kMostRecordsAboveHeader = 20;
constexpr std::string_view kDigits = "0123456789";

bool is_number(std::string field) {
  std::ranges::replace(field, ',', '.');
  const char* first = field.data() + (field.starts_with('+') ? 1 : 0);
  const char* end = field.data() + field.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(first, end, value);
  return error == std::errc() && stop == end && std::isfinite(value);
}

bool is_formula(std::string_view field) {
  field = trim(field);
  return field.find_first_of("=+-@") == 0 && !is_number(std::string(field));
}

/// Such as 1,024 or 12.500, where `mark` is the comma or the point.
bool may_group_thousands(std::string_view field, char mark) {
  const std::size_t at = field.find_first_not_of(kDigits);
  return at >= 1 && at <= 3 && field[0] != '0' && field[at] == mark && field.size() == at + 4 &&
         field.find_first_not_of(kDigits, at + 1) == std::string::npos;
}

bool has_a_leading_zero_and_comma(std::string_view text, char separator) {
  return text.find(fmt::format("{}0,", separator)) != std::string::npos ||
         text.find(fmt::format("{}\"0,", separator)) != std::string::npos;
}

}  // namespace

CsvReader::CsvReader(std::string_view text, const Fields& columns)
    : needed_columns_(columns.size()) {
  Fields missing = columns;
  for (const char separator : {',', ';', '\t', '|'}) {
    text_ = text;
    separator_ = separator;
    line_ = 1;
    for (int record = 0; record <= kMostRecordsAboveHeader && !missing.empty(); ++record) {
      header_ = read_record();
      std::ranges::transform(header_, header_.begin(), to_lower);
      Fields absent = columns;
      std::erase_if(absent, [&](const auto& name) { return column_of(name) < header_.size(); });
      missing = absent.size() < missing.size() ? absent : missing;
    }
    if (missing.empty()) {
      break;
    }
  }
  if (!missing.empty()) {
    throw InputError(fmt::format("the header must name the columns {}; missing: {}",
                                 join(columns, ","), join(missing)));
  }
  for (const std::string& name : columns) {
    if (std::ranges::count(header_, name) > 1) {
      throw InputError(fmt::format("the header has two columns named '{}'", name));
    }
  }
  has_decimal_commas_ = separator_ == ',' ? text_.find("\"0,") != std::string::npos
                                          : has_a_leading_zero_and_comma(text_, separator_);
}

std::size_t CsvReader::column_of(std::string_view name) const {
  return std::ranges::find(header_, name) - header_.begin();
}

bool CsvReader::next() {
  do {
    fields_ = read_record();
  } while (!fields_.empty() && fields_[0].starts_with('#') && fields_.size() < needed_columns_ &&
           std::ranges::none_of(fields_, is_number));
  if (fields_.empty()) {
    return false;
  }
  fields_.resize(std::max(fields_.size(), header_.size()));
  return true;
}

const std::string& CsvReader::text(std::string_view column) const {
  return fields_.at(column_of(column));
}

double CsvReader::number(std::string_view column) const {
  std::string field = text(column);
  if (may_group_thousands(field, has_decimal_commas_ ? '.' : ',')) {
    throw InputError(fmt::format(
        "{}: '{}' may be a fraction or thousands; write it as the table's other numbers are, "
        "without grouping",
        column, field));
  }
  std::ranges::replace(field, ',', '.');
  return with_context(column, [&] { return parse_number(field); });
}

std::string CsvReader::whole(std::string_view column) const {
  const std::string& field = text(column);
  if (const std::size_t exponent = to_lower(field).find("e+"); exponent != std::string::npos) {
    std::string plain = fmt::format("{:.16g}", number(column));
    const auto digits = [](std::string_view part) {
      return std::ranges::count_if(part, [](char each) { return each >= '0' && each <= '9'; });
    };
    if (digits(plain) > digits(field.substr(0, exponent))) {
      throw InputError(fmt::format("'{}' may have been rounded; save all its digits", field));
    }
    return plain;
  }
  // In 12.000 the point may group thousands, so it stays and is refused.
  for (const std::string_view fraction : {".0", ".00", ",0", ",00"}) {
    if (field.ends_with(fraction)) {
      return field.substr(0, field.size() - fraction.size());
    }
  }
  return field;
}

/// The next record that is not blank, without its trailing empty fields. Empty at the end.
CsvReader::Fields CsvReader::read_record() {
  Fields fields;
  while (!text_.empty() && fields.empty()) {
    row_line_ = line_;
    do {
      fields.push_back(read_field());
    } while (!text_.empty() && take() == separator_);
    while (!fields.empty() && fields.back().empty()) {
      fields.pop_back();
    }
  }
  return fields;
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
  const std::string_view bare = trim(field);
  return std::string(bare.starts_with('\'') && is_formula(bare.substr(1)) ? bare.substr(1) : bare);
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
  throw InputError(fmt::format("line {}: a quotation mark is never closed", row_line_));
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

std::string csv_record(const std::vector<std::string>& fields) {
  std::vector<std::string> written;
  written.reserve(fields.size());
  for (const std::string& given : fields) {
    const std::string field = (is_formula(given) ? "'" : "") + printable_lines(given);
    const bool is_plain = field.find_first_of(",;\"\n") == std::string::npos;
    written.push_back(is_plain ? field : '"' + join(split(field, '"'), "\"\"") + '"');
  }
  return join(written, ",") + '\n';
}

}  // namespace vnpu
