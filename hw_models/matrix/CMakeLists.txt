vnpu_add_library(
  vnpu_matrix_datapath
  SOURCES matrix_datapath.cpp matrix_timing.cpp
  PUBLIC vnpu_datapath)
vnpu_add_simd_sources(vnpu_matrix_datapath matrix_kernels.cpp)
