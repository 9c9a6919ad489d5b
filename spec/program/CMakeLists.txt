# The part that firmware shares: freestanding C.
set(VNPU_PROGRAM_FORMAT_SOURCES
    ${CMAKE_CURRENT_SOURCE_DIR}/adler32.c ${CMAKE_CURRENT_SOURCE_DIR}/program_format.c
    CACHE INTERNAL "")
vnpu_add_library(vnpu_program_format SOURCES ${VNPU_PROGRAM_FORMAT_SOURCES})

vnpu_add_library(
  vnpu_program
  SOURCES notes.cpp program_reader.cpp program_writer.cpp
  PUBLIC vnpu_commands vnpu_program_format
  PRIVATE nlohmann_json::nlohmann_json)

vnpu_add_test(
  program_file_test
  SOURCES tests/program_file_test.cpp
  LIBRARIES vnpu_program)
