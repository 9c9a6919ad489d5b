#include "testbench/timeline/vtcm_map.hpp"

#include <algorithm>

#include "spec/support/arithmetic.hpp"

namespace vnpu::testbench {

VtcmMap::VtcmMap(std::int64_t bytes, std::int64_t most_columns)
    : row_bytes_(std::max<std::int64_t>(ceil_div(bytes, kRows), 1)), most_columns_(most_columns) {}

void VtcmMap::write(const ByteRange& range, Occupant occupant, std::int64_t begin,
                    std::int64_t end) {
  for (Row& row : rows_in(range)) {
    if (row.occupant != occupant) {
      draw(row);
      row.occupant = occupant;
      row.spilled = false;
      row.begin = begin;
    }
    row.end = end;
  }
}

void VtcmMap::read(const ByteRange& range, bool to_spill, std::int64_t end) {
  for (Row& row : rows_in(range)) {
    row.spilled |= to_spill;
    row.end = end;
  }
}

void VtcmMap::flush() {
  for (Row& row : rows_) {
    draw(row);
  }
}

void VtcmMap::widen_columns() {
  for (Row& row : rows_) {
    std::vector<Occupant>& cells = row.cells;
    cells.resize(cells.size() + (cells.size() % 2));
    for (size_t column = 0; column < cells.size(); column += 2) {
      // The order of Contents lets a spill survive.
      const bool later_wins = cells[column + 1].contents > cells[column].contents;
      cells[column / 2] = cells[column + (later_wins ? 1 : 0)];
    }
    cells.resize(cells.size() / 2);
  }
  column_cycles_ *= 2;
}

std::span<VtcmMap::Row> VtcmMap::rows_in(const ByteRange& range) {
  const auto first_from = [&](std::int64_t address) {
    const std::int64_t past_middle = std::max<std::int64_t>(address - (row_bytes_ / 2), 0);
    return rows_.begin() + std::min(ceil_div(past_middle, row_bytes_), kRows);
  };
  return {first_from(range.begin), first_from(range.end)};
}

void VtcmMap::draw(Row& row) {
  if (row.occupant.contents == Contents::free) {
    return;
  }
  while (row.end > most_columns_ * column_cycles_) {
    widen_columns();
  }
  Occupant drawn = row.occupant;
  if (row.spilled) {
    drawn.contents = Contents::spilled;
  }
  const std::int64_t end_column = ceil_div(row.end, column_cycles_);
  row.cells.resize(std::max<size_t>(row.cells.size(), end_column));
  std::fill(row.cells.begin() + (row.begin / column_cycles_), row.cells.begin() + end_column,
            drawn);
}

}  // namespace vnpu::testbench
