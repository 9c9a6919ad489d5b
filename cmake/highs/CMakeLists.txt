# Builds the HiGHS library alone from the sources in HIGHS_SOURCE_DIR, in a fraction of the time of
# its own build: sources are compiled in batches, and only the MILP solver is optimised.
cmake_minimum_required(VERSION 3.25)
project(highs LANGUAGES C CXX)

block(SCOPE_FOR VARIABLES PROPAGATE sources include_dirs)
  set(PROJECT_SOURCE_DIR ${HIGHS_SOURCE_DIR})
  set(HIGHS_BINARY_DIR ${PROJECT_BINARY_DIR})
  include(${HIGHS_SOURCE_DIR}/cmake/sources.cmake)
  set(sources ${highs_sources} ${cupdlp_sources} ${ipx_sources} ${basiclu_sources} ${hipo_sources}
              ${factor_highs_sources} ${hipo_util_sources} ../extern/HighsExtrasApi.cpp
              ../extern/HighsExtrasExternalDeps.cpp)
endblock()

file(STRINGS ${HIGHS_SOURCE_DIR}/Version.txt version_lines REGEX "^HIGHS_")
foreach(line IN LISTS version_lines)
  string(REGEX MATCH "^HIGHS_([A-Z]+)=(.*)" line ${line})
  set(HIGHS_VERSION_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
endforeach()
set(FAST_BUILD ON)
set(CUPDLP_CPU ON)
set(HIGHS_HAVE_BUILTIN_CLZ ON)
configure_file(${HIGHS_SOURCE_DIR}/highs/HConfig.h.in HConfig.h)

set(hot ${sources})
list(FILTER hot INCLUDE REGEX "^(mip/|presolve/H|simplex/|util/)")
list(FILTER hot EXCLUDE REGEX "Debug|Analysis|Report|Multi|Test|Pic")
# The interior-point solver and the LP reader have names that clash with the rest.
set(apart ${sources})
list(FILTER apart INCLUDE REGEX "^(ipm/ipx/|io/filereaderlp/)")
list(REMOVE_ITEM sources ${hot} ${apart})
foreach(group hot apart sources)
  list(TRANSFORM ${group} PREPEND ${HIGHS_SOURCE_DIR}/highs/)
endforeach()
set_source_files_properties(${HIGHS_SOURCE_DIR}/highs/io/filereaderlp/reader.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(CMAKE_CXX_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 30)
include_directories(${include_dirs})
add_compile_definitions(NDEBUG HIGHS_EXTRAS_VERSION="")
add_compile_options(-w -ffp-contract=off)

add_library(hot OBJECT ${hot})
target_compile_options(hot PRIVATE -O1)
add_library(cold OBJECT ${sources})
add_library(apart OBJECT ${apart})
# The linker takes the first copy of an inline function that it meets, so the optimised ones lead.
add_library(highs STATIC $<TARGET_OBJECTS:hot> $<TARGET_OBJECTS:cold> $<TARGET_OBJECTS:apart>)

install(TARGETS highs DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/HConfig.h ${HIGHS_SOURCE_DIR}/LICENSE.txt DESTINATION include)
install(DIRECTORY ${HIGHS_SOURCE_DIR}/highs/ DESTINATION include FILES_MATCHING PATTERN *.h)
