#include "hw_models/interfaces/transfer_side.hpp"

#include <cstring>

#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {

std::pair<WideInteger, WideInteger> TransferSide::reach() const {
  WideInteger first = static_cast<std::int64_t>(address);
  WideInteger end = first + run_bytes;
  for (const auto& [count, stride] :
       {std::pair{rows, row_stride}, std::pair{planes, plane_stride}}) {
    const WideInteger span = WideInteger{count - 1} * static_cast<std::int64_t>(stride);
    (span < 0 ? first : end) += span;
  }
  return {first, end};
}

void TransferSide::write(VtcmSocket& vtcm, const AddressSpace& space, std::int64_t position,
                         std::span<const std::uint8_t> data) const {
  const auto [first, end] = reach();
  std::uint8_t* memory =
      vtcm.bytes_to_write(space, {static_cast<std::int64_t>(first), static_cast<std::int64_t>(end)})
          .data();
  const std::uint8_t* next = data.data();
  each_piece(position, std::ssize(data), [&](std::uint64_t piece, std::int64_t bytes) {
    std::memcpy(memory + piece, next, bytes);
    next += bytes;
  });
}

std::uint64_t TransferSide::address_at(std::int64_t position) const {
  if (position < run_bytes) {
    return address + position;
  }
  std::uint64_t found = 0;
  each_piece(position, 1, [&](std::uint64_t piece, std::int64_t /*bytes*/) { found = piece; });
  return found;
}

std::int64_t TransferSide::runs_in(std::int64_t position, std::int64_t bytes) const {
  return position + bytes <= run_bytes
             ? 1
             : (position + bytes - 1) / run_bytes - position / run_bytes + 1;
}

LineTraffic TransferSide::line_traffic(std::int64_t position, std::int64_t bytes,
                                       std::int64_t line_bytes) const {
  const auto first = static_cast<std::int64_t>(address_at(position));
  const std::int64_t runs = runs_in(position, bytes);
  const std::int64_t run_lines = ceil_div(first % line_bytes + ceil_div(bytes, runs), line_bytes);
  const auto stride = static_cast<std::int64_t>(row_stride);
  const bool skips_banks = runs > 1 && run_lines == 1 && stride % line_bytes == 0;
  return {.address = first,
          .lines = runs * run_lines,
          .stride_lines = skips_banks ? stride / line_bytes : 1};
}

}  // namespace vnpu::hw
