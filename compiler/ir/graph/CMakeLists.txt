vnpu_add_library(
  vnpu_graph
  SOURCES check.cpp
          edit.cpp
          elements.cpp
          expression_builder.cpp
          model_names.cpp
          quantisation.cpp
          scores.cpp
          shape.cpp
          text.cpp
  PUBLIC vnpu_spec vnpu_commands)
# Lets the element conversions be vectorised; their results are the same.
target_compile_options(vnpu_graph PRIVATE -ftree-vectorize -fno-trapping-math)
