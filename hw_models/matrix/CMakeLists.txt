vnpu_add_library(
  vnpu_matrix_datapath
  SOURCES matrix_datapath.cpp matrix_timing.cpp window_source.cpp
  PUBLIC vnpu_datapath)
vnpu_add_simd_sources(vnpu_matrix_datapath matrix_kernels.cpp)

vnpu_add_test(
  matrix_unit_test
  SOURCES tests/matrix_datapath_test.cpp tests/matrix_timing_test.cpp
  LIBRARIES vnpu_matrix_datapath vnpu_highway)

vnpu_add_library(
  vnpu_matrix_unit
  SOURCES matrix_unit.cpp
  PUBLIC vnpu_engine vnpu_matrix_datapath)
