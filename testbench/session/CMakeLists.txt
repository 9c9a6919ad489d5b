vnpu_add_library(
  vnpu_session
  SOURCES compiler_options.cpp
          generate_tokens.cpp
          instrumentation.cpp
          measure_accuracy.cpp
          option_table.cpp
          option_values.cpp
          recording.cpp
          run.cpp
          run_limits.cpp
          session.cpp
          simulation_options.cpp
          simulation_progress.cpp
          validation.cpp
          value_checks.cpp
          what_if.cpp
          workload.cpp
  PUBLIC vnpu_program
  PRIVATE vnpu_checkers
          vnpu_compiler
          vnpu_debugger
          vnpu_decoder
          vnpu_faults
          vnpu_generation
          vnpu_hazards
          vnpu_onnx
          vnpu_report
          vnpu_tensor_io
          vnpu_tracing
          vnpu_validation
          vnpu_visual)
# Nothing here is hot, and this compiles faster.
target_compile_options(vnpu_session PRIVATE -O1)

vnpu_add_test(
  session_test
  SOURCES tests/protocol_test.cpp tests/session_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json vnpu_session)
