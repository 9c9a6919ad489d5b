vnpu_add_library(
  vnpu_faults
  SOURCES fault_rule.cpp seeded_faults.cpp
  PUBLIC vnpu_probe)
