#include "compiler/ir/kernels/check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/kernels/text.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

bool stays_within(const Access& access, std::int64_t buffer_bytes) {
  return access.offset_bytes >= 0 && access.offset_bytes + reach_of(access) <= buffer_bytes;
}

bool is_given(const Buffer& buffer) {
  return buffer.kind == BufferKind::constant || buffer.kind == BufferKind::input;
}

}  // namespace

void check_kernels(const LoweredGraph& graph) {
  std::vector<bool> written(graph.buffers.size());
  for (std::size_t index = 0; index < graph.kernels.size(); ++index) {
    const Kernel& kernel = graph.kernels[index];
    const auto require = [&](bool holds, const char* fault) {
      if (!holds) {
        throw InternalError(fmt::format("{} {}", kernel_title(graph, index), fault));
      }
    };
    require(std::ranges::is_sorted(kernel.axes, {}, &Axis::is_reduced),
            "has a reduced axis outside another");
    for (int number = 0; number < kernel.access_count(); ++number) {
      const Access& access = kernel.access(number);
      require(stays_within(access, graph.buffers[access.buffer].bytes), "leaves a buffer");
    }
    for (const Access& input : kernel.inputs) {
      require(written[input.buffer] || is_given(graph.buffers[input.buffer]),
              "reads a buffer that nothing has written");
    }
    require(!is_given(graph.buffers[kernel.output.buffer]), "writes an input or a constant");
    written[kernel.output.buffer] = true;
  }
  for (std::size_t id = 0; id < written.size(); ++id) {
    if (graph.buffers[id].kind == BufferKind::output && !written[id] &&
        graph.buffers[id].bytes > 0) {
      throw InternalError(fmt::format("no kernel writes output '{}'", graph.buffers[id].name));
    }
  }
}

}  // namespace vnpu::compiler
