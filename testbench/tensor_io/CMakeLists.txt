vnpu_add_library(
  vnpu_tensor_io
  SOURCES conform.cpp npy.cpp npz.cpp tensor_files.cpp
  PUBLIC vnpu_graph vnpu_program
  PRIVATE PkgConfig::LIBZIP vnpu_onnx)

vnpu_add_test(
  tensor_io_test
  SOURCES tests/tensor_io_test.cpp
  LIBRARIES vnpu_tensor_io)
