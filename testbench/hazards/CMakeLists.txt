vnpu_add_library(
  vnpu_hazards
  SOURCES hazard_detector.cpp
  PUBLIC vnpu_registers vnpu_verifier)
