add_subdirectory(order)
add_subdirectory(patterns)
add_subdirectory(validation)

vnpu_add_library(
  vnpu_passes
  SOURCES choose_weights.cpp
          combine_scales.cpp
          compress_weights.cpp
          fit_activations.cpp
          fold_constants.cpp
          fuse_maps.cpp
          fuse_products.cpp
          hoist_selections.cpp
          keep_wide.cpp
          move_quantisation.cpp
          passes.cpp
          precision.cpp
          quantised_arithmetic.cpp
          rewriter.cpp
          saturate_masks.cpp
          sparsity.cpp
          spline.cpp
          storage_plan.cpp
          tabulate_maps.cpp
          value_kinds.cpp
  PUBLIC vnpu_graph
  PRIVATE vnpu_patterns vnpu_reference Boost::headers)
target_compile_options(vnpu_passes PRIVATE -O2)

vnpu_add_test(
  passes_test
  SOURCES tests/passes_test.cpp tests/planted_faults_test.cpp
  LIBRARIES vnpu_onnx vnpu_onnx_schema vnpu_validation)
