// Remembers the results of tile searches. Most kernels recur: in each band of a layer, in each
// block of a network and in each draft.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/backend/kinds/kernel_kind.hpp"

namespace vnpu::compiler {

/// The VTCM that a search may use. It notes which other budgets would have given the same answers,
/// and so the same result.
class StagingBudget {
 public:
  explicit StagingBudget(std::int64_t bytes) : bytes_(bytes) {}

  bool holds(std::int64_t bytes) {
    if (bytes > bytes_) {
      most_alike_ = std::min(most_alike_, bytes - 1);
      return false;
    }
    least_alike_ = std::max(least_alike_, bytes);
    return true;
  }

  [[nodiscard]] bool is_like(std::int64_t other_bytes) const {
    return least_alike_ <= other_bytes && other_bytes <= most_alike_;
  }

 private:
  std::int64_t bytes_;
  std::int64_t least_alike_ = 0;
  std::int64_t most_alike_ = std::numeric_limits<std::int64_t>::max();
};

/// For one target. Threads may share it.
class TilingMemo {
 public:
  using Search = std::function<std::optional<Tiling>(StagingBudget&)>;

  /// What `search` finds for a matrix or vector kernel. It must not depend on the kernel's layer,
  /// buffers or offsets, and may learn the request's budget only through its argument.
  std::optional<Tiling> recall(const Kernel& kernel, const TilingRequest& request,
                               const Search& search);

 private:
  struct Searched {
    StagingBudget budget;
    std::optional<Tiling> tiling;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, std::vector<Searched>> searches_;
};

}  // namespace vnpu::compiler
