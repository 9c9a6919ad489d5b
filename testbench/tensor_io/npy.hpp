#pragma once

#include <cstdint>
#include <span>

#include "compiler/ir/graph/graph.hpp"

// Reads and writes NumPy's .npy format, as numpy.lib.format documents it.

namespace vnpu::testbench {

bool looks_like_npy(std::span<const uint8_t> file);

/// Reads versions 1 to 3, in either byte order and either axis order. float64 is rounded to f32.
/// Throws InputError.
compiler::Tensor parse_npy(std::span<const uint8_t> file);

/// NumPy has no bfloat16, so that type is written as float32, which holds it exactly.
compiler::Bytes serialise_npy(const compiler::Tensor& tensor);

}  // namespace vnpu::testbench
