#pragma once

#include <optional>

#include "hw_models/common/compute_unit.hpp"
#include "hw_models/matrix/matrix_datapath.hpp"
#include "hw_models/matrix/matrix_timing.hpp"
#include "spec/commands/matrix_rules.hpp"

namespace vnpu::hw {

class MatrixUnit : public ComputeUnit {
 public:
  MatrixUnit(CoreContext& shared, Vtcm& vtcm, Workers& workers)
      : ComputeUnit(shared, {Engine::matrix, 0}, vtcm, workers, shared.target.matrix.clock_hz),
        datapath_(&workers) {}
  ~MatrixUnit() override { wait_for_arithmetic(); }

  void abandon_job() override {
    ComputeUnit::abandon_job();
    kept_.reset();
  }

 private:
  std::string admit(const IssuedCommand& issued) override {
    const auto multiply = as<command::MatrixMultiply>(issued.command);
    const MatrixTarget& matrix = context.target.matrix;
    std::string problem = check_matrix(multiply, context.job_space.vtcm_bytes,
                                       {matrix.accumulators, matrix.sparsity}, kept_);
    if (problem.empty()) {
      kept_ = kept_after(multiply, kept_);
    }
    return problem;
  }

  [[nodiscard]] CommandCost cost(const IssuedCommand& issued) const override {
    return matrix_cost(as<command::MatrixMultiply>(issued.command), context.target);
  }

  void compute(const IssuedCommand& issued, std::span<const std::uint8_t> vtcm,
               PendingWrites& result) override {
    datapath_.execute(as<command::MatrixMultiply>(issued.command), vtcm, result);
  }

  MatrixDatapath datapath_;
  std::optional<KeptSums> kept_;
};

}  // namespace vnpu::hw
