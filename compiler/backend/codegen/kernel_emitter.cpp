#include "compiler/backend/codegen/kernel_emitter.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "compiler/backend/codegen/chosen_rows.hpp"
#include "spec/support/arithmetic.hpp"

// Counter values, from each track's base. An engine signals (t + 1) x the steps of a tile after
// tile t, and the store track j + 1 after store j. A load track signals once at each level of the
// loops that has loads; see load_signal.

namespace vnpu::compiler {
namespace {

class KernelEmitter {
 public:
  KernelEmitter(const KernelSite& site, const TileCode& code)
      : stream_(site.stream),
        synchroniser_(site.synchroniser),
        buffers_(site.buffers),
        kernel_(site.kernel),
        scheduled_(site.scheduled),
        shared_(site.shared),
        tiling_(site.scheduled.tiling),
        code_(code),
        engines_(code.tracks) {}

  void emit() {
    const std::vector<RegionUse> uses = region_uses();
    synchroniser_.begin_kernel(uses);
    for (int access = 0; access < kernel_.output_access(); ++access) {
      if (holds_indices(access) && !is_staged(access)) {
        const Access& indices = kernel_.access(access);
        synchroniser_.hold_sequencer({Region::kVtcm,
                                      scheduled_.places[access].vtcm_address + indices.offset_bytes,
                                      reach_of(indices)});
      }
    }
    if (code_.emit_setup) {
      code_.emit_setup();
    }
    for (const Axis& axis : kernel_.axes) {
      tile_.ranges.push_back({0, axis.extent});
    }
    tile_.boxes.resize(kernel_.access_count());
    for (int access = 0; access < kernel_.access_count(); ++access) {
      bases_.push_back(is_staged(access) ? stream_.argument(buffer_of(access).argument) : 0);
    }
    emit_level(0, 0, tiling_.tiles);
    end_tracks();
    synchroniser_.end_kernel(uses);
  }

 private:
  [[nodiscard]] bool is_staged(int access) const { return tiling_.operands[access].staged; }
  [[nodiscard]] const Buffer& buffer_of(int access) const {
    return buffers_[kernel_.access(access).buffer];
  }
  [[nodiscard]] bool holds_indices(int access) const {
    return kernel_.output.choice.indices == access ||
           std::ranges::any_of(kernel_.inputs,
                               [&](const Access& input) { return input.choice.indices == access; });
  }
  [[nodiscard]] CoreSet sharers(int access) const {
    return access < std::ssize(shared_.cores) ? shared_.cores[access] : 0;
  }
  /// The core that moves the boxes of a staged access.
  [[nodiscard]] int mover(int access) const {
    return sharers(access) != 0 ? std::countr_zero(sharers(access)) : synchroniser_.core();
  }
  /// Chosen rows and their indices, which are never constant, take different tracks.
  [[nodiscard]] int transfer_track(int access) const {
    if (access == kernel_.output_access()) {
      return store_track;
    }
    return buffer_of(access).kind == BufferKind::constant || kernel_.access(access).choice.exists()
               ? constant_track
               : load_track;
  }

  [[nodiscard]] std::vector<RegionUse> region_uses() const {
    std::vector<RegionUse> uses;
    const auto use_on_engines = [&](const Region& region, bool writes, bool ordered) {
      for (const int engine : engines_) {
        uses.push_back({region, engine, writes, ordered});
      }
    };
    for (int access = 0; access < kernel_.access_count(); ++access) {
      const OperandPlace& place = scheduled_.places[access];
      const std::int64_t offset = kernel_.access(access).offset_bytes;
      const std::int64_t reach = reach_of(kernel_.access(access));
      const Region on_chip = is_staged(access)
                                 ? Region{Region::kVtcm, place.vtcm_address, place.vtcm_bytes}
                                 : Region{Region::kVtcm, place.vtcm_address + offset, reach};
      const bool is_output = access == kernel_.output_access();
      use_on_engines(on_chip, is_output, is_staged(access) && !is_output);
      if (is_staged(access) && mover(access) == synchroniser_.core()) {
        const int track = transfer_track(access);
        uses.push_back(
            {{buffer_of(access).argument, place.device_offset + offset, reach}, track, is_output});
        uses.push_back({{Region::kVtcm, on_chip.begin, on_chip.bytes, sharers(access)},
                        track,
                        !is_output,
                        is_output});
      }
    }
    use_on_engines({Region::kVtcm, scheduled_.carry_address, tiling_.carry_bytes}, true, false);
    return uses;
  }

  /// Inside `level` loops, whose iterations so far number `iteration` and hold `tiles` tiles each.
  void emit_level(int level, Operand iteration, std::int64_t tiles) {
    emit_loads(level, iteration, tiles);
    const int output = kernel_.output_access();
    const bool stores = is_staged(output) && tiling_.operands[output].level == level;
    if (tiling_.operands[output].level == level) {
      locate(output, iteration);
      output_iteration_ = iteration;
    }
    if (stores && code_.steps == 1) {
      wait_for_output_slot();
    }
    if (level == std::ssize(tiling_.loops)) {
      emit_arithmetic(iteration);
    } else {
      emit_loop(level, iteration, tiles);
    }
    if (stores) {
      emit_store(iteration, tiles);
    }
  }

  void emit_loop(int level, Operand iteration, std::int64_t tiles) {
    const int axis = tiling_.loops[level];
    const std::int64_t extent = kernel_.axes[axis].extent;
    const std::int64_t size = tiling_.tile[axis];
    const std::int64_t trips = ceil_div(extent, size);
    const Operand earlier = stream_.multiply(iteration, trips);
    stream_.loop(trips, [&](Operand index) {
      tile_.ranges[axis] = tile_range(stream_, index, size, extent);
      if (kernel_.axes[axis].is_reduced()) {
        const auto either = [&](Operand a, Operand b) {
          return a == Operand(0) ? b : stream_.maximum(a, b);
        };
        tile_.resumes = either(tile_.resumes, stream_.less(0, index));
        tile_.continues = either(tile_.continues, stream_.less(index, trips - 1));
      }
      emit_level(level + 1, stream_.add(earlier, index), tiles / trips);
    });
  }

  /// Finds the access's box for this iteration of its level.
  void locate(int access, Operand iteration) {
    const OperandTiling& operand = tiling_.operands[access];
    Box& box = tile_.boxes[access];
    box.sides = box_sides(stream_, kernel_.access(access), kernel_.axes, tile_.ranges);
    Operand offset = offset_in_buffer(stream_, kernel_.access(access), box.sides);
    if (operand.staged) {
      const Operand slot =
          operand.slots < operand.transfers
              ? stream_.compute(ScalarOperation::remainder, iteration, operand.slots)
              : iteration;
      offset = stream_.multiply(slot, operand.slot_bytes);
    }
    box.address = stream_.add(offset, scheduled_.places[access].vtcm_address);
  }

  void transfer(int access) {
    const Access& moved = kernel_.access(access);
    const Box& box = tile_.boxes[access];
    const Operand start = stream_.add(bases_[access], scheduled_.places[access].device_offset);
    const Operand address = stream_.add(start, offset_in_buffer(stream_, moved, box.sides));
    const auto copy = synchroniser_.copy_on(transfer_track(access));
    if (moved.choice.exists()) {
      emit_chosen_rows(stream_, kernel_, access, tiling_, tile_, address, copy);
    } else {
      emit_transfer(stream_, moved, box, tiling_.operands[access].strides_bytes, address, copy,
                    sharers(access));
    }
  }

  /// Holds `track` until `user` of `core`, which signals `signals` times for each box, is done with
  /// the box that last had this iteration's slot.
  void wait_for_slot(int track, int core, int user, int access, Operand iteration,
                     std::int64_t signals) {
    const OperandTiling& operand = tiling_.operands[access];
    if (operand.slots == operand.transfers) {
      return;
    }
    const Operand boxes_done = stream_.subtract(iteration, operand.slots - 1);
    const Operand rise = stream_.multiply(boxes_done, signals);
    synchroniser_.wait_on_core(track, core, user, rise, stream_.less(0, boxes_done));
  }

  void wait_for_output_slot() {
    for (const int engine : engines_) {
      wait_for_slot(engine, synchroniser_.core(), store_track, kernel_.output_access(),
                    output_iteration_, 1);
    }
  }

  /// Rises with the first tile that needs the loads, and then with their level.
  Operand load_rise(int level, Operand iteration, std::int64_t tiles) {
    const std::int64_t levels = std::ssize(tiling_.loops) + 1;
    return stream_.add(stream_.multiply(iteration, tiles * levels), level + 1);
  }
  Operand load_signal(int track, int level, Operand iteration, std::int64_t tiles) {
    return stream_.add(load_rise(level, iteration, tiles), synchroniser_.base(track));
  }

  /// Cores that share a load have the same loops around it, but not always the same within.
  [[nodiscard]] std::int64_t tiles_on(int core, std::int64_t own_tiles) const {
    return core == synchroniser_.core() ? own_tiles
                                        : shared_.tiles[core] / (tiling_.tiles / own_tiles);
  }

  /// Waits until every core that they are for has a free slot, and fetches this core's share.
  void start_loads(int track, const std::vector<int>& accesses, Operand iteration,
                   std::int64_t tiles) {
    std::vector<int> moved;
    CoreSet receivers = 0;
    for (const int access : accesses) {
      if (mover(access) == synchroniser_.core()) {
        moved.push_back(access);
        receivers |= sharers(access) | only_core(synchroniser_.core());
      }
    }
    for (; receivers != 0; receivers &= receivers - 1) {
      const int core = std::countr_zero(receivers);
      const int shallowest =
          std::ranges::min(moved, {}, [&](int access) { return tiling_.operands[access].slots; });
      for (const int engine : engines_) {
        wait_for_slot(track, core, engine, shallowest, iteration,
                      tiles_on(core, tiles) * code_.steps);
      }
    }
    for (const int access : moved) {
      transfer(access);
    }
  }

  void emit_loads(int level, Operand iteration, std::int64_t tiles) {
    std::map<std::pair<bool, int>, std::vector<int>> loads;  // by track; that of indices first
    const bool chooses = std::ranges::any_of(
        kernel_.inputs, [](const Access& input) { return input.choice.exists(); });
    for (int access = 0; access < kernel_.output_access(); ++access) {
      if (tiling_.operands[access].level == level) {
        locate(access, iteration);
        if (is_staged(access)) {
          const int track = transfer_track(access);
          loads[{chooses && track == constant_track, track}].push_back(access);
        }
      }
    }
    for (const auto& [key, accesses] : loads) {
      const int track = key.second;
      start_loads(track, accesses, iteration, tiles);
      CoreSet movers = 0;
      for (const int access : accesses) {
        movers |= only_core(mover(access));
      }
      const bool moves = has_core(movers, synchroniser_.core());
      const Operand loaded = load_signal(track, level, iteration, tiles);
      if (moves) {
        synchroniser_.signal(track, loaded);
        last_loads_[track] = load_signal(track, level, tiling_.tiles / tiles - 1, tiles).constant;
      }
      for (; movers != 0; movers &= movers - 1) {
        const int core = std::countr_zero(movers);
        for (const int engine : engines_) {
          synchroniser_.wait_on_core(engine, core, track,
                                     load_rise(level, iteration, tiles_on(core, tiles)));
        }
      }
      if (std::ranges::any_of(accesses, [&](int access) { return holds_indices(access); })) {
        synchroniser_.hold_sequencer(track, loaded);
      }
    }
  }

  void emit_arithmetic(Operand tile_number) {
    tile_.number = tile_number;
    if (code_.steps > 1) {
      if (is_staged(kernel_.output_access())) {
        stream_.loop(stream_.subtract(1, tile_.continues),
                     [&](Operand) { wait_for_output_slot(); });
      }
      code_.emit_tile(tile_);
      return;
    }
    code_.emit_tile(tile_);
    for (const int engine : engines_) {
      synchroniser_.signal(engine, stream_.add(tile_number, synchroniser_.base(engine) + 1));
    }
  }

  void emit_store(Operand iteration, std::int64_t tiles) {
    const Operand steps_done = stream_.multiply(stream_.add(iteration, 1), tiles * code_.steps);
    for (const int engine : engines_) {
      synchroniser_.wait(store_track, engine, stream_.add(steps_done, synchroniser_.base(engine)));
    }
    transfer(kernel_.output_access());
    synchroniser_.signal(store_track, stream_.add(iteration, synchroniser_.base(store_track) + 1));
  }

  void end_tracks() {
    std::vector<int> loading;
    for (const auto& [track, value] : last_loads_) {
      synchroniser_.end_track(track, value, {});
      loading.push_back(track);
    }
    for (const int engine : engines_) {
      synchroniser_.end_track(engine, synchroniser_.base(engine) + tiling_.tiles * code_.steps,
                              loading);
    }
    if (const OperandTiling& output = tiling_.operands.back(); output.staged) {
      synchroniser_.end_track(store_track, synchroniser_.base(store_track) + output.transfers,
                              engines_);
    }
  }

  StreamBuilder& stream_;
  Synchroniser& synchroniser_;
  const std::vector<Buffer>& buffers_;
  const Kernel& kernel_;
  const ScheduledKernel& scheduled_;
  const SharedLoads& shared_;
  const Tiling& tiling_;
  const TileCode& code_;
  const std::vector<int>& engines_;  // the tracks that compute
  std::vector<Operand> bases_;       // by access: its job argument
  TileState tile_;
  Operand output_iteration_ = 0;            // of the loops around the output's box
  std::map<int, std::int64_t> last_loads_;  // by track: the value that it ends on
};

}  // namespace

void emit_tile_loops(const KernelSite& site, const TileCode& code) {
  KernelEmitter(site, code).emit();
}

}  // namespace vnpu::compiler
