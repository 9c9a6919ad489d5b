vnpu_add_library(
  vnpu_reference
  SOURCES comparison.cpp
          interpreter.cpp
          map.cpp
          movement.cpp
          product.cpp
          reduction.cpp
          tolerance.cpp
  PUBLIC vnpu_graph)
# Lets rounding, square roots and clamps be vectorised; their results are the same.
target_compile_options(vnpu_reference PRIVATE -fno-trapping-math -fno-math-errno)
