vnpu_add_library(
  vnpu_spec
  SOURCES support/csv.cpp support/files.cpp support/interruption.cpp support/log.cpp
          support/mapped_file.cpp support/progress.cpp support/quantity.cpp support/text.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE Boost::headers spdlog::spdlog)
configure_file(version.hpp.in ${VNPU_GENERATED_DIR}/spec/version.hpp @ONLY)

add_subdirectory(commands)
add_subdirectory(registers)
add_subdirectory(program)
add_subdirectory(target)

vnpu_add_test(
  vnpu_spec_tests
  SOURCES support/tests/log_test.cpp support/tests/support_test.cpp target/tests/loader_test.cpp
  LIBRARIES vnpu_spec vnpu_commands spdlog::spdlog)
