# The schema comes from the pinned onnx package, and asks for protobuf's lite runtime.
execute_process(
  COMMAND ${VNPU_PYTHON} -c
          "import importlib.util; print(importlib.util.find_spec('onnx').submodule_search_locations[0])"
  OUTPUT_VARIABLE onnx_package
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/schema)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx-ml.pb.h ${generated}/onnx-ml.pb.cc
  COMMAND protobuf::protoc --proto_path=${onnx_package} --cpp_out=${generated} onnx-ml.proto
  DEPENDS ${onnx_package}/onnx-ml.proto
  COMMENT "Generating the ONNX schema"
  VERBATIM)
add_library(vnpu_onnx_schema STATIC ${generated}/onnx-ml.pb.cc)
target_include_directories(vnpu_onnx_schema SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(vnpu_onnx_schema PUBLIC protobuf::libprotobuf-lite)
target_compile_options(vnpu_onnx_schema PRIVATE -O1)

vnpu_add_library(
  vnpu_onnx
  SOURCES attribute_rules.cpp
          cut.cpp
          documentation.cpp
          file_limits.cpp
          foreign_formats.cpp
          functions.cpp
          graph_builder.cpp
          import.cpp
          node_translator.cpp
          operator.cpp
          operators/activation.cpp
          operators/arithmetic.cpp
          operators/attention.cpp
          operators/bits.cpp
          operators/block_quantisation.cpp
          operators/blocks.cpp
          operators/constant.cpp
          operators/control.cpp
          operators/dequantised.cpp
          operators/dynamic_quantisation.cpp
          operators/einsum.cpp
          operators/experts.cpp
          operators/filtering.cpp
          operators/fourier.cpp
          operators/fused_products.cpp
          operators/fused_transformer.cpp
          operators/gate_functions.cpp
          operators/grid_sampling.cpp
          operators/grouped_product.cpp
          operators/indexing.cpp
          operators/loops.cpp
          operators/loss.cpp
          operators/microsoft.cpp
          operators/multi_head_attention.cpp
          operators/normalisation.cpp
          operators/overlap_add.cpp
          operators/pooling.cpp
          operators/power.cpp
          operators/product.cpp
          operators/quantisation.cpp
          operators/quantised_table.cpp
          operators/ranking.cpp
          operators/recurrent.cpp
          operators/reduction.cpp
          operators/region_pooling.cpp
          operators/resampling.cpp
          operators/reshaping.cpp
          operators/resize.cpp
          operators/sampling.cpp
          operators/selection.cpp
          operators/sequence.cpp
          operators/slice_assignment.cpp
          operators/slicing.cpp
          operators/spectral_constants.cpp
          operators/subgraphs.cpp
          operators/taps.cpp
          operators/transposed_convolution.cpp
          operators/trigonometry.cpp
          operators/window.cpp
          refusal.cpp
          signature.cpp
          survey.cpp
          tensor_reader.cpp
          translator.cpp
  PUBLIC vnpu_graph vnpu_passes
  PRIVATE vnpu_onnx_schema vnpu_reference OpenSSL::Crypto)
# Nothing here is hot, and this compiles faster.
target_compile_options(vnpu_onnx PRIVATE -O1)

vnpu_add_test(
  onnx_test
  SOURCES tests/import_test.cpp
  LIBRARIES vnpu_onnx vnpu_onnx_schema)
