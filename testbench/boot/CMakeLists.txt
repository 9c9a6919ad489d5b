vnpu_add_library(
  vnpu_elf
  SOURCES elf_image.cpp
  PUBLIC vnpu_spec)

vnpu_add_library(
  vnpu_boot
  SOURCES boot.cpp firmware_host.cpp gdb_connection.cpp gdb_stub.cpp gdb_target.cpp semihosting.cpp
  PUBLIC vnpu_cpu vnpu_debugger vnpu_elf vnpu_npu_probe vnpu_simulation_context vnpu_soc
  PRIVATE Boost::headers)
# Asio's system headers define macros that the other files should not see.
set_source_files_properties(gdb_connection.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

vnpu_add_test(
  vnpu_boot_test
  SOURCES tests/protocol_test.cpp
  LIBRARIES vnpu_boot)
