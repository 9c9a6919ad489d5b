// Rectangular parts of the elements that an access reaches.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/kernels/kernel.hpp"
#include "spec/commands/region.hpp"

namespace vnpu::compiler {

struct IndexRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;  // one past the last

  bool operator==(const IndexRange&) const = default;
};

/// By dimension.
using Crop = std::vector<IndexRange>;

/// Narrows a dimension to some of its indices, and renumbers them from 0.
void crop_dimension(Access& access, std::size_t dimension, IndexRange kept);
Access cropped(Access access, const Crop& crop);

/// From its first byte to its last, in its buffer.
ByteRange hull_of(const Access& access);
ByteRange hull_of(const ByteRange& one, const ByteRange& other);
/// Every byte of its elements.
vnpu::Region region_of(const Access& access);

/// The least crop of `written` that has all that it shares with `read`; nothing if they share none.
/// Where that is hard to tell, the crop is larger.
std::optional<Crop> shared_part(const Access& written, const vnpu::Region& read);

}  // namespace vnpu::compiler
