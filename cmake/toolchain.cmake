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

# Results are specified to the bit, so the compiler may not fuse a multiply with an add.
add_compile_options(-ffp-contract=off)

set(VNPU_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps that cannot happen inside std::string (GCC bug 105329).
  list(APPEND VNPU_WARNINGS -Wno-restrict)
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
