// A pass takes some heads and queries over all their keys, and a step is one block of keys. A
// step's rows are cut into parts: while the vector units take the softmax of one part, the matrix
// unit multiplies the values of the part before and the scores of the part after. Meanwhile the
// next step's loads arrive.

#include "compiler/backend/kinds/attention/attention_emitter.hpp"

#include "compiler/backend/kinds/attention/attention_step.hpp"
#include "compiler/ir/kernels/attention.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Step s raises a counter to its base + s x (the last phase) + the phase that is complete. Part p
/// of a step is phase kFirstPartPhase + p, and the phase after the parts ends the step.
constexpr std::int64_t kBegunPhase = 1;
constexpr std::int64_t kFirstPartPhase = 2;

class AttentionEmitter {
 public:
  explicit AttentionEmitter(const KernelSite& site)
      : stream_(site.stream),
        synchroniser_(site.synchroniser),
        buffers_(site.buffers),
        kernel_(site.kernel),
        work_(std::get<AttentionWork>(kernel_.work)),
        scheduled_(site.scheduled),
        tiling_(scheduled_.tiling),
        step_(stream_, kernel_, scheduled_, tile_),
        units_(vector_tracks(tiling_.mapping.units)),
        engines_(units_),
        last_phase_(kFirstPartPhase + tiling_.pipelining.parts) {
    if (work_.uses_matrix_unit()) {
      engines_.push_back(matrix_track);
    }
    for (const Axis& axis : kernel_.axes) {
      tile_.ranges.push_back({0, axis.extent});
    }
    tile_.boxes.resize(kernel_.access_count());
  }

  void emit() {
    const std::vector<RegionUse> uses = region_uses();
    synchroniser_.begin_kernel(uses);
    if (work_.uses_matrix_unit()) {
      step_.fill_parameters(synchroniser_.copy_on(load_track));
    }
    find_keys();
    each_tile(attention::batch, 0, [&](Operand batches) {
      each_tile(attention::head, batches, [&](Operand heads) {
        each_tile(attention::query, heads, [&](Operand pass) { emit_pass(pass); });
      });
    });
    end_tracks();
    synchroniser_.end_kernel(uses);
  }

 private:
  [[nodiscard]] const OperandTiling& operand(int access) const { return tiling_.operands[access]; }

  [[nodiscard]] std::vector<RegionUse> region_uses() const {
    std::vector<RegionUse> uses;
    const auto use_on_engines = [&](const Region& region, bool writes) {
      for (const int engine : engines_) {
        uses.push_back({region, engine, writes});
      }
    };
    for (int number = 0; number < kernel_.access_count(); ++number) {
      const Access& access = kernel_.access(number);
      const OperandPlace& place = scheduled_.places[number];
      const bool writes = number == kernel_.output_access();
      if (!operand(number).staged) {
        use_on_engines({Region::kVtcm, place.vtcm_address + access.offset_bytes, reach_of(access)},
                       writes);
        continue;
      }
      const Region ring{Region::kVtcm, place.vtcm_address, place.vtcm_bytes};
      const Region far{buffers_[access.buffer].argument, place.device_offset + access.offset_bytes,
                       reach_of(access)};
      use_on_engines(ring, writes);
      uses.push_back({ring, writes ? store_track : load_track, !writes});
      uses.push_back({far, writes ? store_track : load_track, writes});
    }
    const Region workspace{Region::kVtcm, scheduled_.carry_address, tiling_.carry_bytes};
    use_on_engines(workspace, true);
    uses.push_back({workspace, load_track, true});
    return uses;
  }

  /// The keys that any of the kernel's queries sees.
  void find_keys() {
    end_key_ = kernel_.axes[attention::key].extent;
    if (work_.is_cached) {
      length_ = stream_.length();
      end_key_ = stream_.add(length_, kernel_.axes[attention::query].extent);
      if (work_.window > 0) {
        first_key_ = stream_.maximum(stream_.subtract(length_, work_.window - 1), 0);
      }
    }
    const std::int64_t block = tiling_.tile[attention::key];
    const Operand keys = stream_.subtract(end_key_, first_key_);
    blocks_ = block == kernel_.axes[attention::key].extent
                  ? 1
                  : stream_.compute(ScalarOperation::divide, stream_.add(keys, block - 1), block);
  }

  /// `body` gets the number of the iteration, counted over `outer` earlier runs of this loop too.
  void each_tile(int axis, Operand outer, const std::function<void(Operand)>& body) {
    const std::int64_t extent = kernel_.axes[axis].extent;
    const std::int64_t size = tiling_.tile[axis];
    const Operand earlier = stream_.multiply(outer, ceil_div(extent, size));
    stream_.loop(ceil_div(extent, size), [&](Operand index) {
      tile_.ranges[axis] = tile_range(stream_, index, size, extent);
      body(stream_.add(earlier, index));
    });
  }

  Operand times(Operand a, Operand b) {
    return b.scalar_register == 0 ? stream_.multiply(a, b.constant)
                                  : stream_.compute(ScalarOperation::multiply, a, b);
  }

  /// Holds `track` until `user`, which signals `signals` times in an iteration, is done with the
  /// iteration that last had this one's slot.
  void wait_for_slot(int track, int user, int access, Operand iteration, Operand signals) {
    if (!operand(access).staged || operand(access).slots == operand(access).transfers) {
      return;
    }
    const Operand done = stream_.subtract(iteration, operand(access).slots - 1);
    const Operand value = stream_.add(times(done, signals), synchroniser_.base(user));
    synchroniser_.wait(track, user, times(value, stream_.less(0, done)));
  }

  void locate(int access, Operand iteration) {
    Box& box = tile_.boxes[access];
    box.sides = box_sides(stream_, kernel_.access(access), kernel_.axes, tile_.ranges);
    Operand offset = offset_in_buffer(stream_, kernel_.access(access), box.sides);
    if (operand(access).staged) {
      offset = stream_.multiply(
          stream_.compute(ScalarOperation::remainder, iteration, operand(access).slots),
          operand(access).slot_bytes);
    }
    box.address = stream_.add(offset, scheduled_.places[access].vtcm_address);
  }

  void transfer(int access, int track) {
    if (!operand(access).staged) {
      return;
    }
    const Access& moved = kernel_.access(access);
    const Box& box = tile_.boxes[access];
    const Operand start = stream_.add(stream_.argument(buffers_[moved.buffer].argument),
                                      scheduled_.places[access].device_offset);
    emit_transfer(stream_, moved, box, operand(access).strides_bytes,
                  stream_.add(start, offset_in_buffer(stream_, moved, box.sides)),
                  synchroniser_.copy_on(track));
  }

  void emit_pass(Operand pass) {
    const int output = kernel_.output_access();
    const Operand signals = stream_.multiply(blocks_, last_phase_);
    for (const int unit : units_) {
      wait_for_slot(load_track, unit, attention::queries, pass, signals);
      wait_for_slot(unit, store_track, output, pass, 1);
    }
    locate(attention::queries, pass);
    locate(output, pass);
    transfer(attention::queries, load_track);

    const Operand earlier_steps = times(pass, blocks_);
    stream_.loop(blocks_, [&](Operand block) {
      const std::int64_t size = tiling_.tile[attention::key];
      const Operand start = stream_.add(first_key_, stream_.multiply(block, size));
      tile_.ranges[attention::key] = {start,
                                      stream_.minimum(stream_.subtract(end_key_, start), size)};
      tile_.resumes = stream_.less(0, block);
      tile_.continues = stream_.less(stream_.add(block, 1), blocks_);
      const Operand step = stream_.add(earlier_steps, block);
      emit_loads(step);
      emit_arithmetic(step);
    });

    if (operand(output).staged) {
      const Operand ended = times(stream_.add(pass, 1), signals);
      for (const int unit : units_) {
        synchroniser_.wait(store_track, unit, stream_.add(ended, synchroniser_.base(unit)));
      }
      transfer(output, store_track);
      synchroniser_.signal(store_track, stream_.add(pass, synchroniser_.base(store_track) + 1));
    }
  }

  /// A unit that has ended a step has also waited for the matrix unit's part in it.
  void emit_loads(Operand step) {
    std::int64_t awaited_slots = 0;
    for (int access = attention::keys; access < kernel_.output_access(); ++access) {
      if (operand(access).staged && operand(access).slots != awaited_slots) {
        for (const int unit : units_) {
          wait_for_slot(load_track, unit, access, step, last_phase_);
        }
        awaited_slots = operand(access).slots;
      }
      locate(access, step);
      transfer(access, load_track);
    }
    signal({load_track}, step, kBegunPhase);
    await(units_, {load_track}, step, kBegunPhase);
  }

  Operand signal_value(int track, Operand step, std::int64_t phase) {
    return stream_.add(stream_.multiply(step, last_phase_), synchroniser_.base(track) + phase);
  }

  void signal(const std::vector<int>& tracks, Operand step, std::int64_t phase) {
    for (const int track : tracks) {
      synchroniser_.signal(track, signal_value(track, step, phase));
    }
  }

  void await(const std::vector<int>& waiters, const std::vector<int>& awaited, Operand step,
             std::int64_t phase) {
    for (const int waiter : waiters) {
      for (const int track : awaited) {
        synchroniser_.wait(waiter, track, signal_value(track, step, phase));
      }
    }
  }

  /// The commands are issued in the order in which they are needed, since a full queue holds up
  /// the sequencer.
  void emit_overlapped_parts(Operand step) {
    const std::vector<int> matrix{matrix_track};
    const auto multiply_scores = [&](std::int64_t part) {
      step_.multiply_scores(part);
      signal(matrix, step, kFirstPartPhase + part);
    };
    step_.pack_operands();
    signal(units_, step, kBegunPhase);
    step_.pack_values();
    await(matrix, units_, step, kBegunPhase);
    multiply_scores(0);
    for (std::int64_t part = 0; part < tiling_.pipelining.parts; ++part) {
      await(units_, matrix, step, kFirstPartPhase + part);
      step_.weigh(part, length_);
      signal(units_, step, kFirstPartPhase + part);
      if (part + 1 < tiling_.pipelining.parts) {
        multiply_scores(part + 1);
      }
      await(matrix, units_, step, kFirstPartPhase + part);
      step_.multiply_values(part);
    }
    signal(matrix, step, last_phase_);
    await(units_, matrix, step, last_phase_);
  }

  void emit_arithmetic(Operand step) {
    if (work_.uses_matrix_unit()) {
      emit_overlapped_parts(step);
    } else {
      step_.weigh(0, length_);
    }
    step_.accumulate();
    signal(units_, step, last_phase_);
  }

  /// Whatever the length was, the counters end where later kernels expect them.
  void end_tracks() {
    std::vector<int> tracks = engines_;
    tracks.push_back(load_track);
    for (const int track : tracks) {
      const std::int64_t value = synchroniser_.base(track) + tiling_.tiles * last_phase_ + 1;
      synchroniser_.signal(track, value);
      synchroniser_.end_track(track, value, {});
    }
    if (const OperandTiling& output = tiling_.operands.back(); output.staged) {
      synchroniser_.end_track(store_track, synchroniser_.base(store_track) + output.transfers, {});
    }
  }

  StreamBuilder& stream_;
  Synchroniser& synchroniser_;
  const std::vector<Buffer>& buffers_;
  const Kernel& kernel_;
  const AttentionWork& work_;
  const ScheduledKernel& scheduled_;
  const Tiling& tiling_;

  TileState tile_;
  AttentionStep step_;
  std::vector<int> units_;    // the tracks of the vector units
  std::vector<int> engines_;  // and that of the matrix unit, if it takes part
  std::int64_t last_phase_;
  Operand length_ = 0;
  Operand first_key_ = 0;
  Operand end_key_ = 0;
  Operand blocks_ = 1;
};

}  // namespace

void emit_attention(const KernelSite& site) { AttentionEmitter(site).emit(); }

}  // namespace vnpu::compiler
