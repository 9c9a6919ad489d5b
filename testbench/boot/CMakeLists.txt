vnpu_add_library(
  vnpu_boot
  SOURCES boot.cpp elf_image.cpp gdb_connection.cpp gdb_stub.cpp
  PUBLIC vnpu_cpu vnpu_npu_probe vnpu_soc)
