// f32 programs for results that will be stored as f16. They are within 2.4e-4 of the true value,
// relatively, which is half of what that rounding may cost, and take a third of the slots of those
// in transcendental.hpp. NaN gives NaN.
#pragma once

#include "compiler/backend/lowering/vector_builder.hpp"

namespace vnpu::compiler {

/// For x <= 0. It is 0 from -88 down.
Value build_short_exp(VectorBuilder& code, Value x);
/// 1 / (1 + exp(-x)), and never under 1e-35.
Value build_short_sigmoid(VectorBuilder& code, Value x);
Value build_short_tanh(VectorBuilder& code, Value x);
Value build_short_erf(VectorBuilder& code, Value x);

}  // namespace vnpu::compiler
