#include "compiler/search/spill_free_size.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/backend/lowering/lowering.hpp"
#include "compiler/backend/partitioning/partition.hpp"
#include "compiler/backend/scheduling/residents.hpp"
#include "compiler/search/plan_search.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/interruption.hpp"

namespace vnpu::compiler {
namespace {

bool keeps_all(const LoweredGraph& lowered, const Target& target,
               const Optimisations& optimisations) {
  if (interruption_requested()) {
    throw Interrupted("the compiler had not finished");
  }
  const auto fits = [&](const LoweredGraph& on_each_core) {
    return keeps_all_resident(on_each_core, target.vtcm,
                              Choices{optimisations}.placement_options());
  };
  return target.cores == 1 ? fits(lowered)
                           : fits(partition_kernels(lowered, target, optimisations).common);
}

Target with_usable_vtcm(Target target, std::int64_t bytes) {
  target.vtcm.usable_bytes = bytes;
  return target;
}

/// The least size above `spilling` that a bisection finds to fit; 0 if no target could have enough.
template <typename Fits>
std::int64_t least_fitting_bytes(std::int64_t spilling, Fits fits) {
  constexpr std::int64_t kMostVtcmBytes = kGiB;
  constexpr std::int64_t kResolution = 32;  // the search ends within this part of its answer
  std::int64_t fitting = 2 * spilling;
  for (; !fits(fitting); fitting *= 2) {
    if (fitting >= kMostVtcmBytes) {
      return 0;
    }
    spilling = fitting;
  }
  while (fitting - spilling > std::max(fitting / kResolution, kVtcmBlockBytes)) {
    const std::int64_t middle = round_down((spilling + fitting) / 2, kVtcmBlockBytes);
    (fits(middle) ? fitting : spilling) = middle;
  }
  return fitting;
}

}  // namespace

std::int64_t spill_free_vtcm_bytes(const Graph& graph, const Target& target,
                                   const Optimisations& optimisations) {
  constexpr int kMostConfirmations = 3;
  constexpr double kStepUp = 1.15;
  const SearchOptions options{.optimisations = optimisations, .placement = PlacementMethod::greedy};
  const LoweringOptions lowering{.optimisations = optimisations, .with_constants = false};
  const LoweredGraph whole = lower_graph(graph, target, lowering);
  const auto fits_whole = [&](std::int64_t bytes) {
    const Target larger = with_usable_vtcm(target, bytes);
    return keeps_all(lower_graph(graph, larger, lowering), larger, optimisations);
  };
  const auto fits_in_bands = [&](std::int64_t bytes) {
    const Target larger = with_usable_vtcm(target, bytes);
    const std::vector<BandGroup> groups =
        plan_bands(graph, whole, larger, optimisations, {BandSetting{bytes}})[0];
    if (groups.empty()) {
      return false;
    }
    const LoweredGraph banded = lower_graph(split_into_bands(graph, groups), larger, lowering);
    return keeps_all(banded, larger, optimisations);
  };
  // What fits without bands never spills. With them it may, if that is quicker, so only a whole
  // search can tell.
  const std::int64_t certain = least_fitting_bytes(target.vtcm.usable_bytes, fits_whole);
  std::int64_t likely = least_fitting_bytes(target.vtcm.usable_bytes, [&](std::int64_t bytes) {
    return (certain > 0 && bytes >= certain) || fits_in_bands(bytes);
  });
  for (int round = 0;
       round < kMostConfirmations && likely > 0 && (certain == 0 || likely < certain); ++round) {
    if (!search_choices(graph, with_usable_vtcm(target, likely), options).spills) {
      return likely;
    }
    likely = round_up(std::llround(kStepUp * static_cast<double>(likely)), kVtcmBlockBytes);
  }
  return certain;
}

}  // namespace vnpu::compiler
