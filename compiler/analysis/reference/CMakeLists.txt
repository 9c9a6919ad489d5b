vnpu_add_library(
  vnpu_reference
  SOURCES attention.cpp
          comparison.cpp
          contraction.cpp
          counterpart.cpp
          error_injection.cpp
          first_difference.cpp
          freedom.cpp
          interpreter.cpp
          layer_errors.cpp
          map.cpp
          movement.cpp
          name_matching.cpp
          operation_bias.cpp
          product.cpp
          recurrent.cpp
          reduction.cpp
          stored_values.cpp
          structure_matching.cpp
          tolerance.cpp
          word_product.cpp
          work.cpp
  PUBLIC vnpu_graph)
# Lets rounding, square roots and clamps be vectorised; their results are the same.
target_compile_options(vnpu_reference PRIVATE -ftree-vectorize -fno-trapping-math -fno-math-errno)

vnpu_add_test(
  reference_test
  SOURCES tests/reference_test.cpp
  LIBRARIES vnpu_reference)
