# Debian's CMake package of libzip needs tools that it does not install.
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)

vnpu_add_library(
  vnpu_tensor_io
  SOURCES conform.cpp npy.cpp npz.cpp tensor_files.cpp
  PUBLIC vnpu_graph vnpu_program
  PRIVATE PkgConfig::LIBZIP vnpu_onnx)

vnpu_add_test(
  tensor_io_test
  SOURCES tests/tensor_io_test.cpp
  LIBRARIES vnpu_tensor_io)
