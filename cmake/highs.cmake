# Defines highs::highs: the system's HiGHS, or else the one that scripts/highs builds.

find_package(highs 1.15 CONFIG QUIET)
if(NOT highs_FOUND)
  execute_process(
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/highs $ENV{VNPU_NO_INSTALL}
    OUTPUT_VARIABLE highs_prefix
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set_property(
    DIRECTORY
    APPEND
    PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/requirements/highs.txt
             ${CMAKE_CURRENT_LIST_DIR}/highs/CMakeLists.txt)
  add_library(highs::highs STATIC IMPORTED)
  set_target_properties(highs::highs PROPERTIES IMPORTED_LOCATION ${highs_prefix}/lib/libhighs.a)
  target_include_directories(highs::highs INTERFACE ${highs_prefix}/include)
  target_link_libraries(highs::highs INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
endif()
