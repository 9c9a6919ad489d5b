#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The compiler's optimisations, their switches, and counts of how often each applied.

namespace vnpu::compiler {

/// Transformations that serve only speed. Each can be switched off.
enum class Optimisation : std::uint8_t {
  merge_duplicates,
  fuse_activations,
  fuse_elementwise,
  flash_attention,
  order,
  fuse_layers,
  depth_first,
  free_concat,
  layouts,
  map_groups,
  sparse_weights,
  list_scheduling,
  backtracking,
  tile_search,
  prefetch,
  dma_priorities,
  fewest_waits,
  split_search,
  multicast,
  unfuse_attention,
  fewer_cores,
};

/// As on the command line, in the order of the enumeration.
inline constexpr auto kOptimisationNames = std::to_array<std::string_view>({"merge-duplicates",
                                                                            "fuse-activations",
                                                                            "fuse-elementwise",
                                                                            "flash-attention",
                                                                            "order",
                                                                            "fuse-layers",
                                                                            "depth-first",
                                                                            "free-concat",
                                                                            "layouts",
                                                                            "map-groups",
                                                                            "sparse-weights",
                                                                            "list-scheduling",
                                                                            "backtracking",
                                                                            "tile-search",
                                                                            "prefetch",
                                                                            "dma-priorities",
                                                                            "fewest-waits",
                                                                            "split-search",
                                                                            "multicast",
                                                                            "unfuse-attention",
                                                                            "fewer-cores"});

/// The set of enabled optimisations; initially all.
class Optimisations {
 public:
  [[nodiscard]] bool has(Optimisation which) const { return (disabled_ & bit(which)) == 0; }
  void disable(Optimisation which) { disabled_ |= bit(which); }

  bool operator==(const Optimisations&) const = default;

 private:
  static std::uint32_t bit(Optimisation which) { return 1U << static_cast<unsigned>(which); }

  std::uint32_t disabled_ = 0;
};

/// How often each optimisation applied.
class OptimisationCounts {
 public:
  std::int64_t& operator[](Optimisation which) { return counts_[static_cast<std::size_t>(which)]; }
  std::int64_t operator[](Optimisation which) const {
    return counts_[static_cast<std::size_t>(which)];
  }
  OptimisationCounts& operator+=(const OptimisationCounts& other) {
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      counts_[i] += other.counts_[i];
    }
    return *this;
  }

 private:
  std::array<std::int64_t, kOptimisationNames.size()> counts_{};
};

}  // namespace vnpu::compiler
