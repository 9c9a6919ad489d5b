add_executable(
  vnpu
  accuracy.cpp
  arguments.cpp
  batch_options.cpp
  boot.cpp
  calibrate.cpp
  command_line.cpp
  compile.cpp
  completion.cpp
  debug.cpp
  diff.cpp
  dram.cpp
  estimate.cpp
  generate.cpp
  inspect.cpp
  main.cpp
  output.cpp
  pack.cpp
  platform.cpp
  program_tools.cpp
  regress.cpp
  run.cpp
  serve.cpp
  session_options.cpp
  sweep.cpp
  targets.cpp
  tensors.cpp
  terminal.cpp
  token_lists.cpp)
vnpu_configure_target(vnpu)
target_link_libraries(vnpu PRIVATE CLI11::CLI11 vnpu_assembly vnpu_boot vnpu_calibration
                                   vnpu_performance vnpu_placement vnpu_platform_watch vnpu_serve
                                   vnpu_session)

# CLI11 is slow to optimise, and runs once. But at -O0 its copies of the standard library's templates
# would be the ones that the linker keeps for the whole process.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O1)
