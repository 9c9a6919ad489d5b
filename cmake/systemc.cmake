# Defines vnpu_systemc: SystemC and TLM-2.0, usable from C++20 and from a program's own main().

pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)

# SystemC links only with code that claims the language level of the library itself, which it
# records in the name of a symbol.
list(GET SYSTEMC_LINK_LIBRARIES 0 systemc_library)
file(STRINGS ${systemc_library} systemc_api_symbol REGEX "sc_api_version_.*_cxx[0-9]+L" LIMIT_COUNT 1)

add_library(vnpu_systemc STATIC ${CMAKE_CURRENT_LIST_DIR}/default_sc_main.cpp)
target_link_libraries(vnpu_systemc PUBLIC PkgConfig::SYSTEMC Threads::Threads)
target_link_options(vnpu_systemc INTERFACE LINKER:--undefined=sc_main)
target_compile_definitions(vnpu_systemc PUBLIC SC_INCLUDE_DYNAMIC_PROCESSES)
if(systemc_api_symbol MATCHES "_cxx([0-9]+L)")
  target_compile_definitions(vnpu_systemc PUBLIC SC_CPLUSPLUS=${CMAKE_MATCH_1})
endif()
