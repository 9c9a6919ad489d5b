#pragma once

#include "compiler/cores/split.hpp"
#include "compiler/schedule/tile_prices.hpp"

// What a split costs, in core cycles, by the estimator's prices.

namespace vnpu::compiler {

struct PricedSplit {
  Split split;
  Shards shards;
  double cycles = 0;  // of the arithmetic and the DDR traffic
};

class SplitPrices {
 public:
  /// `buffers` and `list` must outlive it.
  SplitPrices(const std::vector<Buffer>& buffers, const PriceList& list, bool multicast)
      : buffers_(buffers), list_(list), multicast_(multicast) {}

  [[nodiscard]] PricedSplit price(const Kernel& kernel, const Split& split) const;

  /// For the bytes to cross between the cores that `reader`'s input needs of `writer`'s output.
  [[nodiscard]] double exchange_cycles(const PricedSplit& writer, const PricedSplit& reader,
                                       int input) const;

 private:
  [[nodiscard]] double memory_cycles(const Kernel& largest, const Split& split) const;

  const std::vector<Buffer>& buffers_;
  const PriceList& list_;
  bool multicast_;
};

}  // namespace vnpu::compiler
