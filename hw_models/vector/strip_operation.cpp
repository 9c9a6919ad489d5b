#include "hw_models/vector/strip_operation.hpp"

#include "spec/commands/vector_dataflow.hpp"
#include "spec/data_type.hpp"

namespace vnpu::hw {
namespace {

constexpr bool is_half(DataType type) { return type == DataType::f16 || type == DataType::bf16; }

Primitive repeated_by(Primitive primitive) {
  switch (primitive) {
    case Primitive::reduce_add:
      return Primitive::add;
    case Primitive::reduce_multiply:
      return Primitive::multiply;
    case Primitive::reduce_minimum:
      return Primitive::minimum;
    case Primitive::reduce_maximum:
      return Primitive::maximum;
    default:
      return primitive;
  }
}

struct NotableBits {
  std::int64_t one = 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

NotableBits notable_bits(DataType type) {
  switch (type) {
    case DataType::f16:
      return {0x3C00, 0xFC00, 0x7C00};
    case DataType::bf16:
      return {0x3F80, 0xFF80, 0x7F80};
    case DataType::f32:
      return {0x3F800000, 0xFF800000, 0x7F800000};
    case DataType::u64:
      return {1, 0, -1};
    default:
      return {1, range_of(type).lowest, range_of(type).highest};
  }
}

}  // namespace

bool moves_bits(Primitive primitive) {
  using enum Primitive;
  return accesses_memory(primitive) || primitive == constant || primitive == reinterpret ||
         primitive == select || primitive == negate || primitive == absolute;
}

StripOperation arithmetic_operation(Primitive primitive, DataType type) {
  if (!is_half(type) || moves_bits(primitive)) {
    return {arithmetic_kernel(repeated_by(primitive), type)};
  }
  const bool gives_mask = result_type({.primitive = primitive, .type = type}) == DataType::mask;
  return {.kernel = arithmetic_kernel(repeated_by(primitive), DataType::f32),
          .widen = conversion_kernel(type, DataType::f32),
          .narrow = gives_mask ? nullptr : conversion_kernel(DataType::f32, type)};
}

StripOperation conversion_operation(DataType from, DataType to) {
  if (is_half(from) && to != DataType::f32) {
    return {.kernel = conversion_kernel(DataType::f32, to),
            .widen = conversion_kernel(from, DataType::f32)};
  }
  // An integer that f32 would round is infinite in f16, but not in bf16.
  const bool passes_through_f32 =
      to == DataType::f16 || (to == DataType::bf16 && size_of(from) < size_of(DataType::f32));
  if (!is_float(from) && passes_through_f32) {
    return {.kernel = conversion_kernel(from, DataType::f32),
            .narrow = conversion_kernel(DataType::f32, to)};
  }
  return {conversion_kernel(from, to)};
}

std::int64_t reduction_identity(Primitive reduction, DataType type) {
  switch (reduction) {
    case Primitive::reduce_multiply:
      return notable_bits(type).one;
    case Primitive::reduce_minimum:
      return notable_bits(type).highest;
    case Primitive::reduce_maximum:
      return notable_bits(type).lowest;
    default:
      return 0;
  }
}

}  // namespace vnpu::hw
