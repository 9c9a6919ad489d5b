#pragma once

#include <cstdint>
#include <map>

#include "hw_models/common/context.hpp"

namespace vnpu::hw {

/// The interrupt and error register blocks, and the IOMMU's fault registers.
class InterruptController : public Block, public Peripheral {
 public:
  explicit InterruptController(CoreContext& context)
      : Block(context.scheduler), context_(context) {}

  /// A source fires. An injected fault may delay or lose it.
  void fire(std::uint32_t sources);
  /// Sets bits of the state register at once.
  void force(std::uint32_t sources);
  void latch(const DeviceError& error);
  /// After the registers were reset.
  void reset();

  void written(const RegisterInfo& info, std::uint32_t value) override;

 private:
  void step() override;
  void latch_iommu_fault(const DeviceError& error);
  void update_line();

  CoreContext& context_;
  std::multimap<std::int64_t, std::uint32_t> late_;  // sources, by the cycle they arrive
};

}  // namespace vnpu::hw
