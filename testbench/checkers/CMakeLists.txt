vnpu_add_library(
  vnpu_checkers
  SOURCES access_checker.cpp check.cpp checkers.cpp error_checker.cpp hang_checker.cpp
          interrupt_checker.cpp polling_checker.cpp submission_checker.cpp
  PUBLIC vnpu_probe)

vnpu_add_test(
  instruments_test
  SOURCES tests/checkers_test.cpp ../debugger/tests/debugger_test.cpp
          ../faults/tests/faults_test.cpp ../tracing/tests/tracing_test.cpp
  LIBRARIES vnpu_assembly vnpu_checkers vnpu_debugger vnpu_faults vnpu_harness vnpu_tracing)

# A firmware for each mistake, which regression/tests/test_debugging.py boots.
file(GLOB mistakes CONFIGURE_DEPENDS tests/mistakes/*.c)
foreach(source IN LISTS mistakes)
  cmake_path(GET source STEM name)
  if(VNPU_BUILD_TESTS)
    vnpu_add_rv32_firmware(mistake_${name} SOURCES ${source}
                           ${PROJECT_SOURCE_DIR}/firmware/demos/bring_up.c)
  endif()
endforeach()
if(VNPU_BUILD_TESTS)
  vnpu_add_rv32_firmware(idle_runtime SOURCES tests/idle_runtime.c)
endif()
