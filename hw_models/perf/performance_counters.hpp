#pragma once

#include "hw_models/common/context.hpp"

namespace vnpu::hw {

/// The perf and engine register blocks.
class PerformanceCounters : public Peripheral {
 public:
  explicit PerformanceCounters(CoreContext& context) : context_(context) {}

  /// Since the counters were cleared.
  [[nodiscard]] Usage usage() const { return context_.usage.at(context_.scheduler.now()) - base_; }
  void clear() { base_ = context_.usage.at(context_.scheduler.now()); }

  void written(const RegisterInfo& info, std::uint32_t value) override;

 private:
  void take_snapshot();

  CoreContext& context_;
  Usage base_;
};

}  // namespace vnpu::hw
