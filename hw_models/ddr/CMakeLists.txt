# The timing model alone, without SystemC.
vnpu_add_library(
  vnpu_dram
  SOURCES address_mapping.cpp dram.cpp dram_banks.cpp dram_channel.cpp dram_timing.cpp
          trace_file.cpp trace_player.cpp
  PUBLIC vnpu_spec vnpu_commands)

# The host's storage for DDR, and for VTCM too.
vnpu_add_library(
  vnpu_sparse_memory
  SOURCES sparse_memory.cpp
  PUBLIC vnpu_spec)

vnpu_add_library(
  vnpu_ddr
  SOURCES ddr.cpp ddr_channel.cpp
  PUBLIC vnpu_sparse_memory vnpu_dram vnpu_interconnect vnpu_register_headers)

vnpu_add_test(
  vnpu_dram_test
  SOURCES tests/dram_test.cpp tests/reference_test.cpp
  LIBRARIES vnpu_dram)

vnpu_add_test(
  vnpu_ddr_test
  SOURCES tests/ddr_test.cpp
  LIBRARIES vnpu_ddr)
if(TARGET vnpu_ddr_test)
  target_compile_definitions(
    vnpu_ddr_test
    PRIVATE VNPU_REGISTER_TESTS="${VNPU_GENERATED_DIR}/spec/registers/ddr_register_tests.txt")
endif()
