#pragma once

#include "compiler/ir/graph/graph.hpp"
#include "spec/program/program.hpp"

// Converts a user's tensor to the type and shape that a program expects.

namespace vnpu::testbench {

/// "f32[1x3x224x224]".
std::string describe(const TensorInfo& tensor);

/// NumPy has no bfloat16, so tools keep its bits in uint16.
inline bool holds_bits_of(DataType given, DataType wanted) {
  return given == DataType::u16 && wanted == DataType::bf16;
}

/// Returns the elements of `given` in the type of `wanted`, with floats rounded to nearest. The
/// shapes may differ only by leading axes of extent 1, such as a missing batch axis. Throws
/// InputError for any other shape, and for a value that would overflow or lose a fraction.
compiler::Bytes conform(const compiler::Tensor& given, const TensorInfo& wanted);

}  // namespace vnpu::testbench
