#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "spec/data_type.hpp"

// The values that a Session takes and gives.
namespace vnpu {

struct Tensor {
  DataType type = DataType::f32;
  std::vector<std::int64_t> shape{};
  std::vector<std::uint8_t> bytes{};  // dense and row-major

  bool operator==(const Tensor&) const = default;
};

/// By name.
using Tensors = std::map<std::string, Tensor>;

}  // namespace vnpu
