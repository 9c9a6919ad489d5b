# The timing model alone, without SystemC.
vnpu_add_library(
  vnpu_dram
  SOURCES address_mapping.cpp dram.cpp dram_banks.cpp dram_channel.cpp dram_timing.cpp
          trace_player.cpp
  PUBLIC vnpu_spec vnpu_commands)

vnpu_add_library(
  vnpu_ddr
  SOURCES ddr.cpp sparse_memory.cpp
  PUBLIC vnpu_dram vnpu_interconnect)

vnpu_add_test(
  vnpu_dram_test
  SOURCES tests/dram_test.cpp tests/reference_test.cpp
  LIBRARIES vnpu_dram)
