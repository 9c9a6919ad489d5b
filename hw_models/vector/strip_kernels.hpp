#pragma once

#include "spec/commands/encoding.hpp"

// The SIMD routines behind VectorDatapath. A strip is one register's values at many points of the
// nest, back to back. The host's fastest routines are chosen, and all give the same bits.

namespace vnpu::hw {

/// A kernel rounds its count up to a multiple of this, so strips need room to spare.
inline constexpr int kStripBlock = 64;

/// `result` may be an operand if their elements have the same size.
using StripKernel = void (*)(void* result, const void* a, const void* b, const void* c, int count);

/// For an elementwise primitive; for multiply_add only in f32. Of those on f16 and bf16, only
/// negate, absolute and select have a kernel. The NaNs of f32 arithmetic are the host's: the
/// conversion from f32 to f32 makes them canonical.
StripKernel arithmetic_kernel(Primitive primitive, DataType type);

/// From f16 or bf16 there are kernels only to f32. To them there are kernels only from f32, and
/// to bf16 from integers of 32 and 64 bits.
StripKernel conversion_kernel(DataType from, DataType to);

/// For what a reduction with inner lanes repeats, in f32: takes exactly `count` elements of `a`
/// into the kReductionLanes partials at `result`, each into that of its lane.
StripKernel absorbing_kernel(Primitive primitive);

/// Whether any of `count` elements of f16 or bf16 is infinite. It reads whole blocks.
bool has_infinity(DataType type, const void* halves, int count);

/// Copies the bits of `a`.
StripKernel copy_kernel(DataType type);

/// Repeats the one element at `a`.
StripKernel fill_kernel(DataType type);

}  // namespace vnpu::hw
