#include "compiler/analysis/reference/stored_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/host_simd.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {

std::vector<float> values_in(const Tensor& tensor, const Bytes& bytes) {
  std::vector<float> values(element_count(tensor.shape));
  load_reals(tensor.type, bytes.data(), values);
  return values;
}

VNPU_FOR_WIDE_VECTORS float typical_size(const std::vector<float>& values) {
  constexpr float kMask = -1e4;
  constexpr std::size_t kLanes = 16;
  std::array<double, kLanes> totals{};
  for (std::size_t first = 0; first < values.size(); first += kLanes) {
    for (std::size_t lane = 0; lane < std::min(kLanes, values.size() - first); ++lane) {
      const float value = values[first + lane];
      const double counted = value > kMask && value < INFINITY ? value : 0;
      totals[lane] += counted * counted;
    }
  }
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  return static_cast<float>(std::sqrt(total / static_cast<double>(values.size())));
}

float last_place(DataType type) {
  if (type == DataType::f16) return 0x1p-10F;
  if (type == DataType::bf16) return 0x1p-7F;
  return type == DataType::f32 ? kF32Unit : 0;
}

}  // namespace vnpu::compiler
