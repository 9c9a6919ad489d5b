vnpu_add_library(
  vnpu_graph
  SOURCES edit.cpp elements.cpp expression_builder.cpp shape.cpp
  PUBLIC vnpu_spec vnpu_commands)
# Lets the element conversions be vectorised; their results are the same.
target_compile_options(vnpu_graph PRIVATE -fno-trapping-math)
