add_subdirectory(graph)
add_subdirectory(reference)
add_subdirectory(patterns)
add_subdirectory(passes)
add_subdirectory(onnx)
add_subdirectory(decoder)
add_subdirectory(stream)
add_subdirectory(assembly)
add_subdirectory(estimator)
add_subdirectory(verifier)
add_subdirectory(order)
add_subdirectory(lowering)
add_subdirectory(placement)
add_subdirectory(schedule)
add_subdirectory(bands)
add_subdirectory(codegen)
add_subdirectory(cores)

vnpu_add_library(
  vnpu_compiler
  SOURCES compiler.cpp notes.cpp plan.cpp plan_search.cpp
  PUBLIC vnpu_graph vnpu_placement
  PRIVATE vnpu_assembly vnpu_bands vnpu_codegen vnpu_cores vnpu_estimator vnpu_order vnpu_stream
          vnpu_verifier)

vnpu_add_test(
  backend_test
  SOURCES tests/backend_test.cpp
  LIBRARIES vnpu_compiler vnpu_codegen vnpu_stream)
