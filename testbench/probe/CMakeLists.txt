vnpu_add_library(
  vnpu_probe
  SOURCES page_walk.cpp phrases.cpp register_pattern.cpp
  PUBLIC vnpu_commands vnpu_registers vnpu_spec)

vnpu_add_library(
  vnpu_npu_probe
  SOURCES npu_probe.cpp
  PUBLIC vnpu_npu vnpu_probe)
