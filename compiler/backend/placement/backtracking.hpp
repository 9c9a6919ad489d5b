// A backtracking search for the addresses of buffers with known live ranges.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "compiler/backend/placement/first_fit.hpp"
#include "compiler/backend/placement/packing.hpp"

namespace vnpu::compiler {

struct SearchBuffer {
  StepRange steps;
  std::int64_t bytes = 0;
  std::int64_t ceiling_bytes = 0;
  std::vector<TakenRange> obstacles;  // what cannot move, sorted by address
};

/// Searches for addresses for all the buffers, until it finds them, proves that there are none, or
/// has used up `work`. A unit of work is one look at a buffer in one stretch of its life, so the
/// result does not depend on the host.
std::optional<Addresses> search_addresses(const std::vector<SearchBuffer>& buffers,
                                          const BlockSpace& space, std::int64_t work);

/// Makes each such search once. The blocks of a network pose the same ones, at later steps.
class AddressSearches {
 public:
  const std::optional<Addresses>& search(const std::vector<SearchBuffer>& buffers,
                                         const BlockSpace& space, std::int64_t work);

 private:
  std::map<std::vector<std::int64_t>, std::optional<Addresses>> results_;
};

}  // namespace vnpu::compiler
