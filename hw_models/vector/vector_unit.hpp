#pragma once

#include "hw_models/common/compute_unit.hpp"
#include "hw_models/vector/vector_datapath.hpp"
#include "hw_models/vector/vector_timing.hpp"
#include "spec/commands/vector_rules.hpp"

namespace vnpu::hw {

class VectorUnit : public ComputeUnit {
 public:
  VectorUnit(CoreContext& shared, int unit, Vtcm& vtcm, Workers& workers)
      : ComputeUnit(shared, {Engine::vector, unit}, vtcm, workers, shared.target.vector.clock_hz),
        datapath_(&workers) {}
  ~VectorUnit() override { wait_for_arithmetic(); }

 private:
  std::string admit(const IssuedCommand& issued) override {
    return check_vector(*issued.vector_program, as<command::VectorRun>(issued.command),
                        context.job_space.vtcm_bytes);
  }

  [[nodiscard]] CommandCost cost(const IssuedCommand& issued) const override {
    return vector_cost(*issued.vector_program, as<command::VectorRun>(issued.command),
                       context.target);
  }

  void compute(const IssuedCommand& issued, std::span<const std::uint8_t> vtcm,
               PendingWrites& result) override {
    datapath_.execute(*issued.vector_program, as<command::VectorRun>(issued.command), vtcm, result);
  }

  VectorDatapath datapath_;
};

}  // namespace vnpu::hw
