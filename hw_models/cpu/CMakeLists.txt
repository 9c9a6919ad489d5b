# The interpreter alone, without SystemC.
vnpu_add_library(vnpu_hart SOURCES csr_file.cpp hart.cpp instruction.cpp)

vnpu_add_library(
  vnpu_cpu
  SOURCES cpu.cpp peripherals.cpp
  PUBLIC vnpu_hart vnpu_spec vnpu_systemc)
