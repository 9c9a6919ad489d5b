// The back end: a table of stages that turn a graph and a set of choices into a program.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/backend/choices.hpp"
#include "compiler/backend/partitioning/partition.hpp"
#include "compiler/backend/scheduling/residents.hpp"
#include "compiler/backend/scheduling/schedule.hpp"
#include "spec/program/program.hpp"

namespace vnpu::compiler {

enum class Stage : std::uint8_t { bands, lower, partition, schedule, commands };

/// As --dump-after takes them, in the order in which the stages run.
inline constexpr std::array<std::string_view, 5> kStageNames{"bands", "lower", "partition",
                                                             "schedule", "commands"};

/// How much of the work build() does, and who watches it.
struct BuildOptions {
  Stage last_stage = Stage::commands;
  /// A draft is only for comparing choices. It skips the slow work that hardly changes the cycles:
  /// packing the constants, trimming the waits and verifying the program.
  bool is_draft = false;
  /// Otherwise the caller calls require_verified, perhaps on another thread.
  bool verifies = true;
  /// Called when a stage ends and before it is checked, with a function that prints its result.
  std::function<void(std::string_view stage, const std::function<std::string()>& text)> after_stage;
  /// Called with each MILP, in MPS form.
  MpsSink dump_problem;
  /// Of earlier builds for the same target and cores, if there were any. It only saves time.
  TilingMemo* tilings = nullptr;
};

/// What the stages have made, in their order.
struct BuildResult {
  std::optional<Stage> last_stage;  // that has run
  Graph graph;  // unfused and split into bands, as chosen; a draft drops it once it is lowered
  std::int64_t largest_result_bytes = 0;  // of its nodes
  LoweredGraph lowered;                   // without the constants' bytes, which are in `program`
  bool has_slices = false;
  std::optional<Partition> partition;           // only for several cores
  std::shared_ptr<const PlacedProblem> placed;  // scheduling makes it, unless it is given
  Schedule schedule;                            // of kernels_on_core()
  Program program;                              // its notes have only the layers and their spans
  OptimisationCounts applied_to_commands;

  /// The kernels that one core runs. With several cores, each is the largest core's part.
  [[nodiscard]] const LoweredGraph& kernels_on_core() const {
    return partition ? partition->common : lowered;
  }
  [[nodiscard]] std::int64_t tiles() const;
  [[nodiscard]] std::int64_t spill_traffic_bytes() const {
    return program.memory.spill_bytes + program.memory.fill_bytes;
  }
};

/// Runs the stages, and checks the result of each. The same arguments always give the same result.
/// Throws InputError, naming the node, for what cannot run on the target, and InternalError if a
/// check fails.
BuildResult build(const Graph& graph, const Choices& choices, const Target& target,
                  const BuildOptions& options = {});

/// Gives what build() would, without repeating the stages that a draft of the same graph, choices
/// and target has been through. A whole draft so becomes the finished program.
BuildResult resume_build(BuildResult draft, const Graph& graph, const Choices& choices,
                         const Target& target, const BuildOptions& options = {});

/// The last stage's check. Throws InternalError with the verifier's findings.
void require_verified(const Program& program, const Target& target);

}  // namespace vnpu::compiler
