cmake_minimum_required(VERSION 3.25)
project(
  vnpu
  VERSION 0.1.0
  DESCRIPTION "A cycle-approximate virtual NPU with its firmware and ONNX compiler"
  LANGUAGES C CXX)

option(VNPU_BUILD_TESTS "Build the unit tests" ${PROJECT_IS_TOP_LEVEL})
option(VNPU_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(VNPU_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(VNPU_PYTHON_PACKAGE "Build the Python package" OFF)
option(VNPU_FUZZ "Link the libFuzzer targets; the fuzz preset has the flags that they need" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/embed.cmake)

if(VNPU_BUILD_TESTS)
  enable_testing()
  add_subdirectory(cmake/testing)
endif()

add_subdirectory(spec)
add_subdirectory(hw_models)
add_subdirectory(firmware)
add_subdirectory(compiler)
add_subdirectory(testbench)
add_subdirectory(sc_main)
include(cmake/package/public.cmake)

if(VNPU_PYTHON_PACKAGE)
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_subdirectory(examples/custom_blocks)
  vnpu_configure_target(custom_blocks)
  add_subdirectory(examples/foreign_platform)
  vnpu_configure_target(foreign_platform)
  add_subdirectory(examples/vtcm_sizing)
  vnpu_configure_target(vtcm_sizing)
  add_subdirectory(regression/fuzz)
  include(cmake/package/install.cmake)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # A project that fetches this one builds only what it links.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()
