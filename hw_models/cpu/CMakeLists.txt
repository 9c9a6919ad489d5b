# The interpreter alone, without SystemC.
vnpu_add_library(vnpu_hart SOURCES call_stack.cpp csr_file.cpp data_path.cpp hart.cpp
                                   instruction.cpp pmp.cpp)

vnpu_add_library(
  vnpu_cpu
  SOURCES cpu.cpp peripherals.cpp uart.cpp
  PUBLIC vnpu_hart vnpu_tlm)

vnpu_add_test(
  vnpu_cpu_test
  SOURCES tests/cpu_test.cpp
  LIBRARIES vnpu_cpu)
