// Loops: kernels of other kinds, which the sequencer repeats for each step of a sequence.
//
// An operand that is not resident is either held, which fetches it whole before the first step, or
// left to the parts, which stage it again in each. The parts' rings are the loop's workspace.

#include <algorithm>
#include <numeric>

#include "compiler/backend/codegen/copies.hpp"
#include "compiler/backend/codegen/kernel_emitter.hpp"
#include "compiler/backend/kinds/kinds.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// The parts have rings of their own, and so can fetch ahead, if there is room for this many of
/// each one's smallest.
constexpr std::int64_t kRoomForOwnRings = 4;

std::vector<const Kernel*> parts_of_loop(const Kernel& kernel) {
  const auto& work = std::get<LoopWork>(kernel.work);
  std::vector<const Kernel*> parts;
  for (const std::vector<Kernel>* list : {&work.first, &work.step, &work.last}) {
    for (const Kernel& part : *list) {
      parts.push_back(&part);
    }
  }
  return parts;
}

/// The number of the loop's access to the same buffer.
int enclosing_access(const Kernel& loop, const Access& access) {
  return static_cast<int>(std::ranges::find(loop.inputs, access.buffer, &Access::buffer) -
                          loop.inputs.begin());
}

/// What the steps do with one of the loop's accesses.
struct StepUse {
  bool is_used = false;
  bool moves = false;
  bool is_written = false;
};

std::vector<StepUse> step_uses(const Kernel& loop) {
  std::vector<StepUse> uses(loop.access_count());
  for (const Kernel& part : std::get<LoopWork>(loop.work).step) {
    for (int number = 0; number < part.access_count(); ++number) {
      StepUse& use = uses[enclosing_access(loop, part.access(number))];
      use.is_used = true;
      use.moves |= part.access(number).bytes_per_step != 0;
      use.is_written |= number == part.output_access();
    }
  }
  return uses;
}

bool is_held(const OperandTiling& operand) { return operand.staged && operand.level == 0; }
bool is_left_to_parts(const OperandTiling& operand) { return operand.staged && operand.level > 0; }

std::int64_t least_ring_bytes(const Kernel& loop) {
  std::int64_t bytes = 0;
  for (const Kernel* part : parts_of_loop(loop)) {
    bytes = std::max(bytes, kind_of(*part).least_staging_bytes(*part));
  }
  return bytes;
}

/// Every staged operand needs an address of its own, and so has at least one vector.
std::int64_t least_loop_bytes(const Kernel& loop) {
  return least_ring_bytes(loop) + (std::int64_t{loop.access_count()} * kVectorBytes);
}

/// Holds the smallest operands first, for as long as they fit.
std::vector<OperandTiling> hold_operands(const Kernel& loop, const TilingRequest& request) {
  std::vector<OperandTiling> operands;
  for (const bool staged : request.staged) {
    operands.push_back({.staged = staged,
                        .strides_bytes = {1},
                        .level = 1,
                        .slot_bytes = staged ? kVectorBytes : 0,
                        .slots = staged ? 1 : 0});
  }
  std::vector<int> order(loop.inputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int number) { return reach_of(loop.inputs[number]); });
  const std::vector<StepUse> uses = step_uses(loop);
  std::int64_t room = request.budget_bytes - least_loop_bytes(loop);
  for (const int number : order) {
    const Access& access = loop.inputs[number];
    const std::int64_t bytes = round_up(reach_of(access), kVectorBytes);
    if (request.staged[number] && uses[number].is_used && !uses[number].moves &&
        access.offset_bytes % kVectorBytes == 0 && bytes - kVectorBytes <= room) {
      operands[number].level = 0;
      operands[number].slot_bytes = bytes;
      room -= bytes - kVectorBytes;
    }
  }
  return operands;
}

class LoopEmitter {
 public:
  explicit LoopEmitter(const KernelSite& site)
      : site_(site),
        loop_(site.kernel),
        work_(std::get<LoopWork>(loop_.work)),
        tiling_(site.scheduled.tiling),
        uses_(step_uses(loop_)) {}

  void emit() {
    Synchroniser& synchroniser = site_.synchroniser;
    fetch_held_operands();
    emit_parts(work_.first, 0, 0);
    // The parts of a step only know of the bytes that the first two steps use.
    synchroniser.begin_kernel(moving_uses());
    const std::vector<int> tracks = synchroniser.repeat(
        work_.steps, [&](Operand step) { emit_parts(work_.step, work_.first.size(), step); });
    synchroniser.end_kernel(all_uses(tracks));
    synchroniser.end_part();
    emit_parts(work_.last, work_.first.size() + work_.step.size(), 0);
  }

 private:
  /// Where the parts find the loop's access.
  [[nodiscard]] Region region_of_operand(int number) const {
    const Access& access = loop_.access(number);
    const OperandPlace& place = site_.scheduled.places[number];
    if (is_left_to_parts(tiling_.operands[number])) {
      return {site_.buffers[access.buffer].argument, place.device_offset + access.offset_bytes,
              reach_of(access)};
    }
    const std::int64_t offset = is_held(tiling_.operands[number]) ? 0 : access.offset_bytes;
    return {Region::kVtcm, place.vtcm_address + offset, reach_of(access)};
  }

  void fetch_held_operands() {
    std::vector<Copy> copies;
    for (int number = 0; number < loop_.output_access(); ++number) {
      const Access& access = loop_.inputs[number];
      const OperandPlace& place = site_.scheduled.places[number];
      if (is_held(tiling_.operands[number])) {
        copies.push_back(
            {access,
             {site_.buffers[access.buffer].argument, place.device_offset + access.offset_bytes},
             {Region::kVtcm, place.vtcm_address}});
      }
    }
    if (!copies.empty()) {
      emit_copies(site_.stream, site_.synchroniser, constant_track, copies);
      site_.synchroniser.end_part();
    }
  }

  [[nodiscard]] std::vector<RegionUse> uses_on(const std::vector<int>& tracks,
                                               bool only_moving) const {
    std::vector<RegionUse> uses;
    for (int number = 0; number < loop_.access_count(); ++number) {
      const Region region = region_of_operand(number);
      for (const int track : tracks) {
        const bool reaches = (track < matrix_track) == (region.argument != Region::kVtcm);
        if (reaches && (only_moving ? uses_[number].moves : uses_[number].is_used)) {
          uses.push_back({region, track, uses_[number].is_written});
        }
      }
    }
    return uses;
  }

  [[nodiscard]] std::vector<RegionUse> moving_uses() const {
    std::int64_t units = 1;
    for (const Tiling& part : tiling_.parts) {
      units = std::max(units, part.mapping.units);
    }
    std::vector<int> tracks = vector_tracks(units);
    tracks.insert(tracks.end(), {constant_track, load_track, store_track, matrix_track});
    return uses_on(tracks, true);
  }

  [[nodiscard]] std::vector<RegionUse> all_uses(const std::vector<int>& tracks) const {
    std::vector<RegionUse> uses = uses_on(tracks, false);
    for (const int track : tracks) {
      uses.push_back(
          {{Region::kVtcm, site_.scheduled.carry_address, tiling_.carry_bytes}, track, true});
    }
    return uses;
  }

  /// Where the rings of a part start. They all share one place if they do not fit side by side.
  [[nodiscard]] std::int64_t ring_address(std::size_t part) const {
    std::int64_t before = 0;
    std::int64_t total = 0;
    for (std::size_t other = 0; other < tiling_.parts.size(); ++other) {
      before = other == part ? total : before;
      total += tiling_.parts[other].staging_bytes();
    }
    return site_.scheduled.carry_address + (total <= tiling_.carry_bytes ? before : 0);
  }

  void emit_parts(const std::vector<Kernel>& parts, std::size_t number, Operand step) {
    // The synchroniser sees offsets but not registers, so the step's constant goes in the offsets.
    site_.stream.set_step({0, step.scalar_register});
    for (Kernel part : parts) {
      ScheduledKernel scheduled{.tiling = tiling_.parts[number]};
      std::int64_t address = ring_address(number++);
      for (int index = 0; index < part.access_count(); ++index) {
        Access& access = index == part.output_access() ? part.output : part.inputs[index];
        const Region region = region_of_operand(enclosing_access(loop_, access));
        access.offset_bytes += step.constant * access.bytes_per_step;
        const std::int64_t ring_bytes = scheduled.tiling.operands[index].ring_bytes();
        scheduled.places.push_back(region.argument == Region::kVtcm
                                       ? OperandPlace{region.begin, region.bytes}
                                       : OperandPlace{address, ring_bytes, region.begin});
        address += ring_bytes;
      }
      scheduled.carry_address = address;
      kind_of(part).emit({site_.stream, site_.synchroniser, site_.buffers, part, scheduled, {}});
      site_.synchroniser.end_part();
    }
    site_.stream.set_step(0);
  }

  const KernelSite& site_;
  const Kernel& loop_;
  const LoopWork& work_;
  const Tiling& tiling_;
  std::vector<StepUse> uses_;  // by access
};

class LoopKind final : public KernelKind {
 public:
  [[nodiscard]] Engines engines() const override { return Engines::both; }

  // A loop has no axes to tile or to cut.
  [[nodiscard]] bool accepts_tile(const Kernel& /*kernel*/,
                                  const std::vector<std::int64_t>& /*tile*/,
                                  const Target& /*target*/) const override {
    return true;
  }
  [[nodiscard]] bool accepts_cut(const Kernel& /*kernel*/, int /*axis*/,
                                 int /*parts*/) const override {
    return false;
  }
  [[nodiscard]] std::string_view name_of_cut(const Kernel& /*kernel*/,
                                             int /*axis*/) const override {
    return {};
  }
  [[nodiscard]] bool shares_loads() const override { return false; }
  void fit_tiling(Tiling& /*tiling*/, const Kernel& /*shard*/) const override {}

  [[nodiscard]] std::int64_t least_staging_bytes(const Kernel& kernel) const override {
    return std::max(least_loop_bytes(kernel), std::get<LoopWork>(kernel.work).reserved_bytes);
  }

  [[nodiscard]] std::int64_t most_workspace_bytes(const Kernel& /*kernel*/) const override {
    return 0;
  }

  [[nodiscard]] std::optional<Tiling> choose_tiling(const Kernel& kernel,
                                                    const TilingRequest& request,
                                                    const CostModel& model) const override {
    if (request.budget_bytes < least_loop_bytes(kernel)) {
      return std::nullopt;
    }
    Tiling tiling{.tiles = 0, .operands = hold_operands(kernel, request)};
    const auto& work = std::get<LoopWork>(kernel.work);
    const std::vector<const Kernel*> parts = parts_of_loop(kernel);
    const std::int64_t room = request.budget_bytes - tiling.staging_bytes();
    const bool shares_rings =
        room < kRoomForOwnRings * std::ssize(parts) * least_ring_bytes(kernel);
    for (const Kernel* part : parts) {
      TilingRequest own{
          {}, shares_rings ? room : room / std::ssize(parts), request.search, request.memo};
      for (int number = 0; number < part->access_count(); ++number) {
        own.staged.push_back(
            is_left_to_parts(tiling.operands[enclosing_access(kernel, part->access(number))]));
      }
      const std::int64_t in_step = std::ssize(tiling.parts) - std::ssize(work.first);
      const std::int64_t runs = in_step >= 0 && in_step < std::ssize(work.step) ? work.steps : 1;
      const Tiling& chosen =
          tiling.parts.emplace_back(kind_of(*part).choose_tiling(*part, own, model).value());
      tiling.tiles += runs * chosen.tiles;
      tiling.cycles += static_cast<double>(runs) * chosen.cycles;
      tiling.carry_bytes = shares_rings ? std::max(tiling.carry_bytes, chosen.staging_bytes())
                                        : tiling.carry_bytes + chosen.staging_bytes();
    }
    return tiling;
  }

  [[nodiscard]] double resident_cycles(const Kernel& kernel,
                                       const CostModel& model) const override {
    const auto& work = std::get<LoopWork>(kernel.work);
    double cycles = 0;
    for (const Kernel& part : work.step) {
      cycles += kind_of(part).resident_cycles(part, model);
    }
    return static_cast<double>(work.steps) * cycles;
  }

  void emit(const KernelSite& site) const override { LoopEmitter(site).emit(); }
};

}  // namespace

const KernelKind& kind_for(const LoopWork& /*work*/) {
  static const LoopKind kKind;
  return kKind;
}

}  // namespace vnpu::compiler
