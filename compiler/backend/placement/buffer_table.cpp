#include "compiler/backend/placement/buffer_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "spec/support/csv.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

using Fields = std::vector<std::string>;

constexpr std::array kNeededColumns{"id", "lower", "upper", "size"};
/// So that the sum of all sizes stays far within 64 bits.
constexpr std::int64_t kMostBufferBytes = std::int64_t{1} << 46;

struct TableRow {
  std::int64_t lower = 0;
  std::int64_t upper = 0;
  std::int64_t bytes = 0;
};

std::int64_t whole_number(const CsvReader& reader, const char* column) {
  return with_context(column, [&] { return parse_integer(reader.whole(column)); });
}

TableRow read_row(const CsvReader& reader) {
  if (reader.fields().size() > reader.header().size()) {
    throw InputError(fmt::format("{} fields, where the header has {}", reader.fields().size(),
                                 reader.header().size()));
  }
  for (const char* name : kNeededColumns) {
    if (reader.text(name).empty()) {
      throw InputError(fmt::format("'{}' has no value", name));
    }
  }
  const TableRow row{whole_number(reader, "lower"), whole_number(reader, "upper"),
                     whole_number(reader, "size")};
  if (row.upper < row.lower) {
    throw InputError(fmt::format("upper ({}) is less than lower ({})", row.upper, row.lower));
  }
  if (row.bytes < 0 || row.bytes > kMostBufferBytes) {
    throw InputError(
        fmt::format("size is {}, but must be from 0 to {}", row.bytes, kMostBufferBytes));
  }
  return row;
}

/// A real buffer may have such a name, so the size must agree too.
bool looks_like_a_total(const std::string& id, std::int64_t bytes, std::int64_t bytes_above) {
  const std::string name = to_lower(id);
  return bytes > 0 && bytes == bytes_above &&
         (name.find("total") != std::string::npos || name == "sum");
}

std::vector<PackedBuffer> renumber_times(const std::vector<TableRow>& rows) {
  std::vector<std::int64_t> times;
  for (const TableRow& row : rows) {
    times.insert(times.end(), {row.lower, row.upper});
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  const auto step = [&](std::int64_t time) {
    return static_cast<int>(std::ranges::lower_bound(times, time) - times.begin());
  };
  std::vector<PackedBuffer> buffers;
  buffers.reserve(rows.size());
  for (const TableRow& row : rows) {
    buffers.push_back({{step(row.lower), step(row.upper) - 1}, row.bytes});
  }
  return buffers;
}

}  // namespace

BufferTable::BufferTable(std::string_view csv) {
  CsvReader reader(csv, {kNeededColumns.begin(), kNeededColumns.end()});
  header_ = reader.header();
  if (reader.column_of("alignment") < header_.size()) {
    throw InputError("the column 'alignment' is not supported; round the sizes up, and remove it");
  }
  std::vector<TableRow> taking_space;
  std::map<std::string, int> lines_by_id;
  std::int64_t bytes_above = 0;
  while (reader.next()) {
    if (rows_.size() == kMostTableBuffers) {
      throw InputError(fmt::format("there are more than {} buffers, the limit", kMostTableBuffers));
    }
    const TableRow row =
        with_context(fmt::format("line {}", reader.line()), [&] { return read_row(reader); });
    const auto [named, is_new] = lines_by_id.emplace(reader.text("id"), reader.line());
    if (!is_new) {
      throw InputError(fmt::format("line {}: the id '{}' is already on line {}", reader.line(),
                                   printable(named->first), named->second));
    }
    if (rows_.size() > 1 && looks_like_a_total(named->first, row.bytes, bytes_above)) {
      throw InputError(
          fmt::format("line {}: '{}' holds the sum of the sizes above it; remove the row, or give "
                      "it another id if it is a buffer",
                      reader.line(), printable(named->first)));
    }
    bytes_above += row.bytes;
    if (row.bytes > 0 && row.lower < row.upper) {
      taking_space.push_back(row);
      buffer_rows_.push_back(rows_.size());
    }
    rows_.push_back(reader.fields());
  }
  buffers_ = renumber_times(taking_space);
}

std::string BufferTable::to_csv(const Addresses& addresses) const {
  std::vector<std::int64_t> offsets(rows_.size());
  for (std::size_t id = 0; id < addresses.size(); ++id) {
    offsets[buffer_rows_[id]] = addresses[id];
  }
  const std::size_t column = std::ranges::find(header_, "offset") - header_.begin();
  const auto record = [&](Fields fields, const std::string& offset) {
    fields.resize(std::max(fields.size(), column + 1));
    fields[column] = offset;
    return csv_record(fields);
  };
  std::string csv = record(header_, "offset");
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    csv += record(rows_[row], std::to_string(offsets[row]));
  }
  return csv;
}

}  // namespace vnpu::compiler
