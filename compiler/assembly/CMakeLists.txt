vnpu_add_library(
  vnpu_assembly
  SOURCES assembler.cpp disassembler.cpp expression.cpp field_groups.cpp statement.cpp
  PUBLIC vnpu_commands)
