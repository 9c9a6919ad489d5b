#include "testbench/report/overflow_watcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/passes/keep_wide.hpp"
#include "spec/program/notes.hpp"
#include "spec/registers/vnpu_registers.h"

namespace vnpu::testbench {

void OverflowWatcher::overflowed(const hw::IssuedCommand& command, std::uint32_t flags,
                                 int64_t /*cycle*/) {
  const LayerInfo* layer = notes_ == nullptr ? nullptr : layer_at(*notes_, command.offset);
  if (layer == nullptr || (layer->gives_scores && flags == VNPU_MATRIX_OVERFLOW_NEGATIVE_MASK)) {
    return;
  }
  // Where nothing was narrowed, the 16 bits are the model's own.
  precision_ = notes_->narrowings.empty() ? "" : notes_->precision;
  auto known = std::ranges::find_if(overflows_, [&](const LayerOverflow& each) {
    return each.layer == layer->name && each.tensor == layer->result;
  });
  if (known == overflows_.end()) {
    known = overflows_.insert(known, {layer->name, layer->result});
  }
  known->is_upward |= (flags & VNPU_MATRIX_OVERFLOW_POSITIVE_MASK) != 0;
}

std::string OverflowWatcher::cause() const {
  const LayerOverflow& first = overflows_.front();
  const std::string type = precision_ == "fp16" || precision_ == "bf16" ? precision_ : "16 bits";
  return first.tensor.empty() ? fmt::format("layer '{}' overflows {}", first.layer, type)
                              : fmt::format("tensor '{}' overflows {} in layer '{}'", first.tensor,
                                            type, first.layer);
}

std::optional<std::string> OverflowWatcher::warning() const {
  constexpr size_t kMostPatterns = 8;
  if (overflows_.empty()) {
    return std::nullopt;
  }
  if (precision_ != "fp16" && precision_ != "bf16") {
    return cause();
  }
  // What is computed from an infinity sets no flag, so the advice covers all that follows.
  std::vector<std::string> patterns;
  for (const LayerOverflow& overflow : overflows_) {
    const std::string pattern =
        compiler::pattern_for(overflow.tensor.empty() ? overflow.layer : overflow.tensor) + "+";
    if (std::ranges::find(patterns, pattern) == patterns.end()) {
      patterns.push_back(pattern);
    }
  }
  const char* wider = precision_ == "fp16" ? "--precision bf16" : "--precision fp32";
  return fmt::format("{}; compile with {}", cause(),
                     patterns.size() > kMostPatterns ? wider : compiler::as_arguments(patterns));
}

}  // namespace vnpu::testbench
