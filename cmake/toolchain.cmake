# Language levels, flags and build accelerators that apply to every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Library headers are most of each file, so compiling a target's files together is three times
# quicker. Names local to a file must therefore be unique within its target.
option(VNPU_UNITY_BUILD "Compile the files of each target together" ON)
set(CMAKE_UNITY_BUILD ${VNPU_UNITY_BUILD})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

# The libraries may be linked into a shared object. Nothing replaces their functions at load time,
# so the compiler may inline them as it does in an executable.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

# Results are specified to the bit, so the compiler may not fuse a multiply with an add.
add_compile_options(-ffp-contract=off)

set(VNPU_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports faults that cannot happen inside std::string (GCC bug 105329), std::vector
  # (99098) and std::optional (80635).
  list(APPEND VNPU_WARNINGS -Wno-restrict -Wno-free-nonheap-object -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It takes every file of a unity build for a header.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
if(VNPU_WARNINGS_AS_ERRORS)
  list(APPEND VNPU_WARNINGS -Werror)
endif()

if(VNPU_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  # SystemC switches stacks behind AddressSanitizer's back.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=asan-stack=0>)
endif()

find_program(VNPU_CCACHE ccache)
if(VNPU_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${VNPU_CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${VNPU_CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold VNPU_HAS_MOLD)
if(VNPU_HAS_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
