#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "compiler/placement/residency.hpp"

namespace vnpu::compiler {

/// Addresses over time, handed out from the lowest.
class FirstFit {
 public:
  explicit FirstFit(std::size_t steps) : taken_(steps) {}

  [[nodiscard]] std::int64_t lowest_gap(StepRange steps, std::int64_t bytes) const;
  void take(StepRange steps, std::int64_t address, std::int64_t bytes);

 private:
  std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>> taken_;
};

}  // namespace vnpu::compiler
