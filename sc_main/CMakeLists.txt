add_executable(
  vnpu
  accuracy.cpp
  arguments.cpp
  batch_options.cpp
  boot.cpp
  calibrate.cpp
  command_line.cpp
  compile.cpp
  compiler_options.cpp
  completion.cpp
  debug.cpp
  diff.cpp
  dram.cpp
  estimate.cpp
  generate.cpp
  inspect.cpp
  instrumentation.cpp
  main.cpp
  output.cpp
  pack.cpp
  program_tools.cpp
  regress.cpp
  run.cpp
  run_limits.cpp
  simulation_options.cpp
  simulation_progress.cpp
  sweep.cpp
  targets.cpp
  terminal.cpp
  token_lists.cpp
  validation.cpp
  visual_outputs.cpp
  workload.cpp)
vnpu_configure_target(vnpu)
target_link_libraries(vnpu PRIVATE CLI11::CLI11 vnpu_boot vnpu_compiler vnpu_report vnpu_tensor_io)
target_link_libraries(vnpu PRIVATE vnpu_checkers vnpu_debugger vnpu_faults vnpu_tracing)
target_link_libraries(vnpu PRIVATE vnpu_assembly vnpu_calibration vnpu_hazards vnpu_visual)
target_link_libraries(vnpu PRIVATE vnpu_performance)
target_link_libraries(vnpu PRIVATE vnpu_decoder vnpu_generation)

# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
