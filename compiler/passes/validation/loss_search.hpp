#pragma once

#include <string>
#include <vector>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/validation/precision_loss.hpp"

// Finds the first tensor to blame for a loss of precision, and what --keep-wide must cover to
// cure it. It runs the reference interpreter, a number of times that is bounded by their work.

namespace vnpu::compiler {

struct LossCause {
  std::string tensor;  // by the model's names
  std::string node;    // empty for an input
  std::string reason;  // "overflows f16: it reaches 1.2e+05"
  /// To add to --keep-wide. With them, the loss was within the limit; empty if none were found.
  std::vector<std::string> patterns;
};

/// `exact` are the outputs of `imported`, and `losses` have their limits. The passes must narrow
/// something.
LossCause find_loss_cause(const Graph& imported, const PassOptions& options,
                          const std::vector<Bytes>& inputs, const std::vector<Bytes>& exact,
                          const std::vector<OutputLoss>& losses);

}  // namespace vnpu::compiler
