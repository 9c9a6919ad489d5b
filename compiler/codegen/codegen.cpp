#include "compiler/codegen/codegen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "compiler/codegen/kernel_emitter.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

int track_of(Transfer::Kind kind) {
  if (kind == Transfer::Kind::spill) {
    return store_track;
  }
  return kind == Transfer::Kind::prefetch ? constant_track : load_track;
}

/// Transfers of one kind, behind one signal.
void emit_transfers(StreamBuilder& stream, Synchroniser& synchroniser,
                    const std::vector<Buffer>& buffers, std::span<const Transfer> transfers) {
  const int track = track_of(transfers[0].kind);
  const bool stores = track == store_track;
  std::vector<RegionUse> uses;
  for (const auto& [kind, id, place, layer] : transfers) {
    uses.push_back({{Region::kVtcm, place.vtcm_address, place.vtcm_bytes}, track, !stores});
    uses.push_back({{buffers[id].argument, place.device_offset, place.vtcm_bytes}, track, stores});
  }
  synchroniser.begin_kernel(uses);
  for (const auto& [kind, id, place, layer] : transfers) {
    auto copy = synchroniser.copy_on(track);
    copy.bytes = place.vtcm_bytes;
    copy.source = stream.add(stream.argument(buffers[id].argument), place.device_offset);
    copy.destination = place.vtcm_address;
    if (stores) {
      std::swap(copy.source, copy.destination);
    }
    stream.emit(copy);
  }
  const std::int64_t done = synchroniser.base(track) + 1;
  synchroniser.signal(track, done);
  synchroniser.end_track(track, done, {});
  synchroniser.end_kernel(uses);
}

}  // namespace

CommandStream generate_commands(const LoweredGraph& graph, const Schedule& schedule,
                                const Target& target, const Optimisations& optimisations,
                                const WaitSlack& slack) {
  StreamBuilder stream(slack, graph.length_argument);
  Synchroniser synchroniser(stream, target, optimisations);
  std::vector<LayerSpan> spans;
  const auto emit_for_layer = [&](int layer, const std::function<void()>& emit) {
    if (spans.empty() || spans.back().layer != layer) {
      spans.push_back({spans.empty() ? 0 : stream.flushed_bytes(), layer});
    }
    with_context(fmt::format("node '{}' cannot run on this NPU", graph.layers[layer].name), [&] {
      emit();
      stream.flush();
    });
  };
  for (std::size_t index = 0; index < graph.kernels.size(); ++index) {
    const Kernel& kernel = graph.kernels[index];
    const ScheduledKernel& scheduled = schedule.kernels[index];
    if (index > 0) {
      stream.emit(command::PreemptionPoint{scheduled.live_bytes});
    }
    for (auto first = scheduled.transfers.begin(); first != scheduled.transfers.end();) {
      const auto last = std::find_if(first, scheduled.transfers.end(), [&](const Transfer& next) {
        return next.kind != first->kind || next.layer != first->layer;
      });
      emit_for_layer(first->layer, [&] {
        emit_transfers(stream, synchroniser, graph.buffers, {first, last});
      });
      first = last;
    }
    emit_for_layer(kernel.layer,
                   [&] { emit_kernel(stream, synchroniser, graph.buffers, kernel, scheduled); });
  }
  return {std::move(stream).finish(), std::move(spans), synchroniser.applied()};
}

}  // namespace vnpu::compiler
