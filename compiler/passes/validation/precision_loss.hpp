#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/passes/passes.hpp"

// Measures what --precision costs a model's outputs, against the imported graph in f32.

namespace vnpu::compiler {

struct OutputLoss {
  std::string name;
  /// The relative L2 error or, of an output that `must_be_equal`, the share that differs.
  double loss = 0;
  bool must_be_equal = false;  // integers, other than a quantiser's
  std::int64_t elements = 0;
  std::int64_t differing = 0;
  std::int64_t not_finite = 0;       // where those of f32 are finite
  std::int64_t lost_infinities = 0;  // of f32, in whose place is another value
  double limit = 0;                  // beyond which a user should be warned

  [[nodiscard]] bool is_large() const { return not_finite > 0 || loss > limit; }
};

/// `exact` and `actual` are values of the outputs of `imported`. The limits are left at 0.
std::vector<OutputLoss> measure_losses(const Graph& imported, const std::vector<Bytes>& exact,
                                       const std::vector<Bytes>& actual);

/// Sets the limits. For a quantised model with a large loss, that takes a run in f32.
void set_limits(const Graph& imported, const PassOptions& options, const std::vector<Bytes>& inputs,
                const std::vector<Bytes>& exact, std::vector<OutputLoss>& losses);

/// Whether the passes have put 16-bit floats in place of any of the model's f32.
bool is_narrowed(const Graph& imported, const Graph& optimised);

}  // namespace vnpu::compiler
