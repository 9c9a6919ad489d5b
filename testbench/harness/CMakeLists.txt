# What runs firmware on any SystemC platform.
vnpu_add_library(
  vnpu_host_driver
  SOURCES driver_session.cpp host_cache.cpp host_cpu.cpp look_ahead.cpp supervisor.cpp
  PUBLIC vnpu_firmware vnpu_hart vnpu_program vnpu_registers vnpu_systemc
  PRIVATE vnpu_assembly)

vnpu_add_library(
  vnpu_simulation_context
  SOURCES simulation_context.cpp
  PUBLIC vnpu_systemc
  PRIVATE vnpu_spec)

vnpu_add_library(
  vnpu_harness
  SOURCES harness.cpp hierarchy.cpp host_bench.cpp
  PUBLIC vnpu_host_driver vnpu_npu_probe vnpu_simulation_context vnpu_soc)

vnpu_add_test(
  harness_test
  SOURCES tests/harness_test.cpp tests/runtime_on_cores_test.cpp tests/runtime_on_soc_test.cpp
  LIBRARIES vnpu_assembly vnpu_harness)
