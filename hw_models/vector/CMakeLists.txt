vnpu_add_library(
  vnpu_vector_datapath
  SOURCES product_sweep.cpp
          strip_cursor.cpp
          strip_memory.cpp
          strip_operation.cpp
          strip_program.cpp
          strip_reuse.cpp
          vector_datapath.cpp
          vector_timing.cpp
  PUBLIC vnpu_datapath)
vnpu_add_simd_sources(vnpu_vector_datapath product_kernels.cpp strip_kernels.cpp)

vnpu_add_test(
  vector_unit_test
  SOURCES tests/naive_vector_unit.cpp tests/vector_datapath_test.cpp tests/vector_timing_test.cpp
  LIBRARIES vnpu_vector_datapath vnpu_highway)

vnpu_add_library(
  vnpu_vector_unit
  SOURCES vector_unit.cpp
  PUBLIC vnpu_engine vnpu_vector_datapath)
