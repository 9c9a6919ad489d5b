vnpu_add_library(
  vnpu_checkers
  SOURCES access_checker.cpp
          acknowledge_checker.cpp
          bounds_checker.cpp
          cache_checker.cpp
          chain_checker.cpp
          check.cpp
          checkers.cpp
          error_checker.cpp
          firmware_map.cpp
          foresight.cpp
          hang_checker.cpp
          instruction_follower.cpp
          interrupt_checker.cpp
          knowledge.cpp
          memory_checker.cpp
          ownership_checker.cpp
          polling_checker.cpp
          setting_follower.cpp
          shadow_memory.cpp
          stack_checker.cpp
          staleness_checker.cpp
          stream_checker.cpp
          submission_checker.cpp
          supply_checker.cpp
          translation_checker.cpp
          vtcm_checker.cpp
          watchdog_checker.cpp
          work_follower.cpp
  PUBLIC vnpu_probe
  PRIVATE vnpu_hart vnpu_hazards vnpu_stream)

vnpu_add_test(
  instruments_test
  SOURCES tests/checkers_test.cpp tests/ownership_test.cpp
          ../debugger/tests/debugger_test.cpp ../faults/tests/faults_test.cpp
          ../serve/tests/symbol_table_test.cpp ../tracing/tests/tracing_test.cpp
  LIBRARIES vnpu_assembly vnpu_checkers vnpu_debugger vnpu_faults vnpu_harness vnpu_serve_messages
            vnpu_tracing)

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
