// Functions that the vector units lack, as f32 programs. exp, log, tanh and erf are within 1e-6 of
// the true value, relatively; the error of a power grows with its logarithm. Infinities, NaN and
// subnormals behave as in C.
#pragma once

#include "compiler/backend/lowering/vector_builder.hpp"

namespace vnpu::compiler {

Value build_exp(VectorBuilder& code, Value x);
Value build_log(VectorBuilder& code, Value x);
Value build_tanh(VectorBuilder& code, Value x);
Value build_erf(VectorBuilder& code, Value x);
Value build_power(VectorBuilder& code, Value base, Value exponent);

}  // namespace vnpu::compiler
