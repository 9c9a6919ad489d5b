#pragma once

#include <cstdint>
#include <vector>

#include "compiler/bands/bands.hpp"
#include "compiler/compiler.hpp"
#include "compiler/lowering/lowering.hpp"
#include "compiler/schedule/schedule.hpp"

namespace vnpu::compiler {

/// One way to run a graph, with every stage's result. It has no constants' bytes, so it is cheap
/// to make several and compare them.
struct Plan {
  std::vector<BandGroup> groups;
  Graph graph;  // split into those bands
  LoweringOptions lowering;
  LoweredGraph lowered;
  Schedule schedule;
  Program program;  // its notes have only the layers and their spans
  OptimisationCounts applied;
};

/// The quickest by the estimator, of the plans with and without bands.
Plan choose_plan(const Graph& graph, const Target& target, const CompileOptions& options);

/// The least usable VTCM that a search finds to need no spill; 0 if no target could have enough.
std::int64_t spill_free_vtcm_bytes(const Graph& graph, const Target& target,
                                   const Optimisations& optimisations);

}  // namespace vnpu::compiler
