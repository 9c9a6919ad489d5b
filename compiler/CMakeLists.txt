add_subdirectory(graph)
add_subdirectory(stream)
add_subdirectory(assembly)
add_subdirectory(lowering)
add_subdirectory(schedule)
add_subdirectory(codegen)

vnpu_add_library(
  vnpu_compiler
  SOURCES compiler.cpp
  PUBLIC vnpu_graph
  PRIVATE vnpu_codegen vnpu_stream)
