#include "hw_models/vector/strip_operation.hpp"

#include "spec/commands/vector_dataflow.hpp"
#include "spec/commands/vector_reduction.hpp"
#include "spec/data_type.hpp"

namespace vnpu::hw {

bool moves_bits(Primitive primitive) {
  using enum Primitive;
  const bool combines = repeated_by(primitive) != primitive;
  return (accesses_memory(primitive) && !combines) || primitive == constant ||
         primitive == reinterpret || primitive == select || primitive == negate ||
         primitive == absolute;
}

StripOperation arithmetic_operation(Primitive primitive, DataType type) {
  if (!is_half(type) || moves_bits(primitive)) {
    return {arithmetic_kernel(repeated_by(primitive), type)};
  }
  const bool gives_mask = result_type({.primitive = primitive, .type = type}) == DataType::mask;
  return {.kernel = arithmetic_kernel(repeated_by(primitive), DataType::f32),
          .widen = conversion_kernel(type, DataType::f32),
          .narrow = gives_mask ? nullptr : conversion_kernel(DataType::f32, type),
          .rounds_to = gives_mask ? DataType::f32 : type};
}

StripOperation conversion_operation(DataType from, DataType to) {
  const DataType rounds_to = is_half(to) ? to : DataType::f32;
  if (is_half(from) && to != DataType::f32) {
    return {.kernel = conversion_kernel(DataType::f32, to),
            .widen = conversion_kernel(from, DataType::f32),
            .rounds_to = rounds_to};
  }
  // An integer that f32 would round is infinite in f16, but not in bf16.
  const bool passes_through_f32 =
      to == DataType::f16 || (to == DataType::bf16 && size_of(from) < size_of(DataType::f32));
  if (!is_float(from) && passes_through_f32) {
    return {.kernel = conversion_kernel(from, DataType::f32),
            .narrow = conversion_kernel(DataType::f32, to),
            .rounds_to = rounds_to};
  }
  return {.kernel = conversion_kernel(from, to),
          .rounds_to = is_float(from) ? rounds_to : DataType::f32};
}

}  // namespace vnpu::hw
