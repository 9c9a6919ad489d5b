# How the project's libraries, executables and tests are declared.

# Generated headers go here, under the path that they would have in the source tree.
set(VNPU_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${VNPU_GENERATED_DIR})
set(VNPU_INCLUDE_ROOTS $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                       $<BUILD_INTERFACE:${VNPU_GENERATED_DIR}>)

add_custom_target(
  vnpu_layering
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P
          ${CMAKE_CURRENT_LIST_DIR}/check_layering.cmake
  COMMENT "Checking that includes follow the layers"
  VERBATIM)

# Gives a target the project's include roots, warnings and layering check.
function(vnpu_configure_target name)
  target_include_directories(${name} PUBLIC ${VNPU_INCLUDE_ROOTS})
  target_compile_options(${name} PRIVATE ${VNPU_WARNINGS})
  add_dependencies(${name} vnpu_layering)
endfunction()

# vnpu_add_library(NAME SOURCES file... [PUBLIC library...] [PRIVATE library...])
function(vnpu_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  vnpu_configure_target(${name})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# vnpu_add_test(NAME SOURCES file... LIBRARIES library...): one Catch2 executable, run by ctest.
function(vnpu_add_test name)
  if(NOT VNPU_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  vnpu_configure_target(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} vnpu_testing)
  # Assertion macros take far longer to optimise than to run.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
