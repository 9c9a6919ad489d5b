#include "compiler/codegen/codegen.hpp"

#include <fmt/core.h>

#include "compiler/codegen/kernel_emitter.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {

CommandStream generate_commands(const LoweredGraph& graph, const Schedule& schedule,
                                const Target& target) {
  StreamBuilder stream;
  Timeline timeline(stream, target);
  std::vector<LayerSpan> spans;
  for (std::size_t index = 0; index < graph.kernels.size(); ++index) {
    const Kernel& kernel = graph.kernels[index];
    if (spans.empty() || spans.back().layer != kernel.layer) {
      spans.push_back({spans.empty() ? 0 : stream.flushed_bytes(), kernel.layer});
    }
    if (index > 0) {
      stream.emit(command::PreemptionPoint{schedule.kernels[index].live_bytes});
    }
    try {
      emit_kernel(stream, timeline, graph.buffers, kernel, schedule.kernels[index]);
      stream.flush();
    } catch (const InputError& error) {
      throw InputError(fmt::format("node '{}' cannot run on this NPU: {}",
                                   graph.layers[kernel.layer].name, error.what()));
    }
  }
  return {std::move(stream).finish(), std::move(spans)};
}

}  // namespace vnpu::compiler
