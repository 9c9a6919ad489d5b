# Defines vnpu_systemc: SystemC and TLM-2.0, usable from C++20 and from a program's own main().

message(STATUS "Found SystemC ${VNPU_SYSTEMC_BUILD}: ${VNPU_SYSTEMC_LIBRARY}")

add_library(vnpu_systemc STATIC ${CMAKE_CURRENT_LIST_DIR}/default_sc_main.cpp)
target_link_libraries(vnpu_systemc PUBLIC VnpuSystemC::library Threads::Threads)
target_link_options(vnpu_systemc INTERFACE LINKER:--undefined=sc_main)
target_compile_definitions(vnpu_systemc PUBLIC SC_INCLUDE_DYNAMIC_PROCESSES)
if(VNPU_SYSTEMC_BUILD MATCHES "^[^2]")
  # SystemC 2.3 needs SC_HAS_PROCESS, of which 3.0 warns.
  target_compile_definitions(vnpu_systemc PUBLIC $<BUILD_INTERFACE:SC_ALLOW_DEPRECATED_IEEE_API>)
endif()
