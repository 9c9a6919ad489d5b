# Third-party libraries, and the Python interpreter that runs the generators.

set(missing_packages "")

# vnpu_find(DEBIAN_PACKAGE NAME [ARGUMENT...]): find_package, which notes what is missing and goes on.
macro(vnpu_find debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
vnpu_find(libboost-dev Boost 1.74)
vnpu_find(libcli11-dev CLI11)
vnpu_find(libfmt-dev fmt)
vnpu_find(libhwy-dev hwy)
vnpu_find(libprotobuf-dev Protobuf)
vnpu_find(libspdlog-dev spdlog)
vnpu_find(libssl-dev OpenSSL COMPONENTS Crypto)
vnpu_find(libtomlplusplus-dev tomlplusplus)
vnpu_find(nlohmann-json3-dev nlohmann_json)
vnpu_find(pkg-config PkgConfig)
if(Protobuf_FOUND AND NOT TARGET protobuf::protoc)
  list(APPEND missing_packages protobuf-compiler)
endif()
if(PkgConfig_FOUND)
  # Debian's CMake package of libzip needs tools that it does not install.
  pkg_check_modules(LIBZIP QUIET IMPORTED_TARGET libzip)
  if(NOT LIBZIP_FOUND)
    list(APPEND missing_packages libzip-dev)
  endif()
endif()

if(VNPU_PYTHON_PACKAGE)
  if(NOT SKBUILD AND NOT Python_EXECUTABLE)
    execute_process(
      COMMAND ${PROJECT_SOURCE_DIR}/scripts/python-env bindings $ENV{VNPU_NO_INSTALL}
      OUTPUT_VARIABLE Python_EXECUTABLE
      OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endif()
  vnpu_find(python3-dev Python 3.11 COMPONENTS Interpreter Development.Module)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/find_systemc.cmake)
vnpu_find_systemc(VNPU_SYSTEMC_BUILD systemc_problem)
if(NOT VNPU_SYSTEMC_LIBRARY)
  list(APPEND missing_packages libsystemc-dev)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Some of what vnpu needs to build is missing. On Debian, install it with:\n"
                      "  apt-get install ${missing_packages}\n${systemc_problem}")
elseif(systemc_problem)
  message(FATAL_ERROR "${systemc_problem}")
endif()

if(VNPU_PYTHON_PACKAGE)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(nanobind CONFIG REQUIRED)
endif()
if(SKBUILD)
  # Through this, pip would show its own build environment to those that the scripts below make.
  unset(ENV{PYTHONPATH})
  # A CMake from pip has a launcher that needs it, so the scripts get the executable itself.
  cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
  set(ENV{PATH} "${cmake_folder}:$ENV{PATH}")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/highs.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/systemc.cmake)

# -DVNPU_PYTHON=... names an interpreter that already has scripts/requirements/build.txt.
if(NOT VNPU_PYTHON)
  execute_process(
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/python-env build $ENV{VNPU_NO_INSTALL}
    OUTPUT_VARIABLE VNPU_PYTHON
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set_property(
    DIRECTORY
    APPEND
    PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/requirements/build.txt)
endif()
