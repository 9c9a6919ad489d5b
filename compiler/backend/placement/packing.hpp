// Addresses for buffers whose lifetimes are known, as a plain problem.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/backend/placement/residency.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {

/// An address is a page, a row in that page and a bank in that row. The defaults have one page
/// and one bank.
struct BlockSpace {
  std::int64_t page_bytes = 0;  // a buffer that is no larger than a page lies within one
  std::int64_t row_bytes = 1;   // a line of every bank
  std::int64_t block_bytes = 1;

  /// The lowest address from `address` on at which a buffer respects the pages.
  [[nodiscard]] std::int64_t within_page(std::int64_t address, std::int64_t bytes) const {
    return bytes <= page_bytes && address % page_bytes + bytes > page_bytes
               ? round_up(address, page_bytes)
               : address;
  }
  /// Names the bank at which a block starts.
  [[nodiscard]] std::int64_t bank_of(std::int64_t address) const { return address % row_bytes; }
};

struct PackedBuffer {
  StepRange steps;
  std::int64_t bytes = 0;  // whole blocks, at least one
};

struct PackingProblem {
  std::vector<PackedBuffer> buffers;
  std::vector<std::int64_t> ceiling_bytes;  // by step
  BlockSpace space;
};

/// By buffer.
using Addresses = std::vector<std::int64_t>;
inline constexpr std::int64_t kNoAddress = -1;

/// The first rule that the addresses break, or "". Shares no logic with the packer.
std::string packing_fault(const PackingProblem& problem, const Addresses& addresses);

}  // namespace vnpu::compiler
